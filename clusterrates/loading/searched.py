"""The stars and searches behind the catalogs that are vetted here, read from files or simulated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from clusterrates.completeness.grid import domain_grid
from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.kepler import banned, detection_tables
from clusterrates.kepler.mission import dr25
from clusterrates.loading.catalogs import OBSERVED, VettedCatalog, read_catalog, require_metrics
from clusterrates.loading.events import Search, read_searches
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.planets import read_planets
from clusterrates.loading.questions import Question
from clusterrates.loading.signals import make_signals
from clusterrates.loading.stars import PrepareNoise, StarSample, read_stars, sample_stars
from clusterrates.loading.vetting_ranges import vetting_ranges
from clusterrates.transit.completeness import TransitCompleteness
from clusterrates.transit.mission import Mission
from clusterrates.vetting.paper import COMPLETENESS_CELLS
from clusterrates.vetting.ranges import Limits, Ranges

if TYPE_CHECKING:
    from clusterrates.loading.simulated import Universe


@dataclass(frozen=True)
class Searched:
    """`signals` are the observed events that can become candidates. `catalogs` and `ranges` are by catalog."""

    stars: StarSample
    completeness: TransitCompleteness
    signals: pd.DataFrame
    searches: dict[str, Search]
    catalogs: dict[str, VettedCatalog]
    ranges: dict[str, Ranges]
    universe: Universe | None


def read_searched(
    config: Config, names: Sequence[str], questions: Sequence[Question], ledger: Ledger, prepare_noise: PrepareNoise
) -> Searched:
    """Read and check all that the catalogs of these names need in order to answer the questions."""
    mission = _mission(config, ledger)
    universe = None
    if config.simulation:
        from clusterrates.loading.simulated import make_universe

        universe = make_universe(config.simulation, config, {each.model_name: each.model for each in questions})
        ledger.star_counts.append(("simulated", len(universe.stars)))
        stars = sample_stars(universe.stars, "simulated stars", config, ledger, prepare_noise)
        planets, searches = universe.observe(config, stars.table["star_id"], config.seed, ledger)
        searches |= universe.vetting_searches(stars.table["star_id"], config.seed, ledger)
    else:
        planets = read_planets(config, ledger)
        stars = sample_stars(*read_stars(config, ledger), config, ledger, prepare_noise)
        searches = read_searches(config, stars.table["star_id"], ledger)
        if config.method.drop_banned:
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
        # With no candidates the result would be an upper limit, and a wrong one.
        if verdicts is not None and not signals["event_id"].isin(verdicts["event_id"]).any():
            raise InputError(
                f"catalogs.{name} has a disposition for no planet. Check that the tables' event ids match."
            )
    if config.sweep:
        require_metrics(searches, "sweep")

    # Injections end here, and so does any knowledge of V.
    completeness = TransitCompleteness(mission, stars.noise, COMPLETENESS_CELLS.periods[1], effects=config.effects)
    needed = _needed_ranges(questions, completeness, stars.table)
    ranges = {name: vetting_ranges(config.method, catalogs[name], searches, *needed) for name in names}
    return Searched(stars, completeness, signals, searches, catalogs, ranges, universe)


def _mission(config: Config, ledger: Ledger) -> Mission:
    folder = config.inputs.detection_tables
    if folder is None:
        return dr25()
    for name in detection_tables.FILES:
        ledger.path(str(Path(folder, name)))
    return dr25(ledger.folder / folder)


def _needed_ranges(
    questions: Sequence[Question], completeness: TransitCompleteness, stars: pd.DataFrame
) -> tuple[Limits, Limits]:
    """The periods (d) and the radii (Earth radii) that the questions reach."""
    periods: list[float] = []
    radii: list[float] = []
    for question in questions:
        source = completeness.extrapolated("constant", question.longest_period)
        periods += source.periods(stars, domain_grid(question.model.domain, question.settings.domain))
        radii += question.model.domain["radius"]
    return (min(periods), max(periods)), (min(radii), max(radii))


def _without_banned(
    planets: pd.DataFrame | None, searches: dict[str, Search], config: Config, ledger: Ledger
) -> tuple[pd.DataFrame | None, dict[str, Search]]:
    """The transit fits and the searches, less the observed events that DR25 banned from its catalog."""
    if planets is not None and config.inputs.planets:
        planets = ledger.keep(planets, ~banned.is_banned(planets), config.inputs.planets.path, banned.REASON)
    for name, search in searches.items():
        if search.kind == OBSERVED:
            allowed = ~banned.is_banned(search.every_event)
            every_event = ledger.keep(search.every_event, allowed, config.events[name].table.path, banned.REASON)
            events = search.events[~banned.is_banned(search.events)].reset_index(drop=True)
            searches[name] = replace(search, events=events, every_event=every_event)
    return planets, searches
