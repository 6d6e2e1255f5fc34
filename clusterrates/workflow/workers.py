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
from clusterrates.workflow.tls_errors import keep_errors_apart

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
        """Raise ClusterError unless this worker runs the driver's code and sees its output folder."""
        keep_errors_apart()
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
        """Check, then call a task. It is pickled so that the scheduler needs neither its data nor a user's modules."""
        self.check()
        try:
            task = pickle.loads(pickled)
        except ImportError as error:
            raise ClusterError(f"A worker cannot load its task: {error}. Install that on the workers.") from None
        return task(*inputs)


def loaded_code() -> str:
    """The key of the code in this process. A local worker loads the driver's own files, and is told their key."""
    return os.environ.get(DRIVERS_CODE) or code_key() + code_key(presentation=True)


class Workers(ExitStack):
    """Nothing starts until `client` is used, and leaving the `with` block stops whatever did."""

    def __init__(self, store: Store, quiet: bool) -> None:
        super().__init__()
        self.store = store
        self.quiet = quiet
        self.guard = Guard(store.lease, loaded_code())
        self.where_logs = ""
        self.ever_connected = False
        self._replaced = 0
        self._said = ""

    @abstractmethod
    def describe(self) -> str:
        """What would be started."""

    @abstractmethod
    def start(self) -> Client:
        """Ask for the workers, without waiting for them."""

    @abstractmethod
    def watch(self) -> None:
        """Replace lost workers, or raise if there is no hope of any. It is called many times a second."""

    def warm_up(self) -> None:
        """Do what costs nobody anything and makes `start` quicker."""

    @cached_property
    def client(self) -> Client:
        """The workers' client. Its first use starts them."""
        return self.start()

    @property
    def connected(self) -> int:
        """How many workers the driver's own scheduler has."""
        return len(self.client.cluster.scheduler.workers)

    def verify(self) -> None:
        """Wait for a worker, and make sure that it can do our tasks."""
        self.gather([self.guard.check])

    def gather(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Call each job on a worker, and return the results in order."""
        futures = [self.client.submit(self.guard.run, cloudpickle.dumps(job), pure=False) for job in jobs]
        results = {future.key: self.result(future) for future in self.as_completed(futures)}
        return [results[future.key] for future in futures]

    def as_completed(self, futures: Sequence[Future]) -> Iterator[Future]:
        """The futures as they finish. The workers are watched meanwhile."""
        from distributed import as_completed

        pending = as_completed(futures, self.client.loop)
        while not pending.is_empty():
            if finished := pending.next_batch(block=False):
                self._replaced = 0
                yield from finished
            else:
                time.sleep(0.02)
            self.watch()

    def result(self, future: Future) -> Any:
        """The future's value or exception, with a failure of the cluster explained as a ClusterError."""
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=30)
            except KilledWorker as error:
                function = str(error.task).rsplit("-", 1)[0]
                raise self.keep_dying(f"They were running {function}.") from None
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
        """Count the loss of one `among` so many workers or jobs, and raise if there have been too many."""
        self._replaced += 1
        if self._replaced > _REPLACEMENTS * among:
            raise self.keep_dying(cause)

    def keep_dying(self, cause: str) -> ClusterError:
        """The error that ends a run whose workers do not last."""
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
