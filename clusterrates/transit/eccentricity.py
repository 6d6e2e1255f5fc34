"""The mean over eccentricity e and argument of periastron ω (Burke 2008; Kipping 2014).

Against a circular orbit, a planet's chance of transiting is times (1 + e sin ω) / (1 − e²), and its transits last
√(1 − e²) / (1 + e sin ω) as long, which changes their noise. For each star and period, the distribution of that noise
is replaced by the two values that have its mean, variance and skewness: a Gaussian quadrature of two nodes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from clusterrates.arrays import Array
from clusterrates.config.effects import Eccentricity
from clusterrates.transit.geometry import central_duration
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource, noise_and_window

_ECCENTRICITIES, _ANGLES = 200, 64
_MOST_ECCENTRIC = 0.99
# In the logarithm of the duration: the step of the ladder on which noise is tabulated, and how many steps shorter and
# longer than a circular orbit's a transit is followed.
_STEP = 0.06
_SHORTER, _LONGER = 40, 25
# Noise has much the same shape in duration at any period, and is taken at this one (d).
_SHAPE_PERIOD = 100.0


class TwoOrbits(NamedTuple):
    """Factors (stars, periods, 2) on a circular orbit's `mes`, and on its `chance` of transiting."""

    mes: Array
    chance: Array


def eccentric_orbits(
    stars: pd.DataFrame, period: Array, mission: Mission, noise: NoiseSource | None, eccentricity: Eccentricity
) -> TwoOrbits:
    """The two orbits that stand for all, at periods (d) of shape (stars, periods)."""
    # A rung lies at the longest searched duration, where the noise has a corner.
    shortest, longest = mission.searched_durations
    anchor = longest if np.isfinite(longest) else 1.0
    circular = (np.log(central_duration(stars, period) / anchor) / _STEP).astype(np.float32)
    rungs = np.arange(np.floor(circular.min()), np.floor(circular.max()) + 2)
    reached = anchor * np.exp(_STEP * (rungs[:, None] + np.arange(-_SHORTER, _LONGER + 1)))
    durations, position = np.unique(np.clip(reached, shortest, longest), return_inverse=True)
    weights = duration_weights(eccentricity)
    # From each rung (a column) to the share of its transits that have each duration.
    shares = np.transpose([np.bincount(own, weights / weights.sum(), len(durations)) for own in position])

    at_shape_period = np.full((len(stars), 1), _SHAPE_PERIOD)
    every_duration = np.broadcast_to(durations, (len(stars), len(durations)))
    one_sigma_depth, _ = noise_and_window(stars, at_shape_period, mission, noise, every_duration)
    log_mes = np.log(one_sigma_depth[:, -1:] / one_sigma_depth)
    nodes, upper_share = _two_nodes(log_mes, shares)
    lower, upper = (np.exp(node - log_mes[:, position[:, _SHORTER]]) for node in nodes)
    by_rung = np.stack([lower, upper, 1 - upper_share, upper_share], axis=-1, dtype=np.float32).reshape(-1, 4)

    rung = np.floor(circular)
    below = (rung - rungs[0]).astype(int) + len(rungs) * np.arange(len(stars))[:, None]
    at_periods = by_rung.take(below, axis=0)
    at_periods += (circular - rung)[..., None] * (by_rung.take(below + 1, axis=0) - at_periods)
    return TwoOrbits(at_periods[..., :2], np.float32(weights.sum()) * at_periods[..., 2:])


@cache
def duration_weights(eccentricity: Eccentricity) -> Array:
    """The chance of transiting, over a circular orbit's, shared among the steps from -_SHORTER to _LONGER."""
    places, place_weights = np.polynomial.legendre.leggauss(_ECCENTRICITIES)
    share_below = (places[:, None] + 1) / 2
    if eccentricity.beta:
        e = betaincinv(*eccentricity.beta, share_below)
    else:
        assert eccentricity.rayleigh
        e = eccentricity.rayleigh * np.sqrt(-2 * np.log1p(-share_below))
    e = np.minimum(e, _MOST_ECCENTRIC)
    sin_omega = np.sin(np.pi * ((np.arange(_ANGLES) + 0.5) / _ANGLES - 0.5))
    chance = (1 + e * sin_omega) / (1 - e**2) * place_weights[:, None] / (2 * _ANGLES)
    log_duration = np.log(np.sqrt(1 - e**2) / (1 + e * sin_omega))

    steps = np.clip(log_duration / _STEP, -_SHORTER, _LONGER).reshape(-1, 1)
    nearness = np.maximum(0, 1 - np.abs(steps - np.arange(-_SHORTER, _LONGER + 1)))
    return chance.ravel() @ nearness


def _two_nodes(values: Array, shares: Array) -> tuple[tuple[Array, Array], Array]:
    """For values (stars, n) and distributions over them (n, rungs): the two nodes, and the upper one's weight."""
    squares = values * values
    mean, second, third = values @ shares, squares @ shares, (squares * values) @ shares
    variance = np.maximum(second - mean**2, 1e-9)
    third_central = third - mean * (3 * variance + mean**2)
    midpoint = third_central / (2 * variance)
    half_gap = np.sqrt(variance + midpoint**2)
    return (mean + midpoint - half_gap, mean + midpoint + half_gap), (1 - midpoint / half_gap) / 2
