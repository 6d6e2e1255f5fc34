"""Everything that an analysis starts from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.inference.problem import in_region
from clusterrates.kepler import banned, detection_tables, paper
from clusterrates.kepler.mission import dr25
from clusterrates.loading import grids
from clusterrates.loading.catalogs import OBSERVED, VettedCatalog, read_catalog, require_metrics
from clusterrates.loading.events import Search, read_searches
from clusterrates.loading.finished import FinishedCatalog, read_finished
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.planets import read_planets
from clusterrates.loading.plugins import build_models, load_callable
from clusterrates.loading.signals import make_signals
from clusterrates.loading.stars import PrepareNoise, StarSample, read_stars, sample_stars
from clusterrates.loading.vetting_ranges import vetting_ranges
from clusterrates.populations.base import Population, Region
from clusterrates.populations.rates import PAPER_RATES
from clusterrates.tables import standard as tables
from clusterrates.transit.mission import Mission
from clusterrates.vetting.ranges import Ranges

if TYPE_CHECKING:
    from clusterrates.loading.simulated import Universe


@dataclass(frozen=True)
class StarSurvey:
    """The stars and searches behind the catalogs that are not given finished."""

    stars: StarSample
    mission: Mission
    signals: pd.DataFrame
    searches: dict[str, Search]
    catalogs: dict[str, VettedCatalog]
    ranges: dict[str, Ranges]
    universe: "Universe | None"


@dataclass(frozen=True)
class Survey:
    config: Config
    models: dict[str, Population]
    estimators: dict[str, Callable[..., Any]]
    searched: StarSurvey | None
    finished: dict[str, FinishedCatalog]
    published: pd.DataFrame | None
    ledger: Ledger = field(repr=False)

    @property
    def boxes(self) -> dict[str, Region]:
        return PAPER_RATES | {name: box.model_dump() for name, box in self.config.rates.items()}


def load_survey(config: Config, data: Path, prepare_noise: PrepareNoise) -> Survey:
    ledger = Ledger(data)
    grids.domain_grid(config)
    models = build_models(config)
    estimators = {name: load_callable(value, f"estimators.{name}") for name, value in config.estimators.items()}
    finished = {
        name: read_finished(name, entry.candidates, entry.completeness, config, ledger)
        for name, entry in config.catalogs.items()
        if entry.candidates and entry.completeness
    }
    for name, catalog in finished.items():
        _check_candidates(catalog.candidates, config, f"catalogs.{name}")
    names = [name for name in config.catalogs if name not in finished]
    if config.sweep and not names:
        raise InputError("sweep needs stars and Robovetter metrics, and every catalog is a finished one. Remove it.")
    searched = _load_searched(config, names, models, ledger, prepare_noise) if names else None
    published = None
    if file := config.inputs.published:
        published = paper.paper_rates() if file.path == "bryson2020" else ledger.read(file, tables.RATES)
    return Survey(config, models, estimators, searched, finished, published, ledger)


def _load_searched(
    config: Config, names: list[str], models: dict[str, Population], ledger: Ledger, prepare_noise: PrepareNoise
) -> StarSurvey:
    universe, mission = None, _mission(config, ledger)
    if config.simulation:
        from clusterrates.loading.simulated import make_universe

        universe = make_universe(config.simulation, config, models)
        ledger.star_counts.append(("simulated", len(universe.stars)))
        stars = sample_stars(universe.stars, "simulated stars", config, ledger, prepare_noise)
        planets, searches = universe.observe(config, stars.table["star_id"], config.seed, ledger)
        searches |= universe.vetting_searches(stars.table["star_id"], config.seed, ledger)
    else:
        planets = read_planets(config, ledger)
        stars = sample_stars(*read_stars(config, ledger), config, ledger, prepare_noise)
        searches = read_searches(config, stars.table["star_id"], ledger)
        if config.method.preset != "paper":
            planets, searches = _without_banned(planets, searches, config, ledger)
    observed = next((search.every_event for search in searches.values() if search.kind == OBSERVED), None)
    signals = make_signals(stars.table, planets, observed, config, ledger)
    if config.method.candidate_score == "reference" and max(config.score_cuts):
        signals = ledger.complete(signals, ["reference_score"], "inputs.planets (score)")
    if signals["fpp"].isna().all():
        raise InputError("No planet has an FPP. Give inputs.fpp, or an fpp column in inputs.planets.")
    catalogs = {name: read_catalog(name, config, searches, signals, stars.table["star_id"], ledger) for name in names}
    for name, catalog in catalogs.items():
        verdicts = catalog.verdicts.get(catalog.observed)
        passing = signals if verdicts is None else signals.merge(verdicts.loc[verdicts["passed"], ["event_id"]])
        _check_candidates(passing, config, f"catalogs.{name}")
    if config.sweep:
        require_metrics(searches, "sweep")
    needed = grids.needed_ranges(config, stars.table)
    ranges = {name: vetting_ranges(config.method, catalogs[name], searches, *needed) for name in names}
    return StarSurvey(stars, mission, signals, searches, catalogs, ranges, universe)


def _without_banned(
    planets: pd.DataFrame | None, searches: dict[str, Search], config: Config, ledger: Ledger
) -> tuple[pd.DataFrame | None, dict[str, Search]]:
    if planets is not None and config.inputs.planets:
        planets = ledger.keep(planets, ~banned.is_banned(planets), config.inputs.planets.path, banned.REASON)
    for name, search in searches.items():
        if search.kind == OBSERVED:
            allowed = ~banned.is_banned(search.every_event)
            every_event = ledger.keep(search.every_event, allowed, config.events[name].table.path, banned.REASON)
            events = search.events[~banned.is_banned(search.events)].reset_index(drop=True)
            searches[name] = replace(search, events=events, every_event=every_event)
    return planets, searches


def _mission(config: Config, ledger: Ledger) -> Mission:
    if (folder := config.inputs.detection_tables) is None:
        return dr25()
    for name in detection_tables.FILES:
        ledger.path(str(Path(folder, name)))
    return dr25(ledger.folder / folder)


def _check_candidates(candidates: pd.DataFrame, config: Config, source: str) -> None:
    window = grids.domain_grid(config).window
    if not in_region(candidates, window).any():
        raise InputError(
            f"{source} has no candidate in the domain, period {window['period']} d and radius {window['radius']} Earth "
            "radii. Widen domain.period or domain.radius, and check the tables' units and star ids."
        )
    if config.poisson.radius_uncertainty or config.poisson.error_budget:
        near = candidates[in_region(candidates, grids.margin_grid(config, blurred=False).window)]
        if near.reindex(columns=["radius_plus", "radius_minus"]).isna().any(axis=None):
            raise InputError(
                f"{source} has candidates without radius errors, which poisson.radius_uncertainty and "
                "poisson.error_budget need. Add the errors, or turn those off."
            )
