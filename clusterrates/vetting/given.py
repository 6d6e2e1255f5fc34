"""Surfaces whose parameters were given, not fitted."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr, ndtri

from clusterrates.arrays import Array
from clusterrates.vetting.surfaces import SURFACES, form_in

_DRAWS = 2048


def with_given(posterior: xr.Dataset, given: pd.DataFrame) -> xr.Dataset:
    """The posterior with these rows of a `vetting_fits` table added. Every draw of theirs is the median."""
    posterior = posterior.copy()
    count = posterior.sizes.get("draw", 1)
    for row in given.itertuples():
        attrs = {"point_estimate": row.median, "given": [row.median, row.plus, row.minus]}
        posterior[f"{row.surface}_{row.parameter}"] = ("chain", "draw"), np.full((1, count), row.median), attrs
    return posterior.assign_coords(chain=[0], draw=np.arange(count))


def with_stated_errors(posterior: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """The posterior with independent draws of each given parameter from its stated errors, within its limits."""
    if posterior.sizes["draw"] == 1:
        posterior = posterior.isel(draw=np.zeros(_DRAWS, int)).assign_coords(draw=np.arange(_DRAWS))
    varied = {}
    for surface in SURFACES:
        for parameter in form_in(posterior, surface).parameters:
            name = f"{surface}_{parameter.name}"
            if name in posterior and "given" in posterior[name].attrs:
                limits = (-np.inf, np.inf) if parameter.unit == "deg" else (parameter.low, parameter.high)
                stated = np.array(posterior[name].attrs["given"], float)
                varied[name] = posterior[name].copy(data=_split_normal(stated, limits, posterior[name].shape, rng))
    return posterior.assign(varied)


def _split_normal(
    stated: Array, limits: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """Half the draws lie on each side of the median, in a half-normal that ends at the limit. No error means none."""
    median, plus, minus = np.nan_to_num(stated)
    above = rng.random(shape) < 0.5
    width = np.abs(np.where(above, plus, minus))
    room = np.where(above, limits[1] - median, median - limits[0])
    room_in_widths = np.divide(room, width, out=np.zeros(shape), where=width > 0)
    distance = width * ndtri(rng.uniform(0.5, ndtr(room_in_widths)))
    return np.where(above, median + distance, median - distance)
