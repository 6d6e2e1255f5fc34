"""A worker job's script, and its submission."""

import re
import shlex
import sys
from typing import Any

from distributed.core import Status

from clusterrates.workflow.scheduler import key_files
from clusterrates.workflow.slurm.jobqueue import SLURMJob
from clusterrates.workflow.slurm.queue import JOB_ID_PATTERN, JobId, cluster_option
from clusterrates.workflow.slurm.site import SlurmWorkers
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT, ENVIRONMENT

LOG_NAME = "worker-{}.log"
_DEFAULT_CORES = 4
_GIGABYTES_A_CORE = 2
_AS_GIVEN = ("queue", "account", "walltime", "interface", "death_timeout")
_ASKS_FOR_MEMORY = re.compile(r"(^|\s)--mem(-per-cpu|-per-gpu)?[=\s]")
_PLAIN_WITH_VARIABLES = re.compile(r"(\$\w+|\$\{\w+\}|[\w./-])+")


class Job(SLURMJob):
    """One job of workers. Once started it has an `id`, or else sbatch's `refusal`."""

    # setsid puts them out of Ctrl-C's reach, which could lose the id of a job that is being submitted.
    submit_command = "setsid sbatch --parsable"
    cancel_command = "setsid scancel"
    job_id_regexp = JOB_ID_PATTERN
    job_id: str | None
    id: JobId | None = None
    refusal = ""

    def __init__(self, scheduler: str, name: str, security: Any = None, **options: Any) -> None:
        # The base class would put the keys' paths in the script unquoted. They are in worker_extra_args.
        super().__init__(scheduler, name, **options)

    async def start(self) -> None:
        """Submit the job. SLURMCluster would only log a refusal, and wait for ever."""
        try:
            await super().start()
        except (RuntimeError, OSError) as error:
            self.refusal = _one_line(error, after="stderr:")
        except ValueError as error:
            self.refusal = f"it gave no job id, only {_one_line(error, after='output is:')!r}"
        self.status = Status.running
        if self.job_id:
            self.id = JobId.parse(self.job_id)
            self.job_id = self.id.number
            self.cancel_command = " ".join([self.cancel_command, *cluster_option(self.id.cluster)])

    async def close(self) -> None:
        """Cancel the job."""
        await super().close()
        # The base class omits this, and its cluster then fails an assertion as it closes.
        self.status = Status.closed


def job_options(site: SlurmWorkers) -> dict[str, Any]:
    """The arguments of SLURMCluster that shape a job: one worker, with one thread, on each of its cores."""
    profile = site.profile
    cores = site.setting("cores") or _DEFAULT_CORES
    python = _word(profile.python) if profile.python else site.setting("python")
    return {name: getattr(profile, name) for name in _AS_GIVEN} | {
        "job_name": "clusterrates",
        "cores": cores,
        "processes": cores,
        "memory": site.setting("memory") or f"{_GIGABYTES_A_CORE * cores}GiB",
        "python": python or shlex.quote(sys.executable),
        "local_directory": _word(profile.local_directory) if profile.local_directory else None,
        "protocol": "tls",
        "job_directives_skip": _skipped_directives(site),
        "job_extra_directives": _directives(site),
        "job_script_prologue": _prologue(site),
        "worker_extra_args": _worker_arguments(site),
    }


def _has_own_memory_directive(site: SlurmWorkers) -> bool:
    return any(_ASKS_FOR_MEMORY.search(line) for line in site.setting("job_extra_directives") or ())


def _skipped_directives(site: SlurmWorkers) -> list[str]:
    # The base class writes log paths unquoted too.
    skipped = [*(site.setting("job_directives_skip") or ()), "#SBATCH -e ", "#SBATCH -o "]
    if _has_own_memory_directive(site):
        # sbatch takes only one of --mem, --mem-per-cpu and --mem-per-gpu.
        skipped.append("#SBATCH --mem=")
    return skipped


def _directives(site: SlurmWorkers) -> list[str]:
    # To sbatch, % starts a placeholder.
    folder = str(site.logs).replace("%", "%%")
    log = f"{folder}/{LOG_NAME.format('%j')}"
    ours = [f'--output="{log}"', f'--error="{log}"', "--open-mode=append"]
    return [*(site.setting("job_extra_directives") or ()), *ours]


def _prologue(site: SlurmWorkers) -> list[str]:
    _, key = key_files(site.store.lease.scratch)
    unseen = f"This node cannot see the output folder {site.store.path.parent}, or the run has ended."
    return [
        *(site.setting("job_script_prologue") or ()),
        *(f"export {name}={shlex.quote(value)}" for name, value in ENVIRONMENT.items()),
        f"test -r {shlex.quote(str(key))} || {{ echo {shlex.quote(unseen)} >&2; exit 1; }}",
    ]


def _worker_arguments(site: SlurmWorkers) -> list[str]:
    arguments = []
    if _has_own_memory_directive(site) and not site.profile.memory:
        # Dask would stop a worker at its share of a `memory` that is not what the job was given.
        arguments += ["--memory-limit", "0"]
    if site.profile.worker_extra_args is None:
        arguments += site.setting("worker_extra_args") or []
    else:
        arguments += [_word(text) for text in site.profile.worker_extra_args]
    certificate, key = (shlex.quote(str(path)) for path in key_files(site.store.lease.scratch))
    arguments += ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
    arguments += ["--no-dashboard", "--dashboard-address", ANY_LOOPBACK_PORT]
    # A node without clusterrates then fails at once, and says so in its log.
    return [*arguments, "--preload", "clusterrates.workflow.workers"]


def _word(text: str) -> str:
    """Text as one word of the shell, in which only a plain $VARIABLE is expanded."""
    if "$" in text and _PLAIN_WITH_VARIABLES.fullmatch(text):
        return f'"{text}"'
    return shlex.quote(text)


def _one_line(error: Exception, *, after: str) -> str:
    """The part of dask-jobqueue's message that is sbatch's own."""
    return " ".join(str(error).rpartition(after)[2].split())
