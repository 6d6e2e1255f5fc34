"""Sweeps and calibrations, which fit hundreds of catalogs.

Each catalog goes through the same steps as any other. They are carried out within one task, and only the summaries of
its posteriors leave it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.completeness.source import Corrections
from clusterrates.config.settings import Sweep
from clusterrates.inference.estimators import Estimator, run_estimator
from clusterrates.inference.fitting import CORRECTIONS
from clusterrates.inference.observations import split_candidates
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.stages import fit_steps
from clusterrates.inference.summaries import summarize
from clusterrates.kepler.thresholds import threshold_set
from clusterrates.loading.catalog_steps import CaseSteps, CatalogSteps, SearchTables
from clusterrates.loading.catalogs import VettedCatalog
from clusterrates.loading.events import Search
from clusterrates.loading.questions import Question
from clusterrates.loading.surveys import SurveySteps
from clusterrates.steps import Step, evaluate, given, path
from clusterrates.survey.survey import tabulated_survey
from clusterrates.vetting.ranges import Ranges


@dataclass(frozen=True)
class WantedFit:
    """One fit of a question. `star_ids` lists a subsample's stars."""

    setup: FitSetup
    reliability: bool
    corrections: Corrections
    sample: str
    star_ids: Array | None
    extrapolation: str


def wanted_fits(
    surveys: SurveySteps, question: Question, methods: Sequence[str], corrections: Sequence[bool]
) -> list[tuple[WantedFit, Step]]:
    """Each fit of a question, with the step of its sum over stars."""
    star_ids = surveys.star_ids(question.sample)
    wanted = []
    for reliability in corrections:
        for method in methods:
            setup = replace(surveys.setup(question, method, reliability), is_checked=False)
            fit = WantedFit(
                setup,
                reliability,
                surveys.source(question).corrections,
                question.sample,
                star_ids,
                question.extrapolation,
            )
            wanted.append((fit, surveys.star_sum(question, setup.grid)))
    return wanted


def quick_catalog(like: VettedCatalog, name: str, thresholds: Mapping[str, float], cut: float) -> VettedCatalog:
    """A catalog with these thresholds at one score cut, whose V, E and F are all fitted, to events pooled for speed."""
    method = like.method_at(cut)
    if method.fit_positions == "events":
        method = method.model_copy(update={"fit_positions": "centroids"})
    none_given = next(iter(like.given.values())).iloc[:0]
    return replace(
        like,
        name=name,
        method=method,
        thresholds=dict(thresholds),
        verdicts={},
        injection_counts=None,
        given={cut: none_given},
    )


def case_rates(
    case: CaseSteps,
    name: str,
    fits: Sequence[tuple[WantedFit, xr.Dataset]],
    estimators: Mapping[str, Estimator],
    seed: int,
) -> pd.DataFrame:
    """The summary of each fit and estimator of one case, with its labels and the number of `candidates` behind it."""
    candidates, vetting = evaluate([case.candidates, case.vetting])
    tables = []
    for fit, summed in fits:
        setup, window = fit.setup, fit.setup.grid.window
        survey = tabulated_survey(candidates, summed, vetting, fit.corrections, fit.sample, fit.star_ids)
        place = f"{name}/{path(fit.sample, fit.extrapolation, CORRECTIONS[fit.reliability])}"
        steps = {setup.method: fit_steps(given("survey", survey), setup, f"{place}/{setup.method}", seed)}
        if setup.method == "poisson":
            for method, estimator in estimators.items():
                arguments = (method, estimator, survey, window, fit.reliability)
                steps[method] = Step(f"{place}/{path(method)}", run_estimator, *arguments, seed=seed)
        labels = {
            "reliability": fit.reliability,
            "candidates": len(split_candidates(survey, window)[0]),
            "sample": fit.sample,
            "extrapolation": fit.extrapolation,
        }
        for method, posterior in zip(steps, evaluate(list(steps.values())), strict=True):
            tables.append(summarize(posterior).assign(method=method, **labels))
    return pd.concat(tables, ignore_index=True)


def sweep_thresholds(sweep: Sweep, seed: int) -> pd.DataFrame:
    """One row for each catalog: its thresholds, and `strictness`, from 0 at the lenient set to 1 at the strict one."""
    lenient = pd.Series(threshold_set(sweep.lenient, "sweep.lenient"))
    strict = pd.Series(threshold_set(sweep.strict, "sweep.strict"))[lenient.index]
    strictness = np.linspace(0, 1, sweep.catalogs)
    scatter = sweep.scatter * np.random.default_rng([seed, 3]).standard_normal((sweep.catalogs, len(lenient)))
    values = lenient.to_numpy() + (strictness[:, None] + scatter) * (strict - lenient).to_numpy()
    return pd.DataFrame(values, columns=lenient.index).assign(strictness=strictness)


def sweep_steps(surveys: SurveySteps, thresholds: pd.DataFrame) -> list[Step]:
    """For each row of thresholds, the step of that catalog's rates under the main question, with no score cut."""
    inputs, searched = surveys.inputs, surveys.searched
    first = next(iter(searched.catalogs))
    like = replace(searched.catalogs[first], name="")
    fits = wanted_fits(surveys, inputs.questions[0], ["poisson"], list(CORRECTIONS))
    shared = (
        searched.ranges[first],
        given("searches", searched.searches),
        surveys.tables.signals,
        [(given("fit", fit), summed) for fit, summed in fits],
        given("estimators", inputs.estimators),
        inputs.config.seed,
    )
    return [
        Step(path("sweep", number), swept_rates, quick_catalog(like, f"sweep {number}", own, 0.0), *shared)
        for number, own in enumerate(thresholds.drop(columns="strictness").to_dict("records"))
    ]


def swept_rates(
    catalog: VettedCatalog,
    ranges: Ranges,
    searches: Mapping[str, Search],
    signals: pd.DataFrame,
    fits: Sequence[tuple[WantedFit, xr.Dataset]],
    estimators: Mapping[str, Estimator],
    seed: int,
) -> pd.DataFrame:
    """The rates of one swept catalog."""
    case = CatalogSteps(catalog, ranges, SearchTables(searches, signals), seed, lists_scores=False).case(0.0)
    return case_rates(case, catalog.name, fits, estimators, seed).drop(columns=["sample", "extrapolation"])
