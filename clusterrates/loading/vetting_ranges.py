"""The ranges of a catalog's vetting fits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.loading.catalogs import KINDS, VettedCatalog
from clusterrates.loading.events import Search
from clusterrates.vetting import paper
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.ranges import LEAST_SHARE_REACHED, Limits, Ranges
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS

# With fewer events than this, a gap at either end of their periods may be chance.
_PLENTIFUL = 100


def vetting_ranges(
    method: Method, catalog: VettedCatalog, searches: dict[str, Search], periods: Limits, radii: Limits
) -> Ranges:
    """The ranges of the events behind V, E and F, checked against the periods (d) and radii that the analysis needs.

    They are those that the method states. Otherwise smooth surfaces take every event, whatever the analysis needs.
    Logistic fits take the paper's ranges, widened to cover it, and given logistics are taken to have the paper's.
    """
    given = pd.concat([rows.assign(score_cut=cut) for cut, rows in catalog.given.items()])
    every_period = _searched_periods(catalog, searches)

    def default_periods(surface: str, papers: Limits) -> Limits:
        if surface in set(given["surface"]):
            return _periods_of_given(given[given["surface"] == surface], papers)
        return every_period if method.surfaces == "smooth" else _widened(papers, periods)

    given_grids = [Nodes.named(rows["parameter"]) for _, rows in given.groupby(["score_cut", "surface"])]
    default_radii: Limits | None = None
    if any(nodes is None for nodes in given_grids):
        default_radii = paper.EVENT_RADII
    elif method.surfaces == "logistic":
        default_radii = _widened(paper.EVENT_RADII, radii)

    ranges = Ranges(
        method.injection_periods or default_periods(COMPLETENESS, paper.COMPLETENESS_CELLS.periods),
        method.false_alarm_periods or default_periods(EFFECTIVENESS, paper.FALSE_ALARM_CELLS.periods),
        method.event_radii or default_radii,
        _found_periods(catalog, searches),
    )
    shortest, longest = ranges.false_alarm_periods
    accepted = replace(ranges, false_alarm_periods=(min(shortest, catalog.extrapolate_down_to or np.inf), longest))
    try:
        accepted.check_covers(periods, radii)
    except InputError as error:
        raise InputError(f"catalogs.{catalog.name}: {error}") from None
    return ranges


def _widened(limits: Limits, needed: Limits) -> Limits:
    return min(limits[0], needed[0]), max(limits[1], needed[1])


def _up_to(longest_event: float) -> Limits:
    """The periods that a smooth surface serves, given the longest that it was fitted to."""
    return 0.0, float(np.ceil(longest_event / LEAST_SHARE_REACHED))


def _searched_periods(catalog: VettedCatalog, searches: dict[str, Search]) -> Limits:
    longest = [search.events["period"].max() for search in searches.values() if len(search.events)]
    if catalog.injection_counts is not None:
        longest.append(catalog.injection_counts["period_hi"].max())
    return _up_to(max(longest, default=0))


def _periods_of_given(rows: pd.DataFrame, papers: Limits) -> Limits:
    """The periods that one surface's given parameters serve at every score cut."""
    grids = [Nodes.named(group["parameter"]) for _, group in rows.groupby("score_cut")]
    lows, highs = zip(*(papers if nodes is None else _up_to(nodes.period[-1]) for nodes in grids), strict=True)
    return max(lows), min(highs)


def _found_periods(catalog: VettedCatalog, searches: dict[str, Search]) -> dict[str, Limits]:
    """The shortest and longest period of the events behind V, and of those behind E."""
    found = {}
    for surface in (COMPLETENESS, EFFECTIVENESS):
        names = [name for name, search in searches.items() if search.kind in KINDS[surface]]
        if names:
            found[", ".join(names)] = pd.concat([searches[name].events["period"] for name in names])
    counts = catalog.injection_counts
    if counts is not None:
        found["injection_counts"] = counts.loc[counts["recovered"] > 0, ["period_lo", "period_hi"]].stack()
    return {name: (float(each.min()), float(each.max())) for name, each in found.items() if len(each) > _PLENTIFUL}
