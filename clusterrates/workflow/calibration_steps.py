"""The steps of a calibration: simulate a survey, and fit it knowing nothing of its truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
import xarray as xr

from clusterrates.config.settings import Config
from clusterrates.inference.estimators import Estimator
from clusterrates.loading.catalog_steps import CatalogSteps, SearchTables
from clusterrates.loading.catalogs import OBSERVED, VettedCatalog
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.run_inputs import RunInputs
from clusterrates.loading.signals import make_signals
from clusterrates.loading.simulated import Universe
from clusterrates.steps import Step, evaluate, given, path
from clusterrates.vetting.ranges import Ranges
from clusterrates.workflow.many_catalogs import WantedFit, case_rates, quick_catalog, wanted_fits
from clusterrates.workflow.plan import Plan

# The pool's surveys have seeds of their own, apart from those that are fitted.
POOL_SEEDS = 1_000_000


@dataclass(frozen=True)
class Sky:
    """What all the surveys of a calibration share: the true population, the sample's stars, and the config."""

    universe: Universe
    stars: pd.DataFrame
    config: Config


def calibration_plan(inputs: RunInputs, surveys: int, pool: int | None, corrected_only: bool) -> Plan:
    """The plan that fits the true model to surveys with seeds 1 to `surveys`, which may share `pool` vetting fits."""
    plan = Plan(inputs)
    config, searched = inputs.config, plan.surveys.searched
    assert searched.universe
    sky = given("sky", Sky(searched.universe, searched.stars.table, config))
    estimators = given("estimators", inputs.estimators)
    questions = [question for question in inputs.questions if question.model_name == searched.universe.model_name]
    corrections = [True] if corrected_only else [False, True]
    methods = questions[0].methods(config.score_cuts[0])
    wanted = [pair for question in questions for pair in wanted_fits(plan.surveys, question, methods, corrections)]
    fits = [(given("fit", fit), summed) for fit, summed in wanted]

    cases = [
        (quick_catalog(catalog, name, catalog.thresholds or {}, cut), searched.ranges[name])
        for (name, catalog), cut in product(searched.catalogs.items(), config.score_cuts)
    ]
    members: dict[int, Step] = {}
    for seed in range(1, surveys + 1):
        vetted = seed if pool is None else POOL_SEEDS + seed % pool
        if vetted not in members:
            name = path("calibration", "pool", vetted)
            members[vetted] = Step(name, fit_pool_member, sky, cases, vetted, stored=pool is not None)
        arguments = (sky, cases, seed, vetted, members[vetted], fits, estimators)
        rates = Step(path("calibration", "surveys", seed), fit_survey, *arguments)
        plan.add("calibration", rates, seed=seed)
    return plan


def fit_pool_member(sky: Sky, cases: Sequence[tuple[VettedCatalog, Ranges]], seed: int) -> xr.Dataset:
    """V, E and F for every case, from the survey with this seed. Each name in it starts with "CASE_NUMBER:"."""
    ledger = Ledger(Path())
    universe = sky.universe.varied(seed)
    _, searches = universe.observe(sky.config, sky.stars["star_id"], seed, ledger)
    searches |= universe.vetting_searches(sky.stars["star_id"], seed, ledger)
    tables = SearchTables(searches, None)
    posteriors = []
    for number, (catalog, ranges) in enumerate(cases):
        steps = CatalogSteps(catalog, ranges, tables, sky.config.seed + seed, lists_scores=False)
        (posterior,) = evaluate([steps.case(max(catalog.given)).posterior])
        names = {*posterior.variables, *posterior.dims}
        posteriors.append(posterior.rename({name: f"{number}:{name}" for name in names}))
    return xr.merge(posteriors, combine_attrs="drop_conflicts")


def fit_survey(
    sky: Sky,
    cases: Sequence[tuple[VettedCatalog, Ranges]],
    seed: int,
    vetted_seed: int,
    pool_member: xr.Dataset,
    fits: Sequence[tuple[WantedFit, xr.Dataset]],
    estimators: Mapping[str, Estimator],
) -> pd.DataFrame:
    """The rates of every case of the survey with this seed, under the conditions of the one that was vetted."""
    ledger = Ledger(Path())
    planets, searches = sky.universe.varied(vetted_seed).observe(sky.config, sky.stars["star_id"], seed, ledger)
    signals = make_signals(sky.stars, planets, searches[OBSERVED].every_event, sky.config, ledger)
    tables = SearchTables(searches, signals)
    rates = []
    for number, (catalog, ranges) in enumerate(cases):
        cut = max(catalog.given)
        steps = CatalogSteps(catalog, ranges, tables, sky.config.seed, lists_scores=False)
        case = steps.case(cut, given("posterior", _case_of(pool_member, number)))
        own = case_rates(case, path("calibration", seed, catalog.name, cut), fits, estimators, sky.config.seed)
        rates.append(own.assign(catalog=catalog.name, score_cut=cut))
    return pd.concat(rates, ignore_index=True)


def _case_of(pool_member: xr.Dataset, number: int) -> xr.Dataset:
    prefix = f"{number}:"
    own = pool_member[[name for name in pool_member if str(name).startswith(prefix)]]
    return own.rename({name: str(name).removeprefix(prefix) for name in {*own.variables, *own.dims}})
