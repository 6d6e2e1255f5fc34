"""Sequential ABC with a regression adjustment, from pyabc's prior, transition, adaptive distance and threshold.

Each generation proposes a fixed number of particles, and accepts those whose simulations are nearest to the data. So
its work is known beforehand, and can be spread over a cluster and stored.

With ten parameters no affordable threshold is narrow. So each accepted particle is moved as if its simulation had
matched exactly (Beaumont, Zhang & Balding 2002). That gives the posterior which the proposal would give as a prior, and
weights then trade the proposal for the true prior (Chen & Gutmann 2019).

A particle holds each parameter's normal score: its place in its flat prior, as a quantile of the standard normal.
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
from clusterrates.inference.systems.statistics import Observed

# Added to each count before its logarithm is taken, so that a few candidates more or less weigh little.
_SOFTENING = 5.0
# The kernel's scale over the particles' covariance, which gives proposals twice their variance. Wider ones reach
# where the adjustment fails, and narrower ones leave uneven weights.
_KERNEL_SCALE = 0.7
# This share of the weights is capped. They are of particles that the adjustment threw into the proposal's far tails.
_CAPPED = 0.01
_PARTICLES_A_TERM = 8
# Under this share of the greatest, a singular value is rounding error.
_RANK = 1e-8


class Particles(NamedTuple):
    """`scores` (n, parameters) with `weights` that sum to 1."""

    scores: Array
    weights: Array

    @property
    def effective(self) -> float:
        """The number of equally weighted particles that these are worth."""
        return float(pyabc.effective_sample_size(self.weights))


def proposals(names: Sequence[str], parents: Particles | None, count: int, rng: np.random.Generator) -> Array:
    """Scores (count, parameters) about the last generation's particles or, in the first, from the prior."""
    if parents is None:
        prior = _prior(names)
        return np.column_stack([prior[name].rvs(size=count, random_state=rng) for name in names])
    return _transition(names, parents, rng).rvs(count).to_numpy()


def accept(
    scores: Array, counts: Array, observed: Observed, share: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """That share of the scores whose counts (n, bins) are nearest to the observed, adjusted; and the threshold.

    Impossible proposals have counts of NaN. Each particle is adjusted to its own resample of the candidates, so
    together they include the doubt about which are planets.
    """
    is_possible = ~np.isnan(counts).any(axis=1)
    if is_possible.sum() < 2 * counts.shape[1]:
        raise ConvergenceError(
            f"Only {is_possible.sum():,} of {len(counts):,} proposals give a possible population. Narrow the priors."
        )
    scores, values = scores[is_possible], _logarithms(counts[is_possible])
    projection, correlations = _canonical(values, scores)
    features = values @ projection
    distances = _distances(features, _logarithms(observed.mean) @ projection, correlations)
    threshold = pyabc.QuantileEpsilon(alpha=min(share / is_possible.mean(), 0.5), weighted=False)
    threshold.initialize(0, lambda: pd.DataFrame({"distance": distances}), list, 1, {})
    is_near = distances <= threshold(0)

    targets = _logarithms(rng.choice(observed.resamples, is_near.sum())) @ projection
    return _adjusted(scores[is_near], features[is_near], targets), float(threshold(0))


def weighted(names: Sequence[str], scores: Array, parents: Particles | None, rng: np.random.Generator) -> Particles:
    """Accepted scores, each with its prior density over that of its being proposed from these parents."""
    weights = np.ones(len(scores))
    if parents is not None:
        by_name = dict(zip(names, scores.T, strict=True))
        weights = _prior(names).pdf(by_name) / _transition(names, parents, rng).pdf(by_name)
    if not np.median(weights) > 0:
        raise ConvergenceError("No population that the model can give is like these candidates. Widen its priors.")
    weights = np.minimum(weights, np.quantile(weights, 1 - _CAPPED))
    return Particles(scores, weights / weights.sum())


def _adjusted(scores: Array, features: Array, targets: Array) -> Array:
    """The scores as they would be at the targets, by a regression that is quadratic in the most telling features."""
    centre = features.mean(axis=0)
    quadratic = min(features.shape[1], int(np.sqrt(2 * len(scores) / _PARTICLES_A_TERM)))
    first, second = np.triu_indices(quadratic)

    def terms(values: Array) -> Array:
        offsets = values - centre
        return np.column_stack([np.ones(len(values)), offsets, offsets[:, first] * offsets[:, second]])

    coefficients = np.linalg.lstsq(terms(features), scores)[0]
    return scores + (terms(targets) - terms(features)) @ coefficients


def _logarithms(counts: Array) -> Array:
    return np.log(counts + _SOFTENING)


def _transition(names: Sequence[str], parents: Particles, rng: np.random.Generator) -> StudentTransition:
    transition = StudentTransition(rng, scaling=_KERNEL_SCALE, bandwidth=lambda samples, dimensions: 1.0)
    transition.fit(pd.DataFrame(parents.scores, columns=list(names)), parents.weights)
    return transition


def _prior(names: Sequence[str]) -> pyabc.Distribution:
    return pyabc.Distribution({name: pyabc.RV("norm") for name in names})


def _canonical(values: Array, scores: Array) -> tuple[Array, Array]:
    """The combinations of values that tell most of the scores, and how well each does: their canonical correlations.

    In a distance over all the bins, the noise of those that tell nothing would drown the rest.
    """
    left, singular, right = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    varies = singular > _RANK * singular[0]
    if not varies.any():
        raise ConvergenceError("Every simulated catalog is the same. Check that the model has planets in the domain.")
    directions, correlations, _ = np.linalg.svd(
        left[:, varies].T @ np.linalg.qr(scores - scores.mean(axis=0)).Q, full_matrices=False
    )
    return np.sqrt(len(values)) * right[varies].T / singular[varies] @ directions, correlations


def _distances(features: Array, observed: Array, correlations: Array) -> Array:
    """Each feature counts by its signal-to-noise ratio, in units of its scatter in this generation (Prangle 2017)."""
    # pyabc prints every weight.
    logging.getLogger("ABC").setLevel(logging.WARNING)
    names = [f"feature_{number}" for number in range(len(observed))]
    simulated = [dict(zip(names, own, strict=True)) for own in features.tolist()]
    target = dict(zip(names, observed.tolist(), strict=True))
    sample = pyabc.Sample()
    for own in simulated:
        sample.append(pyabc.Particle(0, pyabc.Parameter(), 1.0, own, np.inf))
    signal_to_noise = correlations / np.sqrt(np.maximum(1 - correlations**2, _RANK))
    distance = pyabc.AdaptivePNormDistance(p=2, fixed_weights=dict(zip(names, signal_to_noise.tolist(), strict=True)))
    distance.initialize(0, lambda: sample, target, len(simulated))
    return np.array([distance(own, target, 0) for own in simulated])
