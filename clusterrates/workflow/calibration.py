"""Bias and coverage over many simulated surveys."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterrates.analysis.calibration import fit_pool_member, fit_survey
from clusterrates.analysis.instellation import EXTRAPOLATIONS
from clusterrates.analysis.whole_catalog import Target
from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.errors import InputError
from clusterrates.loading.survey import Survey
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.results.results import Results
from clusterrates.steps import Step, given, path
from clusterrates.workflow.driver import Folder, carry_out, read_inputs
from clusterrates.workflow.origin import origin_of
from clusterrates.workflow.plan import Plan

if TYPE_CHECKING:
    from distributed import Client


def calibrate(
    config: ConfigSource = None,
    *,
    out: Folder,
    surveys: int = 400,
    pool: int = 24,
    score_cuts: Sequence[float] = (0.0,),
    abc: bool = False,
    corrected_only: bool = False,
    client: "Client | None" = None,
    cluster: str = "local",
    workers: int | None = None,
    seed: int | None = None,
    replace: bool = False,
    quiet: bool = False,
) -> Results:
    """Simulate the config's survey with seeds 1 to `surveys`, and fit the true model to each.

    The surveys share their stars, and so one sum over them, and take their V, E and F in turn from `pool` fits.
    """
    values = load_config(config, seed=seed).model_dump()
    values |= {"score_cuts": score_cuts, "abc": values["abc"] | {"score_cuts": score_cuts if abc else ()}}
    settings = load_config(values)
    if not settings.simulation or not all(catalog.thresholds for catalog in settings.catalogs.values()):
        raise InputError("calibrate needs a config with a simulation, and thresholds for every catalog.")
    if settings.simulation.model not in (None, HABITABLE_ZONE, next(iter(settings.models))):
        raise InputError("calibrate fits the first model, so that must be the true one. Put it first under [models].")
    if abc and (settings.simulation.model == HABITABLE_ZONE or settings.poisson.radius_uncertainty):
        raise InputError("ABC has neither habitable-zone fits nor radius errors. Calibrate those without it.")
    if surveys < 2 or pool < 1:
        raise InputError(f"expected at least 2 surveys and a pool of at least 1, got {surveys} and {pool}")
    plan = calibration_plan(read_inputs(settings, ".", quiet=quiet), surveys, pool, corrected_only)
    origin = origin_of(
        config, out, seed=seed, pool=pool, score_cuts=settings.score_cuts, abc=abc, corrected_only=corrected_only
    )
    return carry_out(plan, out, client, cluster, workers, quiet=quiet, origin=origin, replace=replace)


def calibration_plan(survey: Survey, surveys: int, pool: int, corrected_only: bool) -> Plan:
    plan, config = Plan(survey), survey.config
    searched = plan.cases.searched
    recipe = dataclasses.replace(plan.recipe(), corrections=(True,)) if corrected_only else plan.recipe()
    shared = given("universe", searched.universe), given("stars", searched.stars.table), config, recipe
    members = [
        Step(path("calibration", "pool", member), fit_pool_member, *shared, member, seed=config.seed)
        for member in range(min(pool, surveys))
    ]
    fitting = _targets(plan), given("estimators", survey.estimators)
    for seed in range(1, surveys + 1):
        arguments = *shared, seed, members[seed % len(members)], *fitting
        step = Step(path("calibration", "surveys", seed), fit_survey, *arguments, seed=config.seed)
        plan.add("calibration", step, seed=seed)
    return plan


def _targets(plan: Plan) -> list[tuple[Step, Step]]:
    config = plan.config
    if not (config.habitable_zone and config.simulation and config.simulation.model == HABITABLE_ZONE):
        return [plan.target(sample) for sample in (ALL_STARS, *config.subsamples)]
    model = HabitableZonePowerLaw(config.habitable_zone)
    return [
        (given("target", Target(model, model.window, extrapolation=bound)), plan.cases.instellation_sum(bound))
        for bound in EXTRAPOLATIONS
    ]
