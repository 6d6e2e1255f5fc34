"""Datasets and tables in a store, and the record that says which of them make up a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.errors import StoreError
from clusterrates.results.results import Results
from clusterrates.store.groups import Store
from clusterrates.workflow.keys import key_of

STORE, RECORD = "results.zarr", "run"
_TABLE = "clusterrates_table"


def save(store: Store, name: str, key: str, value: xr.Dataset | pd.DataFrame) -> None:
    if isinstance(value, pd.DataFrame):
        # Zarr 3 has no settled fixed-width text, so text goes in as objects.
        columns = {
            column: ("row", values.to_numpy(None if pd.api.types.is_numeric_dtype(values) else object))
            for column, values in value.items()
        }
        value = xr.Dataset(columns, attrs={_TABLE: True})
    store.save(name, key, value)


def load(store: Store, name: str, key: str) -> Any:
    dataset = store.load(name, key)
    if _TABLE not in dataset.attrs:
        return dataset
    arrays = {column: values.to_numpy() for column, values in dataset.items()}
    return pd.DataFrame({column: pd.array(a, "str") if a.dtype.kind in "TOU" else a for column, a in arrays.items()})


def save_record(store: Store, record: dict[str, Any]) -> None:
    if not store.holds(RECORD, key := key_of(record)):
        store.save(RECORD, key, xr.Dataset(attrs={"record": json.dumps(record)}))


@dataclass(frozen=True)
class _Loader:
    store: Store
    keys: dict[str, str]

    def __call__(self, name: str) -> Any:
        return load(self.store, name, self.keys[name])


def open_results(out: str | Path) -> Results:
    """The run that was last started in this output folder."""
    store = Store(Path(out).absolute() / STORE)
    if not store.path.exists():
        raise StoreError(f"There is no {store.path}. Give the folder that was a run's --out.")
    store.check_ours()
    record = json.loads(store.load(RECORD).attrs["record"])
    return Results(record, _Loader(store, record["keys"]))
