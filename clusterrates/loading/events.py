"""The searches' events on the sample's stars, with their Robovetter metrics."""

from dataclasses import dataclass

import pandas as pd

from clusterrates.config.settings import Config, EventSet
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables

_MOST_UNJUDGED = 0.01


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
    return {name: _read_search(events, config, star_ids, ledger) for name, events in config.events.items()}


def make_search(
    kind: str, events: pd.DataFrame, metrics: pd.DataFrame | None, star_ids: pd.Series, source: str, ledger: Ledger
) -> Search:
    every_event = ledger.keep(events, events["star_id"].isin(star_ids), source, "not on the sample's stars")
    needed = ["period", "radius", "expected_mes" if kind == "injected" else "mes"]
    events = ledger.complete(every_event, needed, source)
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
        events = ledger.keep(
            events, events["event_id"].isin(ledger.read_ids(files.keep)), source, "not on the keep list"
        )
    if files.drop:
        events = ledger.keep(events, ~events["event_id"].isin(ledger.read_ids(files.drop)), source, "on the drop list")
    metrics = None
    if files.metrics and (config.sweep or any(catalog.thresholds for catalog in config.catalogs.values())):
        from clusterrates.kepler.robovetter import read_metrics

        metrics = read_metrics(ledger.path(files.metrics.path), files.metrics.columns)
    search = make_search(files.kind, events, metrics, star_ids, source, ledger)
    if files.metrics and search.metrics is not None:
        check_judged(search.events, search.metrics["event_id"], files.metrics.path, ledger)
    if files.kind != "observed" or not config.method.drop_inverted_from_observed:
        return search
    lists = [ledger.read_ids(other.drop) for other in config.events.values() if other.kind == "inverted" and other.drop]
    listed = search.events["event_id"].isin([event for ids in lists for event in ids])
    events = ledger.keep(search.events, ~listed, source, "on the inverted drop list (left out of F only)")
    return Search(search.kind, events, search.every_event, search.metrics)
