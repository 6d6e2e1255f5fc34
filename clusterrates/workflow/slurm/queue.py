"""What squeue says of our jobs."""

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple

# Ends that say nothing against the job itself.
_TAKEN_AWAY = {"CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
_ENDED = _TAKEN_AWAY | {"COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "GONE"}
_TOO_LARGE = re.compile(r"Partition(Time|Node)Limit|\w+Max\w+PerJob\w*")


class JobState(NamedTuple):
    state: str
    reason: str

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    @property
    def failed(self) -> bool:
        return self.state in _ENDED - _TAKEN_AWAY

    @property
    def never_starts(self) -> bool:
        return self.state == "PENDING" and bool(_TOO_LARGE.fullmatch(self.reason))


def job_states(ids: Collection[str]) -> dict[str, JobState] | None:
    """The state of each job, or None if SLURM does not answer, as a busy one often does not."""
    # A user's SQUEUE_ variables could hide jobs, which would then seem to have ended.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--noheader", "--states=all", "--format=%i|%T|%r", f"--jobs={','.join(ids)}"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if answer.returncode and "Invalid job id" not in answer.stderr:
        return None
    rows = (line.split("|", 2) for line in answer.stdout.splitlines() if line.count("|") >= 2)
    listed = {number: JobState(state, reason) for number, state, reason in rows}
    return {number: listed.get(number, JobState("GONE", "")) for number in ids}
