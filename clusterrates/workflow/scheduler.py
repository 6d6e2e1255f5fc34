"""A scheduler in the driver's own process, which serves only those who have its temporary keys."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clusterrates.workflow.interrupts import uninterrupted
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT

if TYPE_CHECKING:
    from distributed import Client, Security, SpecCluster

_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    # We replace lost jobs ourselves. Dask would cancel one that SLURM has pre-empted and put back in the queue.
    "distributed.deploy.lost-worker-timeout": "1000h",
    "distributed.scheduler.idle-timeout": None,
}


@contextmanager
def silence() -> Iterator[None]:
    """Dask logs each lost worker and closed connection with a traceback. We report what matters ourselves."""
    from distributed.utils import silence_logging_cmgr

    with silence_logging_cmgr(logging.CRITICAL + 1):
        yield


@contextmanager
def serving(kind: type["SpecCluster"], security: "Security", **options: Any) -> Iterator["Client"]:
    """A client of a new cluster of this kind, which is its `cluster`."""
    import dask
    from distributed import Client

    opened = ExitStack()
    with silence(), dask.config.set(_SETTINGS):
        try:
            with uninterrupted():
                cluster = opened.enter_context(kind(security=security, silence_logs=False, **options))
                client = opened.enter_context(Client(cluster, set_as_default=False))
            yield client
        finally:
            # Closing cancels the jobs, which a second Ctrl-C must not prevent.
            with uninterrupted():
                opened.close()


@contextmanager
def serving_alone(security: "Security", **options: Any) -> Iterator["Client"]:
    """A client of a scheduler whose workers are started by other means."""
    from distributed import Scheduler, SpecCluster

    options = {"port": 0, "dashboard_address": ANY_LOOPBACK_PORT, **options, "protocol": "tls", "security": security}
    with serving(SpecCluster, security, scheduler={"cls": Scheduler, "options": options}) as client:
        yield client


def key_files(folder: Path) -> tuple[Path, Path]:
    """Where the certificate and the private key are kept."""
    return folder / "keys" / "certificate.pem", folder / "keys" / "key.pem"


def write_keys(folder: Path) -> "Security":
    """New keys, in files that only their owner can read."""
    from distributed import Security

    made, (certificate, key) = Security.temporary(), key_files(folder)
    key.parent.mkdir(mode=0o700)
    for path, text in ((certificate, made.tls_worker_cert), (key, made.tls_worker_key)):
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
    return read_keys(folder)


def read_keys(folder: Path) -> "Security":
    from distributed import Security

    certificate, key = map(str, key_files(folder))
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{role}_{part}": path for role in roles for part, path in (("cert", certificate), ("key", key))}
    return Security(require_encryption=True, tls_ca_file=certificate, **files)
