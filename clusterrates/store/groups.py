"""A Zarr hierarchy whose groups are written whole or not at all, and checked before they are used."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr

from clusterrates.errors import StoreError
from clusterrates.store import layout
from clusterrates.store.lease import Lease

FORMAT_VERSION = 2


class Store:
    """Datasets under names like "poisson/dr25/0". Each carries the key of what made it and a checksum of its bytes.

    Only the object that is inside `writing()`, its copies on workers, and a store that shares its lease can write.
    """

    def __init__(self, path: Path, lease: Lease | None = None) -> None:
        self.path = path
        self.lease = lease or Lease(path)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store for one writer. A store of an earlier format keeps that format."""
        self.check_ours()
        with self.lease.hold():
            if self._format() is None:
                self.mark_format()
            yield

    def check_ours(self) -> None:
        """Refuse a path that holds something else, or a store of a later format."""
        version = self._format()
        if version is not None and version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has store format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade clusterrates."
            )
        if version is not None or not self.path.exists():
            return
        # A store whose own metadata is damaged is known by its datasets.
        if self.path.is_file() or (any(self.path.iterdir()) and not self.names()):
            raise StoreError(f"{self.path} exists and is not a clusterrates store. Move it, or choose another folder.")

    def mark_format(self) -> None:
        """Say that the store is of this release's format."""
        if self._format() != FORMAT_VERSION:
            self._write_parent(self.path, {layout.FORMAT: FORMAT_VERSION})

    def save(self, name: str, key: str, dataset: xr.Dataset, encoding: layout.Encoding | None = None) -> None:
        """Store a dataset, unless a whole one with this key is there already."""
        with self.lease.draft() as draft:
            layout.write(draft / "group", dataset, name, key, encoding)
            self._make_parents(name)
            # Another attempt at the same step may get there first, and its copy may already have readers.
            while not self._moved_in(draft / "group", name) and not self.holds(name, key):
                self._discard(self.path / name)

    def take(self, name: str, other: Store) -> None:
        """Move a dataset here from another store, in place of any of that name. At no moment is it in neither."""
        self._discard(self.path / name)
        self._make_parents(name)
        (other.path / name).rename(self.path / name)

    def holds(self, name: str, key: str | None = None) -> bool:
        """Whether the dataset is there, whole, and made under this key if one is given."""
        return layout.is_whole(self.path / name, key)

    def key(self, name: str) -> str | None:
        """The key that a dataset was made under, whole or not."""
        return layout.marks(self.path / name).get(layout.KEY)

    def attributes(self, name: str) -> dict[str, Any]:
        """The attributes of a dataset that is whole; otherwise none."""
        marks = layout.marks(self.path / name)
        return marks if self.holds(name, marks.get(layout.KEY)) else {}

    def load(self, name: str, key: str | None = None) -> xr.Dataset:
        """The dataset, in memory, if the store holds it."""
        key = key or self.key(name)
        if self.holds(name, key):
            # A run may take the group away while it is being read.
            with suppress(FileNotFoundError, KeyError):
                dataset = layout.read(self.path / name)
                if self.key(name) == key:
                    return dataset
        raise StoreError(f"{self.path / name} is missing, stale or damaged. Repeat the run to compute it again.")

    def names(self) -> list[str]:
        """Every dataset that we put in the store, whole or not. A user's copy of one is not among them."""
        found = []
        # Listing each folder also makes an NFS client see what other machines have added to it.
        for folder, children, _ in os.walk(self.path):
            marked_name = layout.marks(Path(folder)).get(layout.NAME)
            if marked_name is not None:
                children.clear()
            if marked_name == Path(folder).relative_to(self.path).as_posix():
                found.append(marked_name)
        return sorted(found)

    def remove(self, name: str) -> None:
        """Take a dataset out, with any group that this leaves empty."""
        self._discard(self.path / name)
        for parent in Path(name).parents[:-1]:
            children = [child.name for child in (self.path / parent).glob("*")]
            if children != [layout.METADATA]:
                return
            self._discard(self.path / parent)

    def delete(self) -> None:
        """Delete a store that is only ever ours, at one stroke."""
        if self.path.exists():
            with self.lease.draft() as trash:
                self.lease.move(self.path, trash / "store")

    @contextmanager
    def replacing(self, files: Mapping[Path, bytes]) -> Iterator[None]:
        """Write these files aside, and move them in on leaving. So a full disk leaves no mixture of old and new."""
        with self.lease.draft() as draft:
            for number, content in enumerate(files.values()):
                (draft / str(number)).write_bytes(content)
            yield
            for number, path in enumerate(files):
                path.parent.mkdir(parents=True, exist_ok=True)
                self.lease.move(draft / str(number), path)

    def _format(self) -> int | None:
        version = layout.marks(self.path).get(layout.FORMAT)
        return version if isinstance(version, int) else None

    def _make_parents(self, name: str) -> None:
        for parent in reversed(Path(name).parents[:-1]):
            if not layout.is_group(self.path / parent):
                self._write_parent(self.path / parent, {})
        self.path.mkdir(exist_ok=True)

    def _write_parent(self, folder: Path, attributes: dict[str, Any]) -> None:
        if folder.is_file():
            self._discard(folder)
        with self.lease.draft() as draft:
            layout.write_parent(draft, attributes)
            folder.mkdir(parents=True, exist_ok=True)
            self.lease.move(draft / layout.METADATA, folder / layout.METADATA)

    def _moved_in(self, draft: Path, name: str) -> bool:
        """Rename the draft, unless something is in its place."""
        try:
            self.lease.move(draft, self.path / name)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                raise
            return False
        return True

    def _discard(self, path: Path) -> None:
        """Delete a group. Files of the user's that are in it go to a folder beside the store."""
        with self.lease.draft() as trash:
            for stray in layout.strays(path):
                kept = self.path.with_name(f"{self.path.name}.kept") / stray.relative_to(self.path)
                kept.parent.mkdir(parents=True, exist_ok=True)
                places = (Path(f"{kept}.{number}") if number else kept for number in count())
                stray.rename(next(place for place in places if not place.exists()))
            try:
                self.lease.move(path, trash / "group")
            except FileNotFoundError:
                # Either another attempt has discarded it, or our lease is gone.
                self.lease.scratch.stat()
