"""One dataset as a Zarr group: the marks that we add to it, and its checksum. Formats 1 and 2 share this layout."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

METADATA = "zarr.json"
FORMAT = "clusterrates_format"
NAME = "clusterrates_name"
KEY = "clusterrates_key"
_CHECKSUM = "clusterrates_checksum"
# Zarr lists a group's arrays in no set order.
_ORDER = "clusterrates_order"
_ZARR_FILE = re.compile(r"([^/]+/)?zarr\.json|[^/]+/c(/\d+)*")

# Zarr's settings by variable, as `xarray.Dataset.to_zarr` takes them.
Encoding = Mapping[str, Mapping[str, Any]]


def write(folder: Path, dataset: xr.Dataset, name: str, key: str, encoding: Encoding | None) -> None:
    """Write a marked group. Zarr cuts large arrays into chunks, unless `encoding` says how."""
    import zarr

    # A dataset that was read from a file would bring that file's packing and chunks along.
    marked = dataset.drop_encoding().assign_attrs({NAME: name, KEY: key, _ORDER: list(dataset)})
    # Zarr 3 has no settled fixed-width text, so text goes in as objects.
    text = {label: values.astype(object) for label, values in marked.variables.items() if values.dtype.kind == "U"}
    marked.assign(text).to_zarr(folder, mode="w-", consolidated=False, zarr_format=3, encoding=encoding)
    zarr.open_group(folder, zarr_format=3).attrs[_CHECKSUM] = _checksum(folder, marks(folder))


def write_parent(folder: Path, attributes: dict[str, Any]) -> None:
    """Write a group that holds only other groups."""
    import zarr

    zarr.create_group(folder, zarr_format=3, attributes=attributes)


def read(folder: Path) -> xr.Dataset:
    """The group's dataset, in memory and without our marks."""
    dataset = xr.open_zarr(folder, consolidated=False, chunks=None, zarr_format=3).load()
    order = dataset.attrs[_ORDER]
    dataset.attrs = {name: value for name, value in dataset.attrs.items() if name not in (NAME, KEY, _CHECKSUM, _ORDER)}
    return dataset.drop_vars(order).assign({name: dataset[name] for name in order}).drop_encoding()


def is_whole(folder: Path, key: str | None) -> bool:
    """Whether the group passes its checksum, and was made under `key` (any, if that is None).

    Zarr's own checksums would not do: it reads a chunk that is missing as blank.
    """
    found = marks(folder)
    if _CHECKSUM not in found or key not in (None, found.get(KEY)):
        return False
    with suppress(OSError):
        return bool(found.pop(_CHECKSUM) == _checksum(folder, found))
    return False


def is_group(folder: Path) -> bool:
    """Whether the folder has a group's metadata, undamaged."""
    return _metadata(folder).get("node_type") == "group"


def marks(folder: Path) -> dict[str, Any]:
    """A group's attributes, or none if it is missing or damaged."""
    attributes = _metadata(folder).get("attributes")
    return attributes if isinstance(attributes, dict) else {}


def strays(folder: Path) -> list[Path]:
    """What someone else put in a group, or in its place."""
    if folder.is_file():
        return [folder]
    others = [folder / name for name in _files(folder) if not _ZARR_FILE.fullmatch(name)]
    # NFS keeps a deleted file that is still open under such a name, and will not move it.
    return [path for path in others if not path.name.startswith(".nfs")]


def _metadata(folder: Path) -> dict[str, Any]:
    """Read directly, as the Zarr specification lays it out, so that a run with nothing to do need not import Zarr."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / METADATA).read_bytes()))
    return {}


def _files(folder: Path) -> list[str]:
    return sorted(
        (Path(parent) / name).relative_to(folder).as_posix() for parent, _, names in os.walk(folder) for name in names
    )


def _checksum(folder: Path, attributes: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(attributes, sort_keys=True).encode())
    for name in _files(folder):
        if name != METADATA and _ZARR_FILE.fullmatch(name):
            content = (folder / name).read_bytes()
            digest.update(f"{name}:{len(content)}:".encode())
            digest.update(content)
    return digest.hexdigest()
