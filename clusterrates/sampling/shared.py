"""Draws of many similar posteriors from one pool of points, by importance resampling (Rubin 1987).

Resamples of a catalog differ in a few candidates, so their posteriors overlap. A point's density is then computed once,
and weighted for every one of them by a matrix product. The points come from a mixture that is fitted again and
again to its own weighted draws (Cornuet et al. 2012).
"""

from math import ceil

import numpy as np

from clusterrates.arrays import Array
from clusterrates.progress import advance
from clusterrates.sampling.parameters import LogLikelihood
from clusterrates.sampling.proposal import Proposal

_POINTS_AT_ONCE = 500
_TUNING_POINTS_A_DIMENSION = 300
_FEWEST_TUNING_POINTS = 1500
# The share of the points that count as heavy, and how far they are scattered, in differences between two draws.
_HEAVIEST = 0.02
_SCATTER = 0.25
_MOST_ROUGH_DRAWS = 8000
# Weights are truncated (Ionides 2008), but may lose no more than this share of a posterior by it.
_MOST_TRUNCATED = 0.015
# Efficiency is the effective share of the points. Tuning ends at the first of these; below the second, MCMC is quicker.
_GOOD_EFFICIENCY = 0.55
_LEAST_EFFICIENCY = 0.015
# Each posterior's own effective points. With fewer, its weights would be too rough to normalise.
_FEWEST_EFFECTIVE_EACH = 100
# In ln L. An approximation that serves is never this far off.
_FALSELY_HIGH = 3


class _Pool:
    """Points from one proposal after another, with a weight under each of the posteriors.

    Every point is weighted as a draw of all the proposals together. One that an early proposal reached only by luck
    then loses its great weight once a later one covers its place. If `log_posterior` is an approximation, it may be far
    too high somewhere in the tails. Points that outweigh the rest are then computed again with the `exact` one.
    """

    def __init__(
        self, log_posterior: LogLikelihood, exact: LogLikelihood | None, dimensions: int, rng: np.random.Generator
    ) -> None:
        self.log_posterior = log_posterior
        self.exact = exact
        self.rng = rng
        self.points = np.empty((0, dimensions))
        self._log_posteriors: list[Array] = []
        # Each proposal with the logarithm of its number of points, and the log-density of them all at each point.
        self._proposals: list[tuple[Proposal, float]] = []
        self._log_density = np.empty(0)

    def grow(self, proposal: Proposal, count: int) -> None:
        """Add so many points. `weights` (posteriors, points) then sum to 1 for each posterior."""
        added = proposal.draw(count, self.rng)
        for some in np.array_split(added, ceil(count / _POINTS_AT_ONCE)):
            self._log_posteriors.append(self.log_posterior(some[None]))
            advance(doing=f"drawing {len(self.points) + count:,} points")
        self._proposals.append((proposal, np.log(count)))
        of_earlier = np.logaddexp(self._log_density, np.log(count) + proposal.log_density(self.points))
        of_added = np.logaddexp.reduce([own.log_density(added) + share for own, share in self._proposals])
        self._log_density = np.concatenate([of_earlier, of_added])
        self.points = np.vstack([self.points, added])
        self._weigh()
        while self.exact and self.truncated > _MOST_TRUNCATED and self._corrected_heaviest(self.exact):
            self._weigh()

    def _corrected_heaviest(self, exact: LogLikelihood) -> bool:
        """Give the heaviest points their exact values, where those are far lower. Returns whether any was."""
        heaviest = np.unique(self.weights.argmax(axis=1))
        values = np.hstack(self._log_posteriors)
        exactly = exact(self.points[heaviest][None])
        is_false = (values[:, heaviest] > exactly + _FALSELY_HIGH).any(axis=0)
        values[:, heaviest[is_false]] = exactly[:, is_false]
        self._log_posteriors = [values]
        return bool(is_false.any())

    def _weigh(self) -> None:
        weights = np.hstack(self._log_posteriors) - self._log_density
        with np.errstate(invalid="ignore"):
            weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        np.minimum(weights, len(self.points) ** -0.5, out=weights)
        kept = weights.sum(axis=1, keepdims=True)
        self.truncated = 1 - kept.mean()
        self.weights = weights / kept

    @property
    def effective(self) -> float:
        """How many equal points the pool is worth, for the mixture of all the posteriors (Kish 1965)."""
        return float(np.nan_to_num(1 / (self.weights.mean(axis=0) ** 2).sum()))

    @property
    def fewest_effective(self) -> float:
        """The same for the one posterior that is served worst."""
        return float(np.nan_to_num(1 / np.einsum("pn,pn->p", self.weights, self.weights).max()))

    def rough_draws(self, earlier: Array) -> Array:
        """Points (n, dimensions) that are distributed nearly as the mixture of the posteriors, with few repeats.

        If too few points have weight to show a shape, the `earlier` ones are kept.
        """
        weights = self.weights.mean(axis=0)
        level = np.minimum(weights, np.quantile(weights[weights > 0], 1 - _HEAVIEST))
        count = min(1.5 * level.sum() ** 2 / (level @ level), _MOST_ROUGH_DRAWS)
        draws = self.points[_chosen(level, ceil(count), self.rng)]
        if len(np.unique(draws[:, 0])) <= draws.shape[1] + 1:
            return earlier
        # A heavy point stands for a region that the proposals have missed, so its excess is scattered about it.
        heavy = self.points[_chosen(weights - level + 1e-300, int(count * min(0.5, 1 / level.sum() - 1)), self.rng)]
        first, second = self.rng.choice(draws, (2, len(heavy)))
        return np.vstack([draws, heavy + _SCATTER * (first - second)])

    def by_posterior(self, each: int) -> Array:
        """Draws (posteriors, each, dimensions): the mixture's, dealt out by the chance that each is theirs."""
        chosen = _chosen(self.weights.mean(axis=0), len(self.weights) * each, self.rng)
        running = self.weights[:, chosen].cumsum(axis=0)
        owner = (running < self.rng.random(len(chosen)) * running[-1]).sum(axis=0)
        draws = []
        for posterior, weights in enumerate(self.weights):
            dealt = chosen[owner == posterior][:each]
            lacking = _at_quantiles(weights, self.rng.random(each - len(dealt)))
            draws.append(self.points[np.concatenate([dealt, lacking])])
        return np.array(draws)


