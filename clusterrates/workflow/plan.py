"""Every step that a config asks for, labelled so that the report can find its result."""

from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.axes import Region, in_region
from clusterrates.inference import goodness
from clusterrates.inference.agreement import agreement_table
from clusterrates.inference.bootstrap import paired_differences
from clusterrates.inference.budget import budget_setups, error_budget
from clusterrates.inference.estimators import run_estimator
from clusterrates.inference.fitting import CORRECTIONS
from clusterrates.inference.measurement_errors import error_widths
from clusterrates.inference.observations import split_candidates
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.stages import fit_steps
from clusterrates.loading.questions import Question
from clusterrates.loading.run_inputs import RunInputs
from clusterrates.loading.surveys import SurveySteps, candidates_of
from clusterrates.steps import Step, evaluate, path, same
from clusterrates.survey.joint import JointSurvey
from clusterrates.survey.survey import Survey
from clusterrates.workflow.many_catalogs import sweep_steps, sweep_thresholds
from clusterrates.workflow.metrics import tested_metrics
from clusterrates.workflow.zone_budget import budget_steps


class Plan:
    """`outputs` pairs each wanted step with its labels.

    The main question is answered at every score cut. The others, and the error budget, are answered at the first.
    """

    def __init__(self, inputs: RunInputs) -> None:
        self.inputs = inputs
        self.config = inputs.config
        self.surveys = SurveySteps(inputs)
        self.main = inputs.questions[0]
        self.outputs: list[tuple[Step, dict[str, Any]]] = []
        self._posteriors: dict[str, Step] = {}

    def add(self, kind: str, step: Step, **labels: Any) -> Step:
        """Ask for a step's result, as an output of this kind with these labels."""
        self.outputs.append((step, {"kind": kind, **labels}))
        return step

    def add_everything(self) -> Plan:
        """Ask for all that the config does."""
        config = self.config
        first_cut = config.score_cuts[0]
        self._check_inputs()
        for catalog, cut in product(config.catalogs, config.score_cuts):
            self._add_case(catalog, cut)
        for cut, reliability in product(config.score_cuts, CORRECTIONS):
            self._add_main_question(cut, reliability)
        for catalog, question in product(config.catalogs, self.inputs.questions[1:]):
            if not self._has_main_survey(question):
                self._add_own_survey(catalog, first_cut, question)
            for reliability in CORRECTIONS:
                self._add_fits(question, catalog, first_cut, reliability)
        if config.poisson.error_budget:
            for catalog in config.catalogs:
                self._add_error_budget(catalog, first_cut)
        if config.habitable_zone and config.habitable_zone.budget:
            self._add_zone_budget(first_cut)
        if config.sweep:
            thresholds = sweep_thresholds(config.sweep, config.seed)
            self.add("sweep_thresholds", Step("sweep/thresholds", same, thresholds.reset_index(names="sweep_catalog")))
            for number, step in enumerate(sweep_steps(self.surveys, thresholds)):
                self.add("sweep", step, sweep_catalog=number, strictness=thresholds["strictness"][number])
        if self.inputs.searched:
            self._add_stars_and_events()
        return self

    def _has_main_survey(self, question: Question) -> bool:
        return question.sample == self.main.sample and question.model.domain == self.main.model.domain

    def _exact_setup(self, reliability: bool) -> FitSetup:
        """The main question's Poisson fit, with measured values taken as exact."""
        poisson = self.config.poisson.without_errors()
        settings = self.main.settings.model_copy(update={"poisson": poisson})
        return self.surveys.setup(replace(self.main, settings=settings), "poisson", reliability)

    def _check_inputs(self) -> None:
        """Raise now what the fits would raise on a worker, as far as that is quick to know."""
        self._check_covariates()
        self._check_systems()
        setups = [self.surveys.setup(self.main, "poisson", True)]
        if self.config.poisson.error_budget:
            setups += budget_setups(self._exact_setup(True), self.config.poisson, self.surveys.coverage).values()
        for setup in setups:
            tables = [self.inputs.searched.signals] if self.inputs.searched else []
            for catalog, survey in self.inputs.finished.items():
                step = self.surveys.survey(catalog, self.config.score_cuts[0], self.main, setup.grid)
                is_quick = self.config.catalogs[catalog].completeness
                tables.append(
                    split_candidates(evaluate([step])[0], setup.grid.window)[0] if is_quick else survey.candidates
                )
            for table, (axis, source) in product(tables, setup.errors.items()):
                inside = table[in_region(table, setup.grid.window)]
                if len(inside):
                    error_widths(inside, axis, source)

    def _check_covariates(self) -> None:
        """Refuse a trend or a subsample in a column that was measured differently for hosts."""
        columns = [*self.config.trend_columns, *(column for cut in self.config.subsamples.values() for column in cut)]
        for survey in self._surveys_as_read():
            survey.check_covariates(list(dict.fromkeys(columns)))

    def _check_systems(self) -> None:
        if any(question.model.systems for question in self.inputs.questions):
            for survey in [*map(JointSurvey, self.inputs.joints.values()), *self._surveys_as_read()]:
                survey.check_has_systems()

    def _surveys_as_read(self) -> list[Survey]:
        """The finished surveys, and one of all the fitted signals of any search."""
        surveys = list(self.inputs.finished.values())
        if searched := self.inputs.searched:
            # Every fitted signal's star was followed up, whatever a catalog makes of it.
            fitted = searched.signals[searched.signals["fpp"].notna()]
            surveys.append(Survey.from_source(fitted, searched.completeness, searched.stars.table))
        return surveys

    def _add_case(self, catalog: str, cut: float) -> None:
        labels = {"catalog": catalog, "score_cut": cut}
        survey = self.surveys.exact_survey(catalog, cut, self.main)
        self.add("candidates", self.surveys.candidates(catalog, cut), **labels)
        self.add("completeness", Step(path("cases", catalog, cut, "completeness"), _completeness, survey), **labels)
        where = f"catalogs.{catalog} at score cut {cut:g}"
        self.add(
            "left_out", Step(path("cases", catalog, cut, "left_out"), _unseen, survey, self.main.model.domain, where)
        )
        if catalog in self.inputs.joints:
            arguments = (survey, self.main.model.domain, True)
            name = path("cases", catalog, cut, "agreement")
            self.add("agreement", Step(name, agreement_table, *arguments, seed=self.config.seed), catalog=catalog)
        if case := self.surveys.case(catalog, cut):
            self.add("vetting", case.posterior, **labels)
            if case.residuals:
                self.add("residuals", case.residuals, **labels)

    def _add_own_survey(self, catalog: str, cut: float, question: Question) -> None:
        """The candidates and completeness of a question that does not share the main question's."""
        survey = self.surveys.survey(catalog, cut, question, self.surveys.setup(question, "poisson", True).grid)
        labels = {"catalog": catalog, "score_cut": cut, **question.labels}
        folder = f"{question.folder.format(method='cases')}/{path(catalog, cut)}"
        self.add("own_candidates", Step(f"{folder}/candidates", candidates_of, survey), **labels)
        self.add("own_completeness", Step(f"{folder}/completeness", _completeness, survey), **labels)

    def _add_main_question(self, cut: float, reliability: bool) -> None:
        config = self.config
        setup = self.surveys.setup(self.main, "poisson", reliability)
        posteriors = {catalog: self._add_fits(self.main, catalog, cut, reliability) for catalog in config.catalogs}
        for catalog, posterior in posteriors.items():
            labels = {"catalog": catalog, "score_cut": cut, "reliability": reliability}
            survey = self.surveys.exact_survey(catalog, cut, self.main)
            if cut == config.score_cuts[0]:
                name = f"{self.main.fit_name('poisson', catalog, cut, reliability)}/predicted_counts"
                counts = Step(name, goodness.predicted_counts, survey, self._exact_setup(reliability), posterior)
                self.add("predicted_counts", counts, **labels)
            for method, estimator in self.inputs.estimators.items():
                name = path("estimators", method, catalog, cut, CORRECTIONS[reliability], "posterior")
                arguments = (method, estimator, survey, self.main.model.domain, reliability)
                draws = Step(name, run_estimator, *arguments, seed=config.seed)
                self.add("posterior", draws, method=method, model="", sample=self.main.sample, **labels)
        # Only catalogs of one search can hold the same planets. A joint one and its finished parts are of several.
        joined = {name for parts in self.inputs.joints.values() for name in parts if name in self.inputs.finished}
        posteriors = {name: step for name, step in posteriors.items() if name not in {*self.inputs.joints, *joined}}
        # A bootstrap of best fits needs a few parameters, which a map's cells are not.
        if len(posteriors) > 1 and not setup.model.field:
            surveys = {catalog: self.surveys.survey(catalog, cut, self.main, setup.grid) for catalog in posteriors}
            name = path("paired_differences", cut, CORRECTIONS[reliability])
            pairs = Step(
                name, paired_differences, setup, surveys, posteriors, config.poisson.bootstrap, seed=config.seed
            )
            self.add("paired_differences", pairs, score_cut=cut, reliability=reliability)

    def _add_fits(self, question: Question, catalog: str, cut: float, reliability: bool) -> Step:
        """Ask for a question's fit by each method, and any model comparison. Returns the Poisson posterior."""
        case = {"catalog": catalog, "score_cut": cut}
        # Likelihoods can be compared only on the same data.
        is_compared = len(self.config.models) > 1 and self._has_main_survey(question)
        is_compared = is_compared and reliability and cut == self.config.score_cuts[0]
        posteriors = {}
        for method in question.methods(cut):
            setup, is_corrected = self.surveys.own_setup(catalog, question, method, reliability)
            survey = self.surveys.survey(catalog, cut, question, setup.grid)
            name = question.fit_name(method, catalog, cut, reliability)
            posterior = self._fit(survey, setup, question.fit_name(method, catalog, cut, is_corrected))
            if is_corrected != reliability:
                posterior = Step(f"{name}/posterior", same, posterior)
            posteriors[method] = posterior
            self.add("posterior", posterior, method=method, **question.labels, **case, reliability=reliability)
            if is_compared and method == "poisson" and not setup.model.field:
                criteria = Step(f"{name}/criteria", goodness.information_criteria, survey, setup, posterior)
                self.add("model_comparison", criteria, **case, model=question.model_name)
        return posteriors["poisson"]

    def _fit(self, survey: Step, setup: FitSetup, name: str) -> Step:
        """The posterior of this name. One that serves with and without the correction is laid out only once."""
        if name not in self._posteriors:
            self._posteriors[name] = fit_steps(survey, setup, name, self.config.seed)
        return self._posteriors[name]

    def _add_error_budget(self, catalog: str, cut: float) -> None:
        fits = []
        for source, setup in budget_setups(self._exact_setup(True), self.config.poisson, self.surveys.coverage).items():
            survey = self.surveys.survey(catalog, cut, self.main, setup.grid)
            fits.append(fit_steps(survey, setup, path("error_budget", catalog, source), self.config.seed))
        shares = Step(path("error_budget", catalog, "shares"), error_budget, *fits)
        self.add("error_budget", shares, catalog=catalog, score_cut=cut)

    def _add_zone_budget(self, cut: float) -> None:
        question, *others = (own for own in self.inputs.questions if own.extrapolation)
        catalog, *other_catalogs = self.config.catalogs

        def posterior(own: Question, name: str, reliability: bool = True) -> Step:
            return self._posteriors[own.fit_name("poisson", name, cut, reliability)]

        quoted = {
            "answer": posterior(question, catalog),
            "uncorrected": posterior(question, catalog, False),
            "catalogs": {name: posterior(question, name) for name in other_catalogs},
            "extrapolations": {own.extrapolation: posterior(own, catalog) for own in others},
        }
        for kind, step in budget_steps(self.surveys, question, quoted).items():
            self.add(kind, step, catalog=catalog, score_cut=cut)

    def _add_stars_and_events(self) -> None:
        searched, tables = self.surveys.searched, self.surveys.tables
        self.add("star_sum", self.surveys.star_sum(self.main, self._exact_setup(True).grid))
        if searched.stars.noise_sources is not None:
            self.add("star_noise", Step("stars/noise_sources", same, searched.stars.noise_sources))
        if any(catalog.thresholds for catalog in searched.catalogs.values()):
            self.add("metrics", Step("metrics", tested_metrics, tables.kinds, tables.metrics))


def _completeness(survey: Survey) -> xr.Dataset:
    return survey.summed_completeness().to_dataset()


def _unseen(survey: Survey, domain: Region, where: str) -> pd.DataFrame:
    """A row of the ledger, if any candidates in the domain are left out because the completeness there is zero."""
    ids = split_candidates(survey, domain)[1]["event_id"]
    row = {"table": where, "reason": "where the completeness is zero", "rows": len(ids), "examples": ", ".join(ids[:3])}
    return pd.DataFrame([row]).query("rows > 0")
