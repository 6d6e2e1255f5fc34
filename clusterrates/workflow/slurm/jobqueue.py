"""dask-jobqueue's classes, imported without its side effect."""

import signal

# Its import replaces the program's handler of Ctrl-C with one that exits with status 0.
_handler = signal.getsignal(signal.SIGINT)
from dask_jobqueue.slurm import SLURMCluster, SLURMJob, SLURMRunner  # noqa: E402

signal.signal(signal.SIGINT, _handler)

__all__ = ["SLURMCluster", "SLURMJob", "SLURMRunner"]
