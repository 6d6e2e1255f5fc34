"""Which format a file has, and the formats that describe themselves: Parquet, FITS, ECSV and MRT."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clusterrates.errors import InputError
from clusterrates.tables import files, text_formats
from clusterrates.tables.cells import Cells

# astropy parses ECSV and MRT row by row in Python.
MAX_ECSV_OR_MRT_BYTES = 200_000_000


def read_cells(path: Path, spellings: Collection[str], *, lone_column: str | None = None) -> Cells:
    """`spellings` are the headers to look for. A list with no header line is given the header `lone_column`."""
    content = files.read_content(path)
    if content.startswith(b"PAR1"):
        return _parquet(path, content)
    if content.startswith(b"SIMPLE  ="):
        return _fits(path, content)
    lines = files.split_lines(path, content)
    start = "\n".join(lines[:200]).lstrip()
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Copy or download it again.")
    if re.match(r"<(!doctype|html|head|body|\?xml|votable)", start, re.IGNORECASE):
        raise InputError(f"{path} is a web page or XML, not a table. Download the table as CSV.")
    if start.startswith("# %ECSV"):
        return _astropy_text(path, lines, "ecsv")
    if re.search(r"^Byte-by-byte Description", start, re.IGNORECASE | re.MULTILINE):
        return _astropy_text(path, lines, "mrt")
    if start.startswith("#1:"):
        return text_formats.robovetter_output(path, lines)
    if start.startswith(("\\", "|")) and any(line.startswith("|") for line in lines):
        return text_formats.ipac(path, lines)
    return text_formats.delimited(path, lines, spellings, lone_column)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", message=".*truncated")
            yield
    except InputError:
        raise
    except Exception as error:  # The libraries raise many types on damaged files.
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as {kind} ({reason}). Write or download it again.") from None


def _parquet(path: Path, content: bytes) -> Cells:
    from pyarrow import parquet

    with _reading(path, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(content))
        rows, headers = file.metadata.num_rows, file.schema_arrow.names
        unpacked = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        files.check_limit(path, rows, files.MAX_ROWS, "rows")
        files.check_limit(path, max(unpacked, 8 * rows * len(headers)), files.MAX_BYTES, "bytes when unpacked")
        if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):  # astropy wrote it, and keeps units there.
            from astropy.table import Table

            return _from_astropy(path, Table.read(io.BytesIO(content), format="parquet"))
        table = file.read(use_threads=False)
    return Cells(headers, lambda positions: [table.column(position) for position in positions])


def _fits(path: Path, content: bytes) -> Cells:
    from astropy.io import fits
    from astropy.table import Table

    with _reading(path, "FITS"), fits.open(io.BytesIO(content)) as parts:
        tables = [part for part in parts if isinstance(part, fits.BinTableHDU | fits.TableHDU)]
        if len(tables) != 1:
            raise InputError(f"{path} holds {len(tables)} tables. Write the one that you mean to a file of its own.")
        return _from_astropy(path, Table.read(tables[0], unit_parse_strict="silent"))


def _astropy_text(path: Path, lines: list[str], kind: str) -> Cells:
    files.check_limit(path, sum(map(len, lines)), MAX_ECSV_OR_MRT_BYTES, f"bytes for {kind.upper()}")
    from astropy.io import ascii

    with _reading(path, kind.upper()):
        return _from_astropy(path, ascii.read([line for line in lines if line.strip()], format=kind, guess=False))


def _from_astropy(path: Path, table: Any) -> Cells:
    files.check_limit(path, len(table), files.MAX_ROWS, "rows")

    def column(position: int) -> pa.ChunkedArray:
        source = table.columns[position]
        values = np.asarray(source)
        if values.ndim != 1 or values.dtype.kind not in "biufSU":
            raise InputError(f"{path}, column {table.colnames[position]!r}: expected one number or word in each row.")
        values = values.astype(values.dtype.newbyteorder("="))
        if values.dtype.kind == "S":
            values = np.char.decode(values, errors="replace")
        return pa.chunked_array([pa.array(values, mask=np.ma.getmaskarray(source))])

    units = [str(getattr(source, "unit", None) or "") for source in table.itercols()]
    return Cells(table.colnames, lambda positions: [column(position) for position in positions], units)
