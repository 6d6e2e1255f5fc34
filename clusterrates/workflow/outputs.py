"""The files that a run writes beside its store. A manifest says which are ours; no other is touched."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clusterrates.errors import StoreError
from clusterrates.workflow.store import Store

_MANIFEST = ".clusterrates-files.json"


@dataclass(frozen=True)
class Outputs:
    store: Store

    @property
    def folder(self) -> Path:
        return self.store.path.parent

    def current(self, key: str) -> bool:
        """Whether every file was written under this key and is unchanged since."""
        written_key, hashes = self._manifest()
        return written_key == key and all(self._hash(name) == digest for name, digest in hashes.items())

    def check_free(self, names: Iterable[str]) -> None:
        ours = self._manifest()[1]
        for name in names:
            if name not in ours and (self.folder / name).exists():
                raise StoreError(
                    f"{self.folder / name} was not written by clusterrates, and this run would replace it. "
                    "Move it, or choose another --out."
                )

    def write(self, key: str, files: Mapping[str, bytes]) -> None:
        """Replace the last run's files. One that this run lacks is removed, unless it has been edited."""
        self.check_free(files)
        before, hashes = self._manifest()[1], {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        # The names are claimed first, so that a rerun after a kill knows them as ours.
        self._replace(_MANIFEST, json.dumps([None, before | hashes]).encode())
        for name, data in files.items():
            self._replace(name, data)
        for name in before.keys() - files.keys():
            if self._hash(name) == before[name]:
                (self.folder / name).unlink()
        self._replace(_MANIFEST, json.dumps([key, hashes]).encode())

    def _manifest(self) -> tuple[str | None, dict[str, str]]:
        with suppress(OSError, ValueError):
            key, hashes = json.loads((self.folder / _MANIFEST).read_bytes())
            return key, hashes
        return None, {}

    def _hash(self, name: str) -> str | None:
        path = self.folder / name
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None

    def _replace(self, name: str, data: bytes) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        self.store.replace_file(self.folder / name, data)
