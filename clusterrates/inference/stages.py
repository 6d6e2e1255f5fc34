"""A fit as steps: prepare the model, sample it in batches, and finish the posterior. Every fit goes through these."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.approximate import AbcEngine
from clusterrates.inference.engine import Engine
from clusterrates.inference.likelihood import peak
from clusterrates.inference.observations import observe
from clusterrates.inference.poisson import PoissonEngine
from clusterrates.inference.posterior import posterior_dataset
from clusterrates.inference.prior_limits import abandoned, revised_limits
from clusterrates.inference.resolution import needed_refinement
from clusterrates.inference.setup import FitSetup
from clusterrates.steps import Step
from clusterrates.survey.survey import Survey

ENGINES: dict[str, Engine] = {"poisson": PoissonEngine(), "abc": AbcEngine()}
_DRAWS_OF_A_WEIGHTED_FIT = 100
# A fit with wider priors may take this many times the steps of the first, and this many more.
_PATIENCE = 6
_EXTRA_STEPS = 1500


def fit_steps(survey: Step, setup: FitSetup, name: str, seed: int) -> Step:
    """The step NAME/posterior, given the step of a tabulated survey. The name and seed decide its random numbers."""
    prepared = Step(f"{name}/setup", prepare, survey, setup, seed=seed, stored=False)
    batches = [
        Step(f"work/{name}/{batch}", sample_batch, survey, prepared, batch, seed=seed)
        for batch in range(ENGINES[setup.method].batches(setup))
    ]
    return Step(f"{name}/posterior", finish, survey, prepared, *batches, seed=seed)


def prepare(survey: Survey, setup: FitSetup, rng: np.random.Generator) -> FitSetup:
    """The setup with its model informed by the data, and with priors and a grid that hold the posterior's peak."""
    observed = observe(survey, replace(setup, errors={}))
    resamples = ENGINES[setup.method].resamples(setup)
    draws = _DRAWS_OF_A_WEIGHTED_FIT if resamples is None else len(resamples)
    data = observed.nodes, observed.completeness[0], observed.planets, observed.weights[0]
    setup = replace(setup, model=setup.model.informed_by(*data, draws, rng))
    while True:
        best = peak(setup.model.for_resamples(None), observe(survey, setup))
        setup = _starting_at(setup, best)
        revised = _revised(survey, setup, best[None])
        if revised is None:
            return setup
        setup = revised


def sample_batch(survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
    """One batch of the engine's draws."""
    return ENGINES[setup.method].sample(survey, setup, batch, rng)


def finish(survey: Survey, setup: FitSetup, *batches: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """The posterior with every reported quantity. If a default prior or the grid has shaped it, it is sampled again."""
    engine = ENGINES[setup.method]
    most_steps = _PATIENCE * batches[0].attrs.get("steps", 0) + _EXTRA_STEPS
    while revised := _revised(survey, setup, _vectors(batches)):
        is_only_wider = revised.refinement == setup.refinement
        if is_only_wider and engine.pilot(setup):
            revised = _settled_by_pilots(survey, setup, revised, most_steps, rng)
        try:
            if _limits(revised) != _limits(setup):
                trial = _within_steps(revised, most_steps) if is_only_wider else revised
                batches = tuple(sample_batch(survey, trial, batch, rng) for batch in range(len(batches)))
            setup = revised
        except ConvergenceError:
            if not is_only_wider:
                raise
            setup = _giving_up(setup, revised)

    model = setup.model.for_resamples(engine.resamples(setup))
    posterior = posterior_dataset(model, _vectors(batches), survey, setup)
    for name, values in posterior.items():
        values.attrs["effective_samples"] = engine.effective_samples(str(name), values.to_numpy(), batches, setup)
    return posterior.assign_attrs(engine.diagnostics(batches), refinement=list(setup.refinement))


def _settled_by_pilots(
    survey: Survey, sampled: FitSetup, wider: FitSetup, most_steps: int, rng: np.random.Generator
) -> FitSetup:
    """The setup at which widening ends, as far as quick, rough fits can tell. `sampled` is one that was fitted."""
    vectors = None
    while True:
        pilot = ENGINES[wider.method].pilot(wider)
        assert pilot
        try:
            vectors = _vectors([sample_batch(survey, _within_steps(pilot, most_steps), 0, rng)])
            sampled = wider
        except ConvergenceError:
            sampled = _giving_up(sampled, wider)
        still_wider = None if vectors is None else _with_revised_limits(survey, sampled, vectors)
        if still_wider is None:
            return sampled
        wider = still_wider


def _giving_up(sampled: FitSetup, too_vague: FitSetup) -> FitSetup:
    parameters = abandoned(sampled.model.parameters, too_vague.model.parameters)
    return replace(sampled, model=sampled.model.with_parameters(parameters))


def _limits(setup: FitSetup) -> tuple[object, ...]:
    """All that a posterior's draws depend on, of what may be revised."""
    return setup.refinement, *((parameter.low, parameter.high) for parameter in setup.model.parameters)


def _revised(survey: Survey, setup: FitSetup, vectors: Array) -> FitSetup | None:
    """The setup with the grid, or failing that the priors, that these draws call for. None if it needs no change."""
    refinement = needed_refinement(survey, setup.model, vectors.reshape(-1, vectors.shape[-1]), setup.refinement)
    if refinement != setup.refinement:
        return replace(setup, refinement=refinement)
    return _with_revised_limits(survey, setup, vectors)


def _with_revised_limits(survey: Survey, setup: FitSetup, vectors: Array) -> FitSetup | None:
    vectors = vectors.reshape(-1, vectors.shape[-1])
    parameters = revised_limits(setup.model.for_resamples(None), observe(survey, setup), vectors)
    if parameters == tuple(setup.model.parameters):
        return None
    return replace(setup, model=setup.model.with_parameters(parameters))


def _within_steps(setup: FitSetup, most_steps: int) -> FitSetup:
    """The setup with a lower limit on the length of its chains, if its engine has one."""
    if most_steps >= getattr(setup.engine, "max_steps", 0):
        return setup
    return replace(setup, engine=setup.engine.model_copy(update={"max_steps": most_steps}))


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
    return np.concatenate([batch["draws"].to_numpy() for batch in batches])
