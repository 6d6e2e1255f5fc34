"""The program that srun starts on each task of an allocation: one worker, under a nanny that restarts it."""

import signal
import socket
import sys
from pathlib import Path

from clusterrates.workflow.scheduler import read_keys
from clusterrates.workflow.slurm.jobqueue import SLURMRunner
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT

SCHEDULER_FILE = "scheduler.json"


def main(scratch: Path, interface: str) -> None:
    """Join the scheduler whose address and keys are in `scratch`, on this network interface or, if empty, Dask's."""
    if not scratch.is_dir():
        sys.exit(f"{socket.gethostname()} cannot see the output folder {scratch.parents[1]}. Choose a shared --out.")
    # SLURMRunner ends its process by this signal.
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    options = {
        "security": read_keys(scratch),
        "protocol": "tls",
        "interface": interface or None,
        "dashboard_address": ANY_LOOPBACK_PORT,
        "nthreads": 1,
        "memory_limit": 0,
        "death_timeout": 60,
    }
    # The runner treats the path as a format string.
    file = str(scratch / SCHEDULER_FILE).replace("{", "{{").replace("}", "}}")
    SLURMRunner(
        scheduler=False, client=False, scheduler_file=file, worker_class="distributed.Nanny", worker_options=options
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
