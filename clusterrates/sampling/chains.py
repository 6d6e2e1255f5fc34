"""emcee runs that go on until every ensemble has converged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.sampling.autocorrelation import autocorrelation_time
from clusterrates.sampling.parameters import LogLikelihood

TIMES_PER_CHAIN = 50  # emcee's rule for a chain whose autocorrelation time can be trusted
_MAX_STORED_STEPS = 600
# For each round: its relative length, and then the share of fresh proposals and the components for the next.
_BURN_IN = ((1, 0.4, 1), (1, 0.4, 1), (1, 0.5, 1), (2, 0.6, 3), (3, 0.8, 4), (4, 0.8, 6))


@dataclass(frozen=True)
class Chains:
    """`draws` has shape (steps, ensembles, walkers, parameters), thinned from a chain of `steps` steps after burn-in.
    `time` is each ensemble's longest autocorrelation time, in steps of that chain."""

    draws: Array
    steps: int
    time: Array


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
) -> Chains:
    """Sample independent posteriors from near `start`, until each has these effective samples.

    The caller picks coordinates in which the posterior is as near Gaussian as it can be made. Convergence is
    judged on `watched(chain)`, whose last axis has these `names`.
    """
    import emcee

    from clusterrates.sampling.move import EnsemblesMove

    shape = (ensembles, walkers, len(start))
    position = _starting_ball(log_posterior, start, shape, rng)
    move = EnsemblesMove(start + 0.05 * rng.standard_normal((10, *shape)), rng)
    state = emcee.State(position.reshape(-1, len(start)), log_prob=log_posterior(position).ravel())
    sampler = emcee.EnsembleSampler(
        *state.coords.shape, lambda vectors: log_posterior(vectors.reshape(shape)).ravel(), moves=move, vectorize=True
    )
    taken = 0

    def advance(stored: int, thin: int = 1) -> Array:
        nonlocal state, taken
        chain = np.empty((stored, *shape))
        steps = sampler.sample(state, iterations=stored, thin_by=thin, store=False, skip_initial_state_check=True)
        for row, state in zip(chain, steps, strict=True):
            row[:] = state.coords.reshape(shape)
        taken += stored * thin
        return chain

    # Burn-in: the ball swells to the posterior's size, and then the mixture learns its shape.
    for length, fresh_share, components in _BURN_IN:
        chain = advance(length * (4 + len(start)))
        move.adapt(chain[len(chain) // 4 :], fresh_share, components)

    times_each = max(TIMES_PER_CHAIN / 2, effective_samples / walkers)
    times_needed = max(TIMES_PER_CHAIN, times_each)
    chain, thin = advance(max(keep_steps, ceil(2 * times_needed))), 1
    while True:
        time = thin * autocorrelation_time(_without_outliers(watched(chain)))
        # The ensembles' times are alike, so their mean is held to emcee's rule, and each alone to a looser one.
        steps, needed = len(chain) * thin, max(TIMES_PER_CHAIN * time.mean(axis=0).max(), times_each * time.max())
        if steps >= needed:
            kept = np.linspace(0, len(chain) - 1, keep_steps).round().astype(int)
            return Chains(chain[kept], steps, time.max(axis=1))
        if taken >= max_steps:
            raise ConvergenceError(
                f"the chain is too short or stuck after {taken} steps: {names[time.max(axis=0).argmax()]} has "
                f"an autocorrelation time of {time.max():.0f} steps, and the chain needs {needed:.0f} after burn-in"
            )
        if needed < 3 * steps:
            more = min(1.1 * needed - steps, max_steps - taken)
            chain = np.concatenate([chain, advance(ceil(more / thin), thin)])
            if len(chain) > 2 * max(_MAX_STORED_STEPS, 2 * times_needed, keep_steps):
                chain, thin = chain[::2], 2 * thin
        else:
            # The proposals are poor. Refit them, and count all that went before as burn-in.
            move.adapt(chain[len(chain) // 4 :], fresh_share=0.6, components=10)
            steps = min(3 * steps, max_steps - taken)
            thin = ceil(steps / max(_MAX_STORED_STEPS, 2 * times_needed, 2 * keep_steps))
            chain = advance(max(keep_steps, ceil(steps / thin)), thin)


def _without_outliers(chain: Array) -> Array:
    """A rare far excursion does not move a percentile, but it would rule the variance."""
    return chain.clip(*np.quantile(chain[:: len(chain) // 100 + 1], [0.05, 0.95], axis=(0, 2), keepdims=True))


def _starting_ball(
    log_posterior: LogLikelihood, start: Array, shape: tuple[int, int, int], rng: np.random.Generator
) -> Array:
    """Walkers about `start`, drawn nearer until all are where the posterior is positive."""
    position = np.empty(shape)
    outside = np.ones(shape[:2], bool)
    for width in 0.03 * 0.7 ** np.arange(40):
        position[outside] = start + width * rng.standard_normal((outside.sum(), shape[2]))
        if not (outside := np.isinf(log_posterior(position))).any():
            return position
    raise ConvergenceError("the posterior is zero at and around the starting parameters")
