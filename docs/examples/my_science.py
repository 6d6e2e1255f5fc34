"""A population model and an estimator of the kind that a user would write."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates import Parameter, Population


class TaperedPowerLaw(Population):
    """A power law in period, with an exponential cut-off in radius."""

    parameters = (
        Parameter("amplitude", low=0, high=5, start=0.1),
        Parameter("slope", low=-3, high=2, start=-1),
        Parameter("cutoff", low=0.2, high=20, start=2, unit="R_earth"),
    )

    def density(self, theta: Mapping[str, np.ndarray], period: np.ndarray, radius: np.ndarray) -> np.ndarray:
        in_period = theta["amplitude"] / 100 * (period / 100) ** theta["slope"]
        return in_period * (radius * np.exp((2 - radius) / theta["cutoff"]))


def inverse_detection(
    candidates: pd.DataFrame, completeness: xr.DataArray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each candidate stands for reliability / completeness planets per star. The draws are a bootstrap."""
    where = {axis: xr.DataArray(candidates[axis].to_numpy()) for axis in ("period", "radius")}
    planets = candidates["reliability"].to_numpy() / completeness.interp(where).to_numpy()
    return {"F0": rng.poisson(size=(2000, len(planets))) @ planets}
