"""The files that a run writes beside its store. A manifest says which are ours; no other is touched."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clusterrates.errors import StoreError
from clusterrates.store.groups import Store
from clusterrates.workflow.keys import code_key, key_of

_MANIFEST = ".clusterrates-files.json"


def outputs_key(record: dict[str, Any]) -> str:
    return key_of((code_key(presentation=True), record))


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
        """Refuse early what `write` would refuse. A store that has lost its manifest is left for `write` to judge."""
        if self._manifest()[1] or not self.store.names():
            self._refuse_others(names)

    def write(self, key: str, files: Mapping[str, bytes]) -> None:
        """Replace the last run's files. One that this run lacks is removed, unless it has been edited."""
        before, hashes = self._manifest()[1], {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        self._refuse_others(name for name in files if self._hash(name) != hashes[name])
        for name in before.keys() - files.keys():
            if self._hash(name) == before[name]:
                (self.folder / name).unlink()
        # The names are claimed first, so that a rerun after a kill knows them as ours.
        claim = {self.folder / _MANIFEST: json.dumps([None, hashes]).encode()}
        self.store.replace_files(claim | {self.folder / name: data for name, data in files.items()})
        self.store.replace_file(self.folder / _MANIFEST, json.dumps([key, hashes]).encode())

    def _refuse_others(self, names: Iterable[str]) -> None:
        ours = self._manifest()[1]
        for name in names:
            path = self.folder / name
            in_the_way = path.parent if path.parent != self.folder and path.parent.is_file() else path
            if path.is_dir() or (in_the_way.exists() and (name not in ours or in_the_way != path)):
                raise StoreError(
                    f"{in_the_way} was not written by clusterrates, and this run would replace it. "
                    "Move it, or choose another --out."
                )

    def _manifest(self) -> tuple[str | None, dict[str, str]]:
        with suppress(OSError, ValueError, TypeError):
            key, hashes = json.loads((self.folder / _MANIFEST).read_bytes())
            return key, dict(hashes)
        return None, {}

    def _hash(self, name: str) -> str | None:
        path = self.folder / name
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
