"""Whether a grid of completeness is what it is taken for: a sum over stars, their mean, or each star's own."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.errors import InputError

STAR = "star_id"

_PERCENT = r"%|per ?cent|pct|^0\.01$"
_MEAN = r"mean|average|avg"
# True rates of 50 planets a star are accepted, with room for their noise. Only a grid in percent implies more.
_MOST_PLANETS_A_STAR = 75
_SUM_ADVICE = (
    "summed_completeness is the sum over stars: divide a percentage by 100, and include any transit probability. For "
    "a mean over the stars, call it mean_completeness and give their number as star_count."
)


def check_label(name: str, is_mean: bool, *labels: str) -> None:
    """Refuse a grid whose own header, unit or description says that it is not the sum, or the mean, it is taken for."""
    for label in map(str, labels):
        if is_mean and re.search(f"(?i){_PERCENT}|summed", label):
            raise InputError(f"{name}: {label!r} says that the grid is a sum or in percent. Give the mean, 0 to 1.")
        if not is_mean and re.search(f"(?i){_PERCENT}|{_MEAN}", label):
            raise InputError(f"{name}: {label!r} says that the grid is a mean or in percent. {_SUM_ADVICE}")


def check_values(name: str, grid: xr.DataArray, is_mean: bool) -> None:
    """Refuse values that no completeness can have."""
    values = grid.to_numpy()
    if not np.isfinite(values).all() or (values < 0).any():
        raise InputError(f"{name} has blank, infinite or negative values. Give 0 where nothing can be detected.")
    if not values.any():
        raise InputError(f"{name} is zero everywhere, so no planet could have been found. Check how it was made.")
    if is_mean and STAR in grid.dims:
        raise InputError(f"{name} has a grid for each star, so it is not a mean. Remove star_count.")
    if is_mean and values.max() > 1 + 1e-6:
        raise InputError(
            f"{name} reaches {values.max():.3g}, so it is not a mean chance from 0 to 1. If it is summed over the "
            "stars, remove star_count; if it is in percent, divide it by 100."
        )
    if STAR in grid.dims and values.max() > 1 + 1e-6:
        raise InputError(f"{name} reaches {values.max():.3g} for one star. Give probabilities, 0 to 1, not percent.")
    if STAR in grid.dims and not grid.indexes[STAR].is_unique:
        raise InputError(f"{name} has a {STAR} twice. Give each star once.")


def check_is_sum(name: str, grid: xr.DataArray, candidates: pd.DataFrame) -> None:
    """Refuse a grid whose values are too small for a sum over the stars that gave these candidates."""
    largest = float(grid.max())
    if largest <= 1:
        raise InputError(f"{name} never exceeds 1, so it looks like a mean over stars, or in percent. {_SUM_ADVICE}")
    if largest > 100:
        return
    from scipy.interpolate import RegularGridInterpolator

    axes = list(grid.dims)
    interpolate = RegularGridInterpolator([grid[axis].to_numpy() for axis in axes], grid.to_numpy(), bounds_error=False)
    completeness = interpolate(candidates[axes].to_numpy(float))
    detectable = completeness > 0
    if not detectable.any():
        return
    # Each candidate stands for 1 / completeness planets a star. The floor keeps a few from deciding the sum.
    completeness = completeness[detectable]
    floor = np.quantile(completeness, 0.1, method="higher")
    planets_a_star = np.nansum(candidates["reliability"].to_numpy()[detectable] / np.maximum(completeness, floor))
    if planets_a_star > _MOST_PLANETS_A_STAR:
        raise InputError(
            f"{name} is at most {largest:.3g}, and with it the candidates imply {planets_a_star:.0f} planets a star. "
            f"It looks like a mean over stars in percent. {_SUM_ADVICE}"
        )
