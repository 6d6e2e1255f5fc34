"""Plain text tables: where the header and the rows are. Arrow, pandas' fast engine, splits the rows into cells.

Arrow is called directly, because pandas.read_csv fills a short row with blanks where it must be refused. Throughout,
`lines` and `rows` are Series of text whose index is the line number.
"""

import csv
import io
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from clusterrates.errors import InputError
from clusterrates.tables import files, units
from clusterrates.tables.raw import RawTable, Wanted, spelling

HEADER_SEARCH_LINES = 30
_DELIMITERS = (",", "\t", ";", "&", "|", " ")


def read_text(path: Path, content: bytes, wanted: Wanted) -> list[RawTable]:
    """The tables in an IPAC or delimited file. Only VizieR's files have more than one."""
    lines = split_lines(path, content)
    if wanted.header:
        return [_without_header(path, lines, wanted)]
    if lines.iloc[0].startswith(("\\", "|")) and lines.str.startswith("|").any():
        check_last_row(path, content, lines)
        return [_ipac(path, lines, wanted)]
    if lines.iloc[0].startswith("#1:"):
        return [_robovetter_output(path, lines, wanted)]
    later_tables = lines.index[lines.str.startswith("#Table\t")][1:]
    bounds = pairwise([lines.index[0], *later_tables, lines.index[-1] + 1])
    return [_delimited(path, lines.loc[start : end - 1], wanted) for start, end in bounds]


def read_list(path: Path, content: bytes) -> RawTable:
    """One id a line, perhaps under a title with no digits. Words that follow an id such as 757450-1 are remarks."""
    lines = split_lines(path, content)
    ids = lines[~_is_note(lines)].str.strip('"').str.replace(r"^\s*(\d+-\d+)\s[^-]*$", r"\1", regex=True)
    has_title = [bool(re.search(r"\d", line)) for line in ids.iloc[:2]] == [False, True]
    return RawTable(ids.iloc[1 if has_title else 0 :].to_frame("id"))


def split_lines(path: Path, content: bytes) -> pd.Series:
    """The lines that are not blank. Bytes that are not UTF-8 matter only in cells that are used."""
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text, nor any binary format that is read. Save it as CSV in UTF-8.")
    if b"\r" in content or not content.isascii():
        content = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read().encode()
    split = compute.split_pattern(pa.array([content]).view(pa.string()), "\n", max_splits=files.MAX_ROWS)
    lines = pd.Series(pd.arrays.ArrowExtensionArray(split.flatten()))
    files.check_limit(path, len(lines), files.MAX_ROWS, "lines")
    lines.index = pd.RangeIndex(1, len(lines) + 1, name="line")
    lines = lines[~lines.str.contains(r'^[\s,;"]*$')]
    if lines.empty:
        raise InputError(f"{path} is empty. Copy or download it again.")
    return lines


def check_last_row(path: Path, content: bytes, lines: pd.Series) -> None:
    """Refuse a table of fixed width whose last line is unfinished and short."""
    is_short = len(lines) > 1 and len(lines.iloc[-1]) < len(lines.iloc[-2].rstrip(" |"))
    if is_short and not content.endswith((b"\n", b"\r")):
        raise InputError(
            f"{path}, line {lines.index[-1]}: the file ends within a row. Copy or download it again or, if that row "
            "is whole, end it with a line break."
        )


def _delimited(path: Path, lines: pd.Series, wanted: Wanted) -> RawTable:
    header_line, delimiter, headers = _find_header(lines, wanted)
    if not any(spelling(header) in wanted.kinds for header in headers):
        return RawTable(pd.DataFrame(columns=headers))
    above = lines.loc[: header_line - 1]
    for number, title in above[~_is_note(above)].items():
        cells = _cells(title, delimiter)
        if len(cells) == len(headers) and 2 * _count_numbers(cells) >= len(cells):
            raise InputError(f"{path}, line {number}: data stand above the header on line {header_line}. Move it up.")
    rows = _without_notes(path, lines.loc[header_line + 1 :], headers, delimiter, wanted)

    # The Exoplanet Archive gives units in notes.
    declared = dict(re.findall(r"(?m)^# COLUMN (\S+):.*\[(.*)\][\s,]*$", "\n".join(above)))
    first, second = (_cells(row, delimiter) for row in [*rows.iloc[:2], "", ""][:2])
    may_be_units = len(first) == len(headers) and not any(re.fullmatch(r"-?[\d.,]+", cell) for cell in first)
    under_numbers = [cell for cell, header in zip(first, headers, strict=False) if wanted.is_number(header)]
    if may_be_units and _is_rule(second):  # VizieR, whose square brackets mean the logarithm of a unit
        declared |= zip(headers, [re.sub(r"^\[(.+)\]$", r"dex(\1)", unit) for unit in first], strict=True)
        rows = rows.iloc[2:]
    elif may_be_units and (_is_rule(first) or any(map(units.is_known, under_numbers))):
        declared |= zip(headers, first, strict=True)
        rows = rows.iloc[1:]
    if delimiter == "&":
        rows = rows.str.rstrip("\\ \t")
    return RawTable(_split_rows(path, rows, headers, delimiter, wanted), declared)


