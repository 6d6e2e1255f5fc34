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
    found = {}
    for column in wanted:
        matches = matching(headers, choices(column.name, mapping, aliases))
        # If the user passed over the column `radius`, then `radius_plus` is the error of the one passed over.
        parent, _, side = column.name.rpartition("_")
        passed_over = parent in found and set(matching(headers, [parent])) - {found[parent]}
        if side in _ERRORS and passed_over and column.name not in mapping:
            matches = matching(headers, [f"{found[parent]}_{side}", f"{found[parent]}_{_ERRORS[side]}"])
        if column.name in mapping:
            _check_mapping(source, column, mapping[column.name], wanted, aliases)
        elif column.kind == "number":
            # A number that the user gave to another column does not also serve under its old name.
            matches = [header for header in matches if not matching([header], list(mapping.values()))]
            if column.rivals and matching(matches, [column.name]):
                matches += [header for header in headers if re.fullmatch(column.rivals, spelling(header))]
        if len(matches) > 1:
            raise InputError(
                f"{source}: the columns {' and '.join(map(repr, matches))} could each be {_described(column)}. "
                f'Remove all but one, or choose with columns = {{ {column.name} = "HEADER" }} in the config.'
            )
        if matches:
            found[column.name] = matches[0]

    missing = [column for column in wanted if column.name not in found and (column.required or column.name in mapping)]
    if missing:
        unused = [header[:40] for header in headers if header not in found.values()]
        listed = ", ".join(unused[:_MOST_LISTED]) + (", ..." if unused[_MOST_LISTED:] else "")
        others = f" (and none for {', '.join(column.name for column in missing[1:])})" if missing[1:] else ""
        raise InputError(
            f"{source} has no column {' or '.join(map(repr, choices(missing[0].name, mapping, aliases)))}{others}. "
            f"Its other headers are: {listed or 'none'}. Add the column or, if one of them is "
            f'{_described(missing[0])}, name it in the config with columns = {{ {missing[0].name} = "HEADER" }}.'
        )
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


def _check_mapping(source: str, column: Column, header: str, wanted: Sequence[Column], aliases: Aliases) -> None:
    """Refuse a header that is known to hold another quantity. One of a family, such as two errors, may serve both."""
    if column.kind != "number":
        return
    family = column.name.rpartition("_")[0] or column.name + "_"
    meanings = [
        other.name
        for other in wanted
        if other.kind == "number"
        and other.name != column.name
        and other.name.rpartition("_")[0] != family
        and matching([header], aliases.get(other.name, ()))
    ]
    if re.match(r"(log|ln|lg)(10)?[_ (A-Z]|log", header) and column.unit and not column.unit.startswith("log"):
        meanings.append("a logarithm")
    if meanings:
        raise InputError(f"{source}: the column {header!r} is {meanings[0]}, so it cannot be {_described(column)}.")


def _described(column: Column) -> str:
    return f"{column.name} ({column.meaning})" if column.meaning else column.name
