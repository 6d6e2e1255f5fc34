"""The content of an input file, unpacked and within the size limits."""

import bz2
import gzip
import io
import lzma
import tarfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from clusterrates.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2000
ZIP = b"PK\x03\x04"

_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def check_limit(path: Path, size: int, limit: int, what: str) -> None:
    """Refuse a file that has more than `limit` of `what`."""
    if size > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {what}. Keep only the rows and columns that you need.")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure to read a file into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The libraries raise many types on damaged files.
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as {kind} ({reason}). It may be damaged or cut off.") from None


@contextmanager
def only_truncation_warnings() -> Iterator[None]:
    """astropy warns of much that is harmless, and of a file that was cut short, which is made an error."""
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", message=".*truncated")
        yield


def read_content(path: Path) -> bytes:
    """The bytes of a file, or of the one file that it packs. The packing is known by content, not by name."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Correct the path; paths in a config are relative to --data.")
    check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    with reading(path, "a file"):
        content = path.read_bytes()
        for signature, unpack in _STREAMS.items():
            if content.startswith(signature):
                content = unpack(io.BytesIO(content)).read(MAX_BYTES + 1)
                check_limit(path, len(content), MAX_BYTES, "bytes when unpacked")
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_limit(path, sum(member.file_size for member in archive.infolist()), MAX_BYTES, "bytes when unpacked")
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
            # A workbook and an .npz are zip files too, which their own libraries open.
            if "[Content_Types].xml" not in names and not all(name.endswith(".npy") for name in names):
                return archive.read(_only_member(path, names))
        elif content[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=io.BytesIO(content)) as bundle:
                member = bundle.getmember(_only_member(path, [member.name for member in bundle if member.isfile()]))
                return content[member.offset_data : member.offset_data + member.size]
    return content


def _only_member(path: Path, names: list[str]) -> str:
    # macOS adds hidden companions to the archives that it makes.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path} packs {len(names)} files ({', '.join(names[:5])}). Give one table, as CSV or FITS.")
    return names[0]
