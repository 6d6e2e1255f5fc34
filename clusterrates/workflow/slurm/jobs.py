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
from clusterrates.workflow.slurm.queue import JobId, JobState, job_states
from clusterrates.workflow.slurm.script import LOG_NAME, Job, job_options
from clusterrates.workflow.slurm.site import SlurmWorkers

# Seconds between calls of squeue. They lengthen while nothing changes, to spare the site's controller.
_SHORTEST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0


class JobWorkers(SlurmWorkers):
    """A fixed number of jobs, followed with squeue: SLURMCluster does not notice one that ends or cannot start."""

    def __init__(self, store: Store, quiet: bool, profile: Profile, count: int | None) -> None:
        super().__init__(store, quiet, profile, count)
        self.options = job_options(self)
        self.jobs = ceil((self.count or 1) / self.options["cores"])
        self._pause = _SHORTEST_PAUSE
        self._last_look = 0.0
        self._last_connected = 0
        self._running_since: dict[JobId, float] = {}

    def describe(self) -> str:
        """The number of jobs, and their script."""
        # The job would create the log folder in Dask's settings, and a dry run writes nothing.
        script = Job("tls://SCHEDULER:PORT", "NAME", log_directory=".", **self.options).job_script()
        return f"SLURM jobs: {self.jobs}, with {self.options['cores']} workers each, from this script:\n\n{script}"

    def start(self) -> Client:
        """Submit the jobs."""
        if not shutil.which("sbatch"):
            raise ClusterError("There is no sbatch on this machine. Run on a SLURM login node, or drop --cluster.")
        options = self.options | {"job_cls": Job, "scheduler_options": self.scheduler_options()}
        client = self.open_scheduler(serving(SLURMCluster, self.make_keys(), log_directory=str(self.logs), **options))
        # A fixed number: adapt() would give jobs up between stages, and then queue again.
        client.cluster.scale(jobs=self.jobs)
        return client

    def watch(self) -> None:
        """Report the jobs' states, and replace those that have ended."""
        jobs: dict[str, Job] = dict(self.client.cluster.workers)
        if len(jobs) < self.jobs or not self._time_to_look():
            return
        submitted = {job.id: name for name, job in jobs.items() if job.id}
        refused = {name: job.refusal for name, job in jobs.items() if job.refusal}
        refusals = list(refused.values())
        if not submitted:
            raise ClusterError(
                f"sbatch refused the workers' job: {refusals[0]}. Correct the profile; --dry-run shows the script. "
                "The job never ran, so it has no log."
            )
        states = job_states(submitted)
        if states is None:
            self.say(f"SLURM: squeue does not answer; {self.connected} workers connected")
            return
        if not self.ever_connected:
            self._check_start(states)
        self.say(f"SLURM: {_summary(states, refusals)}; {self.connected} workers connected")
        ended = [job for job in states if states[job].ended]
        for job in ended:
            self.note_replacement(self.jobs, f"Job {job.number} ended as {states[job].state}.")
        if ended:
            # A job that a limit on submissions kept out gets another try too.
            self._replace([submitted[job] for job in ended] + list(refused))

    def _time_to_look(self) -> bool:
        if self.connected != self._last_connected:
            self._last_connected = self.connected
            self._pause = _SHORTEST_PAUSE
            self.ever_connected = True
        if time.monotonic() < self._last_look + self._pause:
            return False
        self._last_look = time.monotonic()
        self._pause = min(1.3 * self._pause, _LONGEST_PAUSE)
        return True

    def _replace(self, names: list[str]) -> None:
        cluster = self.client.cluster
        cluster.sync(cluster.scale_down, names)
        cluster.scale(jobs=self.jobs)
        self._pause = _SHORTEST_PAUSE

    def _check_start(self, states: dict[JobId, JobState]) -> None:
        """Until one worker has connected, a job's failure is most likely the profile's, and every job's."""
        now = time.monotonic()
        limit = self.profile.connect_timeout
        running = [job for job in states if states[job].state == "RUNNING"]
        self._running_since = {job: self._running_since.get(job, now) for job in running}
        for job, found in states.items():
            log = self.logs / LOG_NAME.format(job.number)
            if found.never_starts:
                raise ClusterError(f"Job {job.number} can never start ({found.reason}). Ask for less in the profile.")
            if found.failed:
                raise self.never_connected(f"Job {job.number} ended ({found.state}) before any worker connected", log)
            if job in running and now > self._running_since[job] + limit:
                what = f"Job {job.number} has run for {limit:g} s (connect_timeout), and no worker has connected"
                raise self.never_connected(what, log)


def _summary(states: dict[JobId, JobState], refusals: list[str]) -> str:
    running = [found for found in states.values() if found.state == "RUNNING"]
    waiting = [found for found in states.values() if found.state == "PENDING"]
    parts = [f"{len(running)} jobs running"]
    if waiting:
        reasons = sorted({found.reason for found in waiting} - {"None"})
        why = f" ({', '.join(reasons)})" if reasons else ""
        parts.append(f"{len(waiting)} waiting in the queue{why}")
    parts += [f"job {job.number} ended ({found.state}) and is replaced" for job, found in states.items() if found.ended]
    if refusals:
        parts.append(f"{len(refusals)} refused ({refusals[0]})")
    return ", ".join(parts)
