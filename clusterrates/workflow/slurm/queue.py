"""What sbatch and squeue say of our jobs."""

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple, Self

# The last line of sbatch's output that is nothing but an id, since a site's banner may hold other numbers.
# --parsable gives NUMBER or NUMBER;CLUSTER. A site's wrapper that ignores the option gives SLURM's sentence.
JOB_ID_PATTERN = r"(?ms)\A.*^(Submitted batch job )?(?P<job_id>\d+((;| on cluster )[\w.-]+)?)[ \r]*$"

# Ends that say nothing against the job itself.
_TAKEN_AWAY = {"CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
_FAILED = {"COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "GONE"}
# PartitionNodeLimit is not among these: SLURM also gives it while a partition's nodes are down or drained.
_TOO_LARGE = re.compile(r"PartitionTimeLimit|\w+Max\w+PerJob\w*")


class JobId(NamedTuple):
    """A job's number, and its cluster where a site has several. Each of those numbers its own jobs."""

    number: str
    cluster: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """The id in the `job_id` group of JOB_ID_PATTERN."""
        return cls(*re.split(";| on cluster ", text))


class JobState(NamedTuple):
    """squeue's state and reason. A job that it no longer lists is GONE."""

    state: str
    reason: str = ""

    @property
    def ended(self) -> bool:
        """Whether the job will run no more."""
        return self.state in _FAILED | _TAKEN_AWAY

    @property
    def failed(self) -> bool:
        """Whether it ended of itself, which a worker's job should not."""
        return self.state in _FAILED

    @property
    def never_starts(self) -> bool:
        """Whether it waits because it asks for more than is ever allowed."""
        return self.state == "PENDING" and bool(_TOO_LARGE.fullmatch(self.reason))


def cluster_option(cluster: str) -> list[str]:
    """What squeue and scancel need in order to find a job of this cluster."""
    return [f"--clusters={cluster}"] if cluster else []


def job_states(jobs: Collection[JobId]) -> dict[JobId, JobState] | None:
    """The state of each job, or None if SLURM does not answer, as a busy one often does not."""
    # A user's SQUEUE_ variables could hide jobs, which would then seem to have ended.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    listed = {}
    for cluster in {job.cluster for job in jobs}:
        numbers = ",".join(job.number for job in jobs if job.cluster == cluster)
        options = ["--noheader", "--states=all", "--format=%i|%T|%r", f"--jobs={numbers}", *cluster_option(cluster)]
        try:
            answer = subprocess.run(
                ["squeue", *options], capture_output=True, errors="replace", env=environment, timeout=60
            )
        except OSError, subprocess.TimeoutExpired:
            return None
        if answer.returncode and "Invalid job id" not in answer.stderr:
            return None
        for number, state, reason in re.findall(r"(?m)^(\d+)\|(\w+)\|(.*)$", answer.stdout):
            listed[JobId(number, cluster)] = JobState(state, reason)
    return {job: listed.get(job, JobState("GONE")) for job in jobs}
