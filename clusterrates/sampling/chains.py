"""emcee runs that go on until every ensemble has converged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.progress import advance
from clusterrates.sampling.autocorrelation import autocorrelation_time
from clusterrates.sampling.parameters import LogLikelihood

TIMES_PER_CHAIN = 50  # emcee's rule for a chain whose autocorrelation time can be trusted
_STORED_STEPS = 600  # a longer chain is thinned to about this many
# A chain gets better proposals instead if it would have to grow more than threefold, or was extended thrice in vain.
_GROWTH = 3
_MOST_EXTENSIONS = 3
# The whole burn-in of one ensemble that starts from rough draws of its posterior.
_SETTLING_STEPS = 20


class _Round(NamedTuple):
    """A part of the burn-in: its relative length, and the proposals that are then fitted to it."""

    length: int
    fresh_share: float
    components: int


# The starting ball swells to the posterior's size, and then the mixture learns its shape.
_BURN_IN = (
    _Round(length=1, fresh_share=0.4, components=1),
    _Round(length=1, fresh_share=0.4, components=1),
    _Round(length=1, fresh_share=0.5, components=1),
    _Round(length=2, fresh_share=0.6, components=3),
    _Round(length=3, fresh_share=0.8, components=4),
    _Round(length=4, fresh_share=0.8, components=6),
)


@dataclass(frozen=True)
class Chains:
    """`draws` (steps, ensembles, walkers, parameters), thinned from a chain of `steps` steps after burn-in.

    `time` is each ensemble's longest autocorrelation time, in steps of that chain.
    """

    draws: Array
    steps: int
    time: Array


class _Walkers:
    """All ensembles as the walkers of one emcee sampler. Positions have `shape` (ensembles, walkers, parameters)."""

    def __init__(
        self, log_posterior: LogLikelihood, start: Array, shape: tuple[int, int, int], rng: np.random.Generator
    ) -> None:
        # Imported here, since emcee is slow to import and reading results does not need it.
        import emcee

        from clusterrates.sampling.move import EnsemblesMove

        def log_prob(vectors: Array) -> Array:
            return log_posterior(vectors.reshape(shape)).ravel()

        if start.ndim == 1:
            history = start + 0.05 * rng.standard_normal((10, *shape))
            vectors = _starting_ball(log_posterior, start, shape, rng).reshape(-1, shape[2])
        else:
            history = rng.choice(start, (max(10, len(start) // (shape[0] * shape[1])), *shape[:2]))
            vectors = _starting_ball(log_posterior, start.mean(axis=0), shape, rng, history[0]).reshape(-1, shape[2])
        self.shape = shape
        self.move = EnsemblesMove(history, rng)
        if start.ndim > 1:
            self.move.adapt(history, _BURN_IN[-1].fresh_share, _BURN_IN[-1].components)
        self.state = emcee.State(vectors, log_prob=log_prob(vectors))
        self.sampler = emcee.EnsembleSampler(*vectors.shape, log_prob, moves=self.move, vectorize=True)
        self.steps_taken = 0

    def advance(self, stored: int, thin: int = 1) -> Array:
        """Take `stored` times `thin` steps, and return the positions after every `thin`."""
        chain = np.empty((stored, *self.shape))
        states = self.sampler.sample(
            self.state, iterations=stored, thin_by=thin, store=False, skip_initial_state_check=True
        )
        for step, state in enumerate(states):
            chain[step] = state.coords.reshape(self.shape)
            self.state = state
            advance(doing=f"MCMC step {self.steps_taken + step * thin:,}")
        self.steps_taken += stored * thin
        return chain

    def adapt(self, chain: Array, fresh_share: float, components: int) -> None:
        """Fit the proposals to a chain, less its first quarter."""
        self.move.adapt(chain[len(chain) // 4 :], fresh_share, components)


def sample_ensembles(
    log_posterior: LogLikelihood,
    names: Sequence[str],
    start: Array,
    *,
    ensembles: int,
    walkers: int,
    effective_samples: float,
    keep_steps: int,
    max_steps: int,
    rng: np.random.Generator,
    watched: Callable[[Array], Array] = np.asarray,
    times_per_chain: float = TIMES_PER_CHAIN,
    enough_at_limit: float = np.inf,
) -> Chains:
    """Sample independent posteriors from near `start` (parameters,), until each has these effective samples.

    `start` may also hold rough draws (n, parameters) of a typical posterior, which shortens the burn-in.
    The caller picks coordinates in which the posterior is as near Gaussian as it can be made. Convergence is
    judged on `watched(chain)`, whose last axis has these `names`. The chain is at least `times_per_chain` mean
    autocorrelation times long. One that falls short after `max_steps` raises ConvergenceError, unless it has the
    effective samples that are `enough_at_limit`.
    """
    sampler = _Walkers(log_posterior, start, (ensembles, walkers, start.shape[-1]), rng)
    if start.ndim > 1 and ensembles == 1:
        sampler.advance(_SETTLING_STEPS)
    else:
        for length, fresh_share, components in _BURN_IN[0 if start.ndim == 1 else -2 :]:
            sampler.adapt(sampler.advance(length * (4 + start.shape[-1])), fresh_share, components)

    # The ensembles' times are alike, so their mean is held to the rule, and each alone to a looser one.
    times_for_each = max(times_per_chain / 2, effective_samples / walkers)
    shortest_chain = max(keep_steps, ceil(2 * max(times_per_chain, times_for_each)))
    stored_steps = max(_STORED_STEPS, shortest_chain)
    chain = sampler.advance(shortest_chain)
    thin = 1
    extensions = 0
    while True:
        time = thin * autocorrelation_time(_without_outliers(watched(chain)))
        steps = len(chain) * thin
        needed = max(times_per_chain * time.mean(axis=0).max(), times_for_each * time.max())
        steps_left = max_steps - sampler.steps_taken
        fewest_effective = steps * walkers / time.max()
        if steps >= needed or (steps_left <= 0 and fewest_effective >= enough_at_limit):
            kept = np.linspace(0, len(chain) - 1, keep_steps).round().astype(int)
            return Chains(chain[kept], steps, time.max(axis=1))

        if steps_left <= 0:
            slowest = names[int(time.max(axis=0).argmax())]
            raise ConvergenceError(
                f"the chain is too short or stuck after {sampler.steps_taken} steps: {slowest} has an autocorrelation "
                f"time of {time.max():.0f} steps, and the chain needs {needed:.0f} after burn-in"
            )
        is_promising = needed < _GROWTH * steps and extensions < _MOST_EXTENSIONS
        too_late_to_restart = steps_left < steps
        if is_promising or too_late_to_restart:
            extensions += 1
            more = min(1.1 * needed - steps, steps_left)
            chain = np.concatenate([chain, sampler.advance(ceil(more / thin), thin)])
            if len(chain) > 2 * stored_steps:
                chain = chain[::2]
                thin *= 2
        else:
            # The proposals are poor. Refit them, and count all that went before as burn-in.
            sampler.adapt(chain, fresh_share=0.6, components=10)
            extensions = 0
            steps = min(_GROWTH * steps, steps_left)
            thin = ceil(steps / max(stored_steps, 2 * keep_steps))
            chain = sampler.advance(max(keep_steps, ceil(steps / thin)), thin)


def _without_outliers(chain: Array) -> Array:
    """A rare far excursion does not move a percentile, but it would rule the variance."""
    about_100_steps = chain[:: len(chain) // 100 + 1]
    low, high = np.quantile(about_100_steps, [0.05, 0.95], axis=(0, 2), keepdims=True)
    return chain.clip(low, high)


def _starting_ball(
    log_posterior: LogLikelihood,
    start: Array,
    shape: tuple[int, int, int],
    rng: np.random.Generator,
    wanted: Array | None = None,
) -> Array:
    """Walkers at any `wanted` places, or about `start`, drawn nearer until all have a positive posterior."""
    position = np.empty(shape) if wanted is None else wanted.copy()
    outside = np.ones(shape[:2], bool) if wanted is None else np.isinf(log_posterior(position))
    for width in 0.03 * 0.7 ** np.arange(40):
        position[outside] = start + width * rng.standard_normal((outside.sum(), shape[2]))
        outside = np.isinf(log_posterior(position))
        if not outside.any():
            return position
    raise ConvergenceError("the posterior is zero at and around the starting parameters")
