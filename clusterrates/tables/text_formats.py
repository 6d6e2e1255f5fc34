"""Text tables: delimited, IPAC and the Robovetter's output. Arrow splits their rows, for speed."""

import csv
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from clusterrates.errors import InputError
from clusterrates.tables import files
from clusterrates.tables.cells import Cells, spelling

HEADER_SEARCH_LINES = 30

_DELIMITERS = (",", "\t", ";", "&", "|", " ")
_UNIT_SEPARATOR = "\x1f"
# A spreadsheet's error values begin with # too, and their rows must not vanish.
_NO_DATA = re.compile(r"""[\s,;"]*$| *#(?!N/A|REF!|VALUE!|NUM!|NAME\?|DIV/0!|##+[,;\t])""")


def delimited(path: Path, lines: list[str], spellings: Collection[str], lone_column: str | None) -> Cells:
    numbers = [number for number, line in enumerate(lines, 1) if not _NO_DATA.match(line)]
    header_number, delimiter, headers = _find_header(lines, numbers, spellings)
    if lone_column and len(headers) <= 1 and not any(spelling(header) in spellings for header in headers):
        has_digits = [bool(re.search(r"\d", lines[number - 1])) for number in numbers[:2]]
        has_header = has_digits == [False, True]
        return _split(path, lines, numbers[has_header:], [lone_column], ",")
    for number in numbers[: np.searchsorted(numbers, header_number)]:
        above = _fields(lines[number - 1], delimiter)
        if len(above) == len(headers) and 2 * sum(bool(re.match(r"-?\d", cell)) for cell in above) >= len(above):
            raise InputError(f"{path}, line {number}: data stand above the header on line {header_number}. Move it up.")
    if delimiter == "&":
        lines = [line.rstrip().removesuffix("\\\\") for line in lines]
    numbers = [number for number in numbers if number > header_number]
    # A rule of dashes may close the header, and VizieR puts a row of units above it.
    for count, number in enumerate(numbers[:2], 1):
        if all(re.fullmatch(r"-{2,}", cell) for cell in _fields(lines[number - 1], delimiter)):
            units = _fields(lines[number - 2], delimiter) if count == 2 else []
            if len(units) in (0, len(headers)) and not any(re.match(r"-?\d+\.?\d*$", unit) for unit in units):
                return replace(_split(path, lines, numbers[count:], headers, delimiter), units=units)
    return _split(path, lines, numbers, headers, delimiter)


def ipac(path: Path, lines: list[str]) -> Cells:
    """The header's `nrows` is not used: it is wrong in some of the archive's files."""
    heading = [line.rstrip() for line in lines if line.startswith("|")]
    headers, _, units, nulls = [[cell.strip() for cell in line[1:-1].split("|")] for line in (heading + [""] * 3)[:4]]
    headers = [header.strip("-") for header in headers]
    numbers = [number for number, line in enumerate(lines, 1) if line.strip() and line[0] not in "\\|"]
    if len(heading) > 4 or any(line.count("|") != len(headers) + 1 for line in heading):
        raise InputError(f"{path}: expected up to four IPAC header lines with the same columns. Correct the | lines.")
    bars = [match.start() for match in re.finditer(r"\|", heading[0])]
    if numbers and numbers[-1] == len(lines) and len(lines[-1]) < bars[-1]:
        raise InputError(f"{path}, line {len(lines)}: the file ends within a row. Copy or download it again.")
    files.check_limit(path, len(numbers) * bars[-1], files.MAX_BYTES, "bytes when its rows are padded")
    body = _cut_at_bars([lines[number - 1] for number in numbers], bars)
    if body is None:
        cells = _split(path, lines, numbers, headers, " ")
    else:
        cells = _parse(path, body, numbers, headers, _UNIT_SEPARATOR)

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        columns = cells.read(positions)
        return [_blank(column, nulls[at]) for column, at in zip(columns, positions, strict=True)]

    return replace(cells, read=read if len(heading) == 4 else cells.read, units=units if len(heading) > 2 else ())


def robovetter_output(path: Path, lines: list[str]) -> Cells:
    """The header numbers its columns, and a row with no minor flags lacks the last cell."""
    numbers = [number for number, line in enumerate(lines, 1) if not _NO_DATA.match(line)]
    headers = [name.strip() for name in re.split(r"\d+:", next(filter(str.strip, lines)))[1:]]
    filled = [f'{line} ""' if len(line.split()) == len(headers) - 1 else line for line in lines]
    return _split(path, filled, numbers, headers, " ")