def _without_header(path: Path, lines: pd.Series, wanted: Wanted) -> RawTable:
    """Rows under the header that the user gave."""
    rows = lines[~_is_note(lines)]
    first = rows.iloc[0] if len(rows) else ""
    for delimiter in _DELIMITERS:
        if len(_cells(first, delimiter)) == len(wanted.header):
            return RawTable(_split_rows(path, rows, list(wanted.header), delimiter, wanted))
    raise InputError(f"{path}: `header` names {len(wanted.header)} columns, and the first row is {first[:60]!r}.")


def _find_header(lines: pd.Series, wanted: Wanted) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the line that names the most columns. numpy writes its header as a note."""
    plain = lines.index[~_is_note(lines)]
    opening = lines.loc[: plain[0] - 1] if len(plain) else lines
    last_note = opening.index[opening.str.strip("# ") != ""][-1:]
    ranked = []
    for delimiter in _DELIMITERS:
        row_width = len(_cells(lines[plain[-1]], delimiter)) if len(plain) else None
        for number in [*plain[:HEADER_SEARCH_LINES], *last_note]:
            headers = _cells(lines[number], delimiter)
            known = len(wanted.kinds.keys() & map(spelling, headers[: files.MAX_COLUMNS]))
            # A title or note that mentions a column is not the header: the header has as many cells as the rows.
            fits_rows = known > 0 and row_width in (None, len(headers))
            if number in plain or fits_rows:
                rank = (known, number in plain, fits_rows, -number, 0 if delimiter == " " else len(headers))
                ranked.append((rank, (number, delimiter, headers)))
    return max(ranked, key=lambda choice: choice[0])[1] if ranked else (0, ",", [""])


def _without_notes(path: Path, lines: pd.Series, headers: list[str], delimiter: str, wanted: Wanted) -> pd.Series:
    """The lines that are rows. One may start with #, if its first cell is an id such as #12 or an error value."""

    def shape(line: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"[\d.]+", "0", _cells(line, delimiter)[0]))

    is_row = ~_is_note(lines)
    plain = lines[is_row]
    for number, line in lines[~is_row].items():
        cells = _cells(line, delimiter)
        if not re.match(r" *#\S", line) or len(cells) != len(headers) or not _count_numbers(cells[1:]):
            continue
        if not any(shape(line) == shape(row) for row in plain):
            is_row[number] = True
        elif wanted.kinds.get(spelling(headers[0])) not in ("number", "integer", "flag"):
            raise InputError(
                f"{path}, line {number}: {line[:40]!r} may be a row that was commented out, or one whose id begins "
                "with #. Put a space after the # to leave it out, or the id in quotation marks to keep it."
            )
    return plain if is_row.sum() == len(plain) else lines[is_row]


