"""One writer's hold on a store: a lock, and a scratch folder that all its writes pass through.

The next writer takes that folder away. So a worker that outlives its driver can write nothing, and a worker that finds
the folder is sure to be looking at the driver's own store.
"""

import errno
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import SoftFileLease, Timeout

from clusterrates.errors import StoreError

# A holder renews its lock every second, and is taken for dead after this long a silence.
SILENT_SECONDS = 15
_RENEWAL_SECONDS = 1
_NOTE = "note"


class WriteError(StoreError, OSError):
    """The system refused a write to the output folder."""

    def __str__(self) -> str:
        if self.errno in (errno.ENOSPC, errno.EDQUOT):
            advice = "Make room and repeat the run: finished steps are kept"
        else:
            advice = "Choose a folder that you can write"
        return f"{self.filename} cannot be written ({self.strerror}). {advice}."


@dataclass(frozen=True)
class Lease:
    """The right to write to the store at this path. Its copies on workers share that right."""

    store: Path
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def scratch(self) -> Path:
        """A folder that exists for as long as this lease is held."""
        return self._partial / self.token

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Take the store, unless a live run has it."""
        folder = self.store.parent
        if folder.is_file():
            raise StoreError(f"{folder} is a file, and a folder is needed there. Choose another path.")
        lock = self._lock()
        try:
            with self._explaining():
                folder.mkdir(parents=True, exist_ok=True)
                self._acquire(lock)
                self.scratch.mkdir(parents=True)
                self._revoke_others()
            yield
        finally:
            if self.scratch.is_dir():
                with suppress(OSError):
                    self._revoke_others()
                    _revoke(self.scratch)
                    self._partial.rmdir()
            lock.release()

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A new folder in which to build something for `move`. What is left in it is deleted."""
        # Not in the scratch folder: Zarr creates the parents of whatever it writes, and would bring a revoked one back.
        folder = self._partial / uuid4().hex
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

    def move(self, source: Path, target: Path) -> None:
        """Rename a draft, or a path into a draft. It goes by way of the scratch folder, so only the holder can."""
        halfway = source.rename(self.scratch / uuid4().hex)
        try:
            halfway.replace(target)
        except OSError:
            halfway.rename(source)
            raise

    def leave_note(self, text: str) -> None:
        """Say what the holder is waiting for."""
        with suppress(OSError):
            (self.scratch / _NOTE).write_text(text)

    def is_taken(self) -> bool:
        """Whether a run holds the store, or held it when it was killed."""
        return self._last_renewal() > 0

    def holders_note(self) -> str | None:
        """The note, perhaps empty, of the live run that holds the store. None if there is no such run."""
        if self._holder_has_exited() or time.time() - self._last_renewal() > SILENT_SECONDS:
            return None
        with suppress(OSError):
            return "".join(note.read_text() for note in self._partial.glob(f"*/{_NOTE}"))
        return ""

    @property
    def _partial(self) -> Path:
        """It is beside the store, so that a rename moves a finished group in."""
        return self.store.with_name(f".{self.store.name}.partial")

    def _lock(self) -> SoftFileLease:
        """It needs only that a file be created atomically. Lustre and some NFS mounts have no flock."""
        path = self.store.with_name(f".{self.store.name}.lease")
        return SoftFileLease(path, lease_duration=SILENT_SECONDS, heartbeat_interval=_RENEWAL_SECONDS)

    def _acquire(self, lock: SoftFileLease) -> None:
        """Watch any holder until it shows itself alive or dead."""
        first_seen = self._last_renewal()

        def is_alive() -> bool:
            return self._last_renewal() not in (first_seen, 0)

        with suppress(Timeout):
            lock.acquire(SILENT_SECONDS, cancel_check=lambda: is_alive() or self._holder_has_exited())
        if not lock.is_locked and not is_alive():
            # filelock takes a dead holder's place only by RENAME_EXCHANGE, and gives up where that is refused.
            lock.force_break()
            with suppress(Timeout):
                lock.acquire(blocking=False)
        if not lock.is_locked:
            raise StoreError(f"Another run is writing to {self.store}. Wait for it, or choose another folder.")

    def _last_renewal(self) -> float:
        """When the lock was last renewed, or 0 if there is none."""
        with suppress(OSError):
            return Path(self._lock().lock_file).stat().st_mtime
        return 0

    def _holder_has_exited(self) -> bool:
        """This can be known only on the holder's own machine."""
        owner = self._lock().owner
        if owner is None:
            return False
        # In a container, filelock adds "?" and the namespace to the machine's name.
        machine = owner.hostname.partition("?")[0]
        return machine == socket.gethostname() and not psutil.pid_exists(owner.pid)

    def _revoke_others(self) -> None:
        for folder in list(self._partial.iterdir()):
            if folder != self.scratch:
                _revoke(folder)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(error.errno, error.strerror, str(self.store.parent)) from None


def _revoke(folder: Path) -> None:
    # The rename stops its writers at one stroke, which deleting file by file would not.
    with suppress(OSError):
        folder = folder.rename(folder.with_name(uuid4().hex))
    shutil.rmtree(folder, ignore_errors=True)
