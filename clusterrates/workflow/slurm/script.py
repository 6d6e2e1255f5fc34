"""A worker job's script, and its submission."""

import re
import shlex
import sys
from typing import Any

from distributed.core import Status

from clusterrates.workflow.scheduler import key_files
from clusterrates.workflow.slurm.jobqueue import SLURMJob
from clusterrates.workflow.slurm.site import SlurmWorkers
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT, ENVIRONMENT

LOG_NAME = "worker-{}.log"
_DEFAULT_CORES, _GIGABYTES_A_CORE = 4, 2
_AS_GIVEN = ("queue", "account", "walltime", "interface", "death_timeout")


class Job(SLURMJob):
    """Keeps sbatch's refusal in `refusal`. SLURMCluster would only log it, and wait for ever."""

    refusal = ""

    def __init__(self, scheduler: str, name: str, security: Any = None, **options: Any) -> None:
        # The base class would put the keys' paths in the script unquoted. They are in worker_extra_args.
        super().__init__(scheduler, name, **options)

    async def start(self) -> None:
        try:
            await super().start()
        except (RuntimeError, OSError, ValueError) as error:
            self.refusal, self.status = " ".join(str(error).rpartition("stderr:")[2].split()), Status.running

    async def close(self) -> None:
        await super().close()
        # The base class omits this, and its cluster then fails an assertion as it closes.
        self.status = Status.closed

    @staticmethod
    async def _call(cmd: list[str], *, shell: bool = False, **options: Any) -> str:
        # Out of Ctrl-C's reach, which could otherwise lose the id of a job that is being submitted.
        return await SLURMJob._call(cmd, shell=shell, start_new_session=True, **options)


def job_options(site: SlurmWorkers) -> dict[str, Any]:
    """The arguments of SLURMCluster that shape a job: one worker, with one thread, on each of its cores."""
    profile, scratch = site.profile, site.store.lease.scratch
    cores = site.setting("cores") or _DEFAULT_CORES
    certificate, key = (shlex.quote(str(path)) for path in key_files(scratch))
    unseen = f"This node cannot see the output folder {site.store.path.parent}, or the run has ended."
    # To sbatch, % starts a placeholder.
    log = f"{str(site.logs).replace('%', '%%')}/{LOG_NAME.format('%j')}"
    extra = profile.worker_extra_args and [_word(text) for text in profile.worker_extra_args]
    return {name: getattr(profile, name) for name in _AS_GIVEN} | {
        "job_name": "clusterrates",
        "cores": cores,
        "processes": cores,
        "memory": site.setting("memory") or f"{_GIGABYTES_A_CORE * cores}GiB",
        "python": _word(profile.python) if profile.python else site.setting("python") or shlex.quote(sys.executable),
        "local_directory": profile.local_directory and _word(profile.local_directory),
        "protocol": "tls",
        # The base class writes log paths unquoted too.
        "job_directives_skip": [*(site.setting("job_directives_skip") or ()), "#SBATCH -e ", "#SBATCH -o "],
        "job_extra_directives": [
            *(site.setting("job_extra_directives") or ()),
            *(f'--{stream}="{log}"' for stream in ("output", "error")),
            "--open-mode=append",
        ],
        "job_script_prologue": [
            *(site.setting("job_script_prologue") or ()),
            *(f"export {name}={shlex.quote(value)}" for name, value in ENVIRONMENT.items()),
            f"test -r {key} || {{ echo {shlex.quote(unseen)} >&2; exit 1; }}",
        ],
        "worker_extra_args": [
            *(extra or site.setting("worker_extra_args") or ()),
            *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key),
            *("--no-dashboard", "--dashboard-address", ANY_LOOPBACK_PORT),
            # A node without clusterrates then fails at once, and says so in its log.
            *("--preload", "clusterrates.workflow.workers"),
        ],
    }


def _word(text: str) -> str:
    """Text as one word of the shell, in which only a plain $VARIABLE is expanded."""
    return f'"{text}"' if re.fullmatch(r"(\$\w+|\$\{\w+\}|[\w./-])+", text) and "$" in text else shlex.quote(text)
