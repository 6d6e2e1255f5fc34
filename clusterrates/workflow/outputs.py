"""The files that a run writes beside its store. A manifest says which are ours; no other is touched."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clusterrates.errors import StoreError
from clusterrates.store.groups import Store
from clusterrates.workflow.keys import code_key, key_of

# The subfolder for the files of a rerun that has failures, and so must leave the earlier results in place.
INCOMPLETE = "incomplete"
_MANIFEST = ".clusterrates-files.json"


def outputs_key(record: dict[str, Any]) -> str:
    """A key that changes whenever the tables, figures or page of a run with this record would."""
    return key_of((code_key(presentation=True), record))


@dataclass(frozen=True)
class Outputs:
    """The files in the store's folder, or in a subfolder of it. `inputs` are files that the run reads."""

    store: Store
    inputs: Sequence[Path] = ()
    subfolder: str = ""

    @property
    def folder(self) -> Path:
        """Where the files are."""
        return self.store.path.parent / self.subfolder

    def current(self, key: str) -> bool:
        """Whether every file was written under this key and is unchanged since."""
        written_key, hashes = self._manifest()
        return written_key == key and all(self._hash(name) == digest for name, digest in hashes.items())

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if these files, or those of the last run, cannot be replaced without loss."""
        _, ours = self._manifest()
        replaced = sorted({*names, *ours})
        self._check_inputs([self.folder / name for name in replaced])
        for name in replaced:
            path = self.folder / name
            subfolders = [self.folder / parent for parent in Path(name).parents[:-1]]
            in_the_way = [subfolder for subfolder in subfolders if subfolder.is_file()]
            if path.is_dir() or (path.exists() and name not in ours):
                in_the_way.append(path)
            if in_the_way:
                raise StoreError(
                    f"{in_the_way[0]} was not written by clusterrates, going by {self.folder / _MANIFEST}, and this "
                    "run would replace it. Move it, or choose another --out."
                )

    def write(self, key: str, files: Mapping[str, bytes]) -> None:
        """Replace the last run's files. One that this run lacks is removed, unless it has been edited."""
        with self.replacing(key, files):
            pass

    @contextmanager
    def replacing(self, key: str, files: Mapping[str, bytes]) -> Iterator[None]:
        """`write` in two halves. A refusal or a full disk shows on entering, and the files change on leaving."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        self.check_free(name for name in files if self._hash(name) != hashes[name])
        # The names are claimed first, so that a rerun after a kill knows them as ours.
        claim = self._manifest_file(None, self._manifest()[1] | hashes)
        contents = {self.folder / name: content for name, content in files.items()}
        with self.store.replacing(self._manifest_file(key, hashes)), self.store.replacing(claim | contents):
            yield
            self._remove_all_but(files)

    def remove(self) -> None:
        """Remove our unedited files, and the folders that this leaves empty."""
        _, ours = self._manifest()
        if not ours:
            return
        self.check_free(())
        self._remove_all_but(())
        (self.folder / _MANIFEST).unlink()
        subfolders = {parent for name in ours for parent in Path(name).parents}
        for subfolder in sorted(subfolders, reverse=True):
            with suppress(OSError):
                (self.folder / subfolder).rmdir()

    def _check_inputs(self, replaced: list[Path]) -> None:
        existing = [path for path in replaced if path.is_file()]
        for file in filter(Path.exists, self.inputs):
            is_in_store = file.resolve().is_relative_to(self.store.path.resolve())
            if is_in_store or any(map(file.samefile, existing)):
                raise StoreError(
                    f"{file.resolve()} is an input of this run, and the run would replace it. "
                    f"Copy it out of {self.folder} and name the copy in the config, or choose another --out."
                )

    def _remove_all_but(self, kept: Iterable[str]) -> None:
        _, ours = self._manifest()
        for name in ours.keys() - kept:
            if self._hash(name) == ours[name]:
                (self.folder / name).unlink()

    def _manifest_file(self, key: str | None, hashes: dict[str, str]) -> dict[Path, bytes]:
        return {self.folder / _MANIFEST: json.dumps([key, hashes]).encode()}

    def _manifest(self) -> tuple[str | None, dict[str, str]]:
        """The key that the files were written under, and the hash of each."""
        with suppress(OSError, ValueError, TypeError):
            key, hashes = json.loads((self.folder / _MANIFEST).read_bytes())
            return key, dict(hashes)
        return None, {}

    def _hash(self, name: str) -> str | None:
        path = self.folder / name
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
