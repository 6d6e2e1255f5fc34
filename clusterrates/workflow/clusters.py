"""The workers that a run computes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

# Dask's nanny has malloc return memory at 64 kB, and numpy's temporaries then spend a third of a task in page faults.
_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": 256 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20} | {
    f"{library}_NUM_THREADS": 1 for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")
}


@contextmanager
def open_client(cluster: str, workers: int | None, out: Path, *, quiet: bool) -> Iterator[Client]:
    with (
        dask.config.set(
            {"distributed.worker.profile.enabled": False, "distributed.nanny.pre-spawn-environ": _ENVIRONMENT}
        ),
        LocalCluster(
            n_workers=workers or CPU_COUNT, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client
