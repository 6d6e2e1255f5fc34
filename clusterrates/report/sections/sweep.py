"""Rates over many catalogs, from lenient thresholds to strict ones."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.comparison import sweep
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """Each method's leading quantity against strictness, and its spread."""
    if "sweep" not in digest.tables:
        return
    bins = digest.main.drop_duplicates("quantity").set_index("quantity")["bin"]
    panels = {}
    for method, own in digest.tables["sweep"].groupby("method", sort=False):
        given = list(own["quantity"].unique())
        quantity = next(name for name in [*digest.shown, *given] if name in given)
        fits = select(own, quantity=quantity)
        symbol = quantities.symbol(quantity, bins.get(quantity)) + quantities.marks(fits)
        panels[f"{symbol}, {text.method(method)}"] = fits
    drawn = pd.concat(panels.values())
    count = drawn["sweep_catalog"].nunique()
    caption = text.sentences(
        f"{count:,} catalogs along and around the line from the lenient thresholds to the strict ones, each with its "
        "own V, E, F and fits, and no score cut. A sound method gives the same rate for all. They share most of "
        "their planets, so their intervals are far from independent.",
        quantities.figure_note(drawn),
    )
    yield Figure(
        "sweep", "Rate against catalog strictness", caption, partial(sweep, panels=panels, truths=digest.truths)
    )

    rows = [
        Row([name, text.yes_or_no(corrected), *_spread(own)])
        for name, fits in panels.items()
        for corrected, own in fits.groupby("reliability")
    ]
    header = ["Estimate", "Corrected", "Lowest median", "Highest median", "Typical error", "Range in errors"]
    note = text.sentences(
        "The typical error is the median half-width of the 68% intervals.",
        "Catalogs that give only an upper limit are left out." if drawn["is_upper_limit"].any() else "",
        quantities.footnotes(drawn),
    )
    yield Table("sweep_summary", f"The spread over {count:,} catalogs", header, rows, note)


def _spread(fits: pd.DataFrame) -> list[str]:
    lowest = fits["median"].min()
    highest = fits["median"].max()
    typical_error = ((fits["plus"] + fits["minus"]) / 2).dropna().median()
    range_in_errors = text.fixed((highest - lowest) / typical_error) if typical_error > 0 else text.ABSENT
    return [*map(text.significant, (lowest, highest, typical_error)), range_in_errors]
