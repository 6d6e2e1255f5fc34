"""The files of one Zarr group: its marks, its checksum, and which of them are ours."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

METADATA = "zarr.json"
FORMAT, NAME, KEY, _CHECKSUM, _ORDER = (
    f"clusterrates_{mark}" for mark in ("format", "name", "key", "checksum", "order")
)
_ZARR_FILE = re.compile(r"([^/]+/)?zarr\.json|[^/]+/c(/\d+)*")

# Each file's content, by its path in the group.
Files = dict[str, bytes]


def encode(dataset: "xr.Dataset", name: str, key: str) -> Files:
    from zarr.storage import MemoryStore

    buffers: dict[str, Any] = {}
    marked = dataset.assign_attrs({NAME: name, KEY: key, _ORDER: list(dataset)})
    marked.to_zarr(MemoryStore(buffers), mode="w", consolidated=False)
    files = {relative: buffer.to_bytes() for relative, buffer in buffers.items()}
    marks = json.loads(files[METADATA])["attributes"]
    return files | {METADATA: group(marks | {_CHECKSUM: _checksum(files, marks)})}


def decode(files: Files) -> "xr.Dataset":
    import xarray as xr
    from zarr.core.buffer.cpu import Buffer
    from zarr.storage import MemoryStore

    memory = MemoryStore({relative: Buffer.from_bytes(data) for relative, data in files.items()})
    dataset = xr.open_zarr(memory, consolidated=False, chunks=None, zarr_format=3).load()
    order = dataset.attrs[_ORDER]
    dataset.attrs = {name: value for name, value in dataset.attrs.items() if name not in (NAME, KEY, _CHECKSUM, _ORDER)}
    return dataset.drop_vars(order).assign({name: dataset[name] for name in order}).drop_encoding()


def read(folder: Path, key: str | None) -> Files | None:
    """The group's files, if they pass its checksum and were made under `key` (any, if that is None)."""
    marks = attributes(folder)
    if _CHECKSUM not in marks or key not in (None, marks.get(KEY)):
        return None
    try:
        files = {relative: (folder / relative).read_bytes() for relative in _walk(folder) if _is_ours(relative)}
    except OSError:
        return None
    # The marks that were checked are the ones that get decoded, even if the group was replaced meanwhile.
    files[METADATA] = group(marks)
    return files if marks.pop(_CHECKSUM) == _checksum(files, marks) else None


def strays(folder: Path) -> list[Path]:
    """What someone else put in a group, or in its place."""
    if folder.is_file():
        return [folder]
    # NFS keeps a deleted file that is still open under such a name, and will not move it.
    return [folder / name for name in _walk(folder) if not _is_ours(name) and not Path(name).name.startswith(".nfs")]


def group(marks: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": marks}).encode()


def attributes(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((folder / METADATA).read_bytes())["attributes"])
    return {}


def _is_ours(relative: str) -> bool:
    return bool(_ZARR_FILE.fullmatch(relative))


def _walk(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from ((Path(parent) / name).relative_to(folder).as_posix() for name in names)


def _checksum(files: Files, marks: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(marks, sort_keys=True).encode())
    for relative in sorted(files.keys() - {METADATA}):
        digest.update(f"{relative}:{len(files[relative])}:".encode())
        digest.update(files[relative])
    return digest.hexdigest()
