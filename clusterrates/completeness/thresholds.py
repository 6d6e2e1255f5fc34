"""Each star's detection threshold, by logistic regression on its injections.

With u and v the logarithms of a planet's orbit and size, a star finds it with the chance

    expit(level(u) + steepness × v) × expit(plateau(u)).

The first factor is the threshold in size, and the second what is lost at any size, as to a short baseline. The level
and the plateau are linear between knots. Each star has its own coefficients: the levels, the plateaus, and then the
steepness. Their prior is a normal whose mean and covariance are learned from all the stars (expectation-maximisation).
So a star with few injections takes after the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from clusterrates.arrays import Array

_KNOTS = 6
_POOLED_INJECTIONS = 20_000
# Standard deviations of the coefficients, for sizes of unit variance.
_POOLED_SCATTER = 10.0
_FIRST_SCATTER = 2.0
_FIRST_PLATEAU = 2.0
_POOLED_STEPS = 12
_STEPS = 8
_LONGEST_STEP = 3.0
_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Thresholds:
    """`coefficients` (stars, 2 × knots + 1) are for sizes measured from `size_centre`, in units of `size_scale`."""

    knots: Array
    size_centre: float
    size_scale: float
    coefficients: Array

    def chance(self, star: Array, log_orbit: Array, log_size: Array) -> Array:
        """The chance of recovering each of these planets, around the star with that index."""
        planets = _Planets(star, len(self.coefficients), self.knots, log_orbit, self._scaled(log_size))
        is_above, is_spared = planets.factors(self.coefficients)
        return is_above * is_spared

    def summed(self, weights: Array, log_orbit: Array, log_size: Array) -> Array:
        """The stars' chances at every pair of nodes, summed with weights (sums, stars): shape (sums, orbit, size)."""
        position = np.interp(log_orbit, self.knots, np.arange(len(self.knots)))
        from_knots = np.maximum(0, 1 - np.abs(position - np.arange(len(self.knots))[:, None])).astype(np.float32)
        size = self._scaled(log_size)
        total = np.zeros((len(weights), len(log_orbit), len(log_size)))
        counted = np.flatnonzero(weights.any(axis=0))
        for stars in np.array_split(counted, len(counted) * total[0].size // _VALUES_AT_ONCE + 1):
            own = self.coefficients[stars].astype(np.float32)
            levels, plateaus, steepness = np.split(own, [len(self.knots), 2 * len(self.knots)], axis=1)
            is_above = _expit((levels @ from_knots)[:, :, None] + steepness[:, :, None] * size)
            chance = is_above * _expit(plateaus @ from_knots)[:, :, None]
            total += np.tensordot(weights[:, stars].astype(np.float32), chance, axes=1)
        return total

    def _scaled(self, log_size: Array) -> Array:
        return ((log_size - self.size_centre) / self.size_scale).astype(np.float32)


def fit_thresholds(star: Array, stars: int, log_orbit: Array, log_size: Array, recovered: Array) -> Thresholds:
    """The thresholds of so many stars. The other arguments have one value for each injection, in order of star and
    then of orbit. `star` is an index."""
    some = np.random.default_rng(0).choice(len(star), min(len(star), _POOLED_INJECTIONS), replace=False)
    some = some[np.argsort(log_orbit[some])]
    knots = np.unique(
        [log_orbit.min(), *np.quantile(log_orbit[some], np.arange(1, _KNOTS - 1) / (_KNOTS - 1)), log_orbit.max()]
    )
    centre, scale = float(log_size.mean()), float(log_size.std())
    size = ((log_size - centre) / scale).astype(np.float32)

    together = _Planets(np.zeros(len(some), int), 1, knots, log_orbit[some], size[some])
    start = np.concatenate([np.zeros(len(knots)), np.full(len(knots), _FIRST_PLATEAU), [1.0]])
    pooled = start[None]
    for _ in range(_POOLED_STEPS):
        pooled, _ = together.newton_step(recovered[some], pooled, start, _covariance(len(knots), _POOLED_SCATTER))

    each = _Planets(star, stars, knots, log_orbit, size)
    has_injections = np.bincount(star, minlength=stars) > 0
    coefficients = np.repeat(pooled, stars, axis=0)
    mean, covariance = pooled[0], _covariance(len(knots), _FIRST_SCATTER)
    for _ in range(_STEPS):
        coefficients, uncertainty = each.newton_step(recovered, coefficients, mean, covariance)
        fitted = coefficients[has_injections]
        mean = fitted.mean(axis=0)
        covariance = (fitted - mean).T @ (fitted - mean) / len(fitted) + uncertainty[has_injections].mean(axis=0)
    coefficients[~has_injections] = pooled
    return Thresholds(knots, centre, scale, coefficients)


def _covariance(knots: int, scatter: float) -> Array:
    """A prior in which the levels rise and fall mostly together, and so do the plateaus."""
    along_knots = np.eye(knots) / 2 + 1
    return scatter**2 * block_diag(along_knots, along_knots / 4, 1)


class _Planets:
    """Planets in order of star and orbit. Those of one star between two knots are a *run*, with five coefficients:
    the level at each end, the plateau at each end, and the steepness."""

    def __init__(self, star: Array, stars: int, knots: Array, log_orbit: Array, size: Array) -> None:
        position = np.interp(log_orbit, knots, np.arange(len(knots)))
        segment = np.minimum(position.astype(int), len(knots) - 2)
        self.along = (position - segment).astype(np.float32)
        self.size = size
        self.shape = (stars, 2 * len(knots) + 1)
        self.starts = np.flatnonzero(np.diff(star * len(knots) + segment, prepend=-1))
        self.lengths = np.diff(self.starts, append=len(star))
        self.star = star[self.starts]
        # Where each run's five coefficients are among its star's, shape (5, runs).
        first = segment[self.starts]
        steepness = np.full(len(first), 2 * len(knots))
        self.places = np.array([first, first + 1, len(knots) + first, len(knots) + first + 1, steepness])

    def factors(self, coefficients: Array) -> tuple[Array, Array]:
        """Each planet's chance of lying above the threshold, and of being spared the loss at any size."""
        of_runs = coefficients[self.star, self.places].astype(np.float32)
        level, next_level, plateau, next_plateau, steepness = np.repeat(of_runs, self.lengths, axis=1)
        is_above = _expit(level + self.along * (next_level - level) + steepness * self.size)
        return is_above, _expit(plateau + self.along * (next_plateau - plateau))

    def newton_step(self, recovered: Array, coefficients: Array, mean: Array, covariance: Array) -> tuple[Array, Array]:
        """Coefficients (stars, n) nearer to their posterior's peak under a normal prior, and their covariances."""
        is_above, is_spared = self.factors(coefficients)
        chance = is_above * is_spared
        # The derivatives of ln chance, by each of a run's coefficients.
        by_level, by_plateau = 1 - is_above, 1 - is_spared
        ends = (1 - self.along, self.along)
        slopes = [*(by_level * end for end in ends), *(by_plateau * end for end in ends), by_level * self.size]
        missed = 1 - chance + np.float32(1e-6)
        surprise = (recovered - chance) / missed
        odds = chance / missed

        gradient = np.zeros(self.shape)
        information = np.zeros((*self.shape, self.shape[1]))
        for row, slope in enumerate(slopes):
            np.add.at(gradient, (self.star, self.places[row]), np.add.reduceat(surprise * slope, self.starts))
            weighted = odds * slope
            for column in range(row, len(slopes)):
                total = np.add.reduceat(weighted * slopes[column], self.starts)
                np.add.at(information, (self.star, self.places[row], self.places[column]), total)
        information += np.triu(information, 1).mT

        precision = np.linalg.inv(covariance)
        uncertainty = np.linalg.inv(information + precision)
        step = np.einsum("scd,sd->sc", uncertainty, gradient - (coefficients - mean) @ precision)
        # A full step from far away can overshoot to where every chance is 0 or 1, and the curvature vanishes.
        shortening = np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
        return coefficients + step / shortening, uncertainty


def _expit(logit: Array) -> Array:
    """scipy's is not vectorised, and takes several times as long in single precision."""
    return 1 / (1 + np.exp(-logit.clip(-30, 30)))
