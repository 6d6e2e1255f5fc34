"""The populations that the fitted models describe, along each axis. No other part of a report evaluates a model."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.posterior import vectors_of
from clusterrates.loading.plugins import MODELS
from clusterrates.populations.base import Population
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted
from clusterrates.report.digest import Digest, Loader
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

_DRAWS = 400
_NODES = 80


def blocks(digest: Digest) -> Iterator[Block]:
    """In a run with several models, the distributions of those that are not bins."""
    if len(digest.config.models) == 1:
        return
    fits = select(digest.rates, method="poisson", sample=ALL_STARS, score_cut=digest.cut, reliability=True)
    drawn = {}
    for name, entry in digest.config.models.items():
        own = select(fits, model=name)
        if own.empty or own["bin"].notna().any():
            continue
        loaders = digest.posteriors(digest.cut, True, model=name)
        for catalog in select(own, is_upper_limit=True)["catalog"].unique():
            del loaders[catalog]
            yield Omitted(f"{name} for {digest.labels[catalog]}", "Its fit gives only an upper limit.")
        if entry.kind not in MODELS:
            # Drawing a report never runs a user's code.
            yield Omitted(f"the distributions of {name}", "The store holds a user's draws, but not their code.")
        elif loaders:
            mark = quantities.PRIOR_LIMITED if own["at_prior_limit"].any() else ""
            drawn[name] = (name + mark, MODELS[entry.kind](digest.domain), loaders)
    if drawn:
        caption = text.sentences(
            "Planets per star per unit logarithm, summed over the other axis of the domain: medians and 68% bands of",
            f"the Poisson fits with reliability correction and {text.score_cut(digest.cut)}.",
            quantities.footnotes(select(fits, model=list(drawn), is_parameter=True)),
        )
        draw = partial(model_shapes, models=list(drawn.values()))
        yield Figure("model_distributions", "Fitted distributions", caption, draw)


def marginals(model: Population, vectors: Array) -> dict[str, tuple[Array, Array]]:
    """By axis: its nodes, and planets per star per unit logarithm (vectors, nodes) over the other axis's domain."""
    orbit, size = model.domain
    nodes = {name: np.geomspace(*limits, _NODES) for name, limits in model.domain.items()}
    density = model.on_grid(vectors, nodes)
    over_orbits = trapezoid_weights(nodes[orbit]) @ density
    over_sizes = density @ trapezoid_weights(nodes[size])
    return {size: (nodes[size], over_orbits * nodes[size]), orbit: (nodes[orbit], over_sizes * nodes[orbit])}


def model_shapes(sheet: "Sheet", models: list[tuple[str, Population, Mapping[str, Loader]]]) -> None:
    """A row for each title and model, with every catalog's median and 68% band."""
    grid = sheet.grid(len(models), 2, 1.4, sheet.catalog_key(sheet.styles, lines=True), gap=(0.9, 0.75), above=0.4)
    for pair, (title, model, loaders) in zip(grid, models, strict=True):
        panels = dict(zip(reversed(list(model.domain)), pair, strict=True))
        for catalog, load in loaders.items():
            style = sheet.styles[catalog]
            vectors = vectors_of(load())
            evenly_spaced = np.linspace(0, len(vectors) - 1, _DRAWS).astype(int)
            for name, (nodes, rates) in marginals(model, vectors[evenly_spaced]).items():
                lower, median, upper = np.quantile(rates, [0.16, 0.5, 0.84], axis=0)
                panels[name].fill_between(nodes, lower, upper, color=style.color, alpha=0.12, linewidth=0)
                panels[name].plot(nodes, median, **style.line)
        for name, panel in panels.items():
            panel.set(ylim=(0, None), ylabel=f"df / d ln {axes.axis(name).symbol}")
            sheet.logarithmic(panel, "x", model.domain[name])
            sheet.label(panel.xaxis, axes.axis(name).label)
            sheet.title(panel, title)
