"""Plain text tables: where the header and the rows are. Arrow, pandas' fast engine, splits the rows into cells.

Arrow is called directly, because pandas.read_csv fills a short row with blanks where it must be refused.
"""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from clusterrates.errors import InputError
from clusterrates.tables import files, units
from clusterrates.tables.raw import RawTable, spelling
from clusterrates.tables.schema import Kind

Wanted = Mapping[str, Kind]  # the kind of each column that is looked for, by the spelling of its header
Lines = dict[int, str]  # by line number

HEADER_SEARCH_LINES = 30
_DELIMITERS = (",", "\t", ";", "&", "|", " ")
_BLANK_OR_NOTE = re.compile(r"""[\s,;"]*$| *#""")
_NUMBER = re.compile(r"[-+]?\.?\d")


def read_text(path: Path, content: bytes, wanted: Wanted) -> list[RawTable]:
    """The tables in an IPAC or delimited file. Only VizieR's files have more than one."""
    lines = split_lines(path, content)
    first = next(filter(str.strip, lines))
    if first.startswith(("\\", "|")) and any(line.startswith("|") for line in lines):
        check_last_row(path, content, lines)
        return [_ipac(path, lines)]
    if first.startswith("#1:"):
        return [_numbered_columns(path, lines, first)]
    starts = [at for at, line in enumerate(lines) if line.startswith("#Table\t")] if b"#Table\t" in content else []
    bounds = pairwise([0, *starts[1:], len(lines)])
    return [_delimited(path, dict(enumerate(lines[start:end], start + 1)), wanted) for start, end in bounds]


def split_lines(path: Path, content: bytes) -> list[str]:
    """Lines without their endings. Bytes that are not UTF-8 matter only in cells that are used."""
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text, nor any binary format that is read. Save it as CSV in UTF-8.")
    lines = content.removeprefix(BOM_UTF8).splitlines()
    files.check_limit(path, len(lines), files.MAX_ROWS, "lines")
    decoded = [line.decode(errors="replace") for line in lines]
    if not any(map(str.strip, decoded)):
        raise InputError(f"{path} is empty. Copy or download it again.")
    return decoded


def data_lines(lines: Lines) -> Lines:
    """The lines that are neither blank nor notes."""
    return {number: line for number, line in lines.items() if not _BLANK_OR_NOTE.match(line)}


def check_last_row(path: Path, content: bytes, lines: list[str]) -> None:
    """Refuse a table of fixed width whose last line is unfinished and short."""
    if not content.endswith((b"\n", b"\r")) and len(lines) > 1 and len(lines[-1]) < len(lines[-2].rstrip(" |")):
        raise InputError(f"{path}, line {len(lines)}: the file ends within a row. Copy or download it again.")


def _delimited(path: Path, lines: Lines, wanted: Wanted) -> RawTable:
    data = data_lines(lines)
    header_number, delimiter, headers = _find_header(lines, data, wanted)
    if not any(spelling(header) in wanted for header in headers):
        return _parse(path, {}, headers, delimiter)
    for number in [number for number in list(data)[:HEADER_SEARCH_LINES] if number < header_number]:
        above = _cells(data.pop(number), delimiter)
        if len(above) == len(headers) and 2 * _count_numbers(above) >= len(above):
            raise InputError(f"{path}, line {number}: data stand above the header on line {header_number}. Move it up.")
    data.pop(header_number, None)

    # The Exoplanet Archive gives units in notes. Others give them under the header, and VizieR adds a rule of dashes.
    notes = "\n".join(line for number, line in lines.items() if number < header_number)
    declared = dict(re.findall(r"(?m)^# COLUMN (\S+):.*\[(.*)\][\s,]*$", notes))
    for number in reversed(list(data)[:2]):
        cells = _cells(data[number], delimiter)
        is_units = number == next(iter(data)) and not _count_numbers(cells) and any(map(units.is_known, cells))
        if all(re.fullmatch(r"-{2,}", cell) for cell in cells):
            del data[number]
        elif is_units and len(cells) == len(headers):
            declared |= dict(zip(headers, cells, strict=True))
            del data[number]

    marked = {number: lines[number] for number in lines.keys() - data.keys() if number > header_number}
    first_is_text = wanted.get(spelling(headers[0]), "text") in ("id", "text", "any")
    if rows := _rows_behind_hash(path, marked, data, len(headers), delimiter, first_is_text):
        data = dict(sorted((data | rows).items()))
    if delimiter == "&":
        data = {number: line.rstrip().removesuffix("\\\\") for number, line in data.items()}
    return RawTable(_parse(path, data, headers, delimiter).cells, declared)


