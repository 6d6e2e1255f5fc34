"""Workers in SLURM jobs of their own, through SLURMCluster. A job that ends is replaced."""

import shutil
import time
from math import ceil

from distributed import Client

from clusterrates.errors import ClusterError
from clusterrates.store.groups import Store
from clusterrates.workflow.profile import Profile
from clusterrates.workflow.scheduler import serving
from clusterrates.workflow.slurm.jobqueue import SLURMCluster
from clusterrates.workflow.slurm.queue import JobState, job_states
from clusterrates.workflow.slurm.script import LOG_NAME, Job, job_options
from clusterrates.workflow.slurm.site import SlurmWorkers

# Seconds between calls of squeue. They lengthen while nothing changes, to spare the site's controller.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


class JobWorkers(SlurmWorkers):
    def __init__(self, store: Store, quiet: bool, profile: Profile, count: int | None) -> None:
        super().__init__(store, quiet, profile, count)
        self.options = job_options(self)
        self.jobs = ceil((self.count or 1) / self.options["cores"])
        self._pause, self._looked, self._last_connected = _SHORTEST_PAUSE, 0.0, 0
        self._running_since: dict[str, float] = {}

    def describe(self) -> str:
        # The job would create the log folder in Dask's settings, and a dry run writes nothing.
        script = Job("tls://SCHEDULER:PORT", "NAME", log_directory=".", **self.options).job_script()
        return f"SLURM jobs: {self.jobs}, with {self.options['cores']} workers each, from this script:\n\n{script}"

    def start(self) -> Client:
        if not shutil.which("sbatch"):
            raise ClusterError("There is no sbatch on this machine. Run on a SLURM login node, or drop --cluster.")
        options = self.options | {"job_cls": Job, "scheduler_options": self.scheduler_options()}
        client = self.open_scheduler(serving(SLURMCluster, self.make_keys(), log_directory=str(self.logs), **options))
        # A fixed number: adapt() would give jobs up between stages, and then queue again.
        client.cluster.scale(jobs=self.jobs)
        return client

    def watch(self) -> None:
        if (connected := self.connected) != self._last_connected:
            self._last_connected, self._pause, self.ever_connected = connected, _SHORTEST_PAUSE, True
        cluster = self.client.cluster
        jobs = dict(cluster.workers)
        if time.monotonic() < self._looked + self._pause or len(jobs) < self.jobs:
            return
        self._looked, self._pause = time.monotonic(), min(1.3 * self._pause, _LONGEST_PAUSE)
        names = {job.job_id: name for name, job in jobs.items() if job.job_id}
        refused = {name: job.refusal for name, job in jobs.items() if job.refusal}
        if not names:
            raise ClusterError(
                f"sbatch refused the workers' job: {next(iter(refused.values()))}. Correct the profile; --dry-run "
                "shows the script. The job never ran, so it has no log."
            )
        if (states := job_states(names)) is None:
            self.say(f"SLURM: squeue does not answer; {connected} workers connected")
            return
        if not self.ever_connected:
            self._check_start(states)
        self.say(_summary(states, list(refused.values()), connected))
        if ended := {number: job for number, job in states.items() if job.ended}:
            for number, job in ended.items():
                self.note_replacement(self.jobs, f"Job {number} ended as {job.state}.")
            # A job that a limit on submissions kept out gets another try too.
            cluster.sync(cluster.scale_down, [*(names[number] for number in ended), *refused])
            cluster.scale(jobs=self.jobs)
            self._pause = _SHORTEST_PAUSE

    def _check_start(self, states: dict[str, JobState]) -> None:
        """Until one worker has connected, a job's failure is most likely the profile's, and every job's."""
        now, limit = time.monotonic(), self.profile.connect_timeout
        self._running_since = {
            number: self._running_since.get(number, now) for number, job in states.items() if job.state == "RUNNING"
        }
        for number, job in states.items():
            log = self.logs / LOG_NAME.format(number)
            if job.never_starts:
                raise ClusterError(f"Job {number} can never start ({job.reason}). Ask for less in the profile.")
            if job.failed:
                raise self.never_connected(f"Job {number} ended ({job.state}) before any worker connected", log)
            if now - self._running_since.get(number, now) > limit:
                what = f"Job {number} has run for {limit:g} s (connect_timeout), and no worker has connected"
                raise self.never_connected(what, log)


def _summary(states: dict[str, JobState], refusals: list[str], connected: int) -> str:
    waiting = [job.reason for job in states.values() if job.state == "PENDING"]
    parts = [f"{sum(job.state == 'RUNNING' for job in states.values())} jobs running"]
    if waiting:
        reasons = ", ".join(sorted(set(waiting) - {"None"}))
        parts.append(f"{len(waiting)} waiting in the queue" + (reasons and f" ({reasons})"))
    parts += [f"job {number} ended ({job.state}) and is replaced" for number, job in states.items() if job.ended]
    if refusals:
        parts.append(f"{len(refusals)} refused ({refusals[0]})")
    return f"SLURM: {', '.join(parts)}; {connected} workers connected"
