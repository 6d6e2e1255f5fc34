"""Checks of the fits: observed against predicted counts, and the course of ABC."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterrates.axes import axis_named
from clusterrates.report.digest import Loader
from clusterrates.report.styles import Style
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

_UNCORRECTED_GREY = "0.5"
# By the attribute of an ABC posterior that lists it for each generation.
_HISTORIES = {
    "threshold": "Distance threshold",
    "acceptance": "Share accepted",
    "effective_particles": "Effective particles",
}


def counts(sheet: Sheet, table: pd.DataFrame) -> None:
    """A row for each catalog of predicted_counts.csv, and a column for each axis."""
    key = [
        ("Observed, uncorrected", {"color": _UNCORRECTED_GREY, "marker": "o", "mfc": "white", "ls": "none"}),
        ("Observed, weighted by reliability", {"color": "black", "marker": "o", "ls": "none"}),
        ("Predicted, uncorrected", {"color": _UNCORRECTED_GREY, "ls": ":"}),
        ("Predicted, corrected", {"color": "black"}),
    ]
    if table["reliability"].all():
        key = [("Observed", key[1][1]), ("Predicted", key[3][1])]
    catalogs = table["catalog"].unique()
    names = table["axis"].unique()
    grid = sheet.grid(len(catalogs), len(names), 1.25, key, gap=(0.6, 0.5), above=0.4, left=0.6)
    for panels, catalog in zip(grid, catalogs, strict=True):
        for axes, name in zip(panels, names, strict=True):
            cells = select(table, catalog=catalog, axis=name)
            for corrected, own in cells.groupby("reliability"):
                _one_fits_counts(axes, own, sheet.styles[catalog], corrected)
            axes.set_ylim(bottom=0)
            sheet.logarithmic(axes, "x", (cells["low"].min(), cells["high"].max()))
            sheet.title(axes, sheet.styles[catalog].label)
        panels[0].set_ylabel("Candidates")
    for axes, name in zip(grid[-1], names, strict=True):
        sheet.label(axes.xaxis, axis_named(name).label)


def _one_fits_counts(axes: Axes, cells: pd.DataFrame, style: Style, corrected: bool) -> None:
    color = style.color if corrected else _UNCORRECTED_GREY
    edges = np.append(cells["low"], cells["high"].iloc[-1])
    lower = cells["predicted_lower"].to_numpy()
    axes.stairs(cells["predicted_upper"], edges, baseline=lower, fill=True, color=color, alpha=0.2, linewidth=0)
    axes.stairs(cells["predicted"], edges, baseline=None, color=color, ls="-" if corrected else ":", lw=1.1)
    # The two fits' points stand either side of a cell's middle.
    x = edges[:-1] * (edges[1:] / edges[:-1]) ** (0.6 if corrected else 0.4)
    observed = cells["observed"].to_numpy()
    axes.vlines(x, observed - np.sqrt(observed), observed + np.sqrt(observed), color=color, linewidth=0.8)
    axes.plot(x, observed, marker=style.marker, linestyle="none", color=color, mfc=color if corrected else "white")


def generations(sheet: Sheet, loaders: Mapping[bool, Mapping[str, Loader]], stop: float) -> None:
    """The histories of the ABC posteriors, given by correction and catalog. `stop` is the least acceptance."""
    catalogs = [catalog for side in loaders.values() for catalog in side]
    key = [*sheet.catalog_key(catalogs, lines=True), ("Stopping rule", sheet.TRUTH)]
    grid = sheet.grid(len(_HISTORIES), len(loaders), 1.2, key, gap=(0.3, 0.6))
    for column, (corrected, title) in zip(grid.T, sheet.corrections.items(), strict=True):
        attrs = {catalog: load().attrs for catalog, load in loaders[corrected].items()}
        for axes, name in zip(column, _HISTORIES, strict=True):
            histories = {catalog: own.get(name, []) for catalog, own in attrs.items()}
            for catalog, history in histories.items():
                # A history starts at the second generation; the first is the prior.
                axes.plot(2 + np.arange(len(history)), history, **sheet.styles[catalog].line)
            if name == "effective_particles":
                axes.set_ylim(bottom=0)
            else:
                sheet.logarithmic_around(axes, "y", [value for history in histories.values() for value in history])
        column[1].axhline(stop, **sheet.TRUTH)
        sheet.title(column[0], title)
        column[-1].set_xlabel("Generation")
    for axes, label in zip(grid[:, 0], _HISTORIES.values(), strict=True):
        axes.set_ylabel(label)
