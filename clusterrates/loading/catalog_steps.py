"""The steps from a search's events to one catalog's candidates and vetting, at any score cut."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from clusterrates.loading.catalogs import VettedCatalog
from clusterrates.loading.events import Search
from clusterrates.steps import Step, given, path
from clusterrates.vetting import stages
from clusterrates.vetting.candidates import select_candidates
from clusterrates.vetting.fitted import Vetting
from clusterrates.vetting.ranges import Ranges
from clusterrates.vetting.residuals import binned_residuals
from clusterrates.vetting.surfaces import OBSERVED_RATE


class SearchTables:
    """The tables that all catalogs share, as steps, so that each is hashed and sent only once."""

    def __init__(self, searches: Mapping[str, Search], signals: pd.DataFrame | None) -> None:
        self.kinds = {name: search.kind for name, search in searches.items()}
        self.events = {name: given("events", search.events) for name, search in searches.items()}
        self.metrics = {name: given("metrics", search.metrics) for name, search in searches.items()}
        self.signals = given("signals", signals)


@dataclass(frozen=True)
class CaseSteps:
    """One catalog at one score cut. `residuals` is None if all of V, E and F were given."""

    posterior: Step
    residuals: Step | None
    vetting: Step
    candidates: Step


@dataclass(frozen=True)
class CatalogSteps:
    """One catalog. Its steps' names hold the catalog's, so that each catalog has random numbers of its own.

    Scores take most of the Robovetter's time. Without `lists_scores`, they are drawn only for a score cut.
    """

    catalog: VettedCatalog
    ranges: Ranges
    tables: SearchTables
    seed: int
    lists_scores: bool = True

    def case(self, score_cut: float, posterior: Step | None = None) -> CaseSteps:
        """The steps at a score cut. V, E and F are fitted, unless their posterior is given."""
        catalog, method = self.catalog, self.catalog.method_at(score_cut)
        place = (catalog.name, score_cut)
        surfaces = catalog.fitted_surfaces(score_cut)
        residuals = None
        if posterior is None:
            sources = (self._judged, catalog.injection_counts, surfaces)
            trials = Step("trials", stages.case_trials, *sources, score_cut, method, self.ranges, stored=False)
            name = path("vetting", *place, "posterior")
            posterior = Step(name, stages.fit_vetting, trials, catalog.given[score_cut], method, seed=self.seed)
            if surfaces:
                residuals = Step(path("vetting", *place, "residuals"), binned_residuals, posterior, trials)

        observed = None
        if OBSERVED_RATE in surfaces:
            arguments = (self._judged, score_cut, method, self.ranges)
            observed = Step("observed", stages.observed_events, *arguments, stored=False)
        vetting = Step("vetting", Vetting, posterior, observed, self.ranges, stored=False)
        passing = (self.tables.signals, self._verdicts[catalog.observed], posterior, score_cut, method)
        candidates = Step(path("cases", *place, "candidates"), select_candidates, *passing)
        return CaseSteps(posterior, residuals, vetting, candidates)

    @cached_property
    def _verdicts(self) -> dict[str, Step]:
        """By search: the given dispositions, or else the Robovetter's."""
        catalog = self.catalog
        if not catalog.thresholds:
            return {search: given("verdicts", table) for search, table in catalog.verdicts.items()}
        verdicts = {}
        for search, metrics in self.tables.metrics.items():
            # Candidates are listed with their scores. Other events need one only for a score cut.
            is_scored = max(catalog.given) > 0 or (search == catalog.observed and self.lists_scores)
            draws = catalog.method.score_draws if is_scored else 0
            name = path("robovetter", catalog.name, search)
            verdicts[search] = Step(name, robovet, metrics, catalog.thresholds, draws, self.seed)
        return verdicts

    @cached_property
    def _judged(self) -> Step:
        events = {name: step for name, step in self.tables.events.items() if name in self._verdicts}
        return Step("judged", stages.judge, self.tables.kinds, events, self._verdicts, stored=False)


def robovet(metrics: pd.DataFrame, thresholds: Mapping[str, float], draws: int, seed: int) -> pd.DataFrame:
    """The Robovetter's verdicts, as a table of dispositions."""
    # Its kernels need numba, which a run with given dispositions need not wait for.
    from clusterrates.kepler.robovetter import vet

    return vet(metrics, thresholds, draws, seed).assign(event_id=metrics["event_id"])[stages.VERDICT_COLUMNS]
