"""Which format a file has, and the library that reads it. A file may hold several tables."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

from clusterrates.errors import InputError
from clusterrates.tables import files, text
from clusterrates.tables.raw import RawTable, Wanted, from_astropy, from_pandas

FITS = b"SIMPLE  ="
HDF5 = b"\x89HDF"
# astropy parses ECSV, MRT and CDS tables row by row in Python.
MAX_ASTROPY_TEXT_BYTES = 200_000_000

_MRT = re.compile(r"(?i)(^|[\r\n])Byte-by-byte Description")
# How VizieR, and any service of the Virtual Observatory, says that it sent only a part of the rows.
_PARTIAL = (rb"truncated result", rb"QUERY_STATUS\W+(value\W+)?(OVERFLOW|ERROR)", rb'value="OVERFLOW"')


def read_tables(path: Path, content: bytes, wanted: Wanted) -> list[RawTable]:
    """Every table in the unpacked `content` of a file. In plain text, the header is the line that names `wanted`."""
    start = content[:20_000].decode("utf-8-sig", "replace").lstrip()
    # A notice stands at either end, or between the tables of a file that has several.
    notices = content if "#Table\t" in start or start.startswith("<") else content[:20_000] + content[-20_000:]
    if any(re.search(notice, notices) for notice in _PARTIAL):
        raise InputError(f"{path} says that its query was truncated or failed. Download it again with no row limit.")
    readers: tuple[tuple[str, object, Callable[[Path, bytes], Iterator[RawTable]]], ...] = (
        ("Parquet", content.startswith(b"PAR1"), _parquet),
        ("FITS", content.startswith(FITS), _fits),
        ("HDF5", content.startswith(HDF5), _hdf5),
        ("an .xlsx workbook", content.startswith(files.ZIP), partial(_workbook, wanted=wanted)),
        ("a VOTable", start.startswith("<") and "<VOTABLE" in start, _votable),
        ("ECSV", start.startswith("# %ECSV"), partial(_astropy_text, kind="ecsv")),
        ("MRT", _MRT.search(start), partial(_astropy_text, kind="mrt")),
        ("its ReadMe describes it", _rows_in_readme(path), _cds),
    )
    for kind, matches, read in readers:
        if matches:
            if wanted.header:
                raise InputError(f"{path} names its own columns. Remove `header`, and rename them with `columns`.")
            with files.reading(path, kind), files.only_truncation_warnings():
                return list(read(path, content))
    if re.match(r"(?i)<(!doctype|html|head|body|\?xml)", start):
        raise InputError(f"{path} is a web page or XML, not a table. Download the table as CSV.")
    return text.read_text(path, content, wanted)


def _parquet(path: Path, content: bytes) -> Iterator[RawTable]:
    file = parquet.ParquetFile(io.BytesIO(content))
    files.check_limit(path, 8 * file.metadata.num_rows * file.metadata.num_columns, files.MAX_BYTES, "bytes unpacked")
    if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):  # astropy wrote it, and keeps units there.
        from astropy.table import Table

        yield from_astropy(Table.read(io.BytesIO(content), format="parquet"))
    else:
        units = {field.name: (field.metadata or {}).get(b"unit", b"").decode() for field in file.schema_arrow}
        yield from_pandas(file.read(use_threads=False).to_pandas(), units)


def _fits(path: Path, content: bytes) -> Iterator[RawTable]:
    from astropy.io import fits
    from astropy.table import Table

    for part in fits.open(io.BytesIO(content)):
        if isinstance(part, fits.TableHDU):
            # Table.read fails on the TNULL = 'NaN' of VizieR's text tables, so blanks are found in the text.
            cells = from_astropy(Table(np.asarray(part.data))).cells
            for column in part.columns:
                is_blank = cells[column.name].str.strip().isin(["", str(column.null).strip()])
                if column.format.format != "A":
                    cells[column.name] = part.data[column.name]
                cells[column.name] = cells[column.name].mask(is_blank)
            yield RawTable(cells, {column.name: column.unit for column in part.columns})
        elif isinstance(part, fits.BinTableHDU):
            yield from_astropy(Table.read(part, unit_parse_strict="silent"))


def _hdf5(path: Path, content: bytes) -> Iterator[RawTable]:
    import h5py
    from astropy.table import Table

    with h5py.File(io.BytesIO(content)) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(file[name], h5py.Dataset) and file[name].dtype.names:
                yield from_astropy(Table.read(file, path=name, format="hdf5"))
        # Without astropy, a table is written as one array a column.
        arrays = {name: file[name] for name in file if getattr(file[name], "ndim", 0) == 1}
        columns = {name: array[:] for name, array in arrays.items() if not array.dtype.names}
        if len({len(column) for column in columns.values()}) == 1:
            units = {name: str(array.attrs.get("units", array.attrs.get("unit", ""))) for name, array in arrays.items()}
            yield RawTable(from_astropy(Table(columns)).cells, units)


def _workbook(path: Path, content: bytes, wanted: Wanted) -> Iterator[RawTable]:
    """Each sheet is read as the CSV that it would be saved as, so it may have titles, notes and a row of units."""
    sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    for sheet in sheets.values():
        if not sheet.empty:
            yield from text.read_text(path, sheet.to_csv(header=False, index=False).encode(), wanted)


def _votable(path: Path, content: bytes) -> Iterator[RawTable]:
    from astropy.io import votable

    for table in votable.parse(io.BytesIO(content), verify="ignore").iter_tables():
        yield from_astropy(table.to_table(use_names_over_ids=True))


def _astropy_text(path: Path, content: bytes, kind: str) -> Iterator[RawTable]:
    from astropy.io import ascii

    files.check_limit(path, len(content), MAX_ASTROPY_TEXT_BYTES, f"bytes for {kind.upper()}")
    lines = text.split_lines(path, content)
    if kind == "mrt":
        text.check_last_row(path, content, lines)
    yield from_astropy(ascii.read(list(lines), format=kind, guess=False))


def _cds(path: Path, content: bytes) -> Iterator[RawTable]:
    from astropy.io import ascii

    files.check_limit(path, len(content), MAX_ASTROPY_TEXT_BYTES, "bytes for CDS")
    text.check_last_row(path, content, text.split_lines(path, content))
    table = ascii.read(str(path), readme=str(path.with_name("ReadMe")), format="cds", guess=False)
    if len(table) < _rows_in_readme(path):
        raise InputError(f"{path} is truncated: it has {len(table)} of the {_rows_in_readme(path)} rows in its ReadMe.")
    yield from_astropy(table)


def _rows_in_readme(path: Path) -> int:
    """How many rows a CDS ReadMe beside the file says that it has, or 0 if there is none that lists it."""
    readme = path.with_name("ReadMe")
    summary = readme.read_text(errors="replace") if readme.is_file() else ""
    listed = re.search(rf"(?m)^{re.escape(path.name.removesuffix('.gz'))}(?:\.gz)? +\d+ +(\d+)", summary)
    return int(listed[1]) if listed else 0
