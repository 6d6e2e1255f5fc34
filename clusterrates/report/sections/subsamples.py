"""The first model's rates on subsamples of the stars."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import quantities
from clusterrates.report.blocks import Block, Figure, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """Which stars each subsample holds, and its rates beside the whole sample's."""
    if not digest.config.subsamples:
        return
    samples = {ALL_STARS: {}, **digest.config.subsamples}
    rows = []
    for name, cuts in samples.items():
        selection = "; ".join(f"{column}: {_allowed(values)}" for column, values in cuts.items())
        rows.append(Row([name, selection, f"{digest.record['sample_sizes'][name]:,}"]))
    yield Table("subsample_stars", "The subsamples", ["Stars", "Selection", "Number"], rows, text_columns=2)

    title = "Rates by stellar subsample"
    note = f"{digest.cut_note} {digest.subsample_note}"
    rates = select(digest.rates, model=digest.model, score_cut=digest.cut)
    drawn = digest.drawn(select(rates, method="poisson"))
    if len(drawn):
        draw = partial(
            side_by_side,
            rates=drawn,
            quantities=quantities.names(drawn),
            along="sample",
            places={name: name for name in samples},
            axis_label="Stars",
        )
        yield Figure("subsamples", title, f"By the Poisson method. {note} {quantities.figure_note(drawn)}", draw)
    if len(rates):
        yield estimates_table(digest, "subsample_rates", title, rates, ["quantity", "sample", "method"], note)


def _allowed(values: Sequence[Any]) -> str:
    """A cut lists the values of a column of text, or the range of a column of numbers."""
    if all(isinstance(value, str) for value in values):
        return ", ".join(values)
    return f"{values[0]:g} to {values[1]:g}"
