"""Workers that someone else runs: a user's own Client, or a scheduler at an address. We leave them as they were."""

import pickle
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from clusterrates.errors import ClusterError
from clusterrates.store.groups import Store
from clusterrates.workflow.scheduler import silence
from clusterrates.workflow.workers import Workers

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_BETWEEN_LOOKS = 2


class JoinedWorkers(Workers):
    """The workers of `source`, which is a Client or a scheduler's address."""

    def __init__(self, store: Store, quiet: bool, source: Client | str) -> None:
        super().__init__(store, quiet)
        self.source = source
        self._last_look = 0.0

    def describe(self) -> str:
        """Whose workers they are."""
        return f"Workers: those of the scheduler at {self.source}"

    def start(self) -> Client:
        """Connect to the scheduler, or check the user's client."""
        import dask
        from distributed import Client

        if not isinstance(self.source, str):
            if self.source.asynchronous or self.source.status != "running":
                raise ClusterError(f"expected a running Client that is not asynchronous, got {self.source!r}")
            return self.source
        self.enter_context(silence())
        # Dask's default is long to wait for a mistyped address. A site's own setting stands.
        timeout = dask.config.get("distributed.comm.timeouts.connect")
        try:
            client = Client(self.source, set_as_default=False, timeout="10s" if timeout == "30s" else timeout)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ClusterError(
                f"The scheduler at {self.source} cannot be joined: {error.__cause__ or error}. Check the address and, "
                "for tls://, the files named in Dask's distributed.comm.tls settings."
            ) from None
        return self.enter_context(client)

    def verify(self) -> None:
        """Make sure that the scheduler and its workers have this release, before any is given a task."""
        # A task that needs a missing package would bring down the user's worker, where `run` only fails.
        pickled = pickle.dumps(self.guard)
        try:
            self.client.run_on_scheduler(pickle.loads, pickled)
            # A worker that leaves just now is no reason to stop.
            with suppress(OSError):
                self.client.run(pickle.loads, pickled)
                self.client.run(self.guard.check)
        except (ImportError, AttributeError) as error:
            raise ClusterError(
                f"The scheduler or a worker lacks this release of clusterrates ({error}). Install it there."
            ) from None
        # An adaptive cluster starts its first worker only for a task.
        super().verify()

    def watch(self) -> None:
        """Report the number of workers. Replacing them is their owner's business."""
        if self.client.status != "running" or time.monotonic() < self._last_look + _SECONDS_BETWEEN_LOOKS:
            return
        self._last_look = time.monotonic()
        # If the scheduler has gone, the client is about to tell the futures.
        with suppress(OSError, AttributeError):
            count = len(self.client.nthreads())
            self.say(f"Workers at {self.client.scheduler.address}: {count or 'none yet; waiting for one'}")
