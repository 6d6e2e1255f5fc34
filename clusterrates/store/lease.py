"""One writer's hold on a store: a lock, and a scratch folder that all its writes pass through.

The next writer takes that folder away. So a worker that outlives its driver can write nothing, and a worker that finds
the folder is sure to be looking at the driver's own store.
"""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from clusterrates.errors import StoreError

_NOTE = "note"


class WriteError(StoreError, OSError):
    """The system refused a write to the output folder."""

    def __str__(self) -> str:
        full = self.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = (
            "Make room and repeat the run: finished steps are kept" if full else "Choose a folder that you can write"
        )
        return f"{self.filename} cannot be written ({self.strerror}). {advice}."


@dataclass(frozen=True)
class Lease:
    store: Path
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def scratch(self) -> Path:
        """It is beside the store, so that a rename moves a finished group in."""
        return self._beside("partial") / self.token

    @contextmanager
    def hold(self) -> Iterator[None]:
        """The system drops the lock when its holder dies."""
        folder, lock = self.store.parent, FileLock(self._beside("lock"))
        if folder.is_file():
            raise StoreError(f"{folder} is a file, and a folder is needed there. Choose another path.")
        try:
            with self._explaining():
                folder.mkdir(parents=True, exist_ok=True)
                try:
                    # Long enough to outlast a look by `clusterrates status`.
                    lock.acquire(timeout=0.5)
                except Timeout:
                    raise StoreError(
                        f"Another run is writing to {self.store}. Wait for it, or choose another folder."
                    ) from None
                for earlier in list(self.scratch.parent.glob("*")):
                    _revoke(earlier)
                self.scratch.mkdir(parents=True)
            yield
        finally:
            if lock.is_locked:
                with suppress(OSError):
                    _revoke(self.scratch)
                    self.scratch.parent.rmdir()
                lock.release()

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A new folder in which to build what will be moved into place."""
        folder = self.scratch / uuid4().hex
        try:
            with self._explaining():
                folder.mkdir()
                yield folder
        except WriteError:
            if self.scratch.is_dir():
                raise
            raise StoreError(f"This run no longer holds {self.store}: it was removed, or another took it.") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def leave_note(self, text: str) -> None:
        """Say what the holder is waiting for."""
        with suppress(OSError):
            (self.scratch / _NOTE).write_text(text)

    def holders_note(self) -> str | None:
        """The note, perhaps empty, of the live run that holds the store. None if there is no such run."""
        if not any(self.scratch.parent.glob("*")):
            return None
        # Someone who may not open the lock file has only the scratch folder to go by.
        with suppress(OSError), FileLock(self._beside("lock"), timeout=0):
            return None
        with suppress(OSError):
            return "".join(note.read_text() for note in self.scratch.parent.glob(f"*/{_NOTE}"))
        return ""

    def _beside(self, ending: str) -> Path:
        return self.store.with_name(f".{self.store.name}.{ending}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(error.errno, error.strerror, str(self.store.parent)) from None


def _revoke(scratch: Path) -> None:
    # The rename stops its writers at one stroke, which deleting file by file would not.
    with suppress(OSError):
        scratch = scratch.rename(scratch.with_name(uuid4().hex))
    shutil.rmtree(scratch, ignore_errors=True)
