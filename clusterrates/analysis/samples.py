"""The sum over stars for overlapping samples of them."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource
from clusterrates.transit.star_sum import sum_stars


def sum_samples(
    stars: pd.DataFrame,
    membership: pd.DataFrame,
    period: Array,
    radius: Array,
    mission: Mission,
    noise: NoiseSource | None = None,
) -> xr.Dataset:
    """The sum for each sample (a boolean column of `membership`) in one pass, however the samples overlap."""
    patterns, group = np.unique(membership.to_numpy(), axis=0, return_inverse=True)
    by_pattern = sum_stars(stars, period, radius, mission, noise, group=group, groups=len(patterns))
    return xr.Dataset(
        {"detections": (("sample", "period", "radius", "mes"), np.tensordot(patterns.T.astype(float), by_pattern, 1))},
        coords={
            "sample": membership.columns.to_numpy(object),
            "period": ("period", period, {"units": "d"}),
            "radius": ("radius", radius, {"units": "R_earth"}),
            "mes": mission.mes_nodes,
        },
    )


def add_sums(*parts: xr.Dataset) -> xr.Dataset:
    """The sum over disjoint sets of stars, to be stored in chunks of a few periods."""
    total = parts[0].copy(data={"detections": sum(part["detections"].to_numpy() for part in parts)})
    detections = total["detections"]
    detections.attrs = {"units": "stars", "long_name": "summed completeness by MES node, before vetting"}
    detections.encoding = {"chunks": (1, 16, *detections.shape[2:])}
    return total
