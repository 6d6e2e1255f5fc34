"""Every step that a config asks for, labelled so that the report can find its result."""

from itertools import product
from typing import Any

import numpy as np

from clusterrates.analysis import vetting
from clusterrates.analysis.estimators import run_estimator
from clusterrates.analysis.instellation import EXTRAPOLATIONS
from clusterrates.analysis.whole_catalog import Recipe, Target, sweep_catalog, sweep_thresholds
from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE, Sweep
from clusterrates.inference import goodness, poisson
from clusterrates.inference.abc.fit import fit_abc
from clusterrates.inference.bootstrap import paired_differences
from clusterrates.inference.budget import error_budget
from clusterrates.loading.survey import Survey
from clusterrates.populations.base import Population
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.steps import Step, given, path, same
from clusterrates.workflow.case_steps import CaseSteps

_CORRECTIONS = {False: "uncorrected", True: "corrected"}


class Plan:
    """`outputs` pairs each wanted step with its labels. The first model, on all stars, is fitted at every score cut;
    other models, subsamples, the habitable zone and the error budget at the first."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.config, self.cases = survey, survey.config, CaseSteps(survey)
        self.outputs: list[tuple[Step, dict[str, Any]]] = []
        self.models = {name: given("model", model) for name, model in survey.models.items()}
        self.main_model, self.first_cut = next(iter(survey.models)), self.config.score_cuts[0]

    def add(self, kind: str, step: Step, **labels: Any) -> Step:
        self.outputs.append((step, {"kind": kind, **labels}))
        return step

    def add_everything(self) -> "Plan":
        config = self.config
        for catalog, cut in product(config.catalogs, config.score_cuts):
            self._add_case(catalog, cut)
        for cut, corrected in product(config.score_cuts, _CORRECTIONS):
            self._add_main_fits(cut, corrected)
        for catalog, corrected in product(config.catalogs, _CORRECTIONS):
            self._add_further_fits(catalog, corrected)
        if config.poisson.error_budget:
            for catalog in config.catalogs:
                self._add_error_budget(catalog)
        if config.sweep:
            self._add_sweep(config.sweep)
        if searched := self.survey.searched:
            self.add("star_sum", self.cases.star_sum("domain"))
            if searched.stars.noise_sources is not None:
                self.add("star_noise", Step("stars/noise_sources", same, searched.stars.noise_sources))
            if any(catalog.thresholds for catalog in searched.catalogs.values()):
                metrics = {name: self.cases.search_table(name, "metrics") for name in searched.searches}
                self.add("metrics", Step("metrics", vetting.tested_metrics, self.cases.kinds, metrics))
        return self

    def recipe(self) -> Recipe:
        """The settings of a catalog that is fitted in one task. Events are pooled in fine cells, for speed."""
        config = self.config
        pooled = {"fit_positions": "centroids"} if config.method.fit_positions == "events" else {}
        ranges = next(iter(self.cases.searched.ranges.values()))
        return Recipe(config.method.model_copy(update=pooled), ranges, config.poisson, self.survey.boxes, config.seed)

    def target(self, sample: str) -> tuple[Step, Step]:
        """The main model on a sample, for a Recipe, and the sum over stars that goes with it."""
        cases, extent, model = self.cases, self.cases.fitted_extent, self.survey.models[self.main_model]
        target = Target(model, cases.grid(extent).window, cases.radius_errors(extent), sample, cases.hosts(sample))
        return given("target", target), cases.star_sum(extent)

    def _add_case(self, catalog: str, cut: float) -> None:
        labels = {"catalog": catalog, "score_cut": cut}
        case = self.cases.case(catalog, cut, "domain", ALL_STARS)
        self.add("candidates", self.cases.candidates(catalog, cut), **labels)
        self.add(
            "completeness",
            Step(path("cases", catalog, cut, "completeness"), vetting.summed_completeness, case),
            **labels,
        )
        if catalog not in self.survey.finished:
            self.add("vetting", self.cases.vetting(catalog, cut), **labels)
            if self.cases.searched.catalogs[catalog].fitted_surfaces(cut):
                self.add("residuals", self.cases.residuals(catalog, cut), **labels)

    def _add_main_fits(self, cut: float, corrected: bool) -> None:
        config, model, correction = self.config, self.models[self.main_model], _CORRECTIONS[corrected]
        cases, posteriors = [], []
        for catalog in config.catalogs:
            labels = {"catalog": catalog, "score_cut": cut, "reliability": corrected}
            domain = self.cases.case(catalog, cut, "domain", ALL_STARS)
            cases.append(self.cases.case(catalog, cut, self.cases.fitted_extent, ALL_STARS))
            posteriors.append(self._add_fits((), self.main_model, ALL_STARS, catalog, cut, corrected))
            if cut == self.first_cut:
                name = path("poisson", catalog, cut, correction, "predicted_counts")
                step = Step(name, goodness.predicted_counts, model, domain, posteriors[-1], corrected)
                self.add("predicted_counts", step, **labels)
            for method, estimator in self.survey.estimators.items():
                name = path("estimators", method, catalog, cut, correction, "posterior")
                step = Step(name, run_estimator, method, estimator, domain, corrected, seed=config.seed)
                self.add("posterior", step, method=method, model="", sample=ALL_STARS, **labels)
        if len(cases) > 1:
            arguments = model, list(config.catalogs), cases, posteriors, corrected, self.survey.boxes
            name = path("paired_differences", cut, correction)
            step = Step(name, paired_differences, *arguments, config.poisson.bootstrap, seed=config.seed)
            self.add("paired_differences", step, score_cut=cut, reliability=corrected)

    def _add_further_fits(self, catalog: str, corrected: bool) -> None:
        cut = self.first_cut
        for model in list(self.models)[1:]:
            self._add_fits(("models", model), model, ALL_STARS, catalog, cut, corrected)
        for sample in self.config.subsamples:
            self._add_fits(("subsamples", sample), self.main_model, sample, catalog, cut, corrected)
        if zone := self.config.habitable_zone:
            labels = {"model": HABITABLE_ZONE, "sample": ALL_STARS, "catalog": catalog, "score_cut": cut}
            for extrapolation in EXTRAPOLATIONS:
                case = self.cases.zone_case(catalog, cut, extrapolation)
                place = HABITABLE_ZONE, extrapolation, catalog, cut, _CORRECTIONS[corrected]
                step = self._poisson(place, HabitableZonePowerLaw(zone), case, poisson.WEIGHTING[corrected])
                self.add(
                    "posterior", step, method="poisson", **labels, reliability=corrected, extrapolation=extrapolation
                )

    def _add_fits(
        self, prefix: tuple[str, ...], model: str, sample: str, catalog: str, cut: float, corrected: bool
    ) -> Step:
        """The Poisson fit, which is returned, and any ABC fit and model comparison that go with it."""
        config, place = self.config, (catalog, cut, _CORRECTIONS[corrected])
        labels = {"model": model, "sample": sample, "catalog": catalog, "score_cut": cut, "reliability": corrected}
        case = self.cases.case(catalog, cut, self.cases.fitted_extent, sample)
        fit = self._poisson((*prefix, "poisson", *place), self.models[model], case, poisson.WEIGHTING[corrected])
        self.add("posterior", fit, method="poisson", **labels)
        if cut in config.abc.score_cuts:
            domain = self.cases.case(catalog, cut, "domain", sample)
            settings = config.abc.model_copy(update={"score_cuts": ()})
            arguments = self.models[model], domain, corrected, self.survey.boxes, settings
            step = Step(path(*prefix, "abc", *place, "posterior"), fit_abc, *arguments, seed=config.seed)
            self.add("posterior", step, method="abc", **labels)
        if len(self.models) > 1 and corrected and sample == ALL_STARS and cut == self.first_cut:
            name = path(*prefix, "poisson", *place, "criteria")
            step = Step(name, goodness.information_criteria, self.models[model], case, fit)
            self.add("model_comparison", step, catalog=catalog, score_cut=cut, model=model)
        return fit

    def _poisson(
        self,
        place: tuple[str | float, ...],
        model: Step | Population,
        case: Step,
        weighting: poisson.Weighting,
        vary_vetting: bool = True,
    ) -> Step:
        config = self.config
        settings = config.poisson.model_copy(update={"error_budget": False, "bootstrap": 0})
        arguments = model, case, weighting, vary_vetting and config.method.vetting_uncertainty
        batches = [
            Step(path("work", *place, batch), poisson.fit_batch, *arguments, batch, settings, seed=config.seed)
            for batch in range(len(poisson.batches(settings.resamples)))
        ]
        return Step(path(*place, "posterior"), poisson.merge_batches, model, self.survey.boxes, settings, *batches)

    def _add_error_budget(self, catalog: str) -> None:
        model, cut = self.models[self.main_model], self.first_cut
        margin, blurred = (self.cases.case(catalog, cut, extent, ALL_STARS) for extent in ("margin", "blurred"))
        fits = (
            self._poisson(("error_budget", catalog, "reliability"), model, margin, "resample", vary_vetting=False),
            self._poisson(("error_budget", catalog, "vetting_fits"), model, margin, "weight"),
            self._poisson(("error_budget", catalog, "radii"), model, blurred, "resample", vary_vetting=False),
        )
        step = Step(path("error_budget", catalog, "shares"), error_budget, *fits)
        self.add("error_budget", step, catalog=catalog, score_cut=cut)

    def _add_sweep(self, sweep: Sweep) -> None:
        catalogs, recipe = sweep_thresholds(sweep, np.random.default_rng([self.config.seed, 3])), self.recipe()
        self.add("sweep_thresholds", Step("sweep/thresholds", same, catalogs.reset_index(names="sweep_catalog")))
        shared = (
            given("searches", self.cases.searched.searches),
            self.cases.signals(),
            *self.target(ALL_STARS),
            given("estimators", self.survey.estimators),
        )
        for number, thresholds in enumerate(catalogs.to_dict("records")):
            strictness = thresholds.pop("strictness")
            step = Step(path("sweep", number), sweep_catalog, recipe, thresholds, *shared, seed=self.config.seed)
            self.add("sweep", step, sweep_catalog=number, strictness=strictness)
