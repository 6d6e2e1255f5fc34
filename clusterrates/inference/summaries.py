"""Medians and intervals of posteriors, and the separation between two of them."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array

# The attribute of a posterior that says, in words, what star its rates are for.
REFERENCE_STAR = "reference_star"
LEVELS = {"lower_95": 0.025, "lower_68": 0.16, "median": 0.5, "upper_68": 0.84, "upper_limit": 0.95, "upper_95": 0.975}
MARKS = ("is_upper_limit", "extrapolated", "at_prior_limit")


def summarize(posterior: xr.Dataset) -> pd.DataFrame:
    """One row for each quantity: the quantiles of LEVELS, its MARKS, and `plus` and `minus` to the 68% limits."""
    rows = [np.quantile(values, list(LEVELS.values())) for values in posterior.values()]
    summary = pd.DataFrame(rows, columns=list(LEVELS)).assign(quantity=list(posterior))
    for mark in MARKS:
        summary[mark] = [bool(values.attrs.get(mark)) for values in posterior.values()]
    return summary.assign(plus=summary["upper_68"] - summary["median"], minus=summary["median"] - summary["lower_68"])


def separations(median: Array, plus: Array, minus: Array) -> Array:
    """[i, j] is median i less median j, in units of the two error bars that face each other."""
    difference = median[:, None] - median
    if_higher = np.hypot(minus[:, None], plus)
    if_lower = np.hypot(plus[:, None], minus)
    return difference / np.where(difference > 0, if_higher, if_lower)


def max_separation(rows: pd.DataFrame) -> float:
    """The largest separation between any two rows of `median`, `plus` and `minus`."""
    return float(separations(*(rows[name].to_numpy() for name in ("median", "plus", "minus"))).max())
