"""From a config to its surveys: as steps for a batch run, and at once for a notebook."""

from functools import partial
from os import PathLike
from typing import Any

from clusterrates.arrays import Array
from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import ALL_STARS
from clusterrates.errors import InputError
from clusterrates.inference.setup import FitSetup, make_setup
from clusterrates.loading.catalog_steps import CaseSteps, CatalogSteps, SearchTables
from clusterrates.loading.questions import Question
from clusterrates.loading.run_inputs import RunInputs, read_inputs
from clusterrates.loading.searched import Searched
from clusterrates.steps import Step, evaluate, path, same
from clusterrates.survey.axes import Region
from clusterrates.survey.grid import Grid
from clusterrates.survey.survey import Survey, tabulated_survey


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
        known = [survey.source.coverage for survey in self.inputs.finished.values()]
        known = known or [self.searched.completeness.coverage]
        return {axis: (max(one[axis][0] for one in known), min(one[axis][1] for one in known)) for axis in known[0]}

    def setup(self, question: Question, method: str, reliability: bool) -> FitSetup:
        """The setup of a question's fit."""
        return make_setup(question.model, question.settings, self.coverage, method, reliability)

    def case(self, catalog: str, score_cut: float) -> CaseSteps | None:
        """The vetting of a catalog at a score cut, or None if the catalog came finished."""
        if catalog in self.inputs.finished:
            return None
        return self._once(("case", catalog, score_cut), partial(self._catalogs[catalog].case, score_cut))

    def candidates(self, catalog: str, score_cut: float) -> Step:
        """A catalog's candidates at a score cut, on all stars."""
        if case := self.case(catalog, score_cut):
            return case.candidates
        name = path("cases", catalog, score_cut, "candidates")
        return self._once((name,), partial(Step, name, same, self.inputs.finished[catalog].candidates))

    def star_sum(self, question: Question, grid: Grid) -> Step:
        """The sum over stars, for all of them and for each subsample, that serves a question on a grid."""
        stars, source = self.searched.stars, self.searched.completeness
        if question.extrapolation:
            source = source.extrapolated(question.extrapolation, question.longest_period)
        samples = stars.samples[[ALL_STARS]] if grid.stellar_columns else stars.samples
        build = partial(source.detections, stars.table, grid, samples)
        return self._once(("sum", grid.name, question.extrapolation), build)

    def star_ids(self, sample: str) -> Array | None:
        """A subsample's stars, or None for all stars."""
        if sample == ALL_STARS:
            return None
        stars = self.searched.stars
        return stars.table.loc[stars.samples[sample], "star_id"].to_numpy()

    def survey(self, catalog: str, score_cut: float, question: Question, grid: Grid) -> Step:
        """The tabulated survey of a catalog at a score cut, for a question's stars."""

        def build() -> Step:
            case = self.case(catalog, score_cut)
            if case is None:
                return self.inputs.finished[catalog].tabulate(grid)
            parts = (case.candidates, self.star_sum(question, grid), case.vetting)
            stars = (question.sample, self.star_ids(question.sample))
            return Step("survey", tabulated_survey, *parts, *stars, stored=False)

        return self._once(("survey", catalog, score_cut, question.sample, question.extrapolation, grid.name), build)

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
    only_this = {"catalogs": {catalog: dict(settings.catalogs[catalog])}, "score_cuts": [score_cut]}
    unused = {"abc": {**dict(settings.abc), "score_cuts": ()}, "sweep": None, "estimators": {}}
    settings = load_config(dict(settings) | only_this | unused)

    inputs = read_inputs(settings, data)
    if catalog in inputs.finished:
        survey = inputs.finished[catalog]
    else:
        steps = SurveySteps(inputs)
        case = steps.case(catalog, settings.score_cuts[0])
        assert case
        candidates, vetting = evaluate([case.candidates, case.vetting], client)
        survey = Survey.from_source(
            candidates,
            steps.searched.completeness,
            stars=steps.searched.stars.table,
            vetting=vetting,
            settings=settings.fit_settings,
            label=(catalog, settings.score_cuts[0]),
        )
    survey.left_out = inputs.ledger.left_out
    return survey
