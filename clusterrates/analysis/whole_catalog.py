"""One catalog from thresholds to rates in a single call, for the sweeps and calibrations that need hundreds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.analysis.estimators import Estimator, run_estimator
from clusterrates.analysis.vetting import make_case, robovet
from clusterrates.arrays import Array
from clusterrates.config.method import Method
from clusterrates.config.settings import ABC, ALL_STARS, Poisson, Sweep
from clusterrates.inference.abc.fit import fit_abc
from clusterrates.inference.poisson import WEIGHTING, fit_poisson
from clusterrates.inference.posterior import summarize
from clusterrates.inference.problem import RadiusErrors
from clusterrates.loading.events import Search
from clusterrates.populations.base import Population, Region
from clusterrates.vetting.candidates import select_candidates
from clusterrates.vetting.ranges import Ranges
from clusterrates.vetting.stages import case_trials, fit_vetting, judge
from clusterrates.vetting.surfaces import SURFACES


@dataclass(frozen=True)
class Target:
    """A model, and the stars and region that it is fitted on."""

    model: Population
    window: Region
    radius_errors: RadiusErrors | None = None
    sample: str = ALL_STARS
    hosts: Array | None = None
    extrapolation: str = ""


@dataclass(frozen=True)
class Recipe:
    """The settings that all such catalogs share."""

    method: Method
    ranges: Ranges
    poisson: Poisson
    boxes: Mapping[str, Region]
    seed: int
    corrections: tuple[bool, ...] = (False, True)

    def verdicts(self, search: Search, thresholds: Mapping[str, float], score_cut: float) -> pd.DataFrame:
        return robovet(search.metrics, thresholds, self.method.score_draws if score_cut else 0, self.seed)

    def vetting(
        self,
        searches: Mapping[str, Search],
        name: str,
        thresholds: Mapping[str, float],
        score_cut: float,
        rng: np.random.Generator,
    ) -> xr.Dataset:
        judged = judge(
            {key: search.kind for key, search in searches.items()},
            {key: search.events for key, search in searches.items()},
            {key: self.verdicts(search, thresholds, score_cut) for key, search in searches.items()},
        )
        trials = case_trials(judged, None, SURFACES, score_cut, self.method, self.ranges)
        return fit_vetting(trials, pd.DataFrame(), self.method, rng)

    def candidates(
        self,
        signals: pd.DataFrame,
        observed: Search,
        thresholds: Mapping[str, float],
        score_cut: float,
        vetting: xr.Dataset,
    ) -> pd.DataFrame:
        return select_candidates(
            signals, self.verdicts(observed, thresholds, score_cut), vetting, score_cut, self.method
        )

    def rates(
        self,
        target: Target,
        candidates: pd.DataFrame,
        summed: xr.Dataset,
        vetting: xr.Dataset,
        estimators: Mapping[str, Estimator],
        abc: ABC | None,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """Summaries by `method` and `reliability`, with the number of `candidates` behind them."""
        case = make_case(candidates, summed, vetting, target.window, target.radius_errors, target.sample, target.hosts)
        tables, model, vary = [], target.model, self.method.vetting_uncertainty
        for corrected in self.corrections:
            fits = {"poisson": fit_poisson(model, case, WEIGHTING[corrected], vary, self.boxes, self.poisson, rng)}
            if abc:
                fits["abc"] = fit_abc(model, case, corrected, self.boxes, abc, rng)
            fits |= {name: run_estimator(name, own, case, corrected, rng) for name, own in estimators.items()}
            tables += [summarize(draws).assign(method=name, reliability=corrected) for name, draws in fits.items()]
        return pd.concat(tables, ignore_index=True).assign(candidates=len(case.problem().planets))


def sweep_thresholds(sweep: Sweep, rng: np.random.Generator) -> pd.DataFrame:
    """One row for each catalog: `strictness`, from 0 at the lenient set to 1 at the strict one, and its thresholds."""
    strictness = np.linspace(0, 1, sweep.catalogs)
    lenient, strict = pd.Series(sweep.lenient), pd.Series(sweep.strict)[list(sweep.lenient)]
    position = strictness[:, None] + sweep.scatter * rng.standard_normal((sweep.catalogs, len(lenient)))
    thresholds = pd.DataFrame(lenient.to_numpy() + position * (strict - lenient).to_numpy(), columns=lenient.index)
    return thresholds.assign(strictness=strictness)


def sweep_catalog(
    recipe: Recipe,
    thresholds: Mapping[str, float],
    searches: Mapping[str, Search],
    signals: pd.DataFrame,
    target: Target,
    summed: xr.Dataset,
    estimators: Mapping[str, Estimator],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The rates of one catalog with no score cut. Only their summaries leave the task."""
    observed = next(search for search in searches.values() if search.kind == "observed")
    vetting = recipe.vetting(searches, "", thresholds, 0.0, rng)
    candidates = recipe.candidates(signals, observed, thresholds, 0.0, vetting)
    return recipe.rates(target, candidates, summed, vetting, estimators, None, rng)
