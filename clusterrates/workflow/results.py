"""Opening the results in an output folder."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from clusterrates.errors import StoreError
from clusterrates.results.results import Results
from clusterrates.store.groups import Store
from clusterrates.store.runs import Run, Runs

STORE = "results.zarr"


def open_results(out: str | PathLike[str], *, incomplete: bool = False) -> Results:
    """The last run that finished in this output folder.

    With `incomplete`, what there is of a later run that failed or was stopped, and so has not taken its place.
    """
    runs = runs_in(out)
    run = runs.started() if incomplete else finished_run(runs)
    if run is None:
        raise StoreError(f"There is no incomplete run in {out}.")
    return results_of(run, runs)


def finished_run(runs: Runs) -> Run:
    """The last run that finished, or an error that says why there is none."""
    if run := runs.finished():
        return run
    if runs.started():
        raise StoreError(f"No run has finished in {runs.store.path.parent}. Repeat the command to continue it.")
    raise StoreError(f"The record of the run in {runs.store.path} is missing or damaged. Repeat the run.")


def store_in(out: str | PathLike[str]) -> Store:
    """The store of this output folder, which need not exist yet."""
    return Store(Path(out).absolute() / STORE)


def runs_in(out: str | PathLike[str]) -> Runs:
    """The runs in a folder that must already have a store."""
    store = store_in(out)
    if not store.path.exists():
        raise StoreError(f"There is no {store.path}. Give the folder that was a run's --out.")
    store.check_ours()
    return Runs(store)


def results_of(run: Run, runs: Runs) -> Results:
    """Results that read this run's steps when they are asked for."""
    return Results(run.record, _Loader(runs, run.keys))


@dataclass(frozen=True)
class _Loader:
    runs: Runs
    keys: dict[str, str]

    def __call__(self, name: str) -> Any:
        return self.runs.load(name, self.keys[name])
