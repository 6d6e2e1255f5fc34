"""Each star's detection threshold, by logistic regression on its injections.

With u and v the logarithms of a planet's orbit and size, a star finds it with the chance

    expit(level(u) + steepness × v),

where the level is linear between knots. Each star has its own coefficients: the levels at the knots, and then the
steepness. Their prior is a normal about the fit to all stars together, whose covariance is learned from how much the
stars differ (expectation-maximisation). So a star with few injections takes after the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from clusterrates.arrays import Array

_KNOTS = 7
_POOLED_INJECTIONS = 50_000
# Standard deviations of the coefficients, for sizes of unit variance.
_POOLED_SCATTER = 30.0
_FIRST_SCATTER = 2.0
_POOLED_STEPS = 15
_STEPS = 7
_LONGEST_STEP = 4.0
_VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Thresholds:
    """`levels` (stars, knots) and `steepness` (stars,) are for sizes measured from `size_centre`, in `size_scale`."""

    knots: Array
    size_centre: float
    size_scale: float
    levels: Array
    steepness: Array

    def chance(self, star: Array, log_orbit: Array, log_size: Array) -> Array:
        """The chance of recovering each of these planets, around the star with that index."""
        segment, along = _place(self.knots, log_orbit)
        level = (1 - along) * self.levels[star, segment] + along * self.levels[star, segment + 1]
        return expit(level + self.steepness[star] * (log_size - self.size_centre) / self.size_scale)

    def summed(self, weights: Array, log_orbit: Array, log_size: Array) -> Array:
        """The stars' chances at every pair of nodes, summed with weights (sums, stars): shape (sums, orbit, size)."""
        segment, along = _place(self.knots, log_orbit)
        size = ((log_size - self.size_centre) / self.size_scale).astype(np.float32)
        total = np.zeros((len(weights), len(log_orbit) * len(log_size)))
        counted = np.flatnonzero(weights.any(axis=0))
        for stars in np.array_split(counted, len(counted) * total.shape[1] // _VALUES_AT_ONCE + 1):
            level = (1 - along) * self.levels[stars][:, segment] + along * self.levels[stars][:, segment + 1]
            logit = level.astype(np.float32)[:, :, None] + self.steepness[stars, None, None].astype(np.float32) * size
            # As expit, which has no vectorised form in single precision and takes five times as long.
            chance = 1 / (1 + np.exp(-logit.clip(-40, 40)))
            total += weights[:, stars].astype(np.float32) @ chance.reshape(len(stars), total.shape[1])
        return total.reshape(len(weights), len(log_orbit), len(log_size))


def fit_thresholds(star: Array, stars: int, log_orbit: Array, log_size: Array, recovered: Array) -> Thresholds:
    """The thresholds of so many stars. The other arguments have one value for each injection; `star` is an index."""
    some = np.random.default_rng(0).permutation(len(star))[:_POOLED_INJECTIONS]
    knots = np.unique(np.quantile(log_orbit[some], np.linspace(0, 1, _KNOTS)))
    centre, scale = float(log_size.mean()), float(log_size.std())
    size = (log_size - centre) / scale
    identity = np.eye(len(knots) + 1)

    together = _Regression(np.zeros(len(some), int), 1, knots, log_orbit[some], size[some], recovered[some])
    pooled = np.zeros((1, len(identity)))
    for _ in range(_POOLED_STEPS):
        pooled, _ = together.newton_step(pooled, 0.0, _POOLED_SCATTER**2 * identity)

    each = _Regression(star, stars, knots, log_orbit, size, recovered)
    has_injections = np.bincount(star, minlength=stars) > 0
    coefficients = np.repeat(pooled, stars, axis=0)
    # At first, a star's levels are expected to rise and fall mostly together.
    is_level = np.append(np.ones(len(knots)), 0)
    covariance = _FIRST_SCATTER**2 * (identity + np.outer(is_level, is_level))
    for _ in range(_STEPS):
        coefficients, uncertainty = each.newton_step(coefficients, pooled, covariance)
        offsets = (coefficients - pooled)[has_injections]
        covariance = offsets.T @ offsets / len(offsets) + uncertainty[has_injections].mean(axis=0)
    return Thresholds(knots, centre, scale, coefficients[:, :-1], coefficients[:, -1])


class _Regression:
    """Between two knots a star's logit is a plane, with three terms: the level at each end, and the steepness."""

    def __init__(self, star: Array, stars: int, knots: Array, log_orbit: Array, size: Array, recovered: Array) -> None:
        segment, along = _place(knots, log_orbit)
        segments = len(knots) - 1
        self.shape = (stars, segments)
        self.plane = star * segments + segment
        self.terms = (1 - along, along, size)
        self.recovered = recovered
        # Which of a star's coefficients each segment's terms have, shape (segments, terms, coefficients).
        self.selector = np.eye(len(knots) + 1)[[[first, first + 1, len(knots)] for first in range(segments)]]

    def newton_step(self, coefficients: Array, mean: Array | float, covariance: Array) -> tuple[Array, Array]:
        """Coefficients (stars, n) nearer to their posterior's peak under a normal prior, and their covariances."""
        of_planes = np.einsum("sc,gtc->tsg", coefficients, self.selector).reshape(len(self.terms), -1)
        chance = expit(sum(own[self.plane] * term for own, term in zip(of_planes, self.terms, strict=True)))
        surprise = self.recovered - chance
        variance = chance * (1 - chance)

        slopes = np.array([self._by_plane(surprise * term) for term in self.terms])
        curvatures = np.empty((len(self.terms), *slopes.shape))
        for row, column in zip(*np.triu_indices(len(self.terms)), strict=True):
            curvature = self._by_plane(variance * self.terms[row] * self.terms[column])
            curvatures[row, column] = curvatures[column, row] = curvature

        precision = np.linalg.inv(covariance)
        gradient = np.einsum("tsg,gtc->sc", slopes, self.selector) - (coefficients - mean) @ precision
        information = np.einsum("tusg,gtc,gud->scd", curvatures, self.selector, self.selector, optimize=True)
        uncertainty = np.linalg.inv(information + precision)
        step = np.einsum("scd,sd->sc", uncertainty, gradient)
        # A full step from far away can overshoot to where every chance is 0 or 1, and the curvature vanishes.
        shortening = np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
        return coefficients + step / shortening, uncertainty

    def _by_plane(self, values: Array) -> Array:
        return np.bincount(self.plane, values, minlength=np.prod(self.shape)).reshape(self.shape)


def _place(knots: Array, x: Array) -> tuple[Array, Array]:
    """Which segment between the knots each value lies in, and how far along it from 0 to 1."""
    position = np.interp(x, knots, np.arange(len(knots)))
    segment = np.minimum(position.astype(int), len(knots) - 2)
    return segment, position - segment
