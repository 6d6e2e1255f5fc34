"""From a config to its surveys: as steps for a batch run, and at once for a notebook."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Region, overlap
from clusterrates.completeness.grid import Grid, domain_grid
from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import ALL_STARS
from clusterrates.errors import InputError
from clusterrates.inference.fitting import for_survey
from clusterrates.inference.setup import FitSetup, make_setup
from clusterrates.loading.catalog_steps import CaseSteps, CatalogSteps, SearchTables
from clusterrates.loading.questions import Question
from clusterrates.loading.run_inputs import RunInputs, read_inputs
from clusterrates.loading.searched import Searched
from clusterrates.steps import Step, evaluate, path, same
from clusterrates.survey.joint import JointSurvey
from clusterrates.survey.survey import Survey, tabulated_survey
from clusterrates.transit.completeness import TransitCompleteness


class SurveySteps:
    """The step of each survey of a run, and of all that they share. Each is built once, when it is first asked for."""

    def __init__(self, inputs: RunInputs) -> None:
        self.inputs = inputs
        self._built: dict[tuple[Any, ...], Any] = {}
        self._catalogs: dict[str, CatalogSteps] = {}
        if searched := inputs.searched:
            self.tables = SearchTables(searched.searches, searched.signals)
            for name, catalog in searched.catalogs.items():
                self._catalogs[name] = CatalogSteps(catalog, searched.ranges[name], self.tables, inputs.config.seed)

    @property
    def searched(self) -> Searched:
        """The stars and searches, in a run that has them."""
        assert self.inputs.searched
        return self.inputs.searched

    @property
    def coverage(self) -> Region:
        """Where every catalog's completeness is known. Catalogs are compared, so all are fitted over one window."""
        known = [survey.coverage for survey in self.inputs.finished.values()] or [self.searched.completeness.coverage]
        axes = [axis for axis in known[0] if all(axis in one for one in known)]
        return {axis: (max(one[axis][0] for one in known), min(one[axis][1] for one in known)) for axis in axes}

    def setup(self, question: Question, method: str, reliability: bool) -> FitSetup:
        """The setup of a question's fit to any catalog."""
        is_diluted = question.effects.companions is not None
        return make_setup(question.model, question.settings, self.coverage, method, reliability, is_diluted)

    def own_setup(self, catalog: str, question: Question, method: str, reliability: bool) -> tuple[FitSetup, bool]:
        """The setup for one catalog, and whether it is that of the corrected fit. See `for_survey`."""
        survey = self._once(("ready", catalog), partial(self.inputs.ready_survey, catalog))
        return for_survey(survey, partial(self.setup, question, method), reliability)

    def case(self, catalog: str, score_cut: float) -> CaseSteps | None:
        """The vetting of a catalog at a score cut, or None if the catalog is a finished or a joint one."""
        if catalog not in self._catalogs:
            return None
        return self._once(("case", catalog, score_cut), partial(self._catalogs[catalog].case, score_cut))

    def candidates(self, catalog: str, score_cut: float) -> Step:
        """A catalog's candidates at a score cut, on all stars."""
        if case := self.case(catalog, score_cut):
            return case.candidates
        name = path("cases", catalog, score_cut, "candidates")
        if catalog in self.inputs.finished:
            return self._once((name,), partial(Step, name, same, self.inputs.finished[catalog].candidates))
        joint = self.exact_survey(catalog, score_cut, self.inputs.questions[0])
        return self._once((name,), partial(Step, name, candidates_of, joint))

    def source(self, question: Question) -> TransitCompleteness:
        """The transit search, as a question takes it."""
        source = replace(self.searched.completeness, effects=question.effects)
        if question.extrapolation:
            return source.extrapolated(question.extrapolation, question.longest_period)
        return source

    def star_sum(self, question: Question, grid: Grid) -> Step:
        """The sum over stars, for all of them and for each subsample, that serves a question on a grid."""
        stars, source = self.searched.stars, self.source(question)
        samples = stars.samples[[ALL_STARS]] if question.extrapolation else stars.samples
        build = partial(source.detections, stars.table, grid, samples)
        return self._once(("sum", grid.name, question.extrapolation, question.effects.orbits), build)

    def star_ids(self, sample: str) -> Array | None:
        """A subsample's stars, or None for all stars."""
        if sample == ALL_STARS:
            return None
        stars = self.searched.stars
        return stars.table.loc[stars.samples[sample], "star_id"].to_numpy()

    def survey(self, catalog: str, score_cut: float, question: Question, grid: Grid) -> Step:
        """The tabulated survey of a catalog at a score cut, for a question's stars."""

        def build() -> Step:
            if case := self.case(catalog, score_cut):
                parts = (
                    case.candidates,
                    self.star_sum(question, grid),
                    case.vetting,
                    self.source(question).corrections,
                )
                stars = (question.sample, self.star_ids(question.sample))
                return Step("survey", tabulated_survey, *parts, *stars, stored=False)
            own_grid = replace(grid, name=path(grid.name, catalog, question.sample))
            if catalog in self.inputs.joints:
                return self._joint_survey(catalog, score_cut, question, own_grid)
            return self._finished_survey(catalog, question, own_grid)

        asked = (question.sample, question.extrapolation, question.effects)
        return self._once(("survey", catalog, score_cut, *asked, grid.name), build)

    def exact_survey(self, catalog: str, score_cut: float, question: Question) -> Step:
        """A question's survey on the grid of its domain alone, with no margin for measurement errors."""
        grid = domain_grid(question.model.domain, question.settings.domain, question.model.stellar_columns)
        return self.survey(catalog, score_cut, question, grid)

    def _finished_survey(self, catalog: str, question: Question, grid: Grid) -> Step:
        survey = self.sample_of(self.inputs.finished[catalog], question.sample)
        domain = question.model.domain
        # One that is part of a joint catalog is there to cover what it can.
        if any(catalog in parts for parts in self.inputs.joints.values()):
            survey.check_covers(overlap(domain, survey.coverage) or domain)
            return survey.tabulate_partly(grid)
        survey.check_covers(domain)
        return survey.tabulate(grid)

    def _joint_survey(self, catalog: str, score_cut: float, question: Question, grid: Grid) -> Step:
        parts = {name: self.sample_of(part, question.sample) for name, part in self.inputs.joints[catalog].items()}
        JointSurvey(parts).check_covers(question.model.domain)
        steps = {}
        for name, part in parts.items():
            own_grid = replace(grid, name=path(grid.name, name))
            if case := self.case(name, score_cut):
                assert part.stars is not None
                has_all_stars = len(part.stars) == len(self.searched.stars.table)
                star_ids = None if has_all_stars else part.stars["star_id"].to_numpy()
                arguments = (case.candidates, part.source.detections(part.stars, own_grid), case.vetting)
                steps[name] = Step(
                    "survey", tabulated_survey, *arguments, part.source.corrections, ALL_STARS, star_ids, stored=False
                )
            else:
                steps[name] = part.tabulate_partly(own_grid)
        return Step("survey", JointSurvey, steps, stored=False)

    def sample_of(self, survey: Survey, sample: str) -> Survey:
        """A survey on the stars of one of the config's samples."""
        if sample == ALL_STARS:
            return survey
        return self._once(("sample", survey, sample), partial(survey.select, **self.inputs.config.subsamples[sample]))

    def _once(self, key: tuple[Any, ...], build: Any) -> Any:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]


