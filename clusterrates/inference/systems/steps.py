"""A fit of systems as steps: each generation's proposals, its simulations in batches, and the finished posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from scipy.special import ndtr

from clusterrates.arrays import Array
from clusterrates.config.settings import ABC
from clusterrates.errors import ConvergenceError, InputError
from clusterrates.inference.observations import observe, split_candidates
from clusterrates.inference.posterior import posterior_dataset, vectors_of
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.systems.architectures import SYSTEMS, compare_architectures
from clusterrates.inference.systems.statistics import Observed, bin_edges, histograms, observed_counts
from clusterrates.populations.systems import Systems
from clusterrates.sampling.parameters import Prior
from clusterrates.steps import Step
from clusterrates.survey.survey import Survey

# pyabc and numba take seconds to import, so the functions that need them import them.
if TYPE_CHECKING:
    from clusterrates.inference.systems.generations import Particles

# A generation accepts one in so many proposals. The last has this many times the particles, for the posterior's sake.
_PROPOSALS_A_PARTICLE = 4
_LAST_GENERATION = 8
_DRAWS_A_PARTICLE = 2
# Each of these is about a second's work.
_SIMULATIONS_A_BATCH = 250
_DRAWS_A_BATCH = 100
# A parameter is vague if its 95% interval spans this share of its prior.
_VAGUE = 1 / 3
_FEWEST_CANDIDATES = 10


@dataclass(frozen=True)
class Prepared:
    """The `setup`, whose model has its shape, and the counts that simulations are compared with."""

    setup: FitSetup
    observed: Observed

    @property
    def model(self) -> Systems:
        """The generator."""
        return self.setup.model.systems

    @property
    def names(self) -> list[str]:
        """Those of the fitted parameters."""
        return [parameter.name for parameter in self.model.parameters]

    def vectors(self, scores: Array) -> Array:
        """The parameter vectors that have these normal scores. They lie strictly inside their limits."""
        prior = Prior(self.model.parameters)
        return prior.low + (prior.high - prior.low) * ndtr(scores).clip(1e-9, 1 - 1e-9)


def systems_steps(survey: Step, shape: Step | None, setup: FitSetup, name: str, seed: int) -> Step:
    """The step NAME/posterior. `shape` is the step of the map's posterior, for a model that needs it."""
    assert isinstance(setup.engine, ABC)
    particles = setup.engine.particles
    sizes = [particles] * (setup.engine.generations - 1) + [_LAST_GENERATION * particles]
    prepared = Step(f"{name}/setup", prepare, survey, shape, setup, seed=seed, stored=False)

    before: tuple[Step, ...] = ()
    for number, size in enumerate(sizes):
        count = _PROPOSALS_A_PARTICLE * size
        proposals = Step(f"work/{name}/{number}/proposals", propose, prepared, count, *before, seed=seed)
        simulations = [
            Step(f"work/{name}/{number}/{first}", simulate, survey, prepared, proposals, first, seed=seed)
            for first in range(0, count, _SIMULATIONS_A_BATCH)
        ]
        before = (proposals, *simulations)

    count = _DRAWS_A_PARTICLE * particles
    draws = Step(f"work/{name}/draws", posterior_draws, prepared, count, *before, seed=seed)
    predictions = [
        Step(f"work/{name}/predictions/{first}", predict, survey, prepared, draws, first, seed=seed)
        for first in range(0, count, _DRAWS_A_BATCH)
    ]
    return Step(f"{name}/posterior", finish, survey, prepared, draws, *predictions, seed=seed)


def prepare(survey: Survey, shape: xr.Dataset | None, setup: FitSetup, rng: np.random.Generator) -> Prepared:
    """The model with any shape from the map's posterior, and the real catalog's counts."""
    candidates, _ = split_candidates(survey, setup.grid.window)
    if len(candidates) < _FEWEST_CANDIDATES:
        raise InputError(
            f"A fit of systems needs at least {_FEWEST_CANDIDATES} candidates, and the domain has {len(candidates)}. "
            "Widen it, or fit another model."
        )
    if shape is not None:
        assert setup.shape
        fitted_map = setup.shape.model.restored(shape).field
        vectors = vectors_of(shape)
        vectors = vectors.reshape(-1, vectors.shape[-1])
        observed = observe(survey, setup)
        (detections,) = fitted_map.expected_count(observed.nodes, observed.completeness)(vectors[None])
        setup = replace(setup, model=setup.model.systems.shaped_by(fitted_map, vectors, detections))
    return Prepared(setup, observed_counts(survey, setup, rng))


