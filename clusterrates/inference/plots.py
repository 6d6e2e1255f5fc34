"""The figure of one fit. Its panels draw on axes that they are given, so that the report can share them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from clusterrates.survey.axes import axis_named, in_region
from clusterrates.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOUR = "#0072B2"


def plot_fit(survey: Survey | None, distributions: Sequence[xr.DataArray], reliability: bool, title: str) -> "Figure":
    """The candidates of a tabulated survey, if there is one, beside the distribution (draw, axis) along each axis."""
    from matplotlib import pyplot

    count = len(distributions) + (survey is not None)
    figure, panels = pyplot.subplots(1, count, figsize=(4 * count, 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, distribution in zip(panels[::-1], distributions[::-1], strict=False):
        draw_distribution(axes, distribution, color=_COLOUR)
        axis = str(distribution.dims[1])
        _logarithmic(axes, "x", distribution[axis])
        axes.set(ylim=(0, None), ylabel=f"Planets per star per ln {axis}")
        axes.set_title("Median and 68% interval", size="medium")
    if survey is not None:
        _draw_candidates(panels[0], survey, distributions, reliability)
    return figure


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
    _logarithmic(axes, "x", orbit)
    _logarithmic(axes, "y", size)
    if levels:
        axes.clabel(contours, fmt="%g", fontsize="x-small")
    axes.figure.colorbar(points, ax=axes, label="Reliability" if reliability else "Weight")
    axes.set_title("Candidates and completeness (stars)", size="medium")


def _logarithmic(axes: "Axes", which: str, nodes: xr.DataArray) -> None:
    """A labelled logarithmic axis over the nodes, whose ticks are plain numbers."""
    from matplotlib import ticker

    low, high = float(nodes[0]), float(nodes[-1])
    axes.set(**{f"{which}scale": "log"})
    axes.set(**{f"{which}lim": (low, high), f"{which}label": axis_named(str(nodes.name)).label})
    axis = getattr(axes, f"{which}axis")
    if high / low < 5:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())
