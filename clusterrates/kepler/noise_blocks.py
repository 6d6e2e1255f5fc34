"""The layout of the noise cache: blocks of stars that never change, and an index that can be rebuilt from them."""

import time
from contextlib import suppress
from hashlib import sha256

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.errors import StoreError
from clusterrates.kepler import noise_tables as fits
from clusterrates.store.groups import Store
from clusterrates.tables.standard import DURATIONS

KEY = f"{fits.CODING}; {len(fits.PERIODS)} periods; layout 1"

_INDEX = "index"
_BLOCKS = "blocks/"
_FAST_COMPRESSOR = {"name": "blosc", "configuration": {"cname": "lz4", "shuffle": "shuffle"}}
# `stamp` stands for the state of a star's files, and `digest` for what was read from them.
_RECORD = ["star_id", "stamp", "digest"]


def save(store: Store, codes: dict[int, Array], stamps: dict[int, int]) -> pd.DataFrame:
    """Write one block of stars' codes (quantity, duration, period), and return a record of each star in it."""
    digests = [int.from_bytes(sha256(code.data).digest()[:7]) for code in codes.values()]
    records = pd.DataFrame({"star_id": list(codes), "stamp": [stamps[star] for star in codes], "digest": digests})
    block = xr.Dataset(
        {name: ("star", records[name].to_numpy()) for name in _RECORD},
        {"duration": ("duration", list(DURATIONS), {"units": "h"}), "period": ("period", fits.PERIODS, {"units": "d"})},
    )
    block["code"] = xr.Variable(
        ("star", "quantity", "duration", "period"),
        np.stack(list(codes.values())),
        {"long_name": "one_sigma_depth and window", "coding": fits.CODING},
    )
    # Later blocks sort later, and supersede earlier ones for a star whose files have changed.
    name = _block_name(time.time_ns())
    # A block is always read whole, so it is one chunk.
    store.save(name, KEY, block, {"code": {"chunks": block["code"].shape, "compressors": [_FAST_COMPRESSOR]}})
    return records.assign(block=name)


def save_index(store: Store, records: pd.DataFrame) -> None:
    """Write the records of all stars in one place, so that a later run need not open every block to list them."""
    columns = {name: ("star", records[name].to_numpy(np.int64)) for name in _RECORD}
    numbers = np.array([int(name.removeprefix(_BLOCKS)) for name in records["block"]], np.int64)
    # Its key never changes, and a store keeps a whole dataset that has the key.
    store.remove(_INDEX)
    store.save(_INDEX, KEY, xr.Dataset(columns | {"block": ("star", numbers)}))


def inventory(store: Store, star_ids: list[int]) -> tuple[pd.DataFrame, set[str]]:
    """The latest record of each cached star, and every block found. Blocks that serve `star_ids` are checked."""
    indexed = _load_index(store)
    serving = indexed.loc[indexed["star_id"].isin(star_ids), "block"].unique()
    damaged = [name for name in serving if not store.holds(name, KEY)]
    found = {name for name in store.names() if name.startswith(_BLOCKS)}
    parts = [indexed]
    # An interrupted run leaves blocks that are not in the index.
    for name in found.difference(indexed["block"].unique()):
        with suppress(StoreError):
            parts.append(store.load(name, KEY)[_RECORD].to_dataframe().assign(block=name))
    records = latest(parts)
    return records[~records["block"].isin(damaged)], found.union(damaged)


def latest(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Each star's record from its latest block."""
    return pd.concat(parts, ignore_index=True).sort_values("block").drop_duplicates("star_id", keep="last")


def _load_index(store: Store) -> pd.DataFrame:
    """The indexed records; none if the index is missing or damaged."""
    try:
        records = store.load(_INDEX, KEY).to_dataframe().reset_index(drop=True)
    except StoreError:
        return pd.DataFrame({name: np.empty(0, np.int64) for name in _RECORD}).assign(block=pd.Series(dtype=str))
    return records.assign(block=records["block"].map(_block_name))


def _block_name(number: int) -> str:
    return f"{_BLOCKS}{number:020d}"
