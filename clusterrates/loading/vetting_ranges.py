"""The ranges of a catalog's vetting fits."""

import pandas as pd

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.loading.catalogs import KINDS, VettedCatalog
from clusterrates.loading.events import Search
from clusterrates.vetting import paper
from clusterrates.vetting.ranges import Limits, Ranges
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS

# With fewer events than this, a gap at either end of their periods may be chance.
_PLENTIFUL = 100


def vetting_ranges(
    method: Method, catalog: VettedCatalog, searches: dict[str, Search], periods: Limits, radii: Limits
) -> Ranges:
    """The ranges of the events behind V, E and F, checked against the periods (d) and radii that the analysis needs.

    They are those that the method states. Otherwise they are the paper's, widened to cover the analysis unless the
    parameters were given.
    """
    given = {surface for rows in catalog.given.values() for surface in rows["surface"]}

    def default(papers: Limits, needed: Limits, is_given: bool) -> Limits:
        return papers if is_given else (min(papers[0], needed[0]), max(papers[1], needed[1]))

    ranges = Ranges(
        method.injection_periods or default(paper.COMPLETENESS_CELLS.periods, periods, COMPLETENESS in given),
        method.false_alarm_periods or default(paper.FALSE_ALARM_CELLS.periods, periods, EFFECTIVENESS in given),
        method.event_radii or default(paper.EVENT_RADII, radii, bool(given)),
        _found_periods(catalog, searches),
    )
    try:
        ranges.check_covers(periods, radii)
    except InputError as error:
        raise InputError(f"catalogs.{catalog.name}: {error}") from None
    return ranges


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
