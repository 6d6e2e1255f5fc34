"""The content of an input file, unpacked and within the size limits."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any

from clusterrates.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2000

_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


def check_limit(path: Path, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {what}. Keep only the rows and columns that you need.")


def read_content(path: Path) -> bytes:
    """The bytes of a file, or of the one file that it packs. The packing is known by content, not by name."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Correct the path; paths in a config are relative to --data.")
    check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    try:
        content = path.read_bytes()
        for signature, unpack in _STREAMS.items():
            if content.startswith(signature):
                content = _read_limited(path, unpack(io.BytesIO(content)))
        if content.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                name = _only_member(path, [member.filename for member in archive.infolist() if not member.is_dir()])
                check_limit(path, archive.getinfo(name).file_size, MAX_BYTES, "bytes when unpacked")
                return archive.read(name)
        if content[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=io.BytesIO(content)) as bundle:
                name = _only_member(path, [member.name for member in bundle if member.isfile()])
                return _read_limited(path, bundle.extractfile(name) or io.BytesIO())
    except PermissionError:
        raise InputError(f"{path} may not be read. Change its permissions.") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut off ({error}). Copy or download it again.") from None
    return content


def split_lines(path: Path, content: bytes) -> list[str]:
    """Lines without their endings. Bytes that are not UTF-8 matter only in cells that are used."""
    check_limit(path, max(content.count(b"\n"), content.count(b"\r")), MAX_ROWS, "lines")
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text, FITS or Parquet. Save it as CSV in UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read().split("\n")


def _read_limited(path: Path, stream: IO[bytes]) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(1 << 24):
        size += len(piece)
        check_limit(path, size, MAX_BYTES, "bytes when unpacked")
        pieces.append(piece)
    return b"".join(pieces)


def _only_member(path: Path, names: list[str]) -> str:
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise InputError(f"{path} is a spreadsheet workbook. Save the sheet as CSV.")
    # macOS adds hidden companions to the archives that it makes.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path} packs {len(names)} files ({', '.join(names[:5])}). Unpack it and name the table.")
    return names[0]
