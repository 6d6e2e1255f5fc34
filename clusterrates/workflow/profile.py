"""What --cluster names: this machine, a scheduler's address, or a SLURM profile. It imports nothing slow."""

import re
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, model_validator

from clusterrates.config.fields import Count, Positive, Section
from clusterrates.config.files import bundled, read_toml, validated
from clusterrates.errors import InputError

LOCAL = "local"
_ADDRESS = re.compile(r"\w+://.+|[\w.-]+:\d+")
_FOR_ALLOCATIONS = {"allocation", "workers", "interface", "scheduler_options", "log_directory", "connect_timeout"}
_SLURMS_NAMES = {"partition": "queue", "time": "walltime"}


def _like(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {expected}, got {text!r}")
        return text

    return AfterValidator(check)


# A line break would end an #SBATCH comment, and what followed it would run.
Line = Annotated[str, _like(r"[^\x00-\x1f\x7f]+", "one line of text")]
Word = Annotated[str, _like(r"\w[\w.,:@+/-]*", "one name, with no spaces or shell characters")]
Directive = Annotated[Line, _like(r"-.+", 'an option of sbatch, such as "--qos=long"')]
Walltime = Annotated[str, _like(r"(\d+-)?\d+(:\d\d){0,2}", 'a time such as "02:00:00" or "1-12:00:00"')]
Memory = Annotated[str, _like(r"(?i)[1-9]\d*(\.\d+)? ?[MGT]i?B?", 'an amount such as "8GB"')]
AtLeastOne = Annotated[Count, Field(ge=1)]


class Profile(BaseModel):
    """Most keys are SLURMCluster's. One that is left out takes its value from Dask's `jobqueue.slurm` settings."""

    model_config = Section.model_config

    allocation: bool = False
    workers: AtLeastOne | None = None
    connect_timeout: Positive = 180
    queue: Word | None = None
    account: Word | None = None
    walltime: Walltime | None = None
    cores: AtLeastOne | None = None
    memory: Memory | None = None
    interface: Word | None = None
    python: Line | None = None
    local_directory: Line | None = None
    log_directory: Line | None = None
    death_timeout: AtLeastOne | None = None
    job_extra_directives: list[Directive] | None = None
    job_directives_skip: list[Line] | None = None
    job_script_prologue: list[Line] | None = None
    worker_extra_args: list[Line] | None = None
    scheduler_options: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        # Dask's YAML files spell the same keys with hyphens.
        values = {key.replace("-", "_"): value for key, value in values.items()}
        unknown = values.keys() - cls.model_fields.keys()
        if unknown:
            key = min(unknown)
            close = get_close_matches(_SLURMS_NAMES.get(key, key), cls.model_fields, n=1)
            raise ValueError(f"unknown key {key}; expected {', '.join(close or cls.model_fields)}")
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for_jobs = self.model_fields_set - _FOR_ALLOCATIONS
        if self.allocation and for_jobs:
            raise ValueError(f"{min(for_jobs)} has no effect with allocation = true; set it in the sbatch script")
        fixed = {"protocol", "security"}.intersection(self.scheduler_options or ())
        if fixed:
            raise ValueError(f"scheduler_options.{min(fixed)} cannot be set, since TLS is always on; remove it")
        return self


def read_cluster(cluster: str | PathLike[str], workers: int | None) -> Profile | str:
    """The profile that `cluster` names, or else LOCAL or an address."""
    name = str(cluster)
    built_in = {path.stem: path for path in sorted(bundled("jobs").glob("*.toml"))}
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"expected a whole number of workers, at least 1, got {workers!r}")
    if name == LOCAL:
        return name
    if _ADDRESS.fullmatch(name):
        if workers:
            raise InputError(f"The scheduler at {name} has its own workers. Remove --workers.")
        return name
    path = Path(name) if Path(name).is_file() else built_in.get(name.removeprefix("jobs/").removesuffix(".toml"))
    if path is None:
        raise InputError(
            f"There is no cluster profile {name}. Give local, a TOML file, an address such as tls://host:8786, "
            f"or one of {', '.join(built_in)}."
        )
    return validated(TypeAdapter(Profile), read_toml(path), str(path))
