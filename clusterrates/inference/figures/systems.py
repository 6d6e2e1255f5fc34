"""Panels of a fit of systems: observed against predicted counts, and a gallery of drawn systems."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clusterrates.axes import axis_named
from clusterrates.inference.check import stated
from clusterrates.inference.figures.axes import BLUE, colour_bar, plain_ticks
from clusterrates.inference.systems.architectures import Architectures
from clusterrates.inference.systems.statistics import MOST_COUNTED, MULTIPLICITY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each statistic's axis, and what it counts.
_LABELS = {
    MULTIPLICITY: ("Candidates of a star", "Stars"),
    "period": (axis_named("period").label, "Candidates"),
    "radius": (axis_named("radius").label, "Candidates"),
    "period_ratio": ("Period ratio", "Neighbours"),
    "radius_ratio": ("Radius ratio, outer / inner", "Neighbours"),
    "duration_ratio": ("Duration ratio, ξ", "Neighbours"),
    "outer_period": ("Outer period (d)", "Neighbours"),
}
PANELS = len(_LABELS)
# The area of an Earth's marker, in square points.
_EARTH_AREA = 9
# The ends of the colour bar, in degrees.
_TILTS = (0.3, 90)


def draw_architectures(panels: Sequence[Axes], architectures: Architectures) -> None:
    """Points for the observed counts in each statistic's bins, over the 68% band of the simulated surveys'."""
    for axes, (name, rows) in zip(panels, architectures.histograms.groupby("statistic", sort=False), strict=True):
        edges = np.append(rows["low"], rows["high"].iloc[-1])
        predicted = rows["predicted"].to_numpy()
        upper, lower = predicted + rows["plus"].to_numpy(), predicted - rows["minus"].to_numpy()
        axes.stairs(upper, edges, baseline=lower, fill=True, color=BLUE, alpha=0.25, linewidth=0)
        axes.stairs(predicted, edges, baseline=None, color=BLUE)
        if name == MULTIPLICITY:
            centres = np.arange(1, MOST_COUNTED + 1)
            axes.set_yscale("symlog", linthresh=1, linscale=0.3)
            axes.yaxis.set_major_formatter("{x:g}")
            axes.set_xticks(centres, [*map(str, centres[:-1]), f"{MOST_COUNTED}+"])
        else:
            centres = np.sqrt(edges[1:] * edges[:-1])
            axes.set_xscale("log")
            plain_ticks(axes.xaxis, edges[0], edges[-1])
        axes.plot(centres, rows["observed"], "o", color="black", markersize=3, clip_on=False)
        highest = np.nanmax([*upper, *rows["observed"], 1]) * (2 if name == MULTIPLICITY else 1.08)
        title = stated(architectures.p_values[name]) if name in architectures.p_values else "Not measured"
        axes.set(xlim=edges[[0, -1]], ylim=(0, highest), xlabel=_LABELS[name][0], ylabel=_LABELS[name][1], title=title)


def draw_gallery(axes: Axes, architectures: Architectures) -> None:
    """A row for each system, in the order of their innermost periods. A marker's width goes as the planet's radius."""
    planets = architectures.gallery
    innermost = planets.groupby("system")["period"].min()
    row = planets["system"].map(innermost.rank(method="first"))
    axes.hlines(np.unique(row), 0, 1, transform=axes.get_yaxis_transform(), color="0.88", linewidth=0.6, zorder=0)
    # An orbit that is tilted by over a right angle lies as one that is tilted by less, and runs backwards.
    tilt = np.degrees(np.arcsin(np.abs(np.sin(np.radians(planets["inclination"])))))
    areas = _EARTH_AREA * planets["radius"] ** 2
    dots = axes.scatter(planets["period"], row, areas, np.maximum(tilt, _TILTS[0]), norm="log")
    dots.set(clim=_TILTS, edgecolor="black", linewidth=0.3, alpha=0.85)
    periods = architectures.histograms.query("statistic == 'period'")
    shortest, longest = periods["low"].min() / 1.15, periods["high"].max() * 1.15
    axes.set(xscale="log", xlim=(shortest, longest), xlabel=_LABELS["period"][0])
    axes.set(ylim=(row.max() + 1, 0), yticks=[], ylabel="Drawn systems")
    plain_ticks(axes.xaxis, shortest, longest)
    plain_ticks(colour_bar(axes, dots, "Inclination (deg)").ax.yaxis, *_TILTS)
