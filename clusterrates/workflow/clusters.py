"""Chooses the workers that a run computes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from clusterrates.errors import InputError
from clusterrates.store.groups import Store
from clusterrates.workflow.joined import JoinedWorkers
from clusterrates.workflow.local import LocalWorkers
from clusterrates.workflow.profile import LOCAL, read_cluster
from clusterrates.workflow.results import STORE
from clusterrates.workflow.workers import Workers

if TYPE_CHECKING:
    from distributed import Client

Cluster = str | PathLike[str]


def choose_workers(store: Store, client: Client | None, cluster: Cluster, count: int | None, quiet: bool) -> Workers:
    """The workers of `client`, or else `count` of those that `cluster` names. Nothing is started yet."""
    if client is not None:
        if cluster != LOCAL:
            raise InputError("client and cluster both say where the workers are. Give one of them.")
        return JoinedWorkers(store, quiet, client)
    chosen = read_cluster(cluster, count)
    if chosen == LOCAL:
        return LocalWorkers(store, quiet, count)
    if isinstance(chosen, str):
        return JoinedWorkers(store, quiet, chosen)
    from clusterrates.workflow.slurm.allocation import AllocationWorkers
    from clusterrates.workflow.slurm.jobs import JobWorkers

    kind = AllocationWorkers if chosen.allocation else JobWorkers
    return kind(store, quiet, chosen, count)


@contextmanager
def open_client(cluster: str, workers: int | None, out: Path, *, quiet: bool) -> Iterator[Client]:
    """A client of local workers, or of a scheduler at an address, that several runs can share."""
    if not isinstance(read_cluster(cluster, workers), str):
        raise InputError(f"Workers from the SLURM profile {cluster} belong to one run. Give it to run() as `cluster`.")
    with choose_workers(Store(out / STORE), None, cluster, workers, quiet) as pool:
        yield pool.client
