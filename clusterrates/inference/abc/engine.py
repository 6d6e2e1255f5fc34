"""The posterior of a population model by approximate Bayesian computation (ABC)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import Points
from clusterrates.config.settings import ABC
from clusterrates.errors import ConvergenceError
from clusterrates.inference.abc.forward import ForwardModel
from clusterrates.populations.base import Population

_DRAWS_PER_PARTICLE = 8
FEWEST_EFFECTIVE_PARTICLES = 30


@dataclass(frozen=True)
class AbcSample:
    """Equally weighted draws from an ABC posterior.

    Attributes:
        vectors: Shape (draws, parameters), in the order of the model's parameters.
        effective_samples: The number of independent draws that they are worth.
        attrs: `particles` in a generation, `proposals` simulated in all, and the `threshold`, `acceptance` and
            `effective_particles` of each generation after the first, which is the prior. Where bins are fitted one
            by one, these three and `effective_samples` are those of the bin with the fewest.
    """

    vectors: Array
    effective_samples: float
    attrs: dict[str, Any]


def sample_abc(
    model: Population,
    nodes: Points,
    completeness: Array,
    planets: Points,
    weights: Array,
    settings: ABC,
    rng: np.random.Generator,
) -> AbcSample:
    """Fit a model by comparing the catalogs that it would give with the candidates.

    Args:
        model: A population on two axes.
        nodes: The grid's increasing nodes along each axis.
        completeness: Summed over the stars, with shape (1, first axis, second axis).
        planets: The candidates' values on each axis. There may be none.
        weights: What each candidate counts for, such as its reliability, with shape (planets,).
        settings: The number of particles, and when to stop.
        rng: The source of every random number.
    """
    # Importing numba takes time that only a fit should spend.
    from clusterrates.inference.abc.distance import forward_models

    forwards = forward_models(model, nodes, completeness, planets, weights)
    parts = [sample_forward_model(forward, settings, rng) for forward in forwards]
    weakest = min(parts, key=lambda part: part.effective_samples)
    return AbcSample(
        vectors=np.hstack([part.vectors for part in parts]),
        effective_samples=weakest.effective_samples,
        attrs=weakest.attrs | {"proposals": sum(part.attrs["proposals"] for part in parts)},
    )


def sample_forward_model(forward: ForwardModel, settings: ABC, rng: np.random.Generator) -> AbcSample:
    """Fit any simulator with its distance. A ConvergenceError says if the result could not be trusted."""
    # Importing pyabc takes seconds, and brings Dask's scheduler with it.
    from clusterrates.inference.abc.smc import run_smc

    particles, weights, attrs = run_smc(forward, settings, rng)
    effective = float(1 / (weights**2).sum())
    if effective < FEWEST_EFFECTIVE_PARTICLES:
        raise ConvergenceError(f"ABC ends with only {effective:.0f} effective particles; raise abc.particles")
    chosen = resample(weights, _DRAWS_PER_PARTICLE * settings.particles, rng)
    return AbcSample(particles[chosen], effective, attrs)


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Shuffled indices in proportion to weights that sum to 1, by systematic resampling, which adds almost no noise."""
    positions = (np.arange(count) + rng.random()) / count
    return rng.permutation(np.searchsorted(np.cumsum(weights)[:-1], positions))
