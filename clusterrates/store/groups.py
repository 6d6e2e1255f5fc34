"""A Zarr hierarchy whose groups are written whole or not at all, and checked before they are used."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clusterrates.errors import StoreError
from clusterrates.store import layout
from clusterrates.store.layout import METADATA
from clusterrates.store.lease import Lease

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


class Store:
    """Datasets under names like "poisson/dr25/0". Each carries the key of what made it and a checksum of its bytes.

    Only the object that is inside `writing()`, and its copies on workers, can write.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.lease = path, Lease(path)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store for one writer."""
        self.check_ours()
        with self.lease.hold():
            self._make_group(self.path, {layout.FORMAT: FORMAT_VERSION})
            yield

    def check_ours(self) -> None:
        """Refuse a path that holds something else, or a store of a later format."""
        if not self.path.exists():
            return
        version = layout.attributes(self.path).get(layout.FORMAT)
        if isinstance(version, int):
            if version > FORMAT_VERSION:
                raise StoreError(
                    f"{self.path} has store format {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade clusterrates."
                )
        # A store whose own metadata is damaged is known by its datasets.
        elif self.path.is_file() or (any(self.path.iterdir()) and not self.names()):
            raise StoreError(f"{self.path} exists and is not a clusterrates store. Move it, or choose another folder.")

    def save(self, name: str, key: str, dataset: "xr.Dataset") -> None:
        files = layout.encode(dataset, name, key)
        for parent in reversed(Path(name).parents[:-1]):
            self._make_group(self.path / parent, {})
        with self.lease.draft() as draft:
            for relative, data in files.items():
                # One level at a time, so as never to make a revoked scratch folder again.
                for parent in reversed(Path(relative).parents[:-1]):
                    (draft / parent).mkdir(exist_ok=True)
                (draft / relative).write_bytes(data)
            # Another attempt at the same step may get there first, and its copy may already have readers.
            while not _moved(draft, self.path / name) and layout.read(self.path / name, key) != files:
                self._discard(self.path / name)

    def holds(self, name: str, key: str) -> bool:
        """Whether the dataset is there, whole, and made under this key."""
        return layout.read(self.path / name, key) is not None

    def load(self, name: str, key: str | None = None) -> "xr.Dataset":
        """The dataset, decoded from the very bytes that passed the checksum."""
        if files := layout.read(self.path / name, key):
            return layout.decode(files)
        raise StoreError(f"{self.path / name} is missing, stale or damaged. Repeat the run to compute it again.")

    def names(self) -> list[str]:
        """Every dataset that we put in the store, whole or not. A user's copy of one is not among them."""
        found = []
        # Listing each folder also makes an NFS client see what other machines have added to it.
        for folder, children, _ in os.walk(self.path):
            name = Path(folder).relative_to(self.path).as_posix()
            if marked := layout.attributes(Path(folder)).get(layout.NAME):
                children.clear()
            if marked == name:
                found.append(name)
        return sorted(found)

    def remove(self, name: str) -> None:
        """Take a dataset out, with any group that this leaves empty."""
        path = self.path / name
        self._discard(path)
        while (path := path.parent) != self.path and [child.name for child in path.glob("*")] == [METADATA]:
            self._discard(path)

    def replace_file(self, path: Path, data: bytes) -> None:
        """Write a file in or beside the store, whole or not at all."""
        self.replace_files({path: data})

    def replace_files(self, files: Mapping[Path, bytes]) -> None:
        """All are written before any is moved in, so that a full disk leaves no mixture of old and new."""
        with self.lease.draft() as draft:
            for number, (path, data) in enumerate(files.items()):
                (draft / str(number)).write_bytes(data)
                path.parent.mkdir(parents=True, exist_ok=True)
            for number, path in enumerate(files):
                (draft / str(number)).replace(path)

    def _make_group(self, folder: Path, marks: dict[str, Any]) -> None:
        with suppress(OSError):
            if (folder / METADATA).read_bytes() == layout.group(marks):
                return
        if folder.is_file():
            self._discard(folder)
        self.replace_file(folder / METADATA, layout.group(marks))

    def _discard(self, path: Path) -> None:
        """Delete a group. Files of the user's that are in it go to a folder beside the store."""
        with self.lease.draft() as trash:
            for stray in layout.strays(path):
                kept = self.path.with_name(f"{self.path.name}.kept") / stray.relative_to(self.path)
                kept.parent.mkdir(parents=True, exist_ok=True)
                places = (Path(f"{kept}.{number}") if number else kept for number in count())
                stray.rename(next(place for place in places if not place.exists()))
            try:
                path.rename(trash / "group")
            except FileNotFoundError:
                # Either another attempt has discarded it, or our lease is gone.
                trash.stat()


def _moved(draft: Path, target: Path) -> bool:
    """Rename the draft, unless something is in its place."""
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        return False
    return True