def load_survey(
    config: ConfigSource = None,
    data: str | PathLike[str] = ".",
    *,
    catalog: str | None = None,
    score_cut: float | None = None,
    client: Any = None,
) -> Survey:
    """The survey of one of a config's catalogs at a score cut. Both default to the config's first.

    `config` is as for `run`, and its paths start from `data`. V, E and F are fitted now, on `client` if one is given.
    The stars are summed when a fit asks for it. Nothing is written, unless the config has files to download or FITS
    noise to cache.
    """
    settings = load_config(config)
    catalog = next(iter(settings.catalogs)) if catalog is None else catalog
    if catalog not in settings.catalogs:
        raise InputError(f"expected the catalog {' or '.join(map(repr, settings.catalogs))}, got {catalog!r}")
    score_cut = settings.score_cuts[0] if score_cut is None else score_cut
    # Only this case is read and checked. The config's models still decide the ranges of the paper's vetting fits.
    needed = {name: dict(settings.catalogs[name]) for name in (catalog, *settings.catalogs[catalog].joint)}
    unused = {"abc": {**dict(settings.abc), "score_cuts": ()}, "sweep": None, "estimators": {}}
    if settings.vetted_catalogs and not needed.keys() & set(settings.vetted_catalogs):
        unused["inputs"] = {}
    settings = load_config(dict(settings) | {"catalogs": needed, "score_cuts": [score_cut]} | unused)

    inputs = read_inputs(settings, data)
    if catalog in inputs.joints:
        parts = inputs.joints[catalog].items()
        survey: Survey = JointSurvey({name: _vetted(inputs, name, part, client) for name, part in parts})
        survey.label = (catalog, settings.score_cuts[0])
    else:
        survey = _vetted(inputs, catalog, inputs.finished.get(catalog), client)
    survey.left_out = inputs.ledger.left_out
    return survey


def candidates_of(survey: Survey) -> pd.DataFrame:
    """A survey's candidates, as a step can ask for them."""
    return survey.candidates


def _vetted(inputs: RunInputs, catalog: str, ready: Survey | None, client: Any) -> Survey:
    """A single catalog's survey, with V, E and F fitted if it needs them. `ready` is as much as was read of it."""
    steps, cut = SurveySteps(inputs), inputs.config.score_cuts[0]
    case = steps.case(catalog, cut)
    if case is None:
        assert ready
        return ready
    candidates, vetting = evaluate([case.candidates, case.vetting], client)
    stars, settings = steps.searched.stars.table, inputs.config.fit_settings
    survey = Survey.from_source(
        candidates, steps.searched.completeness, stars, vetting=vetting, settings=settings, label=(catalog, cut)
    )
    if ready is None or ready.stars is None or len(ready.stars) == len(stars):
        return survey
    return survey.of_stars(stars["star_id"].isin(ready.stars["star_id"]).to_numpy())
