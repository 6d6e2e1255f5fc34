"""Everything inside one allocation. The driver holds the scheduler, and srun starts a SLURMRunner on each task.

Were the driver one of srun's tasks too, the others would start even with nothing to compute, and outlive its errors.
"""

import os
import shlex
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, STDOUT, Popen, TimeoutExpired

from distributed import Client

from clusterrates.errors import ClusterError
from clusterrates.store.groups import Store
from clusterrates.workflow.profile import Profile
from clusterrates.workflow.scheduler import serving_alone
from clusterrates.workflow.slurm.runner import SCHEDULER_FILE
from clusterrates.workflow.slurm.site import SlurmWorkers
from clusterrates.workflow.worker_process import ENVIRONMENT


class AllocationWorkers(SlurmWorkers):
    """One worker on each task of the allocation that the driver runs in."""

    def __init__(self, store: Store, quiet: bool, profile: Profile, count: int | None) -> None:
        super().__init__(store, quiet, profile, count)
        if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
            raise ClusterError("Start clusterrates once, without srun: it calls srun itself for the workers.")

    @property
    def log(self) -> Path:
        """The file that all the workers write to."""
        return self.logs / f"allocation-{os.environ['SLURM_JOB_ID']}.log"

    def command(self) -> list[str]:
        """The call of srun that starts the workers."""
        # The loss of one task or node must not end the others.
        options = ["--kill-on-bad-exit=0", "--wait=0", "--no-kill", "--overlap", "--label", "--export=ALL"]
        if self.count:
            options.append(f"--ntasks={self.count}")
        arguments = [str(self.store.lease.scratch), self.setting("interface") or ""]
        return ["srun", *options, sys.executable, "-P", "-m", f"{__package__}.runner", *arguments]

    def describe(self) -> str:
        """The command that would be run."""
        return f"One worker on each task of the allocation, by this command:\n\n{shlex.join(self.command())}"

    def start(self) -> Client:
        """Start the scheduler, then srun."""
        if "SLURM_JOB_ID" not in os.environ:
            raise ClusterError(
                "This profile works inside a SLURM allocation. Submit it as jobs/allocation.sbatch does."
            )
        options = self.scheduler_options() | {"scheduler_file": str(self.store.lease.scratch / SCHEDULER_FILE)}
        client = self.open_scheduler(serving_alone(self.make_keys(), **options))
        # A job that was submitted from another inherits its kind of memory request too, and srun refuses two kinds.
        # Given none, the workers have all of the allocation's memory.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_MEM_PER_")}
        with self.log.open("a") as log:
            self._srun = Popen(
                self.command(), stdin=DEVNULL, stdout=log, stderr=STDOUT, env=inherited | ENVIRONMENT, process_group=0
            )
        self.callback(self._stop)
        self._started = time.monotonic()
        return client

    def watch(self) -> None:
        """Raise if srun ends or no worker comes. A worker that dies is restarted by its nanny."""
        limit = self.profile.connect_timeout
        self.ever_connected |= self.connected > 0
        status = self._srun.poll()
        if status is not None:
            if self.ever_connected:
                raise ClusterError(f"srun ended with status {status}. The same command continues. {self.where_logs}")
            raise self.never_connected(f"srun ended with status {status} before any worker connected", self.log)
        if not self.ever_connected and time.monotonic() > self._started + limit:
            raise self.never_connected(f"No worker has connected in {limit:g} s (connect_timeout)", self.log)
        self.say(f"SLURM allocation {os.environ['SLURM_JOB_ID']}: {self.connected} workers connected")

    def _stop(self) -> None:
        self._srun.terminate()
        try:
            self._srun.wait(10)
        except TimeoutExpired:
            self._srun.kill()
