"""A star's noise and window function: the seam between the sum over stars and where those come from.

The *one-sigma depth* (ppm) is the noise of all of a planet's transits together. The *window function* is the chance
that enough of them fall on data. Periods (d), durations (h) and results have shape (stars,) or (stars, n).
"""

from typing import Protocol

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.transit.geometry import central_duration, per_star
from clusterrates.transit.mission import Mission


class NoiseSource(Protocol):
    """Noise that was measured star by star, in place of the formulas of `cdpp_noise`."""

    def __call__(self, stars: pd.DataFrame, period: Array, duration: Array) -> tuple[Array, Array]:
        """The one-sigma depth and the window function, each (stars, n). Rows are NaN for stars that it lacks."""


def searched_duration(stars: pd.DataFrame, period: Array, mission: Mission) -> Array:
    """The duration (h) of a central transit, held within the durations that the mission searched."""
    return np.clip(central_duration(stars, period), *mission.searched_durations)


def noise_and_window(
    stars: pd.DataFrame, period: Array, mission: Mission, source: NoiseSource | None, duration: Array | None = None
) -> tuple[Array, Array]:
    """The one-sigma depth and window function: the source's, or CDPP's for stars that it lacks.

    The default `duration` is a central transit's on a circular orbit.
    """
    if duration is None:
        duration = searched_duration(stars, period, mission)
    if source is None:
        return cdpp_noise(stars, period, duration, mission)
    period = np.broadcast_to(period, duration.shape)
    one_sigma_depth, window = source(stars, period, duration)
    lacking = np.isnan(one_sigma_depth).any(axis=1)
    if lacking.any():
        depth_from_cdpp, window_from_cdpp = cdpp_noise(stars[lacking], period[lacking], duration[lacking], mission)
        one_sigma_depth[lacking] = depth_from_cdpp
        window[lacking] = window_from_cdpp
    return one_sigma_depth, window


def cdpp_noise(stars: pd.DataFrame, period: Array, duration: Array, mission: Mission) -> tuple[Array, Array]:
    """The one-sigma depth and window function from the star table's own columns (Burke et al. 2015)."""
    orbits = per_star(stars, "data_span", period) / period
    duty_cycle = per_star(stars, "duty_cycle", period)
    # A planet that is found has shown at least the fewest transits, however few are expected.
    transits = np.maximum(mission.fewest_transits, duty_cycle * orbits)
    one_sigma_depth = cdpp_at(stars, duration, mission) / np.sqrt(transits)
    return one_sigma_depth, mission.window(orbits, duty_cycle, mission.fewest_transits)


def cdpp_at(stars: pd.DataFrame, duration: Array, mission: Mission) -> Array:
    """The noise (ppm) of one transit: linear between the mission's tabulated durations, and white beyond them."""
    cdpp = stars[list(mission.noise_columns)].to_numpy(float)
    rise_to_next = np.diff(cdpp, append=cdpp[:, -1:])
    position = np.interp(duration, mission.noise_durations, np.arange(len(mission.noise_durations)))
    below = position.astype(int)
    star = np.expand_dims(np.arange(len(stars)), tuple(range(1, duration.ndim)))
    nearest_tabulated = np.clip(duration, mission.noise_durations[0], mission.noise_durations[-1])
    between = cdpp[star, below] + (position - below) * rise_to_next[star, below]
    return between * np.sqrt(nearest_tabulated / duration)
