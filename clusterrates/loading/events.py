"""The searches' events on the sample's stars, with their Robovetter metrics."""

from dataclasses import dataclass, replace

import pandas as pd

from clusterrates.config.settings import Config, EventSet
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables

_MOST_UNJUDGED = 0.01  # share of a search's events that a table of verdicts or metrics may lack


@dataclass(frozen=True)
class Search:
    """One run of the search. `events` serve the vetting fits; `every_event` also has those that only the fits omit.

    `metrics` keeps dropped events too, since the Robovetter judges a star's events together.
    """

    kind: str
    events: pd.DataFrame
    every_event: pd.DataFrame
    metrics: pd.DataFrame | None


def read_searches(config: Config, star_ids: pd.Series, ledger: Ledger) -> dict[str, Search]:
    """Each of the config's event sets by its name, on the stars with these ids."""
    return {name: _read_search(events, config, star_ids, ledger) for name, events in config.events.items()}


def make_search(
    kind: str, events: pd.DataFrame, metrics: pd.DataFrame | None, star_ids: pd.Series, source: str, ledger: Ledger
) -> Search:
    """A search from its EVENTS table and any Robovetter metrics, on the stars with these ids."""
    every_event = ledger.keep(events, events["star_id"].isin(star_ids), source, "not on the sample's stars")
    strength = "expected_mes" if kind == "injected" else "mes"
    events = ledger.complete(every_event, ["period", "radius", strength], source)
    if metrics is not None:
        metrics = metrics[metrics["star_id"].isin(star_ids)].reset_index(drop=True)
    return Search(kind, events, every_event, metrics)


def check_judged(events: pd.DataFrame, judged_ids: pd.Series, source: str, ledger: Ledger) -> None:
    """Count the events that `source` has no row for. More than a few would bias the fits."""
    unjudged = events[~events["event_id"].isin(judged_ids)]
    if len(unjudged) > _MOST_UNJUDGED * len(events):
        raise InputError(
            f"{source} has no row for {len(unjudged):,} of its search's {len(events):,} events, such as "
            f"{unjudged['event_id'].iloc[0]}. Give the table that covers the same search."
        )
    ledger.note(source, "events with no row here", unjudged)


def _read_search(files: EventSet, config: Config, star_ids: pd.Series, ledger: Ledger) -> Search:
    source = files.table.path
    events = ledger.read(files.table, tables.EVENTS)
    if files.keep:
        is_listed = events["event_id"].isin(ledger.read_ids(files.keep))
        events = ledger.keep(events, is_listed, source, "not on the keep list")
    if files.drop:
        is_listed = events["event_id"].isin(ledger.read_ids(files.drop))
        events = ledger.keep(events, ~is_listed, source, "on the drop list")

    metrics = None
    runs_robovetter = config.sweep or any(catalog.thresholds for catalog in config.catalogs.values())
    if files.metrics and runs_robovetter:
        from clusterrates.kepler.robovetter import read_metrics

        metrics = read_metrics(ledger.path(files.metrics.path), files.metrics.columns)
    search = make_search(files.kind, events, metrics, star_ids, source, ledger)
    if files.metrics and search.metrics is not None:
        check_judged(search.events, search.metrics["event_id"], files.metrics.path, ledger)
    if files.kind == "observed" and config.method.drop_inverted_from_observed:
        return _without_inverted_drops(search, config, source, ledger)
    return search


def _without_inverted_drops(search: Search, config: Config, source: str, ledger: Ledger) -> Search:
    """Bryson et al. 2020 apply the inverted search's drop list to the observed events that F is fitted to."""
    lists = [other.drop for other in config.events.values() if other.kind == "inverted" and other.drop]
    dropped = [event for name in lists for event in ledger.read_ids(name)]
    is_listed = search.events["event_id"].isin(dropped)
    events = ledger.keep(search.events, ~is_listed, source, "on the inverted drop list (left out of F only)")
    return replace(search, events=events)
