"""The one reader of input tables: a file or a table in memory in, the schema's names, kinds and units out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.tables import files, text, units, values
from clusterrates.tables.formats import read_tables
from clusterrates.tables.headers import Aliases, choices, find_columns, matching
from clusterrates.tables.raw import RawTable, Wanted, from_astropy, from_pandas, spelling
from clusterrates.tables.schema import Column, Schema

# A path, a DataFrame, or an astropy Table or QTable. astropy is imported only for a file or table that needs it.
TableSource = Any
SpellIds = Callable[[Array], Array]


def read_table(
    source: TableSource,
    schema: Schema,
    *,
    columns: Mapping[str, str] | None = None,
    header: Sequence[str] = (),
    aliases: Aliases | None = None,
    extra: Iterable[str] = (),
    optional: Iterable[str] = (),
    keep_others: bool = False,
    check_ranges: bool = True,
    spell_ids: SpellIds | None = None,
    name: str = "",
    declared_units: dict[str, str] | None = None,
) -> pd.DataFrame:
    """A new table of the schema's columns that the source has, under our names and in our units. Blanks are NaN.

    `columns` maps our names to the source's headers and wins; `aliases` are other known spellings of our names.
    `extra` columns are needed too, and `optional` ones are taken if they are there. With `keep_others`, so is every
    other column. `spell_ids` gives a mission's own spelling of its ids, before repeats are looked for. `name` is what
    messages call the source, and `header` names the columns of a text file that has none.

    `declared_units` is filled with the unit that the source states for each of our numbers, where it states one.
    """
    name = name or source_name(source, schema.name)
    columns = columns or {}
    aliases = aliases or {}
    wanted = {column.name: column for column in schema.columns}
    extra = list(extra)
    for other in (*extra, *optional):
        wanted.setdefault(other, Column(other, "any", required=False))
    wanted |= {other: replace(wanted[other], required=True) for other in extra}
    if unknown := [ours for ours in columns if ours not in wanted]:
        raise InputError(
            f"{name}: `columns` maps {unknown[0]!r}, which is not a column of {schema.name}. "
            f'Write OURS = "THE FILE\'S HEADER", with OURS one of {", ".join(wanted)}.'
        )
    headers = {column: choices(ours, columns, aliases) for ours, column in wanted.items()}
    raw = raw_table(source, name, headers, keep_others, header)
    found = find_columns(name, list(raw.cells), list(wanted.values()), columns, aliases)
    if is_path(source) and raw.cells.empty:
        raise InputError(f"{name} has a header and no rows. Copy or download it again.")

    numbers = {ours: theirs for ours, theirs in found.items() if wanted[ours].kind == "number"}
    decimal_comma = any(values.has_decimal_comma(raw.cells[theirs]) for theirs in numbers.values())
    table = {}
    for ours, theirs in found.items():
        if wanted[ours].kind == "any" and not is_path(source):
            table[ours] = raw.cells[theirs].array
        else:
            table[ours] = _convert(name, raw, theirs, wanted[ours], decimal_comma, check_ranges, spell_ids)
    if keep_others:
        for theirs, cells in raw.cells.items():
            if theirs not in wanted:
                table[theirs] = values.convert(cells, "any", decimal_comma) if is_path(source) else cells.array
    frame = pd.DataFrame(table)
    _check_key(name, raw, frame, [ours for ours in schema.key if ours in frame])
    if declared_units is not None:
        stated = {ours: raw.unit(theirs) or units.ending_of(theirs) for ours, theirs in numbers.items()}
        declared_units |= {ours: unit for ours, unit in stated.items() if unit}
    return frame


def read_ids(path: Path, column: Column, aliases: Aliases | None = None, spell_ids: SpellIds | None = None) -> Array:
    """A list of star or event ids, one a line with or without a header, or that column of a table."""
    names = choices(column.name, {}, aliases or {})
    content = files.read_content(path)
    tables = read_tables(path, content, Wanted({spelling(name): column.kind for name in names}, others=True))
    named = [(table, header) for table in tables for header in matching(list(table.cells), names)]
    is_one_column = len(tables) == 1 and len(tables[0].cells.columns) == 1
    if len(named) == 1:
        raw, header = named[0]
    elif not is_one_column:
        raise InputError(f"{path}: expected one id a line, or one column {' or '.join(names)}. Remove the rest.")
    else:
        raw = tables[0] if len(tables[0].cells) else text.read_list(path, content)
        header = raw.cells.columns[0]
    return _convert(str(path), raw, header, column, spell_ids=spell_ids)


def is_path(source: TableSource) -> bool:
    """Whether a table is a file, as opposed to an object in memory."""
    return isinstance(source, str | PathLike)


def source_name(source: TableSource, content: str) -> str:
    """What to call a table in messages."""
    return str(source) if is_path(source) else f"The table of {content}"


def raw_table(
    source: TableSource, name: str, wanted: Mapping[Column, Sequence[str]], others: bool, header: Sequence[str] = ()
) -> RawTable:
    """The source's cells. Of a file's several tables, the one that has all the required columns.

    `wanted` gives the headers that each column may have. Unless `others` is set, the rest may be left unread.
    """
    if isinstance(source, RawTable):
        return source
    if isinstance(source, pd.DataFrame):
        return from_pandas(source)
    if hasattr(source, "itercols"):
        return from_astropy(source)
    if not is_path(source):
        raise InputError(f"{name} must be a path, a DataFrame or an astropy Table, got a {type(source).__name__}.")
    path = Path(source).expanduser()
    kinds = {spelling(header): column.kind for column, headers in wanted.items() for header in headers}
    tables = read_tables(path, files.read_content(path), Wanted(kinds, others, tuple(header)))
    required = [set(map(spelling, headers)) for column, headers in wanted.items() if column.required]
    spellings = [set(map(spelling, table.cells.columns)) for table in tables]
    counts = [sum(bool(names & present) for names in required) for present in spellings]
    if not tables or counts.count(len(required)) > 1:
        raise InputError(f"{name} holds {len(tables)} tables. Write the one that you mean to a file of its own.")
    best = tables[counts.index(max(counts))]
    files.check_limit(path, len(best.cells), files.MAX_ROWS, "rows")
    return best


def _convert(
    name: str,
    raw: RawTable,
    header: str,
    column: Column,
    decimal_comma: bool = False,
    check_ranges: bool = True,
    spell_ids: SpellIds | None = None,
) -> Array:
    cells = raw.cells[header]
    try:
        converted = values.convert(cells, column.kind, decimal_comma)
        if column.kind == "number":
            converted = converted * units.column_scale(name, header, raw.unit(header), column.unit)
        if column.kind in ("number", "integer") and check_ranges:
            fix = "Correct it or its unit" + (", or leave it empty if it is unknown" if column.kind == "number" else "")
            values.require(~column.out_of_range(converted), column.allowed, fix)
        return spell_ids(converted) if spell_ids and column.kind == "id" else converted
    except values.BadCell as bad:
        cell = cells.iloc[bad.row : bad.row + 1].dropna().astype(str).str.strip().str.cat()[:60]
        raise InputError(
            f"{name}, {_place(raw, bad.row)}, column {header!r}: expected {bad.expected}, "
            f"got {repr(cell) if cell else 'an empty cell'}. {bad.fix}."
        ) from None


def _check_key(name: str, raw: RawTable, table: pd.DataFrame, key: list[str]) -> None:
    if key and table.duplicated(key).any():
        second = int(table.duplicated(key).argmax())
        first = int(table.iloc[: second + 1].duplicated(key, keep="last").argmax())
        shared = ", ".join(f"{ours} {table[ours][second]}" for ours in key)
        raise InputError(
            f"{name}, {_place(raw, second)}: {shared} is already on {_place(raw, first)}. "
            f"Keep one of the two rows, or give each its own {key[0]}."
        )


def _place(raw: RawTable, row: int) -> str:
    return f"{raw.cells.index.name} {raw.cells.index[row]}"
