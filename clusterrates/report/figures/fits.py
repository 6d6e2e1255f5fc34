"""The course of the ABC fits, and the populations that the models describe."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.inference.posterior import vectors_of
from clusterrates.populations.base import Population
from clusterrates.report.digest import Loader
from clusterrates.report.text import CORRECTIONS

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

_RECORDS = {
    "threshold": "Distance threshold",
    "acceptance": "Share accepted",
    "effective_particles": "Effective particles",
}
_DRAWS = 400


def generations(sheet: "Sheet", loaders: Mapping[bool, Mapping[str, Loader]], stop: float) -> None:
    key = [*sheet.catalog_key(loaders[True], lines=True), ("Stopping rule", sheet.TRUTH)]
    grid = sheet.grid(len(_RECORDS), 2, 1.2, key, gap=(0.3, 0.6))
    for column, (corrected, title) in zip(grid.T, CORRECTIONS.items(), strict=True):
        records = {catalog: load().attrs for catalog, load in loaders[corrected].items()}
        for axes, (name, label) in zip(column, _RECORDS.items(), strict=True):
            for catalog, record in records.items():
                # The record starts at the second generation; the first is the prior.
                axes.plot(2 + np.arange(len(record[name])), record[name], **sheet.styles[catalog].line)
            positive = [value for record in records.values() for value in record[name] if value > 0]
            if name == "effective_particles" or not positive:
                axes.set_ylim(bottom=0)
            else:
                sheet.logarithmic(axes, "y", (min(positive) / 1.5, max(positive) * 1.5))
            axes.set_ylabel("" if corrected else label)
        column[1].axhline(stop, **sheet.TRUTH)
        sheet.title(column[0], title)
        column[-1].set_xlabel("Generation")


def marginals(model: Population, vectors: Array) -> dict[str, tuple[Array, Array]]:
    """By axis: nodes, and for each vector the planets per star per unit logarithm, over the other axis's domain."""
    nodes = {axis: np.geomspace(*model.domain[axis], 80) for axis in ("period", "radius")}
    density = model.on_grid(vectors, nodes)
    return {
        "radius": (nodes["radius"], trapezoid_weights(nodes["period"]) @ density * nodes["radius"]),
        "period": (nodes["period"], density @ trapezoid_weights(nodes["radius"]) * nodes["period"]),
    }


def model_shapes(sheet: "Sheet", models: Mapping[str, tuple[Population, Mapping[str, Loader]]]) -> None:
    """A row for each model, with every catalog's median and 68% band."""
    grid = sheet.grid(len(models), 2, 1.4, sheet.catalog_key(sheet.styles, lines=True), gap=(0.6, 0.75), above=0.4)
    for pair, (name, (model, loaders)) in zip(grid, models.items(), strict=True):
        for catalog, load in loaders.items():
            vectors, style = vectors_of(load()), sheet.styles[catalog]
            some = vectors[np.linspace(0, len(vectors) - 1, _DRAWS).astype(int)]
            for axes, (nodes, rates) in zip(pair, marginals(model, some).values(), strict=True):
                lower, median, upper = np.quantile(rates, [0.16, 0.5, 0.84], axis=0)
                axes.fill_between(nodes, lower, upper, color=style.color, alpha=0.12, linewidth=0)
                axes.plot(nodes, median, **style.line)
        for axes, axis, label in zip(pair, ("radius", "period"), ("df / d ln r", "df / d ln P"), strict=True):
            axes.set(ylim=(0, None), ylabel=label)
            sheet.logarithmic(axes, "x", model.domain[axis])
            sheet.title(axes, name)
    sheet.label(grid[-1, 0].xaxis, sheet.RADIUS)
    sheet.label(grid[-1, 1].xaxis, sheet.PERIOD)
