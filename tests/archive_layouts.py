"""Writers of the archive's layouts, for simulated data. They share no code with the readers."""

import io
import tarfile
import zipfile

import numpy as np
from astropy.io import fits
from astropy.table import Table

HOURS = (1.5, 2.0, 2.5, 3.0, 3.5, 4.5, 5.0, 6.0, 7.5, 9.0, 10.5, 12.0, 12.5, 15.0)


def fits_file(star_id, column, tables):
    """`tables` holds (periods, values) for each duration."""
    parts = [fits.PrimaryHDU()]
    parts[0].header["KEPLERID"] = star_id
    for hours, (period, values) in zip(HOURS, tables, strict=True):
        rows = np.rec.fromarrays([period, values], dtype=[("PERIOD", ">f4"), (column, ">f4")])
        parts.append(fits.BinTableHDU(rows, name=f"DURATION{hours:04.1f}".replace(".", "_")))
        parts[-1].header["TDUR"] = hours
    fits.HDUList(parts).writeto(buffer := io.BytesIO())
    return buffer.getvalue()


def for_star(content, star_id):
    """A FITS file under another KEPLERID."""
    start = content.index(b"KEPLERID=")
    return content[:start] + b"KEPLERID=%21d" % star_id + content[start + 30 :]


def ipac(frame, units=None):
    table = Table.from_pandas(frame)
    for name, unit in (units or {}).items():
        table[name].unit = unit
    table.meta["keywords"] = {"nrows": {"value": len(frame) + 3}}  # wrong, as in some of the archive's files
    table.write(buffer := io.StringIO(), format="ascii.ipac")
    return buffer.getvalue().encode()


def robovetter_input(frame):
    """IPAC as NASA wrote it, and much faster than astropy writes it."""
    kinds = [{"f": "double", "i": "int", "b": "int"}.get(dtype.kind, "char") for dtype in frame.dtypes]
    heading = (frame.columns, kinds, ["(days)" * (name == "period") for name in frame], ["null"] * len(kinds))
    row = "".join({"double": " %16.9e", "int": " %16d", "char": " %16s"}[kind] for kind in kinds) + " \n"
    text = ["".join(f"|{cell:>16}" for cell in line) + "|\n" for line in heading]
    return "".join(["\\name = Simulated\n", *text, *(row % cells for cells in frame.itertuples(index=False))]).encode()


def berger(frame):
    return frame.to_csv(sep="&", index=False, lineterminator="\\\\\n").encode()


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr(f"__MACOSX/._{name}", b"\0")
    return buffer.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz", compresslevel=1) as bundle:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        bundle.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