def _fields(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].lstrip("# ").rstrip(" ").removesuffix("\\\\")
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _find_header(lines: list[str], numbers: list[int], spellings: Collection[str]) -> tuple[int, str, list[str]]:
    """Of the first lines, and the comment just above them (numpy's header), the one that names the most columns."""
    above = lines[: numbers[0] - 1] if numbers else lines
    comments = [number for number, line in enumerate(above, 1) if line.strip("# ")][-1:]
    best, found = (0, True, 0, 0), (0, ",", list[str]())
    for number in numbers[:HEADER_SEARCH_LINES] + comments:
        for delimiter in _DELIMITERS:
            headers = _fields(lines[number - 1], delimiter)
            known = len({spelling(header) for header in headers[: files.MAX_COLUMNS + 1]}.intersection(spellings))
            if number in comments and numbers and len(headers) != len(_fields(lines[numbers[0] - 1], delimiter)):
                continue
            # A title that mentions a column is not the header: the header has as many cells as the rows.
            fits = len(headers) == len(_fields(lines[numbers[-1] - 1], delimiter)) if known and numbers else False
            rank = (known, number not in comments, fits * 10**9 - number, len(headers) * (delimiter != " "))
            if rank > best or (not found[0] and number not in comments):
                best, found = rank, (number, delimiter, headers)
    return found


def _split(path: Path, lines: list[str], numbers: list[int], headers: list[str], delimiter: str) -> Cells:
    rows = [lines[number - 1] for number in numbers]
    body = "\n".join([" ".join(row.split()) for row in rows] if delimiter == " " else rows) + "\n"
    return _parse(path, body.encode(), numbers, headers, delimiter)


def _parse(path: Path, body: bytes, numbers: list[int], headers: list[str], delimiter: str) -> Cells:
    files.check_limit(path, len(headers), files.MAX_COLUMNS, "columns")
    names = [str(position) for position in range(len(headers))]

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        if not numbers:
            return [pa.chunked_array([], pa.string()) for _ in positions]
        ragged: list[arrow_csv.InvalidRow] = []
        quote = delimiter != _UNIT_SEPARATOR and '"'

        def note(row: arrow_csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(body) + 1),
                arrow_csv.ParseOptions(
                    delimiter=delimiter, quote_char=quote, newlines_in_values=True, invalid_row_handler=note
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[position] for position in set(positions)],
                ),
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{path} cannot be split into cells ({error}). Save it again as CSV.") from None
            row = ragged[0]
            raise InputError(
                f"{path}, line {numbers[row.number - 1]}: expected {len(names)} cells like the header, got "
                f"{row.actual_columns} in {row.text[:60]!r}. Correct the row, or start it with # if it is a note."
            ) from None
        if len(table) != len(numbers) and body.count(b'"') % 2:
            line = next(number for number, row in zip(numbers, body.split(b"\n"), strict=False) if row.count(b'"') % 2)
            raise InputError(f"{path}, line {line}: a quotation mark is never closed. Close or remove it.")
        return [table.column(names[position]) for position in positions]

    return Cells(headers, read, line_numbers=numbers)


def _cut_at_bars(rows: list[str], bars: list[int]) -> bytes | None:
    """Fixed-width rows with separators under the header's bars, or None if some value crosses a bar."""
    width = bars[-1] + 1
    text = "".join([row.rstrip().ljust(width) for row in rows])
    if not text.isascii() or len(text) != width * len(rows):
        return None
    grid = np.frombuffer(bytearray(text, "ascii"), np.uint8).reshape(-1, width)
    if (grid[:, bars] != ord(" ")).any():
        return None
    grid[:, bars[1:-1]] = ord(_UNIT_SEPARATOR)
    grid[:, -1] = ord("\n")
    return grid.tobytes()


def _blank(column: pa.ChunkedArray, null: str) -> pa.ChunkedArray:
    if null in ("", "null"):  # These are blank in any table.
        return column
    return compute.if_else(compute.equal(compute.utf8_trim_whitespace(column), null), "", column)
