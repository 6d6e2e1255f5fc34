"""The catalogs of any survey, which come with their reliability and a search, and the joining of catalogs."""

from collections.abc import Mapping

import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.searched import Searched
from clusterrates.missions.registry import build_mission
from clusterrates.survey.reading import Tables, read_parts
from clusterrates.survey.shared_stars import without_shared_stars
from clusterrates.survey.survey import Survey
from clusterrates.tables.given import Given
from clusterrates.tables.stars import ids_as_text, with_hosts_columns
from clusterrates.transit.geometry import instellation


def read_finished(name: str, config: Config, ledger: Ledger) -> Survey:
    """The survey of a catalog that has `candidates`, on the stars that pass the config's cuts."""
    entry = config.catalogs[name]
    if config.score_cuts != (0.0,):
        raise InputError(f"catalogs.{name} has one completeness, which a score cut would change. Remove score_cuts.")
    if config.habitable_zone:
        raise InputError(f"habitable_zone needs each star's events, which catalogs.{name} lacks. Remove one of them.")

    def given(file: TableFile | None) -> Given | None:
        return Given(ledger.path(file.path), file.path, file.columns, file.header) if file else None

    # If the config has a transit search of its own, inputs.stars are that one's.
    stars = entry.stars or (None if config.vetted_catalogs else config.inputs.stars)
    mission = build_mission(entry.mission, f"catalogs.{name}.mission") if entry.mission else None
    tables = Tables(
        given(entry.candidates),
        given(stars),
        given(entry.completeness),
        entry.star_count,
        given(entry.injections),
        mission,
    )
    candidates, source, star_table = read_parts(tables, list(config.domain.region), ledger.keep)
    if mission:
        source = source.with_effects(dict(config.effects))
    candidates = candidates.sort_values("event_id", ignore_index=True)
    candidates = with_hosts_columns(_with_instellation(candidates, star_table), star_table)
    survey = Survey.from_source(candidates, source, star_table, settings=config.fit_settings, label=(name, 0.0))

    for key in ("subsamples", "star_cuts"):
        if getattr(config, key) and not source.has_each_star:
            raise InputError(f"{key} needs each star, and catalogs.{name} has only a summed grid. Remove one of them.")
    return survey.passing(config.star_cuts) if config.star_cuts else survey


def joint_parts(
    name: str, config: Config, finished: Mapping[str, Survey], searched: Searched | None, ledger: Ledger
) -> dict[str, Survey]:
    """The surveys that a catalog joins, with no star in two of them.

    One that is still to be vetted has its stars already, and for candidates every event that may become one.
    """
    parts = {}
    for member in config.catalogs[name].joint:
        if member in finished:
            parts[member] = finished[member]
        else:
            assert searched
            parts[member] = Survey.from_source(searched.signals, searched.completeness, searched.stars.table)

    def note(loser: str, keeper: str, ids: pd.Index) -> None:
        ledger.note(f"catalogs.{name}", f"stars of {loser} that count in {keeper}", ids.to_frame())

    return without_shared_stars(parts, config.domain.region, note)


def _with_instellation(candidates: pd.DataFrame, stars: pd.DataFrame | None) -> pd.DataFrame:
    """The candidates with their instellation, if they lack it and their hosts' properties give it."""
    has_hosts = stars is not None and {"teff", "radius", "logg"} <= set(stars)
    if not has_hosts or not {"period", "star_id"} <= set(candidates) or "instellation" in candidates:
        return candidates
    assert stars is not None
    hosts = stars.set_axis(ids_as_text(stars["star_id"])).reindex(ids_as_text(candidates["star_id"]))
    return candidates.assign(instellation=instellation(hosts, candidates["period"].to_numpy()))
