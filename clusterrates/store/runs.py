"""The runs in one output folder: the last that finished, and one that is unfinished.

A finished run is results.zarr. While it is there, a later run keeps its new steps in a second store, and they move over
only once they are all stored. So the finished results open, whole, whatever becomes of the later run.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.errors import StoreError
from clusterrates.store.groups import Store

# The groups that describe a finished and an unfinished run.
FINISHED = "run"
_STARTED = "started"
_TABLE = "clusterrates_table"


@dataclass(frozen=True)
class Run:
    """A run's record, and where its config and inputs came from. A store of format 1 has an empty `origin`."""

    record: dict[str, Any]
    origin: dict[str, Any]

    @property
    def keys(self) -> dict[str, str]:
        """The key of each of its stored steps, by name."""
        return dict(self.record["keys"])

    @property
    def outputs(self) -> set[str]:
        """The names of the results that were asked for, and did not fail."""
        return {entry["name"] for entry in self.record["outputs"]}

    @property
    def failures(self) -> list[dict[str, Any]]:
        """An entry for each result that could not be made."""
        return list(self.record.get("failures", []))


class Runs:
    """The steps and records in a store and in its companion, `pending`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.pending = Store(store.path.with_name(f".{store.path.name}.pending"), store.lease)

    def finished(self) -> Run | None:
        """The last run that finished, if there is one and its record is undamaged."""
        return _load_run(self.pending, FINISHED) or _load_run(self.store, FINISHED)

    def started(self) -> Run | None:
        """A later run that is going, was stopped, or failed where the finished one did not."""
        return _load_run(self.pending, _STARTED)

    def steps(self) -> dict[str, str | None]:
        """The key of every stored step, whole or not, by name."""
        found = {name: store.key(name) for store in (self.pending, self.store) for name in store.names()}
        return {name: key for name, key in found.items() if name not in (FINISHED, _STARTED)}

    def holds(self, name: str, key: str) -> bool:
        """Whether this step's result is stored, whole."""
        return self.pending.holds(name, key) or self.store.holds(name, key)

    def load(self, name: str, key: str) -> Any:
        """A step's Dataset or DataFrame."""
        with suppress(StoreError):
            return _unpacked(self.pending.load(name, key))
        return _unpacked(self.store.load(name, key))

    def save(self, name: str, key: str, value: xr.Dataset | pd.DataFrame) -> None:
        """Store a step's result, where it cannot disturb a finished run."""
        has_finished_run = (self.store.path / FINISHED).exists()
        destination = self.pending if has_finished_run else self.store
        destination.save(name, key, _packed(value))

    def start(self, run: Run) -> None:
        """Note what is about to be computed."""
        _save_run(self.pending, _STARTED, run)

    def finish(self, run: Run) -> None:
        """Make this run, whose steps are all stored, the finished one. The first rename decides it."""
        if run != self.finished() or self.pending.path.exists():
            _save_run(self.pending, FINISHED, run)
            self.settle()

    def settle(self) -> None:
        """Move the finished run's steps to their places, and delete all others. It can be repeated after a kill."""
        run = _load_run(self.pending, FINISHED)
        if run is None:
            return
        keys = run.keys
        # The old go first, so that someone who reads the store directly never finds results of two runs.
        for name in self.store.names():
            if self.store.key(name) != keys.get(name):
                self.store.remove(name)
        self.store.mark_format()
        for name in self.pending.names():
            if self.pending.key(name) == keys.get(name) and self.pending.holds(name):
                self.store.take(name, self.pending)
        _save_run(self.store, FINISHED, run)
        self.pending.delete()


def _save_run(store: Store, name: str, run: Run) -> None:
    attributes = {"record": json.dumps(run.record), "origin": json.dumps(run.origin)}
    key = sha256(json.dumps(attributes).encode()).hexdigest()
    store.save(name, key, xr.Dataset(attrs=attributes))


def _load_run(store: Store, name: str) -> Run | None:
    attributes = store.attributes(name)
    if not attributes:
        return None
    return Run(json.loads(attributes["record"]), json.loads(attributes.get("origin", "{}")))


def _packed(value: xr.Dataset | pd.DataFrame) -> xr.Dataset:
    if not isinstance(value, pd.DataFrame):
        return value
    columns = {
        name: ("row", values.to_numpy(None if pd.api.types.is_numeric_dtype(values) else object))
        for name, values in value.items()
    }
    return xr.Dataset(columns, attrs={_TABLE: True})


def _unpacked(dataset: xr.Dataset) -> xr.Dataset | pd.DataFrame:
    if _TABLE not in dataset.attrs:
        return dataset
    arrays = {name: values.to_numpy() for name, values in dataset.items()}
    return pd.DataFrame(
        {name: pd.array(values, "str") if values.dtype.kind in "TOU" else values for name, values in arrays.items()}
    )
