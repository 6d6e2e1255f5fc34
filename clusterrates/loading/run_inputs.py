"""Everything that an analysis starts from, read and checked."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from clusterrates.completeness.grid import domain_grid
from clusterrates.config.domain import Domain
from clusterrates.config.settings import Config, StarSelection
from clusterrates.errors import InputError
from clusterrates.inference.estimators import Estimator
from clusterrates.kepler import paper
from clusterrates.kepler.downloads import fetch_inputs
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.kepler.thresholds import NAMED_THRESHOLDS, threshold_set
from clusterrates.loading.finished import joint_parts, read_finished
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.questions import Question, make_questions
from clusterrates.loading.searched import Searched, read_searched
from clusterrates.survey.joint import JointSurvey
from clusterrates.survey.survey import Survey
from clusterrates.tables.standard import RATES
from clusterrates.user_code import load_callable


@dataclass(frozen=True)
class RunInputs:
    """A catalog is `finished`, and so a Survey already; or is made from what was `searched`; or is one of the `joints`.

    A joint catalog has its parts by name.
    """

    config: Config
    questions: list[Question]
    estimators: dict[str, Estimator]
    searched: Searched | None
    finished: dict[str, Survey]
    joints: dict[str, dict[str, Survey]]
    published: pd.DataFrame | None
    ledger: Ledger

    def ready_survey(self, catalog: str) -> Survey | None:
        """A catalog's survey, if none of it is still to be vetted."""
        parts = self.joints.get(catalog)
        if parts and parts.keys() <= self.finished.keys():
            return JointSurvey(parts)
        return self.finished.get(catalog)


def read_inputs(config: Config, data: str | PathLike[str], *, quiet: bool = False, download: bool = True) -> RunInputs:
    """Read all that a config names from the folder `data`. The quickest checks come first.

    With `download`, any files that are missing are fetched, if the config allows it.
    """
    ledger = Ledger(Path(data))
    domain_grid(config.domain.region, config.domain)
    for name, entry in config.catalogs.items():
        threshold_set(entry.thresholds or {}, f"catalogs.{name}.thresholds")
    questions = make_questions(config)
    estimators = {name: load_callable(value, f"estimators.{name}") for name, value in config.estimators.items()}

    if download:
        fetch_inputs(config, ledger.folder, quiet=quiet)
    finished = {
        name: read_finished(name, config, ledger) for name, entry in config.catalogs.items() if entry.candidates
    }
    vetted = config.vetted_catalogs
    if config.sweep and not vetted:
        raise InputError("sweep needs stars and Robovetter metrics, and every catalog is a finished one. Remove it.")
    noise = partial(prepare_noise, config=config, data=ledger.folder, quiet=quiet, download=download)
    searched = read_searched(config, vetted, questions, ledger, noise) if vetted else None
    joints = {
        name: joint_parts(name, config, finished, searched, ledger)
        for name, entry in config.catalogs.items()
        if entry.joint
    }
    return RunInputs(config, questions, estimators, searched, finished, joints, _published(config, ledger), ledger)


def _published(config: Config, ledger: Ledger) -> pd.DataFrame | None:
    """The values to show beside the run's own. The paper's are left out where they answer another question."""
    file = config.inputs.published
    if file is None:
        return None
    if file.path != "bryson2020":
        return ledger.read(file, RATES)
    has_papers_domain = config.domain.region == Domain().region
    has_papers_model = next(iter(config.models.values())).kind == "power_law"
    papers_teff = StarSelection.model_fields["teff"].default
    has_papers_stars = not config.star_cuts and getattr(config.star_selection, "teff", papers_teff) == papers_teff
    if not (has_papers_domain and has_papers_model and has_papers_stars):
        return None
    with_other_thresholds = [
        name
        for name, entry in config.catalogs.items()
        if entry.thresholds and threshold_set(entry.thresholds) != NAMED_THRESHOLDS.get(name)
    ]
    rates = paper.paper_rates()
    return rates[~rates["catalog"].isin(with_other_thresholds)]
