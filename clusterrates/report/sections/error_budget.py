"""What the error bars are made of."""

from collections.abc import Iterator
from functools import partial

from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.comparison import shares

# By column of error_budget.csv.
_SOURCES = {"counting": "Counting", "reliability": "Reliability", "vetting_fits": "V, E and F fits", "radii": "Radii"}


def blocks(digest: Digest) -> Iterator[Block]:
    """Each source's share of the variance of the first model's quantities."""
    if "error_budget" not in digest.tables:
        return
    bins = digest.main.drop_duplicates("quantity")[["quantity", "bin"]]
    budget = digest.tables["error_budget"].merge(bins, on="quantity")
    scope = (
        "Each source's share of the variance (of the logarithm, for a quantity that is always positive), with "
        f"reliability correction and {text.score_cut(digest.cut)}. It comes from three further fits, whose radii "
        f"reach {digest.config.poisson.radius_margin:.0%} beyond the domain. Surfaces that were given, not fitted, "
        "add nothing. An upper limit has no error bar, and is left out."
    )
    drawn = digest.drawn(budget)
    if len(drawn):
        draw = partial(shares, budget=drawn, quantities=quantities.names(drawn), sources=_SOURCES)
        caption = text.sentences(scope, quantities.footnotes(drawn))
        yield Figure("error_budget", "What the error bars are made of", caption, draw)

    rows = []
    for catalog, own in budget.groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        names = quantities.names(own)
        for row in own.to_dict("records"):
            percentages = (f"{row[source]:.0%}" for source in _SOURCES)
            rows.append(Row([names[row["quantity"]], *percentages, text.fixed(row["radius_shift"])]))
    shift = "The shift is how far allowing for radius errors moves the median."
    note = text.sentences(scope, shift, quantities.footnotes(budget))
    yield Table("error_shares", "Error budget", ["Quantity", *_SOURCES.values(), "Shift by radii (σ)"], rows, note)
