"""The steps from a survey's tables to each case: verdicts, vetting fits, candidates and completeness."""

from collections.abc import Callable
from typing import Any, Literal

import xarray as xr

from clusterrates.analysis import vetting
from clusterrates.arrays import Array
from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.problem import RadiusErrors
from clusterrates.loading import grids
from clusterrates.loading.survey import StarSurvey, Survey
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.steps import Step, given, path, same
from clusterrates.vetting import stages
from clusterrates.vetting.candidates import select_candidates
from clusterrates.vetting.residuals import binned_residuals
from clusterrates.workflow.star_steps import StarSteps

# The fitted domain; that with a margin of radii; and that with the radii's errors.
Extent = Literal["domain", "margin", "blurred"]


def _once(method: Callable[..., Step]) -> Callable[..., Step]:
    """Build each step once, since building hashes its inputs."""

    def remembered(self: "CaseSteps", *arguments: Any) -> Step:
        if (key := (method.__name__, *arguments)) not in self.built:
            self.built[key] = method(self, *arguments)
        return self.built[key]

    return remembered


class CaseSteps:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.config = survey, survey.config
        self.built: dict[tuple[Any, ...], Step] = {}
        self.stars = StarSteps(survey.searched) if survey.searched else None
        self.fitted_extent: Extent = "blurred" if self.config.poisson.radius_uncertainty else "domain"

    @property
    def searched(self) -> StarSurvey:
        assert self.survey.searched
        return self.survey.searched

    def grid(self, extent: Extent) -> grids.Grid:
        if extent == "domain":
            return grids.domain_grid(self.config)
        return grids.margin_grid(self.config, blurred=extent == "blurred")

    def radius_errors(self, extent: Extent) -> RadiusErrors | None:
        return self.config.poisson.radius_errors if extent == "blurred" else None

    def hosts(self, sample: str) -> Array | None:
        """A subsample's star ids."""
        if sample == ALL_STARS:
            return None
        return self.searched.stars.table["star_id"][self.searched.stars.samples[sample]].to_numpy()

    @_once
    def star_sum(self, extent: Extent) -> Step:
        assert self.stars
        return self.stars.by_period(extent, self.grid(extent).nodes)

    @_once
    def instellation_sum(self, extrapolation: str) -> Step:
        assert self.stars and self.config.habitable_zone
        return self.stars.by_instellation(self.config.habitable_zone, extrapolation)

    @_once
    def signals(self) -> Step:
        return given("signals", self.searched.signals)

    @_once
    def search_table(self, search: str, table: Literal["events", "metrics"]) -> Step:
        return given(table, getattr(self.searched.searches[search], table))

    @property
    def kinds(self) -> dict[str, str]:
        return {name: search.kind for name, search in self.searched.searches.items()}

    @_once
    def verdicts(self, catalog: str, search: str) -> Step:
        entry = self.searched.catalogs[catalog]
        if not entry.thresholds:
            return given("verdicts", entry.verdicts[search])
        draws = self.config.method.score_draws if search == entry.observed or max(self.config.score_cuts) else 0
        metrics = self.search_table(search, "metrics")
        return Step(
            path("robovetter", catalog, search), vetting.robovet, metrics, entry.thresholds, draws, self.config.seed
        )

    @_once
    def judged(self, catalog: str) -> Step:
        entry = self.searched.catalogs[catalog]
        names = [name for name in self.kinds if entry.thresholds or name in entry.verdicts]
        events = {name: self.search_table(name, "events") for name in names}
        verdicts = {name: self.verdicts(catalog, name) for name in names}
        return Step("judged", stages.judge, self.kinds, events, verdicts, stored=False)

    @_once
    def trials(self, catalog: str, cut: float) -> Step:
        entry, ranges = self.searched.catalogs[catalog], self.searched.ranges[catalog]
        sources = self.judged(catalog), entry.injection_counts, entry.fitted_surfaces(cut)
        return Step(
            path("trials", catalog, cut), stages.case_trials, *sources, cut, self.config.method, ranges, stored=False
        )

    @_once
    def vetting(self, catalog: str, cut: float) -> Step:
        arguments = (
            self.trials(catalog, cut),
            self.searched.catalogs[catalog].given[cut],
            self.searched.catalogs[catalog].method_at(cut),
        )
        return Step(path("vetting", catalog, cut, "posterior"), stages.fit_vetting, *arguments, seed=self.config.seed)

    def residuals(self, catalog: str, cut: float) -> Step:
        name = path("vetting", catalog, cut, "residuals")
        return Step(name, binned_residuals, self.vetting(catalog, cut), self.trials(catalog, cut))

    @_once
    def candidates(self, catalog: str, cut: float) -> Step:
        name = path("cases", catalog, cut, "candidates")
        if catalog in self.survey.finished:
            return Step(name, same, self.survey.finished[catalog].candidates)
        verdicts = self.verdicts(catalog, self.searched.catalogs[catalog].observed)
        return Step(
            name, select_candidates, self.signals(), verdicts, self.vetting(catalog, cut), cut, self.config.method
        )

    @_once
    def case(self, catalog: str, cut: float, extent: Extent, sample: str) -> Step:
        grid = self.grid(extent)
        if finished := self.survey.finished.get(catalog):
            summed: Step | xr.Dataset = finished.completeness(grid.nodes).to_dataset(name="detections")
            posterior = None
        else:
            summed, posterior = self.star_sum(extent), self.vetting(catalog, cut)
        arguments = self.candidates(catalog, cut), summed, posterior, grid.window, self.radius_errors(extent)
        return Step("case", vetting.make_case, *arguments, sample, self.hosts(sample), stored=False)

    @_once
    def zone_case(self, catalog: str, cut: float, extrapolation: str) -> Step:
        zone = self.config.habitable_zone
        assert zone
        sources = self.candidates(catalog, cut), self.instellation_sum(extrapolation), self.vetting(catalog, cut)
        window = HabitableZonePowerLaw(zone).window
        return Step("case", vetting.make_case, *sources, window, stored=False)
