"""Population Monte Carlo (Beaumont et al. 2009) from pyabc's prior, transition, adaptive distance and threshold.

pyabc's own loop draws until enough proposals are accepted, inside one process. Here each generation has a fixed number
of simulations, and accepts the nearest. So its work is known beforehand, and can be spread over a cluster and stored.

Particles are the logits of the parameters' places in their priors, and so have no limits.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyabc

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.abc.transition import StudentTransition

# Added to each count before its logarithm is taken, so that a few candidates more or less weigh little.
_SOFTENING = 5.0
# Under this share of the greatest, a singular value is rounding error.
_RANK = 1e-8


class Proposals(NamedTuple):
    """`logits` (n, parameters), and the logarithm of each one's prior density over that of its being proposed."""

    logits: Array
    log_weights: Array


class Accepted(NamedTuple):
    """The nearest simulations: their `logits`, `weights` that sum to 1, `features`, and the greatest distance.

    `projection` (bins, parameters) turns the logarithms of counts into features.
    """

    logits: Array
    weights: Array
    features: Array
    projection: Array
    threshold: float


def from_prior(names: Sequence[str], count: int, rng: np.random.Generator) -> Proposals:
    """The first generation's proposals."""
    prior = _prior(names)
    logits = np.column_stack([prior[name].rvs(size=count, random_state=rng) for name in names])
    return Proposals(logits, np.zeros(count))


def from_particles(names: Sequence[str], accepted: Accepted, count: int, rng: np.random.Generator) -> Proposals:
    """The proposals of the generation after this one."""
    transition = StudentTransition(rng, scaling=1.0)
    transition.fit(pd.DataFrame(accepted.logits, columns=list(names)), accepted.weights)
    proposed = transition.rvs(count)
    by_name = {name: proposed[name].to_numpy() for name in names}
    return Proposals(proposed.to_numpy(), np.log(_prior(names).pdf(by_name) / transition.pdf(by_name)))


def accept(proposals: Proposals, counts: Array, observed: Array, particles: int) -> Accepted:
    """The `particles` proposals whose counts (n, bins) are nearest to the observed. Impossible ones have NaN."""
    is_possible = ~np.isnan(counts).any(axis=1)
    logits, log_weights, counts = proposals.logits[is_possible], proposals.log_weights[is_possible], counts[is_possible]
    least = 2 * counts.shape[1]
    if len(counts) < least:
        raise ConvergenceError(
            f"Only {len(counts):,} of {len(is_possible):,} proposals give a possible population. Narrow the priors."
        )
    particles = min(particles, len(counts) // 2)

    projection, correlations = _canonical(logarithms(counts), logits)
    features = logarithms(counts) @ projection
    distances = _distances(features, logarithms(observed) @ projection, correlations)
    threshold = pyabc.QuantileEpsilon(alpha=particles / len(counts), weighted=False)
    threshold.initialize(0, lambda: pd.DataFrame({"distance": distances}), list, 1, {})
    is_near = distances <= threshold(0)

    weights = np.exp(log_weights[is_near] - log_weights[is_near].max())
    return Accepted(logits[is_near], weights / weights.sum(), features[is_near], projection, float(threshold(0)))


def adjusted(accepted: Accepted, observed: Array) -> Array:
    """Each particle, moved as if its simulation had given its own row of `observed` (Beaumont, Zhang & Balding 2002).

    Near the data the logits are linear in the features. That takes out the width that the threshold leaves.
    """
    design = np.column_stack([np.ones(len(accepted.features)), accepted.features])
    root = np.sqrt(accepted.weights)[:, None]
    slopes = np.linalg.lstsq(root * design, root * accepted.logits)[0][1:]
    return accepted.logits + (logarithms(observed) @ accepted.projection - accepted.features) @ slopes


def logarithms(counts: Array) -> Array:
    """Those of the counts, softened."""
    return np.log(counts + _SOFTENING)


def effective_particles(accepted: Accepted) -> float:
    """The number of equally weighted particles that these are worth."""
    return float(pyabc.effective_sample_size(accepted.weights))


def _prior(names: Sequence[str]) -> pyabc.Distribution:
    """A flat prior is a logistic distribution of the logit."""
    return pyabc.Distribution({name: pyabc.RV("logistic") for name in names})


def _canonical(values: Array, logits: Array) -> tuple[Array, Array]:
    """The combinations of values that tell most of the logits, and how well each does: their canonical correlations.

    In a distance over all the bins, the noise of those that tell nothing would drown the rest.
    """
    left, singular, right = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    varies = singular > _RANK * singular[0]
    if not varies.any():
        raise ConvergenceError("Every simulated catalog is the same. Check that the model has planets in the domain.")
    directions, correlations, _ = np.linalg.svd(
        left[:, varies].T @ np.linalg.qr(logits - logits.mean(axis=0)).Q, full_matrices=False
    )
    return np.sqrt(len(values)) * right[varies].T / singular[varies] @ directions, correlations


def _distances(features: Array, observed: Array, correlations: Array) -> Array:
    """Each feature counts by its correlation, in units of its scatter in this generation (Prangle 2017)."""
    # pyabc prints every weight.
    logging.getLogger("ABC").setLevel(logging.WARNING)
    names = [f"feature_{number}" for number in range(len(observed))]
    simulated = [dict(zip(names, own, strict=True)) for own in features.tolist()]
    target = dict(zip(names, observed.tolist(), strict=True))
    sample = pyabc.Sample()
    for own in simulated:
        sample.append(pyabc.Particle(0, pyabc.Parameter(), 1.0, own, np.inf))
    distance = pyabc.AdaptivePNormDistance(p=2, fixed_weights=dict(zip(names, correlations.tolist(), strict=True)))
    distance.initialize(0, lambda: sample, target, len(simulated))
    return np.array([distance(own, target, 0) for own in simulated])
