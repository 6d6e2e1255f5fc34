"""What the error bars are made of."""

from collections.abc import Iterator
from functools import partial

from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.comparison import shares

# By column of error_budget.csv.
_SOURCES = {"counting": "Counting", "reliability": "Reliability", "vetting_fits": "V, E and F fits", "radii": "Radii"}
_OF_OTHER_SURVEYS = {"vetting_fits": "Injections", "radii": "Measurements"}


def blocks(digest: Digest) -> Iterator[Block]:
    """Each source's share of the variance of the first model's quantities."""
    if "error_budget" not in digest.tables:
        return
    sources = _SOURCES if digest.config.vetted_catalogs else _SOURCES | _OF_OTHER_SURVEYS
    bins = digest.main.drop_duplicates("quantity")[["quantity", "bin"]]
    budget = digest.tables["error_budget"].merge(bins, on="quantity")
    scope = (
        "Each source's share of the variance (of the logarithm, for a quantity that is always positive), "
        f"{digest.corrections[True].lower()}{digest.at_cut}. It comes from three further fits, whose candidates "
        "reach a margin beyond the domain. A completeness or reliability that was given, and not measured here, "
        "adds nothing. An upper limit has no error bar, and is left out."
    )
    drawn = digest.drawn(budget)
    if len(drawn):
        draw = partial(shares, budget=drawn, quantities=quantities.names(drawn), sources=sources)
        caption = text.sentences(scope, quantities.footnotes(drawn))
        yield Figure("error_budget", "What the error bars are made of", caption, draw)

    rows = []
    for catalog, own in budget.groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        names = quantities.names(own)
        for row in own.to_dict("records"):
            percentages = (f"{row[source]:.0%}" for source in _SOURCES)
            rows.append(Row([names[row["quantity"]], *percentages, text.fixed(row["radius_shift"])]))
    shift = "The shift is how far allowing for measurement errors moves the median."
    note = text.sentences(scope, shift, quantities.footnotes(budget))
    yield Table(
        "error_shares",
        "Error budget",
        ["Quantity", *sources.values(), f"Shift by {sources['radii'].lower()} (σ)"],
        rows,
        note,
    )
