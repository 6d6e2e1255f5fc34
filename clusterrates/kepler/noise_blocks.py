"""The layout of the noise cache: blocks of stars that never change, and an index that can be rebuilt from them."""

import time
from contextlib import suppress
from hashlib import sha256

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import StoreError
from clusterrates.kepler import noise_tables as fits
from clusterrates.store.groups import Store
from clusterrates.tables.standard import DURATIONS

KEY = f"{fits.CODING}; {len(fits.PERIODS)} periods; layout 1"

_INDEX, _BLOCKS = "index", "blocks/"
_RECORD = ["star_id", "stamp", "digest"]


def save(store: Store, codes: dict[int, Array], stamps: dict[int, int]) -> pd.DataFrame:
    """Write one block, and return a record of each star in it."""
    import xarray as xr
    from zarr.codecs import BloscCodec

    digests = [int.from_bytes(sha256(code.data).digest()[:7]) for code in codes.values()]
    records = pd.DataFrame({"star_id": list(codes), "stamp": [stamps[star] for star in codes], "digest": digests})
    block = xr.Dataset(
        {name: ("star", records[name].to_numpy()) for name in _RECORD},
        {"duration": ("duration", list(DURATIONS), {"units": "h"}), "period": ("period", fits.PERIODS, {"units": "d"})},
    )
    values = np.stack(list(codes.values()))
    block["code"] = xr.Variable(
        ("star", "quantity", "duration", "period"),
        values,
        {"long_name": "one_sigma_depth and window", "coding": fits.CODING},
        {"chunks": values.shape, "compressors": [BloscCodec(cname="lz4", shuffle="shuffle")]},
    )
    # Later blocks sort later, and supersede earlier ones for a star whose files have changed.
    name = f"{_BLOCKS}{time.time_ns():020d}"
    store.save(name, KEY, block)
    return records.assign(block=name)


def save_index(store: Store, records: pd.DataFrame) -> None:
    import xarray as xr

    index = {name: ("star", records[name].to_numpy(np.int64)) for name in _RECORD}
    numbers = np.array([int(name.removeprefix(_BLOCKS)) for name in records["block"]], np.int64)
    store.save(_INDEX, KEY, xr.Dataset(index | {"block": ("star", numbers)}))


def inventory(store: Store, star_ids: list[int]) -> tuple[pd.DataFrame, set[str]]:
    """The latest record of each cached star, and every block found. Blocks that serve `star_ids` are checked."""
    records = pd.DataFrame({name: np.empty(0, np.int64) for name in _RECORD}).assign(block=pd.Series(dtype=str))
    if not store.path.exists():
        return records, set()
    with suppress(StoreError):
        records = store.load(_INDEX, KEY).to_dataframe().reset_index(drop=True)
        records["block"] = [f"{_BLOCKS}{number:020d}" for number in records["block"]]
    serving = records.loc[records["star_id"].isin(star_ids), "block"].unique()
    damaged = [name for name in serving if not store.holds(name, KEY)]
    parts, found = [records], {name for name in store.names() if name.startswith(_BLOCKS)}
    # An interrupted run leaves blocks that are not in the index.
    for name in found.difference(records["block"].unique()):
        with suppress(StoreError):
            parts.append(store.load(name, KEY)[_RECORD].to_dataframe().assign(block=name))
    records = pd.concat(parts, ignore_index=True).sort_values("block").drop_duplicates("star_id", keep="last")
    return records[~records["block"].isin(damaged)], found.union(damaged)