def _find_header(lines: Lines, data: Lines, wanted: Wanted) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the line that names the most columns. numpy writes its header as a note."""
    numbers = list(data) or [max(lines) + 1]
    last_note = [number for number, line in lines.items() if number < numbers[0] and line.strip("# ")][-1:]
    ranked = [((0, False, False, -np.inf, 0), 0, ",", list[str]())]
    for delimiter in _DELIMITERS:
        first_row, last_row = (_cells(lines.get(numbers[at], ""), delimiter) for at in (0, -1))
        for number in [*list(data)[:HEADER_SEARCH_LINES], *last_note]:
            headers = _cells(lines[number], delimiter)
            if number in data or not data or len(headers) == len(first_row):
                known = len(wanted.keys() & map(spelling, headers[: files.MAX_COLUMNS]))
                # A title that mentions a column is not the header: the header has as many cells as the rows.
                fits_rows = known > 0 and len(headers) == len(last_row)
                rank = (known, number in data, fits_rows, -number, 0 if delimiter == " " else len(headers))
                ranked.append((rank, number, delimiter, headers))
    return max(ranked, key=lambda choice: choice[0])[1:]


def _rows_behind_hash(path: Path, marked: Lines, data: Lines, width: int, delimiter: str, first_is_text: bool) -> Lines:
    """The lines that start with # and yet are rows: their first cell is an id such as #12, or an error value."""

    def shape(line: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"[\d.]+", "0", _cells(line, delimiter)[0]))

    rows = {}
    for number, line in sorted(marked.items()):
        cells = _cells(line, delimiter) if re.match(r" *#\S", line) else []
        if width == 1 or len(cells) != width or not _count_numbers(cells[1:]):
            continue
        if not any(shape(line) == shape(row) for row in data.values()):
            rows[number] = line
        elif first_is_text:
            raise InputError(
                f"{path}, line {number}: {line[:40]!r} may be a row that was commented out, or one whose id begins "
                "with #. Put a space after the # to leave it out, or the id in quotation marks to keep it."
            )
    return rows


def _ipac(path: Path, lines: list[str]) -> RawTable:
    """Cut here, as astropy's IPAC reader is many times slower. `nrows` is wrong in some of the archive's files."""
    heading = [line.rstrip() for line in lines if line.startswith("|")]
    if len(heading) > 4 or len({line.count("|") for line in heading}) > 1:
        raise InputError(f"{path}: expected up to four IPAC header lines with the same columns. Correct the | lines.")
    headers, _, declared = ([cell.strip(" -") for cell in line[1:-1].split("|")] for line in [*heading, "", ""][:3])
    rows = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip() and line[0] not in "\\|"}
    bars = [bar.start() for bar in re.finditer(r"\|", heading[0])]
    width = bars[-1] + 1
    files.check_limit(path, len(rows) * width, files.MAX_BYTES, "bytes when its rows are padded")
    padded = bytearray("".join([row.ljust(width) for row in rows.values()]), "ascii", "replace")
    characters = np.frombuffer(padded, np.uint8)[: len(rows) * width].reshape(-1, width)
    if len(padded) == characters.size and (characters[:, bars] == ord(" ")).all():
        characters[:, bars[1:]] = [*b"\t" * (len(bars) - 2), *b"\n"]
        cells = _parse(path, rows, headers, "\t", bytes(padded)).cells
    else:  # Values cross the bars, as in NASA's Robovetter inputs.
        cells = _parse(path, rows, headers, " ").cells
    for position, null in enumerate(heading[3][1:-1].split("|") if heading[3:] else []):
        if null.strip() not in ("", "null"):
            words = cells.iloc[:, position]
            cells.isetitem(position, words.mask(words.str.strip() == null.strip(), ""))
    return RawTable(cells, dict(zip(headers, declared, strict=False)))


def _numbered_columns(path: Path, lines: list[str], header: str) -> RawTable:
    """The Robovetter's output, whose header is "#1:TCE 2:...". A row with no minor flags lacks the last cell."""
    headers = [name.strip() for name in re.split(r"\d+:", header)[1:]]
    rows = data_lines(dict(enumerate(lines, 1)))
    filled = {number: f'{row} ""' if len(row.split()) == len(headers) - 1 else row for number, row in rows.items()}
    return _parse(path, filled, headers, " ")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].lstrip("# ").rstrip(" ").removesuffix("\\\\")
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])] or [""]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.match(cell)) for cell in cells)


def _parse(path: Path, rows: Lines, headers: list[str], delimiter: str, body: bytes = b"") -> RawTable:
    """The cells of `rows`, as text. `body` is the rows as one text, if that is already made and has no quoting."""
    files.check_limit(path, len(headers), files.MAX_COLUMNS, "columns")
    quote = False if body else '"'
    lines = [" ".join(row.split()) for row in rows.values()] if delimiter == " " else rows.values()
    body = body or "\n".join([*lines, ""]).encode() or b"\n"
    numbers = list(rows)
    names = [str(position) for position in range(len(headers) or 1)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(body) + 1),
            arrow_csv.ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        ragged = re.search(r"Row #(\d+): Expected \d+ columns, got (\d+): (.{0,60})", str(error))
        if not ragged:
            raise InputError(f"{path} cannot be split into cells ({error}). Save it again as CSV.") from None
        raise InputError(
            f"{path}, line {numbers[int(ragged[1]) - 1]}: expected {len(names)} cells like the header, got "
            f"{ragged[2]} in {ragged[3]!r}. Correct the row, or start it with '# ' if it is a note."
        ) from None
    places = pd.Index(numbers, name="line")
    if len(table) != len(rows):  # A quoted cell spans lines.
        if body.count(b'"') % 2:
            line = next(number for number, row in rows.items() if row.count('"') % 2)
            raise InputError(f"{path}, line {line}: a quotation mark is never closed. Close or remove it.")
        places = pd.RangeIndex(1, len(table) + 1, name="row")
    return RawTable(table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(headers or [""], axis=1).set_axis(places))
