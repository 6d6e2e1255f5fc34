"""One population Monte Carlo fit (Beaumont et al. 2009), run by pyabc's ABCSMC."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.config.settings import ABC
from clusterrates.errors import ConvergenceError
from clusterrates.inference.posterior import posterior_dataset
from clusterrates.inference.problem import Case
from clusterrates.populations.base import Population, Region
from clusterrates.sampling.parameters import Prior

THRESHOLD_QUANTILE = 0.75
# Times pyabc's default covariance, which is so narrow that a few particles take most of the weight.
KERNEL_SCALING = 5.0
_GENERATIONS_PER_PARAMETER = 100
_MOST_POPULATIONS = 6
_DRAWS_PER_PARTICLE = 8


def fit_abc(
    model: Population, case: Case, corrected: bool, boxes: Mapping[str, Region], settings: ABC, rng: np.random.Generator
) -> xr.Dataset:
    """The last generation, resampled to equal weights. Its attributes hold the record of every generation."""
    import pyabc

    from clusterrates.inference.abc.distance import make_distance
    from clusterrates.inference.abc.history import MemoryHistory
    from clusterrates.inference.abc.sampler import BatchSampler

    logging.getLogger("ABC").setLevel(logging.WARNING)
    problem = case.problem()
    weights = problem.reliability[0] if corrected else np.ones(len(problem.planets))
    distance = make_distance(model, problem, weights)
    prior = Prior(model.parameters)

    def simulate(theta: Mapping[str, float]) -> dict[str, Any]:
        return {"distance": distance(np.array([[theta[name] for name in prior.names]]), np.inf, rng)[0]}

    smc = pyabc.ABCSMC(
        simulate,
        pyabc.Distribution(**{p.name: pyabc.RV("uniform", p.low, p.high - p.low) for p in model.parameters}),
        _measured_distance,
        population_size=settings.particles,
        transitions=pyabc.MultivariateNormalTransition(scaling=KERNEL_SCALING),
        eps=pyabc.QuantileEpsilon(initial_epsilon=np.finfo(float).max, alpha=THRESHOLD_QUANTILE, weighted=False),
        sampler=(sampler := BatchSampler(prior, distance, rng)),
    )
    history = MemoryHistory()
    smc.x_0, smc.history = {}, history
    smc.run(
        min_acceptance_rate=settings.min_acceptance, max_nr_populations=_GENERATIONS_PER_PARAMETER * len(prior.names)
    )

    record = history.get_all_populations()
    acceptance = settings.particles / record["samples"]
    if acceptance.iloc[-1] >= settings.min_acceptance and record["epsilon"].iloc[-1] > 0:
        raise ConvergenceError(f"ABC still accepts {acceptance.iloc[-1]:.1%} after {len(record)} generations")
    # One particle in a far tail can take much of the weight. Then more are drawn at the last threshold.
    vectors, weights = history.particles.to_numpy(), history.weights / (history.weights**2).sum()
    while weights.sum() < settings.particles / 2 and len(vectors) < _MOST_POPULATIONS * settings.particles:
        most = settings.particles / settings.min_acceptance
        more, share, _ = sampler.draw(settings.particles, smc.transitions[0], record["epsilon"].iloc[-1], most)
        # Each population counts by its effective size, which is then the sum of its weights.
        vectors, weights = np.vstack([vectors, more]), np.append(weights, share / (share**2).sum())
    if (effective := weights.sum()) < 30:
        raise ConvergenceError(f"ABC ends with only {effective:.0f} effective particles; raise abc.particles")
    # Systematic resampling, which adds almost no noise.
    count = _DRAWS_PER_PARTICLE * settings.particles
    chosen = np.searchsorted(np.cumsum(weights)[:-1] / effective, (np.arange(count) + rng.random()) / count)
    posterior = posterior_dataset(model, vectors[rng.permutation(chosen)][None], boxes)
    for values in posterior.values():
        values.attrs["effective_samples"] = float(effective)
    return posterior.assign_attrs(
        particles=settings.particles,
        threshold=record["epsilon"].tolist()[1:],
        acceptance=acceptance.tolist()[1:],
        effective_particles=record["effective_particles"].tolist()[1:],
        proposals=int(history.total_nr_simulations),
    )


def _measured_distance(simulated: Mapping[str, float], observed: Mapping[str, float]) -> float:
    return simulated["distance"]
