"""Draws of many similar posteriors from one pool of points, by importance resampling (Rubin 1987).

Resamples of a catalog differ in a few candidates, so their posteriors overlap. A point's density is then computed once,
and weighted for every one of them by a matrix product. The points come from a mixture that is first fitted to an MCMC
chain, and then to its own weighted draws (population Monte Carlo; Cappé et al. 2008).
"""

from math import ceil

import numpy as np

from clusterrates.arrays import Array
from clusterrates.progress import advance
from clusterrates.sampling.mixture import Mixture
from clusterrates.sampling.parameters import LogLikelihood

_POINTS_AT_ONCE = 500
_TUNING_POINTS_A_DIMENSION = 600
_TUNING_ROUNDS = 4
# Efficiency is the effective share of the points. Tuning ends at the first of these; below the second, MCMC is quicker.
_GOOD_EFFICIENCY = 0.6
_LEAST_EFFICIENCY = 0.015
# Each posterior's own effective points. With fewer, its weights would be too rough to normalise.
_FEWEST_EFFECTIVE_EACH = 100
_MOST_COMPONENTS = 6


class Proposal:
    """A mixture that is fitted to points (count, dimensions) of any scale."""

    def __init__(self, points: Array, rng: np.random.Generator) -> None:
        dimensions = points.shape[1]
        self.centre = points.mean(axis=0)
        covariance = np.atleast_2d(np.cov(points.T))
        self.colour = np.linalg.cholesky(covariance + np.diag(1e-9 * covariance.diagonal() + 1e-20)).T
        self.whiten = np.linalg.inv(self.colour)
        standard = (points - self.centre) @ self.whiten
        # Each component takes a mean and a covariance from the points, and heavy tails cost more in many dimensions.
        components = int(np.clip(len(np.unique(points[:, 0])) // (2 * dimensions**2 + 100), 1, _MOST_COMPONENTS))
        self.mixture = Mixture(standard, components, rng, degrees=5 + dimensions)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Points (count, dimensions), and their log-density up to a constant."""
        standard, _ = self.mixture.draw(count, rng)
        return self.centre + standard @ self.colour, self.mixture.log_density(standard)

    def log_density(self, points: Array) -> Array:
        """The same log-density at any points."""
        return self.mixture.log_density((points - self.centre) @ self.whiten)


class _Pool:
    """Points from a proposal, with a weight under each of the posteriors."""

    def __init__(self, log_posterior: LogLikelihood, proposal: Proposal, rng: np.random.Generator) -> None:
        self.log_posterior = log_posterior
        self.proposal = proposal
        self.rng = rng
        self._points: list[Array] = []
        self._log_weights: list[Array] = []

    def grow(self, count: int) -> None:
        """Add about so many points. `weights` (posteriors, points) then sum to 1 for each posterior."""
        for _ in range(ceil(count / _POINTS_AT_ONCE)):
            points, log_density = self.proposal.draw(_POINTS_AT_ONCE, self.rng)
            self._points.append(points)
            self._log_weights.append(self.log_posterior(points[None]) - log_density)
            advance(doing=f"{len(self._points) * _POINTS_AT_ONCE:,} draws")
        self.points = np.concatenate(self._points)
        weights = np.hstack(self._log_weights)
        with np.errstate(invalid="ignore"):
            weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        self.weights = weights / weights.sum(axis=1, keepdims=True)

    @property
    def effective(self) -> float:
        """How many equal points the pool is worth, for the mixture of all the posteriors (Kish 1965)."""
        return float(np.nan_to_num(1 / (self.weights.mean(axis=0) ** 2).sum()))

    @property
    def fewest_effective(self) -> float:
        """The same for the one posterior that is served worst."""
        return float(np.nan_to_num(1 / np.einsum("pn,pn->p", self.weights, self.weights).max()))

    def chosen(self, count: int) -> Array:
        """The positions of so many draws of the mixture, with as few repeats as the weights allow, in random order."""
        places = (np.arange(count) + self.rng.random()) / count
        return self.rng.permutation(_at_quantiles(self.weights.mean(axis=0), places))

    def by_posterior(self, each: int) -> Array:
        """Draws (posteriors, each, dimensions): those of the mixture, dealt out by the chance that they came from each."""
        chosen = self.chosen(len(self.weights) * each)
        running = self.weights[:, chosen].cumsum(axis=0)
        owner = (running < self.rng.random(len(chosen)) * running[-1]).sum(axis=0)
        draws = []
        for posterior, weights in enumerate(self.weights):
            dealt = chosen[owner == posterior][:each]
            lacking = _at_quantiles(weights, self.rng.random(each - len(dealt)))
            draws.append(self.points[np.concatenate([dealt, lacking])])
        return np.array(draws)


def tuned_proposal(log_posterior: LogLikelihood, chain: Array, rng: np.random.Generator) -> Proposal | None:
    """A proposal for all the posteriors, from draws (n, dimensions) of a typical one. None if no good one is found.

    `log_posterior` takes points (1, n, dimensions), and gives (posteriors, n).
    """
    count = _TUNING_POINTS_A_DIMENSION * chain.shape[1]
    proposal = Proposal(chain, rng)
    best, best_efficiency = None, _LEAST_EFFICIENCY
    for _ in range(_TUNING_ROUNDS):
        pool = _Pool(log_posterior, proposal, rng)
        pool.grow(count)
        efficiency = pool.effective / len(pool.points)
        if efficiency > best_efficiency:
            best, best_efficiency = proposal, efficiency
        if efficiency > _GOOD_EFFICIENCY or efficiency == 0:
            break
        # Earlier draws stay, so that a few heavy points cannot narrow the next mixture.
        chain = np.vstack([chain, pool.points[pool.chosen(ceil(2 * pool.effective))]])
        proposal = Proposal(chain, rng)
    return best


def sample_shared(
    log_posterior: LogLikelihood, proposal: Proposal, each: int, effective_samples: float, rng: np.random.Generator
) -> Array | None:
    """Draws (posteriors, each, dimensions) that together are worth `effective_samples`. None if that costs too much."""
    pool = _Pool(log_posterior, proposal, rng)
    most_points = max(effective_samples, 10 * _FEWEST_EFFECTIVE_EACH) / _LEAST_EFFICIENCY
    more = 1.5 * effective_samples
    while True:
        pool.grow(ceil(more))
        reached = min(pool.fewest_effective / _FEWEST_EFFECTIVE_EACH, pool.effective / effective_samples)
        if reached >= 1:
            draws = pool.by_posterior(each)
            reached = min(distinct_samples(values) for values in np.moveaxis(draws, -1, 0)) / effective_samples
            if reached >= 1:
                return draws
        if len(pool.points) > 2 * reached * most_points or len(pool.points) > most_points:
            return None
        more = len(pool.points) * min(1.15 / reached - 1, 3)


def distinct_samples(values: Array) -> float:
    """How many independent draws these are worth, for their quantiles, if their only tie is that some are repeated."""
    _, repeats = np.unique(values, return_counts=True)
    centred_rank = repeats.cumsum() - repeats / 2 - values.size / 2
    spread = repeats * centred_rank**2
    return float(values.size * spread.sum() / (repeats @ spread)) if len(repeats) > 1 else 1.0


def _at_quantiles(weights: Array, places: Array) -> Array:
    running = weights.cumsum()
    return np.searchsorted(running, places * running[-1])
