"""The workers of one run: checked before they are trusted, and watched while we wait for them."""

import os
import pickle
import socket
import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cloudpickle
from tqdm import tqdm

from clusterrates.errors import ClusterError
from clusterrates.store.groups import Store
from clusterrates.store.lease import Lease
from clusterrates.workflow.keys import NUMERICAL_LIBRARIES, PACKAGE, code_key

if TYPE_CHECKING:
    from distributed import Client, Future

DRIVERS_CODE = "_CLUSTERRATES_DRIVERS_CODE"
# How often each worker or job may be replaced while no task finishes.
_REPLACEMENTS = 10


@dataclass(frozen=True)
class Guard:
    """Every task starts here, so a worker that joins late is checked too."""

    lease: Lease
    code: str

    def check(self) -> None:
        worker = f"A worker on {socket.gethostname()}"
        if self.code != loaded_code():
            raise ClusterError(
                f"{worker} runs other code than the driver, from {PACKAGE}. Give both the same clusterrates and the "
                f"same versions of {', '.join(NUMERICAL_LIBRARIES)}, and restart the workers."
            )
        if not self.lease.scratch.is_dir():
            raise ClusterError(
                f"{worker} cannot see the output folder {self.lease.store.parent}. "
                "Choose an --out on a file system that every node shares, under the same path."
            )

    def run(self, pickled: bytes, *inputs: Any) -> Any:
        """The task stays pickled until now, so the scheduler neither decodes its data nor needs a user's modules."""
        self.check()
        try:
            task = pickle.loads(pickled)
        except ImportError as error:
            raise ClusterError(f"A worker cannot load its task: {error}. Install that on the workers.") from None
        return task(*inputs)


def loaded_code() -> str:
    """A local worker loads the driver's own files as the driver starts, and is told their key."""
    return os.environ.get(DRIVERS_CODE) or code_key() + code_key(presentation=True)


class Workers(ExitStack):
    """Nothing starts until `client` is used, and leaving the `with` block stops whatever did."""

    def __init__(self, store: Store, quiet: bool) -> None:
        super().__init__()
        self.store, self.quiet, self.guard = store, quiet, Guard(store.lease, loaded_code())
        self.where_logs, self.ever_connected = "", False
        self._replaced, self._said = 0, ""

    @abstractmethod
    def describe(self) -> str:
        """What would be started."""

    @abstractmethod
    def start(self) -> "Client":
        """Ask for the workers, without waiting for them."""

    @abstractmethod
    def watch(self) -> None:
        """Replace lost workers, or raise if there is no hope of any. It is called many times a second."""

    def warm_up(self) -> None:
        """Do what costs nobody anything and makes `start` quicker."""

    @cached_property
    def client(self) -> "Client":
        return self.start()

    def verify(self) -> None:
        """Wait for a worker, and make sure that it can do our tasks."""
        self.gather([self.guard.check])

    def gather(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        futures = [self.client.submit(self.guard.run, cloudpickle.dumps(job), pure=False) for job in jobs]
        results = {future.key: self.result(future) for future in self.as_completed(futures)}
        return [results[future.key] for future in futures]

    def as_completed(self, futures: Sequence["Future"]) -> Iterator["Future"]:
        from distributed import as_completed

        pending = as_completed(futures, self.client.loop)
        while not pending.is_empty():
            if finished := pending.next_batch(block=False):
                self._replaced = 0
                yield from finished
            else:
                time.sleep(0.02)
            self.watch()

    def result(self, future: "Future") -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=30)
            except KilledWorker as error:
                raise self.keep_dying(f"They were running {str(error.task).rsplit('-', 1)[0]}.") from None
            except CancelledError:
                raise ClusterError(
                    "The scheduler went away, or cancelled our tasks. The same command continues from here."
                ) from None
            except TimeoutError:
                if future.status == "error":
                    raise
            # The result was lost with its worker before we had it, and needs another.
            self.watch()

    def note_replacement(self, among: int, cause: str) -> None:
        self._replaced += 1
        if self._replaced > _REPLACEMENTS * among:
            raise self.keep_dying(cause)

    def keep_dying(self, cause: str) -> ClusterError:
        return ClusterError(
            f"Workers keep dying before a step is finished. {cause} Give them more memory or a longer walltime; the "
            f"same command continues from here. {self.where_logs}".strip()
        )

    def say(self, state: str) -> None:
        """Tell the user, and `clusterrates status`, when the state of the workers changes."""
        if state != self._said:
            self._said = state
            self.store.lease.leave_note(state)
            if not self.quiet:
                tqdm.write(state, file=sys.stderr)
