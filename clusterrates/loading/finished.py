"""A catalog of any survey, given as candidates with reliabilities and a grid of summed completeness."""

from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.survey.completeness import TabulatedCompleteness
from clusterrates.survey.survey import Survey
from clusterrates.tables.candidates import read_candidates
from clusterrates.tables.grids import read_grid


def read_finished(name: str, config: Config, ledger: Ledger) -> Survey:
    """The survey of a catalog that has `candidates` and `completeness`."""
    listed, gridded = config.catalogs[name].candidates, config.catalogs[name].completeness
    assert listed and gridded
    for key in ("subsamples", "habitable_zone", "star_cuts"):
        if getattr(config, key):
            raise InputError(f"{key} needs each star, and catalogs.{name} has only a summed grid. Remove one of them.")
    if config.score_cuts != (0.0,):
        raise InputError(
            f"catalogs.{name} has one completeness grid, which a score cut would change. Remove score_cuts."
        )
    candidates = read_candidates(ledger.path(listed.path), listed.columns)
    candidates = ledger.complete(candidates, ["period", "radius", "reliability"], listed.path)
    grid = read_grid(ledger.path(gridded.path), candidates, gridded.columns)
    return Survey.from_source(
        candidates.sort_values("event_id", ignore_index=True),
        TabulatedCompleteness(grid, gridded.path),
        settings=config.fit_settings,
        label=(name, 0.0),
    )
