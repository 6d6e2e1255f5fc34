"""The sum over stars, with an axis of MES kept so that any vetting completeness can be applied afterwards."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.transit import geometry as transit
from clusterrates.transit.efficiency import MES_NODES, Efficiency
from clusterrates.transit.noise import NoiseSource, noise_and_window
from clusterrates.transit.smearing import SLOPE_NODES, smearing_matrices

# Smaller terms would give subnormal products, which are slow and add nothing.
_NEGLIGIBLE = 1e-9


def sum_stars(
    stars: pd.DataFrame,
    period: Array,
    radius: Array,
    efficiency: Efficiency,
    noise: NoiseSource | None = None,
    *,
    group: Array | None = None,
    groups: int = 1,
    held_beyond: float = np.inf,
    zero_beyond: float = np.inf,
) -> Array:
    """K[group, period, radius, MES node]. Summed over nodes against V(P, MES), it is the summed completeness.

    `period` (d) has shape (n,) or (stars, n), and `radius` is in Earth radii. `group` numbers each star's group.
    Past `held_beyond` days a star keeps the completeness that it has there; past `zero_beyond` it has none.
    """
    from clusterrates.transit.kernel import NODES, WIDTH, add_stars

    period = np.broadcast_to(period, (len(stars), period.shape[-1]))
    searched = period <= zero_beyond
    period = np.minimum(period, held_beyond)
    one_sigma_depth, window = noise_and_window(stars, period, transit.central_duration(stars, period), noise)
    per_star = (
        _single(transit.central_depth(stars, radius[None])),
        _single(transit.MES_CORRECTION / one_sigma_depth),
        _single(window * transit.transit_probability(stars, period) * searched),
        np.searchsorted(efficiency.period_breaks, period, side="right"),
        _single(efficiency.at_nodes(stars), WIDTH),
        _single(np.interp(stars["cdpp_slope_long"], SLOPE_NODES, np.arange(len(SLOPE_NODES)))),
    )
    group = np.zeros(len(stars), int) if group is None else group
    total = np.zeros((groups, period.shape[1], len(radius), WIDTH), np.float32)
    for index in np.unique(group):
        members = group == index
        depth, mes_per_ppm, weight, period_bin, unsmeared, slope = (values[members] for values in per_star)
        add_stars(total[index], depth, mes_per_ppm, weight, period_bin, unsmeared, slope, _smearing(WIDTH))
    return total[..., :NODES].astype(float)


def sum_samples(
    stars: pd.DataFrame,
    membership: pd.DataFrame,
    period: Array,
    radius: Array,
    efficiency: Efficiency,
    noise: NoiseSource | None = None,
) -> xr.Dataset:
    """The sum for each sample (a boolean column of `membership`) in one pass, however the samples overlap."""
    patterns, group = np.unique(membership.to_numpy(), axis=0, return_inverse=True)
    by_pattern = sum_stars(stars, period, radius, efficiency, noise, group=group, groups=len(patterns))
    return xr.Dataset(
        {"detections": (("sample", "period", "radius", "mes"), np.tensordot(patterns.T.astype(float), by_pattern, 1))},
        coords={
            "sample": membership.columns.to_numpy(object),
            "period": ("period", period, {"units": "d"}),
            "radius": ("radius", radius, {"units": "R_earth"}),
            "mes": MES_NODES,
        },
    )


def add_sums(*parts: xr.Dataset) -> xr.Dataset:
    """The sum over disjoint sets of stars, to be stored in chunks of a few periods."""
    total = parts[0].copy(data={"detections": sum(part["detections"].to_numpy() for part in parts)})
    detections = total["detections"]
    detections.attrs = {"units": "stars", "long_name": "summed completeness by MES node, before vetting"}
    detections.encoding = {"chunks": (1, 16, *detections.shape[2:])}
    return total


def _single(values: Array, width: int | None = None) -> Array:
    single = np.zeros((*values.shape[:-1], width or values.shape[-1]), np.float32)
    np.copyto(single[..., : values.shape[-1]], values, where=~(values < _NEGLIGIBLE))
    return single


@cache
def _smearing(width: int) -> Array:
    return _single(smearing_matrices(), width)