def propose(prepared: Prepared, count: int, *before: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """A generation's `scores` and their `parents`, given the proposals and simulations of any generation before it.

    Its attributes are the record of those generations.
    """
    from clusterrates.inference.systems.generations import proposals

    parents, record = _particles(prepared, rng, *before) if before else (None, {})
    scores = proposals(prepared.names, parents, count, rng)
    generation = xr.Dataset({"scores": (("draw", "parameter"), scores)}, attrs=record)
    if parents is None:
        return generation
    return generation.assign(parents=(("parent", "parameter"), parents.scores), weights=("parent", parents.weights))


def simulate(
    survey: Survey, prepared: Prepared, proposals: xr.Dataset, first: int, rng: np.random.Generator
) -> xr.Dataset:
    """The `counts` (draw, bin) of one batch of proposals."""
    vectors = prepared.vectors(proposals["scores"].to_numpy()[first : first + _SIMULATIONS_A_BATCH])
    return xr.Dataset({"counts": (("draw", "bin"), _simulated_counts(survey, prepared, vectors, rng))})


def posterior_draws(prepared: Prepared, count: int, *last: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """Equally weighted `vectors`, from the last generation's proposals and simulations."""
    from clusterrates.inference.abc.engine import FEWEST_EFFECTIVE_PARTICLES, resample

    particles, record = _particles(prepared, rng, *last)
    if particles.effective < FEWEST_EFFECTIVE_PARTICLES:
        raise ConvergenceError(
            f"ABC ends with only {particles.effective:.0f} effective particles; raise abc.particles or abc.generations"
        )
    vectors = prepared.vectors(particles.scores[resample(particles.weights, count, rng)])
    return xr.Dataset({"vectors": (("draw", "parameter"), vectors)}, attrs=record)


def predict(survey: Survey, prepared: Prepared, draws: xr.Dataset, first: int, rng: np.random.Generator) -> xr.Dataset:
    """For one batch of the posterior's draws, a simulation's `counts` and the model's `census`."""
    model = prepared.model
    vectors = draws["vectors"].to_numpy()[first : first + _DRAWS_A_BATCH]
    census = np.full((len(vectors), 1 + model.cells), np.nan, np.float32)
    for row, vector in zip(census, vectors, strict=True):
        if (own := model.census(model.values(vector), rng)) is not None:
            row[:] = own
    counts = _simulated_counts(survey, prepared, vectors, rng)
    return xr.Dataset({"counts": (("draw", "bin"), counts), "census": (("draw", "cell"), census)})


def finish(
    survey: Survey, prepared: Prepared, draws: xr.Dataset, *predictions: xr.Dataset, rng: np.random.Generator
) -> xr.Dataset:
    """The posterior with every reported quantity, and its predictions beside the real catalog."""
    counts, census = _joined(predictions, "counts"), _joined(predictions, "census")
    # The adjustment can carry a draw to where no population is possible.
    is_possible = ~np.isnan(counts).any(axis=1) & (census[:, 0] > 0)
    if is_possible.mean() < 0.5:
        raise ConvergenceError("No population that the model can give is like these candidates. Widen its priors.")
    vectors = np.hstack([draws["vectors"].to_numpy(), census])[is_possible]

    posterior = posterior_dataset(None, vectors[None], survey, replace(prepared.setup, is_checked=False), rng)
    effective = min(draws.attrs["effective_particles"][-1], len(vectors))
    for values in posterior.values():
        values.attrs["effective_samples"] = effective
    for name in ("host_share", "planets_per_host"):
        posterior[name].attrs["at_prior_limit"] |= _hosts_rest_on_prior(prepared.model, posterior)
    architectures = compare_architectures(prepared.model, vectors, prepared.observed, counts[is_possible], rng)
    record = {name: own[1:] if isinstance(own, list) else own for name, own in draws.attrs.items()}
    return posterior.assign_attrs(record, **{SYSTEMS: architectures.to_json()})


def _hosts_rest_on_prior(model: Systems, posterior: xr.Dataset) -> int:
    """1 if the prior partly sets F0, or cuts a parameter that bears on the hosts, or the data leave one vague."""
    is_set_by_prior = [posterior["F0"].attrs["at_prior_limit"]]
    for name in model.parameters_of_hosts:
        draws = posterior[name]
        is_vague = np.ptp(np.quantile(draws, [0.025, 0.975])) > _VAGUE * np.ptp(draws.attrs["prior"])
        is_set_by_prior.append(draws.attrs["at_prior_limit"] or is_vague)
    return int(any(is_set_by_prior))


def _particles(
    prepared: Prepared, rng: np.random.Generator, generation: xr.Dataset, *simulations: xr.Dataset
) -> tuple[Particles, dict[str, Any]]:
    """A generation's particles, and the record of the generations up to it."""
    from clusterrates.inference.systems.generations import Particles, accept, weighted

    is_measured = ~np.isnan(prepared.observed.mean)
    counts = _joined(simulations, "counts")[:, is_measured]
    observed = Observed(*(own[..., is_measured] for own in prepared.observed))
    scores, threshold = accept(generation["scores"].to_numpy(), counts, observed, 1 / _PROPOSALS_A_PARTICLE, rng)
    parents = None
    if "parents" in generation:
        parents = Particles(generation["parents"].to_numpy(), generation["weights"].to_numpy())
    particles = weighted(prepared.names, scores, parents, rng)

    latest = {
        "threshold": threshold,
        "acceptance": len(scores) / len(counts),
        "effective_particles": particles.effective,
    }
    record: dict[str, Any] = {name: [*generation.attrs.get(name, []), value] for name, value in latest.items()}
    return particles, record | {"proposals": generation.attrs.get("proposals", 0) + len(counts)}


def _simulated_counts(survey: Survey, prepared: Prepared, vectors: Array, rng: np.random.Generator) -> Array:
    """Shape (vectors, bins), with NaN where no population is possible."""
    from clusterrates.inference.systems.forward import Observer

    observer, edges = Observer(survey, prepared.model), bin_edges(prepared.model.domain)
    counts = np.full((len(vectors), len(prepared.observed.mean)), np.nan, np.float32)
    for row, vector in zip(counts, vectors, strict=True):
        if catalog := observer.catalog(prepared.model.values(vector), rng):
            row[:] = histograms(catalog, edges)
    return counts


def _joined(batches: Sequence[xr.Dataset], name: str) -> Array:
    return np.concatenate([batch[name].to_numpy() for batch in batches], dtype=float)
