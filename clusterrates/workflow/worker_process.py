"""A worker that we start ourselves: its environment, and the program that a local one runs."""

import gc
import logging
import os
import pickle
import sys
import threading
from importlib import import_module

ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    # Dask has malloc return memory at 64 kB, and numpy's temporaries then spend a third of a task in page faults.
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
    # A worker that pauses near its memory limit, with nothing to spill, never resumes.
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
}
LOOPBACK = "127.0.0.1"
ANY_LOOPBACK_PORT = f"{LOOPBACK}:0"


def main() -> None:
    """Import while the driver is still getting ready, then join the scheduler that it names on standard input."""
    gc.disable()
    import asyncio

    from distributed import Worker

    for module in ("clusterrates.workflow.plan", "clusterrates.workflow.graph", "zarr"):
        import_module(module)
    # The collector would otherwise scan these modules again and again.
    gc.freeze()
    gc.enable()
    try:
        address, security = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    threading.Thread(target=_exit_with_driver, daemon=True).start()
    # The driver reports a task's failure, and Dask would print it here as well.
    logging.disable()

    async def serve() -> None:
        worker = await Worker(
            address, security=security, host=LOOPBACK, dashboard_address=ANY_LOOPBACK_PORT, nthreads=1, memory_limit=0
        )
        await worker.finished()
        os._exit(0)

    asyncio.run(serve())


def _exit_with_driver() -> None:
    """The pipe closes however the driver ends, even by SIGKILL."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
