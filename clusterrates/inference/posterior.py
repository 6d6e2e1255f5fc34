"""Posteriors in ArviZ's layout, their summaries, and the separation between summaries."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.populations.base import Population, Region
from clusterrates.populations.rates import quantities, unit

LEVELS = {"lower_95": 0.025, "lower_68": 0.16, "median": 0.5, "upper_68": 0.84, "upper_limit": 0.95, "upper_95": 0.975}


def posterior_dataset(model: Population, vectors: Array, boxes: Mapping[str, Region]) -> xr.Dataset:
    """One variable (chain, draw) for each quantity, from vectors (chain, draw, parameter)."""
    posterior = xr.Dataset(
        {
            name: (("chain", "draw"), values, {"units": unit(model, name)})
            for name, values in quantities(model, vectors, boxes).items()
        },
        coords={"chain": np.arange(vectors.shape[0]), "draw": np.arange(vectors.shape[1])},
        attrs={"parameters": [parameter.name for parameter in model.parameters]},
    )
    for parameter in model.parameters:
        posterior[parameter.name].attrs["prior"] = [float(parameter.low), float(parameter.high)]
    return posterior


def vectors_of(posterior: xr.Dataset) -> Array:
    """The parameter vectors, shape (draws, parameters)."""
    return np.stack([posterior[name].to_numpy().ravel() for name in posterior.attrs["parameters"]], axis=-1)


def summarize(posterior: xr.Dataset) -> pd.DataFrame:
    """One row for each quantity: the quantiles of LEVELS, and `plus` and `minus` from the median to the 68% limits."""
    rows = [np.quantile(values, list(LEVELS.values())) for values in posterior.values()]
    summary = pd.DataFrame(rows, columns=list(LEVELS)).assign(quantity=list(posterior))
    return summary.assign(plus=summary["upper_68"] - summary["median"], minus=summary["median"] - summary["lower_68"])


def separations(median: Array, plus: Array, minus: Array) -> Array:
    """[i, j] is median i less median j, in units of the two error bars that face each other."""
    difference = median[:, None] - median
    return difference / np.where(difference > 0, np.hypot(minus[:, None], plus), np.hypot(plus[:, None], minus))


def max_separation(rows: pd.DataFrame) -> float:
    """The largest separation between any two rows of `median`, `plus` and `minus`."""
    return float(separations(*(rows[name].to_numpy() for name in ("median", "plus", "minus"))).max())
