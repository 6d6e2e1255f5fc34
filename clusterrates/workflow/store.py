"""A Zarr hierarchy whose groups are written whole or not at all, and checked before they are used."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from clusterrates.errors import StoreError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
_METADATA = "zarr.json"
_FORMAT, _KEY, _CHECKSUM, _ORDER = (f"clusterrates_{name}" for name in ("format", "key", "checksum", "order"))


@dataclass(frozen=True)
class Store:
    """Datasets under names like "poisson/dr25/0". Each carries the key of what made it and a checksum of its bytes."""

    path: Path

    @property
    def scratch(self) -> Path:
        """Where groups are built. It is beside the store, so that a rename moves them in."""
        return self.path.with_name(f".{self.path.name}.partial")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store for one writer. The system drops the lock when its holder dies."""
        self.check_ours()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.with_name(f".{self.path.name}.lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise StoreError(f"Another run is writing to {self.path}. Wait for it, or choose another folder.") from None
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)
            if not (self.path / _METADATA).exists():
                self._install({_METADATA: _group({_FORMAT: FORMAT_VERSION})}, self.path)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def check_ours(self) -> None:
        """Refuse a path that holds something else, or a store of a later format."""
        if not self.path.exists():
            return
        version = _attributes(self.path).get(_FORMAT)
        if version is None:
            raise StoreError(f"{self.path} exists and is not a clusterrates store. Move it, or choose another folder.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has store format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade clusterrates."
            )

    def save(self, name: str, key: str, dataset: "xr.Dataset") -> None:
        from zarr.storage import MemoryStore

        buffers: dict[str, Any] = {}
        marked = dataset.assign_attrs({_KEY: key, _ORDER: list(dataset)})
        marked.to_zarr(MemoryStore(buffers), mode="w", consolidated=False)
        files = {relative: buffer.to_bytes() for relative, buffer in buffers.items()}
        attributes = json.loads(files[_METADATA])["attributes"]
        files[_METADATA] = _group(attributes | {_CHECKSUM: _checksum(files, attributes)})
        for parent in reversed(Path(name).parents[:-1]):
            self._make_group(self.path / parent)
        self._install(files, self.path / name)

    def holds(self, name: str, key: str) -> bool:
        """Whether the dataset is there, whole, and made under this key."""
        return _attributes(self.path / name).get(_KEY) == key and self._read(name) is not None

    def load(self, name: str, key: str | None = None) -> "xr.Dataset":
        """The dataset, decoded from the very bytes that passed the checksum."""
        import xarray as xr
        from zarr.core.buffer.cpu import Buffer
        from zarr.storage import MemoryStore

        if files := self._read(name):
            memory = MemoryStore({relative: Buffer.from_bytes(data) for relative, data in files.items()})
            dataset = xr.open_zarr(memory, consolidated=False, chunks=None, zarr_format=3).load()
            del dataset.attrs[_CHECKSUM]
            if dataset.attrs.pop(_KEY) == key or key is None:
                order = dataset.attrs.pop(_ORDER)
                return dataset.drop_vars(order).assign({name: dataset[name] for name in order}).drop_encoding()
        raise StoreError(f"{self.path / name} is missing, stale or damaged. Repeat the run to compute it again.")

    def names(self) -> list[str]:
        """Every dataset in the store, whole or not."""
        found, folders = [], [self.path]
        while folders:
            folder = folders.pop()
            if _KEY in _attributes(folder):
                found.append(folder.relative_to(self.path).as_posix())
            elif folder.is_dir():
                folders.extend(folder.iterdir())
        return sorted(found)

    def remove(self, name: str) -> None:
        """Take a dataset out, with any group that this leaves empty."""
        path = self.path / name
        self._discard(path)
        while (path := path.parent) != self.path and [child.name for child in path.iterdir()] == [_METADATA]:
            self._discard(path)

    def replace_file(self, path: Path, data: bytes) -> None:
        """Write a file in or beside the store, whole or not at all."""
        draft = self._new_scratch_path()
        draft.write_bytes(data)
        draft.replace(path)

    def _read(self, name: str) -> dict[str, bytes] | None:
        folder = self.path / name
        try:
            files = {
                file.relative_to(folder).as_posix(): file.read_bytes()
                for file in folder.rglob("[!.]*")
                if file.is_file()
            }
            attributes = json.loads(files[_METADATA])["attributes"]
            return files if attributes.pop(_CHECKSUM) == _checksum(files, attributes) else None
        except (OSError, ValueError, KeyError):
            return None

    def _make_group(self, folder: Path) -> None:
        metadata = folder / _METADATA
        if not metadata.exists() or metadata.read_bytes() != _group({}):
            folder.mkdir(exist_ok=True)
            self.replace_file(metadata, _group({}))

    def _install(self, files: dict[str, bytes], target: Path) -> None:
        draft = self._new_scratch_path()
        for relative, data in files.items():
            (draft / relative).parent.mkdir(parents=True, exist_ok=True)
            (draft / relative).write_bytes(data)
        self._discard(target)
        draft.rename(target)

    def _discard(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(path.rename(self._new_scratch_path()))

    def _new_scratch_path(self) -> Path:
        self.scratch.mkdir(exist_ok=True)
        return self.scratch / uuid.uuid4().hex


def _group(attributes: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def _attributes(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _METADATA).read_bytes())["attributes"]
    except (OSError, ValueError, KeyError):
        return {}


def _checksum(files: dict[str, bytes], attributes: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(attributes, sort_keys=True).encode())
    for relative in sorted(files.keys() - {_METADATA}):
        digest.update(f"{relative}:{len(files[relative])}:".encode())
        digest.update(files[relative])
    return digest.hexdigest()