def _ipac(path: Path, lines: pd.Series, wanted: Wanted) -> RawTable:
    """Cut here, since astropy took 5 to 8 times as long on the Kepler tables. Their `nrows` may be wrong."""
    heading = [line.rstrip() for line in lines[lines.str.startswith("|")]]
    if len(heading) > 4 or len({line.count("|") for line in heading}) > 1:
        raise InputError(f"{path}: expected up to four IPAC header lines with the same columns. Correct the | lines.")
    names, _, declared, nulls = (line[1:-1].split("|") for line in [*heading, "", "", ""][:4])
    headers = [name.strip(" -") for name in names]
    rows = lines[~lines.str.contains(r"^[\\|]")]
    bars = [bar.start() for bar in re.finditer(r"\|", heading[0])]
    spans = list(pairwise(bars))
    as_bytes = pa.array(rows).cast(pa.binary())
    under_bars = [compute.binary_slice(as_bytes, bar, bar + 1) for bar in bars]
    is_in_line = set(compute.unique(pa.chunked_array(under_bars)).to_pylist()) <= {b" ", b""}
    overhangs = compute.match_substring_regex(compute.binary_slice(as_bytes, bars[-1], files.MAX_BYTES), r"\S")
    if spans and is_in_line and not np.any(overhangs):
        columns = [
            compute.binary_slice(as_bytes, *span).cast(pa.string()) if wanted.needs(header) else pa.nulls(len(rows))
            for header, span in zip(headers, spans, strict=True)
        ]
        cells = _frame(columns, headers, rows.index)
    else:
        cells = _split_rows(path, rows, headers, " ", wanted)
    for position, null in enumerate(map(str.strip, nulls)):
        if null not in ("", "null") and wanted.needs(headers[position]):  # These two are blank in any table.
            words = cells.iloc[:, position]
            cells.isetitem(position, words.mask(words.str.strip() == null, ""))
    return RawTable(cells, {header: unit.strip(" -") for header, unit in zip(headers, declared, strict=False)})


def _robovetter_output(path: Path, lines: pd.Series, wanted: Wanted) -> RawTable:
    """Its header is "#1:TCE 2:...". A row with no minor flags lacks the last cell."""
    headers = [name.strip() for name in re.split(r"\d+:", lines.iloc[0])[1:]]
    rows = lines[~_is_note(lines)]
    is_short = rows.str.strip().str.split().list.len() == len(headers) - 1
    return RawTable(_split_rows(path, rows.mask(is_short, rows + ' ""'), headers, " ", wanted))


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].lstrip("# ").rstrip(" \\")
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))] or [""]


def _is_note(lines: pd.Series) -> pd.Series:
    return lines.str.contains("^ *#")


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(re.match(r"[-+]?\.?\d", cell)) for cell in cells)


def _is_rule(cells: list[str]) -> bool:
    return any(cells) and all(re.fullmatch("-*", cell) for cell in cells)


def _split_rows(path: Path, rows: pd.Series, headers: list[str], delimiter: str, wanted: Wanted) -> pd.DataFrame:
    """The cells of the rows, as text. A column that is not needed is left empty."""
    files.check_limit(path, len(headers), files.MAX_COLUMNS, "columns")
    texts = pa.table({"row": rows})["row"].combine_chunks()
    if delimiter == " ":
        texts = compute.binary_join(compute.utf8_split_whitespace(compute.utf8_trim_whitespace(texts)), " ")
    body = compute.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")[0].as_buffer()
    names = [str(position) for position in range(len(headers))]
    included = [name if wanted.needs(header) else "absent" for name, header in zip(names, headers, strict=True)]
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), include_columns=included, include_missing_columns=True
    )
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body or b"\n"),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(body) + 2),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            as_text,
        )
    except pa.ArrowInvalid as error:
        ragged = re.search(r"Row #(\d+): Expected \d+ columns, got (\d+): (.{0,60})", str(error))
        if not ragged:
            raise InputError(f"{path} cannot be split into cells ({error}). Save it again as CSV.") from None
        raise InputError(
            f"{path}, line {rows.index[int(ragged[1]) - 1]}: expected {len(names)} cells like the header, got "
            f"{ragged[2]} in {ragged[3]!r}. Correct the row, or start it with '# ' if it is a note."
        ) from None
    places = rows.index
    if len(table) != len(rows):  # A quoted cell spans lines.
        unpaired = rows.index[rows.str.count('"').to_numpy(int) % 2 == 1]
        if len(unpaired) % 2:
            raise InputError(f"{path}, line {unpaired[0]}: a quotation mark is never closed. Close or remove it.")
        places = pd.RangeIndex(1, len(table) + 1, name="row")
    return _frame(table.columns, headers, places)


def _frame(columns: list[pa.Array], headers: list[str], places: pd.Index) -> pd.DataFrame:
    arrays = dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns)))
    return pd.DataFrame(arrays, places, copy=False).set_axis(headers, axis=1)
