"""A scheduler in the driver's own process, which serves only those who have its temporary keys."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clusterrates.workflow.interrupts import uninterrupted
from clusterrates.workflow.tls_errors import keep_errors_apart
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT

if TYPE_CHECKING:
    from distributed import Client, Security, SpecCluster

_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    # We replace lost jobs ourselves. Dask would cancel one that SLURM has pre-empted and put back in the queue.
    "distributed.deploy.lost-worker-timeout": "1000h",
    "distributed.scheduler.idle-timeout": None,
}


def silence() -> AbstractContextManager[None]:
    """Dask logs each lost worker and closed connection with a traceback. We report what matters ourselves."""
    from distributed.utils import silence_logging_cmgr

    return silence_logging_cmgr(logging.CRITICAL + 1)


@contextmanager
def serving(kind: type[SpecCluster], security: Security, **options: Any) -> Iterator[Client]:
    """A client of a new cluster of this kind, which is its `cluster`."""
    import dask
    from distributed import Client

    keep_errors_apart()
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


def serving_alone(security: Security, **options: Any) -> AbstractContextManager[Client]:
    """A client of a scheduler whose workers are started by other means. `options` are those of Dask's Scheduler."""
    from distributed import Scheduler, SpecCluster

    options = {"port": 0, "dashboard_address": ANY_LOOPBACK_PORT, **options, "protocol": "tls", "security": security}
    return serving(SpecCluster, security, scheduler={"cls": Scheduler, "options": options})


def key_files(folder: Path) -> tuple[Path, Path]:
    """Where the certificate and the private key are kept."""
    return folder / "keys" / "certificate.pem", folder / "keys" / "key.pem"


def write_keys(folder: Path) -> Security:
    """New keys, in files that only their owner can read."""
    from distributed import Security

    made = Security.temporary()
    certificate, key = key_files(folder)
    key.parent.mkdir(mode=0o700)
    for path, text in ((certificate, made.tls_worker_cert), (key, made.tls_worker_key)):
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(text)
    return read_keys(folder)


def read_keys(folder: Path) -> Security:
    """The keys that `write_keys` left in this folder. Client, scheduler and workers share them."""
    from distributed import Security

    certificate, key = map(str, key_files(folder))
    files = {"tls_ca_file": certificate}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": certificate, f"tls_{role}_key": key}
    return Security(require_encryption=True, **files)
