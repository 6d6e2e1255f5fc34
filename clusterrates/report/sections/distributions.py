"""The populations that the fitted models describe, along each axis, for every catalog."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import xarray as xr

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.figures.population import draw_band
from clusterrates.populations.registry import MODELS
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted
from clusterrates.report.digest import Digest
from clusterrates.results.estimates import select
from clusterrates.results.results import Results

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

# Draws (draw, axis) along each axis, the size first.
Distributions = dict[str, xr.DataArray]


def blocks(digest: Digest) -> Iterator[Block]:
    """In a run with several models and catalogs, the distributions of those that are not bins."""
    if len(digest.config.models) == 1 or len(digest.catalogs) == 1:
        return
    fits = select(digest.rates, method="poisson", sample=ALL_STARS, score_cut=digest.cut, reliability=True)
    # Without the tables that the digest's has gathered, which a drawing job would have to carry.
    results = Results(digest.record, digest.results.load)
    drawn = {}
    for name, entry in digest.config.models.items():
        own = select(fits, model=name)
        if own.empty or own["bin"].notna().any():
            continue
        for catalog in select(own, is_upper_limit=True)["catalog"].unique():
            yield Omitted(f"{name} for {digest.labels[catalog]}", "Its fit gives only an upper limit.")
        catalogs = list(select(own, quantity="F0", is_upper_limit=False)["catalog"])
        # Drawing a report never runs a user's code.
        if catalogs and entry.kind in MODELS:
            mark = quantities.PRIOR_LIMITED if own["at_prior_limit"].any() else ""
            drawn[name] = (
                name + mark,
                {catalog: partial(_distributions, results, name, catalog) for catalog in catalogs},
            )
    if drawn:
        caption = text.sentences(
            "Planets per star per unit logarithm, summed over the other axis of the domain: medians and 68% bands of",
            f"the Poisson fits {digest.corrections[True].lower()}{digest.at_cut}.",
            quantities.footnotes(select(fits, model=list(drawn), is_parameter=True)),
        )
        draw = partial(model_shapes, models=list(drawn.values()))
        yield Figure("model_distributions", "Fitted distributions", caption, draw)


def model_shapes(sheet: Sheet, models: list[tuple[str, Mapping[str, Callable[[], Distributions]]]]) -> None:
    """A row for each title, with every catalog's median and 68% band."""
    grid = sheet.grid(len(models), 2, 1.4, sheet.catalog_key(sheet.styles, lines=True), gap=(0.9, 0.75), above=0.4)
    for pair, (title, loaders) in zip(grid, models, strict=True):
        by_catalog = {catalog: load() for catalog, load in loaders.items()}
        for catalog, distributions in by_catalog.items():
            for panel, draws in zip(pair, distributions.values(), strict=True):
                draw_band(panel, draws, **sheet.styles[catalog].line)
        for panel, (name, draws) in zip(pair, next(iter(by_catalog.values())).items(), strict=True):
            panel.set(ylim=(0, None), ylabel=f"df / d ln {name}")
            sheet.logarithmic(panel, "x", draws[name][[0, -1]].to_numpy().tolist())
            sheet.label(panel.xaxis, axes.label(name))
            sheet.title(panel, title)


def _distributions(results: Results, model: str, catalog: str) -> Distributions:
    fit = results.fit(catalog, model=model, method="poisson")
    return {axis: fit.distribution(axis) for axis in reversed(list(fit.domain))}
