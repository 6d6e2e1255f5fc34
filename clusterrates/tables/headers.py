"""Which of a source's columns is which of ours. One is taken only where its header and the others leave no doubt."""

import re
from collections.abc import Mapping, Sequence

from clusterrates.errors import InputError
from clusterrates.tables.raw import spelling
from clusterrates.tables.schema import Column

Aliases = Mapping[str, tuple[str, ...]]

_MOST_LISTED = 30
_ERRORS = {"plus": "err1", "minus": "err2"}


def find_columns(
    source: str, headers: Sequence[str], wanted: Sequence[Column], mapping: Mapping[str, str], aliases: Aliases
) -> dict[str, str]:
    """The source's header for each wanted column that it has. `mapping` beats our name, which beats `aliases`."""
    found: dict[str, str] = {}
    for column in wanted:
        matches = matching(headers, choices(column.name, mapping, aliases))
        if column.kind == "number" and column.name not in mapping:
            matches = _claims(column, matches, headers, found, mapping)
        if len(matches) > 1:
            raise InputError(
                f"{source}: the columns {' and '.join(map(repr, matches))} could each be {_described(column)}. "
                f'Remove all but one, or choose with columns = {{ {column.name} = "HEADER" }} in the config.'
            )
        if matches:
            found[column.name] = matches[0]

    unused = [header[:40] for header in headers if header not in found.values()]
    listed = ", ".join(unused[:_MOST_LISTED]) + (", ..." if len(unused) > _MOST_LISTED else "")
    others = f"Its other headers are: {listed or 'none'}."
    missing = [column for column in wanted if column.name not in found and (column.required or column.name in mapping)]
    if missing:
        first, *rest = missing
        names = " or ".join(map(repr, choices(first.name, mapping, aliases)))
        also = f" (and none for {', '.join(column.name for column in rest)})" if rest else ""
        raise InputError(
            f"{source} has no column {names}{also}. {others} Add the column or, if one of them is "
            f'{_described(first)}, name it in the config with columns = {{ {first.name} = "HEADER" }}.'
        )
    for column in wanted:
        if column.kind == "number" and column.name in mapping:
            header = found[column.name]
            meaning = _other_meaning(header, column, wanted, aliases)
            if meaning:
                raise InputError(f"{source}: {header!r} is {meaning}, so it cannot be {_described(column)}. {others}")
    return found


def choices(name: str, mapping: Mapping[str, str], aliases: Aliases) -> tuple[str, ...]:
    """The headers that one of our columns may have, the best first."""
    return (mapping[name],) if name in mapping else (name, *aliases.get(name, ()))


def matching(headers: Sequence[str], names: Sequence[str]) -> list[str]:
    """The headers that are the first name exactly, or else spelt like it, or else spelt like any of the names."""
    spellings = [spelling(name) for name in names]
    alike = [header for header in headers if spelling(header) in spellings]
    exact = [header for header in alike if header == names[0]]
    return exact or [header for header in alike if spelling(header) == spellings[0]] or alike


def _claims(
    column: Column, matches: list[str], headers: Sequence[str], found: Mapping[str, str], mapping: Mapping[str, str]
) -> list[str]:
    """The headers that may hold a number which the user has not mapped, given those that match its name."""
    # If the user passed over the column `radius`, then `radius_plus` is the error of the one passed over.
    quantity, _, side = column.name.rpartition("_")
    if side in _ERRORS and quantity in found and set(matching(headers, [quantity])) - {found[quantity]}:
        return matching(headers, [f"{found[quantity]}_{side}", f"{found[quantity]}_{_ERRORS[side]}"])
    # A number that the user gave to another column does not also serve under its old name.
    matches = [header for header in matches if not matching([header], list(mapping.values()))]
    if column.rivals and matching(matches, [column.name]):
        return matches + [header for header in headers if re.fullmatch(column.rivals, spelling(header))]
    return matches


def _other_meaning(header: str, column: Column, wanted: Sequence[Column], aliases: Aliases) -> str | None:
    """What a header is known to hold, if not this column. One of a family, such as two errors, may serve for both."""
    if re.match(r"(?i:log)|(ln|lg)[_ (A-Z]", header) and column.unit and not column.unit.startswith("log"):
        return "a logarithm"
    family = column.name.rpartition("_")[0]
    for other in wanted:
        is_kin = other is column or (family and other.name.rpartition("_")[0] == family)
        if other.kind == "number" and not is_kin and matching([header], aliases.get(other.name, ())):
            return f"the {other.name}"
    return None


def _described(column: Column) -> str:
    return f"{column.name} ({column.meaning})" if column.meaning else column.name
