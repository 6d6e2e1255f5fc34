"""Planets per star in bins, for each model that has them."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Figure
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """A figure and a table for each model whose posteriors have bins."""
    every = select(digest.rates, sample=ALL_STARS, score_cut=digest.cut).dropna(subset="bin")
    for number, (model, rates) in enumerate(every.groupby("model", sort=False), 1):
        is_flat = digest.config.models[model].flat
        note = text.sentences(digest.cut_note, "Bins are flat in the logarithms." if is_flat else digest.notes.bins)
        title = f"Planets per star in each bin (model {model})"
        poisson = select(rates, method="poisson")
        if len(poisson):
            yield _figure(f"bins_{number}", title, note, poisson)
        yield estimates_table(digest, f"bins_{number}_rates", title, rates, ["quantity", "method"], note)


def _figure(name: str, title: str, note: str, rates: pd.DataFrame) -> Figure:
    """A row of panels for each range of the orbit's axis, with the size's ranges along them."""
    orbit, size = rates["bin"].iloc[0]
    placed = rates.assign(
        quantity=[axes.span(orbit, region[orbit]) for region in rates["bin"]],
        size_range=[region[size] for region in rates["bin"]],
    )
    places = {}
    for limits, own in placed.groupby("size_range"):
        places[limits] = text.span(limits) + quantities.marks(own)
    draw = partial(
        side_by_side,
        rates=placed,
        quantities={
            span: f"Rate at {span}{quantities.marks(own)}" for span, own in placed.groupby("quantity", sort=False)
        },
        along="size_range",
        places=places,
        axis_label=axes.label(size),
        logarithmic=True,
    )
    caption = text.sentences(
        f"A row for each bin of {orbit}, by the Poisson method.",
        note,
        quantities.figure_note(rates),
        "The table says which bins of a marked row and column are meant." if quantities.marks(rates) else "",
    )
    return Figure(name, title, caption, draw)