def improved_draws(
    log_posterior: LogLikelihood,
    draws: Array,
    rounds: int,
    effective_samples: float,
    rng: np.random.Generator,
    exact: LogLikelihood | None = None,
) -> tuple[Array, float]:
    """Rough draws (n, dimensions) of the mixture of the posteriors, from rougher ones, and their pool's efficiency.

    `log_posterior` takes points (1, n, dimensions), and gives (posteriors, n). The rounds end early once a pool that
    is worth `effective_samples` would cost little more than they do.
    """
    pool = _Pool(log_posterior, exact, draws.shape[1], rng)
    count = max(_FEWEST_TUNING_POINTS, _TUNING_POINTS_A_DIMENSION * draws.shape[1])
    for _ in range(rounds):
        pool.grow(Proposal(draws, rng), count)
        if pool.effective == 0:
            break
        draws = pool.rough_draws(draws)
        if pool.effective > min(_GOOD_EFFICIENCY * len(pool.points), effective_samples / 2):
            break
    return draws, pool.effective / len(pool.points)


def sample_shared(
    log_posterior: LogLikelihood,
    rough: Array,
    each: int,
    effective_samples: float,
    rng: np.random.Generator,
    exact: LogLikelihood | None = None,
) -> Array | None:
    """Draws (posteriors, each, dimensions) that together are worth `effective_samples`. None if that costs too much.

    `rough` draws (n, dimensions) show where they lie. `exact` is the slower density that `log_posterior` stands for.
    """
    pool = _Pool(log_posterior, exact, rough.shape[1], rng)
    most_points = max(effective_samples, 20 * _FEWEST_EFFECTIVE_EACH) / _LEAST_EFFICIENCY
    more = max(1.6 * effective_samples, _TUNING_POINTS_A_DIMENSION * rough.shape[1])
    while True:
        pool.grow(Proposal(rough, rng), ceil(more))
        reached = min(pool.fewest_effective / _FEWEST_EFFECTIVE_EACH, pool.effective / effective_samples)
        if pool.truncated > _MOST_TRUNCATED:
            reached = min(reached, 0.8)
        if reached >= 1:
            draws = pool.by_posterior(each)
            reached = min(distinct_samples(values) for values in np.moveaxis(draws, -1, 0)) / effective_samples
            if reached >= 1:
                return draws
        if len(pool.points) > min(1, 5 * reached) * most_points:
            return None
        rough = pool.rough_draws(rough)
        more = len(pool.points) * min(1.1 / reached - 1, 1)


def distinct_samples(values: Array) -> float:
    """How many independent draws these are worth, for their quantiles, if their only tie is that some are repeated."""
    _, repeats = np.unique(values, return_counts=True)
    centred_rank = repeats.cumsum() - repeats / 2 - values.size / 2
    spread = repeats * centred_rank**2
    return float(values.size * spread.sum() / (repeats @ spread)) if len(repeats) > 1 else 1.0


def _chosen(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """The positions of so many weighted draws, with as few repeats as the weights allow, in random order."""
    return rng.permutation(_at_quantiles(weights, (np.arange(count) + rng.random()) / count))


def _at_quantiles(weights: Array, places: Array) -> Array:
    running = weights.cumsum()
    return np.searchsorted(running, places * running[-1])
