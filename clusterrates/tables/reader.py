"""The one reader of input tables: any format in, the schema's names, kinds and units out."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.tables import units, values
from clusterrates.tables.cells import Cells, spelling
from clusterrates.tables.formats import read_cells
from clusterrates.tables.schema import Column, Schema

Aliases = Mapping[str, tuple[str, ...]]


def read_table(
    path: Path,
    schema: Schema,
    *,
    columns: Mapping[str, str] | None = None,
    aliases: Aliases | None = None,
    extra: Iterable[str] = (),
    optional: Iterable[str] = (),
) -> pd.DataFrame:
    """The schema's columns that the file has, and the `extra` ones, under our names. Blank numbers are NaN.

    `columns` maps our names to the file's headers and wins; `aliases` are other known spellings of our names.
    `optional` columns are like `extra` ones, but the file may lack them.
    """
    path, columns, aliases = Path(path), columns or {}, aliases or {}
    known = {column.name: column for column in schema.columns}
    extra = list(extra)
    names = list(dict.fromkeys([*known, *extra, *optional]))
    if unknown := [name for name in columns if name not in names]:
        raise InputError(
            f"{path}: `columns` maps {unknown[0]!r}, which is not a column of {schema.name}. "
            f'Write OURS = "THE FILE\'S HEADER", with OURS one of {", ".join(names)}.'
        )
    headers = {name: (columns[name],) if name in columns else (name, *aliases.get(name, ())) for name in names}
    cells = read_cells(path, {spelling(header) for choices in headers.values() for header in choices})
    positions = {name: _position(path, cells, name, headers[name]) for name in names}
    for name in known.keys() - columns.keys():
        # A number that the user gave to another column does not also serve under its old name.
        if known[name].kind == "number" and any(positions[other] == positions[name] for other in columns):
            positions[name] = None
    needed = {*schema.required, *extra, *columns}
    if missing := [name for name in names if positions[name] is None and name in needed]:
        raise _missing(path, cells, missing, headers[missing[0]])
    found = {name: position for name, position in positions.items() if position is not None}
    sources = dict(zip(found, cells.read(list(found.values())), strict=True))
    numeric = [source for name, source in sources.items() if name in known and known[name].kind == "number"]
    comma = any(map(values.has_decimal_comma, numeric))
    table = pd.DataFrame(
        {name: _convert(path, cells, found[name], source, known.get(name), comma) for name, source in sources.items()}
    )
    if table.empty:
        raise InputError(
            f"{path} has a header and no rows. Copy or download it again; lines that start with # are notes."
        )
    _check_key(path, cells, table, [name for name in schema.key if name in table])
    return table


def read_ids(path: Path, column: Column) -> Array:
    """A list of star or event ids, one a line with or without a header, or that column of a table."""
    path = Path(path)
    headers = (column.name, *(("kepid", "KIC") if column.kind == "integer" else ("TCE_ID", "TCE")))
    cells = read_cells(path, {spelling(header) for header in headers}, lone_column=column.name)
    position = 0 if len(cells.headers) == 1 else _position(path, cells, column.name, headers)
    if position is None:
        raise InputError(f"{path}: expected one id a line, or a column {' or '.join(headers)}. Remove the rest.")
    return _convert(path, cells, position, cells.read([position])[0], column)


def _position(path: Path, cells: Cells, name: str, choices: tuple[str, ...]) -> int | None:
    spellings = {spelling(choice) for choice in choices}
    matches = [position for position, header in enumerate(cells.headers) if spelling(header) in spellings]
    exact = [position for position in matches if cells.headers[position] == choices[0]]
    alike = [position for position in matches if spelling(cells.headers[position]) == spelling(choices[0])]
    matches = exact or alike or matches
    if len(matches) > 1:
        raise InputError(
            f"{path}: the columns {' and '.join(repr(cells.headers[position]) for position in matches)} could each be "
            f'{name}. Remove one, or choose with columns = {{ {name} = "HEADER" }} in the config.'
        )
    return matches[0] if matches else None


def _missing(path: Path, cells: Cells, missing: list[str], choices: tuple[str, ...]) -> InputError:
    close = [header for choice in choices for header in get_close_matches(choice, cells.headers, n=1, cutoff=0.75)]
    listed = ", ".join(header[:40] for header in cells.headers[:12]) + (", ..." if len(cells.headers) > 12 else "")
    return InputError(
        f"{path} has no column {' or '.join(map(repr, choices))}"
        + (f" (and none for {', '.join(missing[1:])})" if missing[1:] else "")
        + f". Its headers are: {listed or 'none'}. Add the column, or name it in the config with "
        + f'columns = {{ {missing[0]} = "{close[0] if close else "HEADER"}" }}.'
    )


def _convert(
    path: Path, cells: Cells, position: int, source: pa.ChunkedArray, column: Column | None, decimal_comma: bool = False
) -> Array:
    header, declared = cells.headers[position], cells.unit(position)
    scale = units.scale(declared, column.unit) if column and column.kind == "number" else 1.0
    if scale is None:
        expected = (column and column.unit) or "a plain number"
        raise InputError(
            f"{path}, column {header!r}: its unit {declared!r} cannot be converted to {expected}. "
            "Convert the column, or correct the unit."
        )
    try:
        if column:
            return values.convert(source, column, scale, decimal_comma)
        try:
            return values.numbers(source, decimal_comma or values.has_decimal_comma(source))
        except values.BadCell:
            return values.text(source)
    except values.BadCell as bad:
        value = str(source[bad.row].as_py() if len(source) else "").strip()[:60]
        raise InputError(
            f"{path}, {cells.place(bad.row, len(source))}, column {header!r}: expected {bad.expected}, "
            f"got {repr(value) if value else 'an empty cell'}. {bad.fix}."
            + (" If the row holds units or notes, start it with #." if bad.row == 0 and cells.line_numbers else "")
        ) from None


def _check_key(path: Path, cells: Cells, table: pd.DataFrame, key: list[str]) -> None:
    if key and (repeats := table.duplicated(key)).any():
        second = int(repeats.argmax())
        first = int(table.iloc[: second + 1].duplicated(key, keep="last").argmax())
        shared = ", ".join(f"{name} {table[name][second]}" for name in key)
        raise InputError(
            f"{path}, {cells.place(second, len(table))}: {shared} is already on {cells.place(first, len(table))}. "
            "Keep one of the two rows."
        )
