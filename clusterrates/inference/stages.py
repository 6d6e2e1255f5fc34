"""A fit as steps: prepare the model, sample it in batches, and finish the posterior. Every fit goes through these."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.approximate import AbcEngine
from clusterrates.inference.coarse import coarsened, fewest_nodes
from clusterrates.inference.engine import Engine
from clusterrates.inference.field_engine import FieldEngine
from clusterrates.inference.likelihood import log_posterior, peak
from clusterrates.inference.observations import observe
from clusterrates.inference.poisson import PoissonEngine
from clusterrates.inference.posterior import posterior_dataset
from clusterrates.inference.prior_limits import abandoned, revised_limits
from clusterrates.inference.quick_look import QuickLookEngine
from clusterrates.inference.resolution import needed_refinement
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.systems.steps import systems_steps
from clusterrates.sampling.laplace import gaussian_axes
from clusterrates.sampling.parameters import Prior
from clusterrates.steps import Step
from clusterrates.survey.survey import Survey

ENGINES: dict[str, Engine] = {
    "parameters": PoissonEngine(),
    "quick_look": QuickLookEngine(),
    "field": FieldEngine(),
    "abc": AbcEngine(),
}
_DRAWS_OF_A_WEIGHTED_FIT = 100
# A fit with wider priors may take this many times the steps of the first, and this many more.
_PATIENCE = 6
_EXTRA_STEPS = 1500
# The likelihood on a few nodes is tried this far from the start, in logits, and then this many σ from the peak.
_FIRST_PROBE = 0.5
_PROBED_SIGMAS = 3


def fit_steps(survey: Step, setup: FitSetup, name: str, seed: int) -> Step:
    """The step NAME/posterior, given the step of a tabulated survey. The name and seed decide its random numbers."""
    if setup.model.systems:
        shape = fit_steps(survey, setup.shape, f"{name}/shape", seed) if setup.shape else None
        return systems_steps(survey, shape, setup, name, seed)
    prepared = Step(f"{name}/setup", prepare, survey, setup, seed=seed, stored=False)
    batches = [
        Step(f"work/{name}/{batch}", sample_batch, survey, prepared, batch, seed=seed)
        for batch in range(ENGINES[setup.sampler].batches(setup))
    ]
    return Step(f"{name}/posterior", finish, survey, prepared, *batches, seed=seed)


def prepare(survey: Survey, setup: FitSetup, rng: np.random.Generator) -> FitSetup:
    """The setup with its model informed by the data, priors and a grid that hold the posterior, and a tuned engine."""
    observed = observe(survey, replace(setup, errors={}))
    resamples = ENGINES[setup.sampler].resamples(setup)
    draws = _DRAWS_OF_A_WEIGHTED_FIT if resamples is None else len(resamples)
    data = observed.nodes, observed.completeness[0], observed.planets, observed.weights[0]
    setup = replace(setup, model=setup.model.informed_by(*data, draws, rng))
    return _tuned(survey, setup if setup.model.field else _at_the_peak(survey, setup), rng)


def sample_batch(survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
    """One batch of the engine's draws."""
    return ENGINES[setup.sampler].sample(survey, setup, batch, rng)


