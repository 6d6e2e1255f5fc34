"""The figures of a fit and of a forecast. Panels draw on axes that they are given, so the report can share them."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import axis_named, in_region
from clusterrates.inference.agreement import WHOLE, Agreement
from clusterrates.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")


def plot_fit(
    survey: Survey | None,
    distributions: Sequence[xr.DataArray],
    reliability: bool,
    title: str,
    agreement: Agreement | None,
) -> "Figure":
    """The candidates of a tabulated survey, if there is one, beside the distribution (draw, axis) along each axis."""
    from matplotlib import pyplot

    count = len(distributions) + (survey is not None)
    rows = 1 if agreement is None else 2
    figure, grid = pyplot.subplots(rows, count, figsize=(4 * count, 3.6 * rows), layout="constrained", squeeze=False)
    figure.suptitle(title, parse_math=False)
    for axes, distribution in zip(grid[0, ::-1], distributions[::-1], strict=False):
        draw_distribution(axes, distribution, color=_COLOURS[0])
        axis = str(distribution.dims[1])
        logarithmic(axes, "x", axis, distribution[axis])
        axes.set(ylim=(0, None), ylabel=f"Planets per star per ln {axis}")
        axes.set_title("Median and 68% interval", size="medium")
    if survey is not None:
        _draw_candidates(grid[0, 0], survey, distributions, reliability)
    if agreement is not None:
        looks = {name: {"color": colour, "marker": "o"} for name, colour in zip(agreement.surveys, cycle(_COLOURS))}
        draw_agreement(grid[1], agreement, looks, {name: name for name in looks})
    return figure


def plot_forecast(counts: Array, distributions: Mapping[str, pd.DataFrame], title: str) -> "Figure":
    """Draws of the number of planets, and by axis a table of `Forecast.distribution`."""
    from matplotlib import pyplot

    figure, (total, *panels) = pyplot.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    first, last = np.quantile(counts, [0.001, 0.999], method="nearest")
    edges = np.arange(first - 0.5, last + 1.5, (last - first) // 40 + 1)
    total.hist(counts, edges, density=True, color=_COLOURS[0], alpha=0.6)
    total.set(xlabel="Planets found", ylabel="Probability")
    for axes, (axis, table) in zip(panels, distributions.items(), strict=True):
        edges = np.append(table["low"], table["high"].iloc[-1])
        axes.stairs(
            table["upper_68"], edges, baseline=table["lower_68"].to_numpy(), fill=True, alpha=0.2, color=_COLOURS[0]
        )
        axes.stairs(table["median"], edges, baseline=None, color=_COLOURS[0], label="Median and 68% interval")
        if "observed" in table:
            axes.plot(np.sqrt(edges[1:] * edges[:-1]), table["observed"], "ko", label="Its candidates")
        logarithmic(axes, "x", axis, edges)
        axes.set(ylim=(0, None), ylabel="Planets found in each bin")
    panels[0].legend(frameon=False, fontsize="small")
    return figure


def draw_agreement(
    panels: Sequence["Axes"], agreement: Agreement, looks: Mapping[str, Mapping[str, Any]], labels: Mapping[str, str]
) -> None:
    """On three axes: each survey's candidates over its due share of them, in all and then along each axis."""
    total, *along = panels
    for position, name in enumerate(agreement.surveys):
        own = agreement.table[(agreement.table["survey"] == name) & (agreement.table["expected"] > 0)]
        points = {"linestyle": "none", "linewidth": 1, **looks[name]}
        whole = own[own["axis"] == WHOLE]
        total.errorbar(np.full(len(whole), position), *_over_expected(whole), **points)
        for axes, axis in zip(along, agreement.axes, strict=True):
            cells = own[own["axis"] == axis]
            # The surveys' points stand side by side in a bin.
            share = 0.3 + 0.4 * position / (len(looks) - 1)
            axes.errorbar(cells["low"] * (cells["high"] / cells["low"]) ** share, *_over_expected(cells), **points)
    total.set_xticks(range(len(looks)), [labels[name] for name in agreement.surveys], parse_math=False)
    total.set(xlim=(-0.5, len(looks) - 0.5), ylabel="Candidates found / due")
    total.set_title(agreement.verdict, size="medium")
    for axes, axis in zip(along, agreement.axes, strict=True):
        cells = agreement.table[agreement.table["axis"] == axis]
        logarithmic(axes, "x", axis, [cells["low"].min(), cells["high"].max()])
    for axes in panels:
        axes.axhline(1, color="0.5", linewidth=0.8, linestyle="--")
        axes.set_ylim(0, min(4, max(2, axes.get_ylim()[1])))


def _over_expected(cells: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return cells["observed"] / cells["expected"], cells["scatter"] / cells["expected"]


def draw_distribution(axes: "Axes", distribution: xr.DataArray, **line: Any) -> None:
    """The median and the 68% band of draws (draw, axis). `line` is for `plot`, and must give a color."""
    x = distribution[distribution.dims[1]].to_numpy()
    lower, median, upper = np.quantile(distribution, [0.16, 0.5, 0.84], axis=0)
    axes.fill_between(x, lower, upper, color=line["color"], alpha=0.15, linewidth=0)
    axes.plot(x, median, **line)


def _draw_candidates(axes: "Axes", survey: Survey, distributions: Sequence[xr.DataArray], reliability: bool) -> None:
    from matplotlib import ticker

    orbit, size = (distribution[distribution.dims[1]] for distribution in distributions)
    domain = {str(nodes.name): (float(nodes[0]), float(nodes[-1])) for nodes in (orbit, size)}
    completeness = survey.summed_completeness()
    completeness = completeness.sum(completeness.dims[2:])
    greatest = float(completeness.max())
    levels = ticker.LogLocator(subs=(1, 3), numticks=20).tick_values(greatest / 300, greatest)
    levels = [level for level in levels if max(greatest / 300, float(completeness.min())) < level < greatest]
    if levels:
        nodes = [completeness[axis] for axis in domain]
        contours = axes.contour(*nodes, completeness.T, levels, colors="0.55", linewidths=0.7)
    candidates = survey.candidates[in_region(survey.candidates, domain)]
    shading = candidates["reliability"] if reliability else np.ones(len(candidates))
    points = axes.scatter(candidates[orbit.name], candidates[size.name], 14, shading, vmin=0, vmax=1, zorder=3)
    logarithmic(axes, "x", str(orbit.name), orbit)
    logarithmic(axes, "y", str(size.name), size)
    if levels:
        axes.clabel(contours, fmt="%g", fontsize="x-small")
    axes.figure.colorbar(points, ax=axes, label="Reliability" if reliability else "Weight")
    axes.set_title("Candidates and completeness (stars)", size="medium")


def logarithmic(axes: "Axes", which: str, name: str, nodes: Any) -> None:
    """Make the "x" or "y" axis a survey's: logarithmic from the first node to the last, with plain numbers."""
    from matplotlib import ticker

    low, high = float(nodes[0]), float(nodes[-1])
    axes.set(**{f"{which}scale": "log"})
    axes.set(**{f"{which}lim": (low, high), f"{which}label": axis_named(name).label})
    axis = getattr(axes, f"{which}axis")
    if high / low < 5:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())
