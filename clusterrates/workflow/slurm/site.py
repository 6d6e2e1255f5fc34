"""What both ways of starting workers on SLURM share: the site's settings, the keys and the logs."""

import os
import re
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Security

from clusterrates.errors import ClusterError, InputError
from clusterrates.store.groups import Store
from clusterrates.workflow.profile import Profile
from clusterrates.workflow.scheduler import write_keys
from clusterrates.workflow.slurm import jobqueue  # noqa: F401  (it loads the defaults of Dask's jobqueue settings)
from clusterrates.workflow.worker_process import ANY_LOOPBACK_PORT
from clusterrates.workflow.workers import Workers

_LOG_LINES = 8


class SlurmWorkers(Workers):
    """Workers that a profile describes."""

    def __init__(self, store: Store, quiet: bool, profile: Profile, count: int | None) -> None:
        super().__init__(store, quiet)
        self.profile = profile
        self.count = count or profile.workers
        logs = self.setting("log_directory")
        self.logs = Path(os.path.expandvars(logs)).expanduser().absolute() if logs else store.path.parent / "logs"
        self.where_logs = f"The workers' logs are in {self.logs}."
        for path in (self.logs, store.path):
            if re.search(r'[\x00-\x1f"\\]', str(path)):
                raise InputError(f'SLURM cannot be given {str(path)!r}. Choose a path with no ", \\ or line break.')

    def setting(self, key: str) -> Any:
        """The profile's value, or else that in Dask's own settings."""
        value = getattr(self.profile, key)
        return dask.config.get(f"jobqueue.slurm.{key}", None) if value is None else value

    def scheduler_options(self) -> dict[str, Any]:
        """The arguments of Dask's Scheduler, other than those of TLS."""
        options = self.setting("scheduler_options") or {}
        given = {key.replace("-", "_"): value for key, value in options.items() if key not in ("protocol", "security")}
        # Login and compute nodes may differ in their interfaces, so the scheduler can be given its own.
        place = {} if "host" in given else {"interface": self.setting("interface")}
        # Pre-emption is not a task's fault, so Dask's three tries are too few.
        return {"dashboard_address": ANY_LOOPBACK_PORT, "allowed_failures": 10, **place, **given}

    def make_keys(self) -> Security:
        """New TLS keys, in the run's scratch folder, which goes when the run ends or the next one starts."""
        self.logs.mkdir(parents=True, exist_ok=True)
        return write_keys(self.store.lease.scratch)

    def open_scheduler(self, serving: AbstractContextManager[Client]) -> Client:
        """Start the scheduler for as long as these workers are open, and return its client."""
        try:
            client = self.enter_context(serving)
        except (RuntimeError, ValueError) as error:
            raise ClusterError(
                f"The scheduler cannot start: {error.__cause__ or error}. Check interface and scheduler_options."
            ) from None
        if find_spec("bokeh"):
            self.say(f"Dashboard: {client.dashboard_link}")
        return client

    def never_connected(self, what: str, log: Path) -> ClusterError:
        """The error for `what` happened, with the likely cause and the end of the workers' log."""
        if not log.exists():
            return ClusterError(
                f"{what}, and wrote no {log}. The nodes probably cannot see that folder: "
                "choose an --out on a file system that they share."
            )
        ending = "\n".join(f"  {line}" for line in log.read_text(errors="replace").splitlines()[-_LOG_LINES:])
        evidence = f"The end of {log}:\n{ending}" if ending else f"Its log, {log}, is empty."
        return ClusterError(
            f"{what}. If the nodes cannot reach {self.client.cluster.scheduler_address}, set `interface` in the "
            f"profile. {evidence}"
        )