def finish(survey: Survey, setup: FitSetup, *batches: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """The posterior with every reported quantity. If a default prior or the grid has shaped it, it is sampled again."""
    engine = ENGINES[setup.sampler]
    most_steps = _most_steps(batches[0])
    while not setup.is_quick_look and (revised := _revised(survey, setup, _vectors(batches))):
        try:
            is_near = revised.node_counts != setup.node_counts
            trial = revised if is_near else _tuned(survey, _within_steps(revised, setup, most_steps), rng)
            if _limits(trial) != _limits(setup):
                batches = tuple(sample_batch(survey, trial, batch, rng) for batch in range(len(batches)))
            setup = replace(trial, engine=setup.engine)
        except ConvergenceError as error:
            setup = _giving_up(setup, revised, error)

    posterior = posterior_dataset(engine.resamples(setup), _vectors(batches), survey, setup, rng)
    for name, values in posterior.items():
        values.attrs["effective_samples"] = engine.effective_samples(str(name), values.to_numpy(), batches, setup)
    return posterior.assign_attrs(engine.diagnostics(batches), **setup.resolution)


def _at_the_peak(survey: Survey, setup: FitSetup) -> FitSetup:
    """The setup that starts at the posterior's peak, with priors and nodes that serve there."""
    first_steps = _FIRST_PROBE * np.eye(len(setup.model.parameters))
    setup = _with_enough_nodes(survey, setup, _about_the_start(setup, first_steps), afresh=True)
    while True:
        model = setup.model.for_resamples(None)
        observed = coarsened(observe(survey, setup), setup.node_counts)
        best = peak(model, observed)
        at_best = _starting_at(setup, best)
        prior = Prior(at_best.model.parameters)
        axes = gaussian_axes(log_posterior(model, observed, observed.weights), prior.to_logit(prior.start))
        finer = _with_enough_nodes(survey, setup, _about_the_start(at_best, _PROBED_SIGMAS * axes))
        if finer.node_counts != setup.node_counts:
            # The peak may have been an artefact of the few nodes, so it is sought again from the start.
            setup = finer
        elif revised := _revised(survey, at_best, best[None]):
            setup = revised
        else:
            return at_best


def _about_the_start(setup: FitSetup, steps: Array) -> Array:
    """The parameters' starts, and the vectors that lie these steps in logits to either side."""
    prior = Prior(setup.model.parameters)
    return prior.from_logit(prior.to_logit(prior.start) + np.vstack([np.zeros(len(steps)), steps, -steps]))


def _tuned(survey: Survey, setup: FitSetup, rng: np.random.Generator) -> FitSetup:
    """The setup with the engine's tuning, once a quick exploration finds that its priors and grid need no change."""
    engine = ENGINES[setup.sampler]
    explored = engine.explore(survey, setup, rng)
    most_steps = 0 if explored is None else _most_steps(explored)
    while explored is not None and (revised := _revised(survey, setup, _vectors([explored]))):
        if revised.node_counts != setup.node_counts and revised.refinement == setup.refinement:
            # The draws still show roughly where the posterior lies.
            setup = revised
            continue
        try:
            explored = engine.explore(survey, _within_steps(revised, setup, most_steps), rng)
            setup = revised
        except ConvergenceError as error:
            setup = _giving_up(setup, revised, error)
    return replace(setup, tuning=engine.tuning(survey, setup, explored, rng))


def _revised(survey: Survey, setup: FitSetup, vectors: Array) -> FitSetup | None:
    """The setup with the grid, or failing that the priors, that these draws call for. None if it needs no change."""
    if setup.model.field:
        # A field's cells are integrated exactly, and its priors have no limit that could cut it.
        return None
    vectors = vectors.reshape(-1, vectors.shape[-1])
    refinement = needed_refinement(survey, setup.model, vectors, setup.refinement)
    finer = _with_enough_nodes(survey, replace(setup, refinement=refinement), vectors)
    if finer.resolution != setup.resolution:
        return finer
    parameters = revised_limits(setup.model.for_resamples(None), observe(survey, setup), vectors)
    if parameters == tuple(setup.model.parameters):
        return None
    return replace(setup, model=setup.model.with_parameters(parameters))


def _with_enough_nodes(survey: Survey, setup: FitSetup, vectors: Array, afresh: bool = False) -> FitSetup:
    least = None if afresh else setup.node_counts
    return replace(setup, node_counts=fewest_nodes(setup.model, observe(survey, setup), vectors, least))


def _giving_up(sampled: FitSetup, too_vague: FitSetup, error: ConvergenceError) -> FitSetup:
    """The setup that keeps its priors, since wider ones could not be sampled. A finer grid is not given up."""
    if too_vague.resolution != sampled.resolution:
        raise error
    parameters = abandoned(sampled.model.parameters, too_vague.model.parameters)
    return replace(sampled, model=sampled.model.with_parameters(parameters))


def _limits(setup: FitSetup) -> tuple[object, ...]:
    """All that a posterior's draws depend on, of what may be revised."""
    return setup.resolution, *((parameter.low, parameter.high) for parameter in setup.model.parameters)


def _most_steps(batch: xr.Dataset) -> int:
    return _PATIENCE * batch.attrs.get("steps", 0) + _EXTRA_STEPS


def _within_steps(revised: FitSetup, sampled: FitSetup, most_steps: int) -> FitSetup:
    """The revised setup, with a lower limit on the length of its chains if it only has wider priors."""
    if revised.resolution != sampled.resolution or most_steps >= getattr(revised.engine, "max_steps", 0):
        return revised
    return replace(revised, engine=revised.engine.model_copy(update={"max_steps": most_steps}))


def _starting_at(setup: FitSetup, vector: Array) -> FitSetup:
    """The setup whose sampling sets out from a vector, or from just inside any limit that it lies on."""
    parameters = []
    for parameter, value in zip(setup.model.parameters, vector, strict=True):
        margin = 1e-12 * (parameter.high - parameter.low)
        start = np.clip(value, parameter.low + margin, parameter.high - margin)
        parameters.append(replace(parameter, start=float(start)))
    return replace(setup, model=setup.model.with_parameters(parameters))


def _vectors(batches: Sequence[xr.Dataset]) -> Array:
    """All draws, shape (chain, draw, parameter)."""
    return np.concatenate([batch["draws"].to_numpy() for batch in batches], dtype=float)
