"""Workers on this machine, on loopback and behind TLS, since a login node has other users.

They are plain subprocesses that each run a distributed.Worker, because Dask's own clusters cannot serve. Measured with
two workers, from a cold start to the end of a first task (3.1 s here):
- LocalCluster (3.6 s) imports the user's script again in each worker, and fails unless it has a `__main__` guard.
- SubprocessCluster (3.5 s) cannot be given temporary keys, and its processes outlive a driver that is killed.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, Popen
from typing import TYPE_CHECKING

from clusterrates.errors import ClusterError
from clusterrates.store.groups import Store
from clusterrates.workflow import worker_process
from clusterrates.workflow.keys import code_key
from clusterrates.workflow.scheduler import serving_alone
from clusterrates.workflow.workers import DRIVERS_CODE, Workers

if TYPE_CHECKING:
    from distributed import Client

_STARTED_EARLY = 4  # workers that start before it is known that there is work for them
_BYTES_A_WORKER = 10**9


class LocalWorkers(Workers):
    """Worker processes that end with the driver, and are replaced if they die."""

    def __init__(self, store: Store, quiet: bool, count: int | None) -> None:
        super().__init__(store, quiet)
        self.asked = count
        self.processes: list[Popen[bytes]] = []

    @cached_property
    def count(self) -> int:
        """As many as were asked for, or else one a core, as far as the memory goes."""
        import psutil
        from dask.system import CPU_COUNT

        return self.asked or max(1, min(CPU_COUNT, psutil.virtual_memory().total // _BYTES_A_WORKER))

    def describe(self) -> str:
        """The number of workers."""
        return f"Workers on this machine: {self.count}"

    def warm_up(self) -> None:
        """Let a few workers import while the driver reads its inputs."""
        self._spawn_up_to(min(self.count, _STARTED_EARLY))

    def start(self) -> Client:
        """Start the remaining workers and the scheduler, and introduce them."""
        self._spawn_up_to(self.count)
        from distributed import Security

        client = self.enter_context(serving_alone(Security.temporary(), host=worker_process.LOOPBACK, dashboard=False))
        # Workers go first, so that closing does not wait for their tasks.
        self.callback(self._kill)
        for process in self.processes:
            _invite(process, client)
        return client

    def verify(self) -> None:
        """There is nothing to wait for: the graph is built while the workers start."""

    def watch(self) -> None:
        """Replace each worker that has died."""
        self.ever_connected |= self.connected > 0
        dead = [process for process in self.processes if process.poll() is not None]
        for process in dead:
            if process.returncode > 0 and not self.ever_connected:
                raise ClusterError(f"A worker could not start (exit status {process.returncode}). Its error is above.")
            self.note_replacement(self.count, f"The last one's exit status was {process.returncode}.")
            code_on_disk = code_key.__wrapped__()  # without the cache
            if code_on_disk != code_key():
                raise ClusterError("A worker died, and clusterrates has changed since the run began. Start it again.")
            _end(process)
            self.processes.remove(process)
            self._spawn_up_to(len(self.processes) + 1)
            _invite(self.processes[-1], self.client)

    def _spawn_up_to(self, count: int) -> None:
        if not self.processes:
            self.callback(self._kill)
        paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
        environment = os.environ | worker_process.ENVIRONMENT
        environment |= {"PYTHONPATH": paths, "PYTHONUNBUFFERED": "1", DRIVERS_CODE: self.guard.code}
        command = [sys.executable, "-P", "-m", worker_process.__name__]
        while len(self.processes) < count:
            # In a process group of its own, which Ctrl-C does not reach.
            self.processes.append(Popen(command, bufsize=0, stdin=PIPE, env=environment, process_group=0))

    def _kill(self) -> None:
        while self.processes:
            _end(self.processes.pop())


def _invite(process: Popen[bytes], client: Client) -> None:
    assert process.stdin
    # A worker that has already died is found by `watch`.
    with suppress(BrokenPipeError):
        process.stdin.write(pickle.dumps((client.cluster.scheduler_address, client.security)))


def _end(process: Popen[bytes]) -> None:
    with process:
        process.kill()
