"""A star's noise and window function: the seam between the sum over stars and where those come from."""

from typing import Protocol

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.tables.standard import CDPP, DURATIONS
from clusterrates.transit.geometry import per_star


class NoiseSource(Protocol):
    def __call__(self, stars: pd.DataFrame, period: Array, duration: Array) -> tuple[Array, Array]:
        """The depth (ppm) that gives MES 1, and the chance of three usable transits, at (stars, n) periods (d)
        and durations (h). Rows are NaN for stars that the source lacks."""


def cdpp_noise(stars: pd.DataFrame, period: Array, duration: Array) -> tuple[Array, Array]:
    """Noise and window from the star table's own columns (Burke et al. 2015)."""
    orbits = per_star(stars, "data_span", period) / period
    duty_cycle = per_star(stars, "duty_cycle", period)
    transits = np.maximum(3, duty_cycle * orbits)
    return cdpp_at(stars, duration) / np.sqrt(transits), binomial_window(orbits, duty_cycle)


def cdpp_at(stars: pd.DataFrame, duration: Array) -> Array:
    """CDPP in ppm, linear between the tabulated durations."""
    position = np.interp(duration, DURATIONS, np.arange(len(DURATIONS)))
    below = np.minimum(position.astype(int), len(DURATIONS) - 2)
    table = stars[list(CDPP)].to_numpy(float)
    rows = np.arange(len(stars)).reshape(-1, *[1] * (duration.ndim - 1))
    return table[rows, below] + (position - below) * np.diff(table)[rows, below]


def binomial_window(orbits: Array, duty_cycle: Array) -> Array:
    """The chance of at least three transits in a real-valued number of orbits."""
    # The formula is zero at two orbits and meaningless below.
    orbits = np.maximum(orbits, 2)
    gap = 1 - duty_cycle
    fewer = gap**2 + orbits * duty_cycle * gap + orbits * (orbits - 1) / 2 * duty_cycle**2
    return np.clip(1 - fewer * gap ** (orbits - 2), 0, 1) * (orbits > 2)


def noise_and_window(
    stars: pd.DataFrame, period: Array, duration: Array, source: NoiseSource | None
) -> tuple[Array, Array]:
    """The source's values, and CDPP's for the stars that it lacks."""
    if source is None:
        return cdpp_noise(stars, period, duration)
    one_sigma_depth, window = source(stars, period, duration)
    if (lacking := np.isnan(one_sigma_depth).any(axis=1)).any():
        one_sigma_depth[lacking], window[lacking] = cdpp_noise(stars[lacking], period[lacking], duration[lacking])
    return one_sigma_depth, window
