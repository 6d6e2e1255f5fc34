"""Panels of posterior distributions, one quantity at a time and in pairs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.summaries import LEVELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By posterior, the keywords of its line: color, linestyle and marker.
Looks = Mapping[str, Mapping[str, Any]]

TRUTH: Mapping[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": (0, (3, 2))}
_BINS = 40
# Values that differ by less than this share of their size differ only by rounding, and cannot be put in bins.
_RESOLUTION = 1e-9


@dataclass(frozen=True)
class Sample:
    """One catalog's draws of one quantity, of shape (draws,)."""

    values: Array
    is_upper_limit: bool = False

    @property
    def span(self) -> tuple[float, float]:
        """What a panel must show of it: the central 99% of the draws, or from zero to the upper limit."""
        if self.is_upper_limit:
            return 0.0, np.quantile(self.values, LEVELS["upper_limit"])
        low, high = np.quantile(self.values, [0.005, 0.995])
        return low, high

    @property
    def has_curve(self) -> bool:
        """Whether it is drawn as a density, as it is unless it is an upper limit or one value."""
        return not self.is_upper_limit and _are_distinct(*self.span)


def _are_distinct(low: float, high: float) -> bool:
    return bool(high - low > _RESOLUTION * max(abs(low), abs(high)) + 1e-280)


def edges_for(samples: Iterable[Sample], truth: float | None = None) -> Array:
    """Bin edges that cover every sample's span, and the truth."""
    ends = [end for sample in samples for end in sample.span]
    if truth is not None:
        ends.append(truth)
    low = min(ends, default=0)
    high = max(ends, default=1)
    if _are_distinct(low, high):
        margin = 0.04 * (high - low)
    elif _are_distinct(0, abs(high)):
        margin = 0.05 * abs(high)
    else:
        margin = 1
    return np.linspace(low - margin, high + margin, _BINS + 1)


def histograms(axes: Axes, samples: Mapping[str, Sample], looks: Looks, edges: Array, truth: float | None) -> None:
    """Each catalog's probability density, between the outer `edges`.

    A sample with one value is a vertical line, and an upper limit is a line with an arrowhead to the left.
    """
    for index, (catalog, sample) in enumerate(samples.items()):
        line = dict(looks[catalog])
        own_marker = line.pop("marker")
        if not sample.has_curve:
            # Markers at different heights tell equal values apart.
            height = 0.92 - 0.5 * index / len(samples)
            marker = "<" if sample.is_upper_limit else own_marker
            size = 8 if sample.is_upper_limit else 4
            axes.axvline(sample.span[1], ymax=height, marker=marker, markersize=size, markevery=[1], **line)
            continue
        # Each sample has its own bins, fewer if it repeats a few values as ABC's does.
        count = int(np.clip(1.6 * len(np.unique(sample.values)) ** (1 / 3), 10, _BINS))
        low, high = np.quantile(sample.values, [0.0005, 0.9995]).clip(
            2 * edges[0] - edges[-1], 2 * edges[-1] - edges[0]
        )
        counts, own_edges = np.histogram(sample.values, count, (low, high))
        # Per width of the panel, which stays finite whatever the quantity's scale.
        density = counts / len(sample.values) * count * ((edges[-1] - edges[0]) / (high - low))
        centres = (own_edges[1:] + own_edges[:-1]) / 2
        axes.fill_between(centres, density, color=line["color"], alpha=min(0.12, 0.35 / len(samples)), linewidth=0)
        axes.plot(centres, density, **line)
    if truth is not None:
        axes.axvline(truth, **TRUTH)
    axes.set(xlim=edges[[0, -1]], ylim=(0, None), yticks=[])


def samples_of(posteriors: Mapping[str, xr.Dataset], quantity: str) -> dict[str, Sample]:
    """One quantity's draws in each of these posteriors."""
    return {
        catalog: Sample(posterior[quantity].to_numpy().ravel(), bool(posterior[quantity].attrs.get("is_upper_limit")))
        for catalog, posterior in posteriors.items()
    }


def draw_corner(
    grid: Array,
    samples: Mapping[str, Mapping[str, Sample]],
    looks: Looks,
    truths: Mapping[str, float],
    label: Callable[[Any, str], None],
) -> None:
    """On a square grid of axes: each quantity by itself on the diagonal, and against each other one below it.

    `samples` are by quantity and then by posterior. `label(axis, quantity)` labels an outer axis.
    """
    edges = {name: edges_for(own.values(), truths.get(name)) for name, own in samples.items()}
    names = list(samples)
    for (row, column), axes in np.ndenumerate(grid):
        x = names[column]
        y = names[row]
        if column > row:
            axes.remove()
            continue
        axes.locator_params(nbins=3 if len(names) > 4 else 5)
        if column == row:
            histograms(axes, samples[x], looks, edges[x], truths.get(x))
        else:
            for catalog in samples[x]:
                _contours(axes, looks[catalog], samples[x][catalog], samples[y][catalog], (edges[x], edges[y]))
            if x in truths and y in truths:
                axes.axvline(truths[x], **TRUTH)
                axes.axhline(truths[y], **TRUTH)
            axes.set(xlim=edges[x][[0, -1]], ylim=edges[y][[0, -1]])
        is_bottom = row == len(names) - 1
        is_left = column == 0 and row > 0
        for axis, name, is_outer in ((axes.xaxis, x, is_bottom), (axes.yaxis, y, is_left)):
            if is_outer:
                label(axis, name)
            else:
                axis.set_ticks([])


def _contours(axes: Axes, line: Mapping[str, Any], x: Sample, y: Sample, edges: tuple[Array, Array]) -> None:
    """The densest regions that hold 95% and 68% of the draws, counting those beyond the panel."""
    from scipy.ndimage import gaussian_filter

    if not (x.has_curve and y.has_curve):
        return
    # In bins. A posterior that repeats a few values, as ABC's does, needs more.
    smoothing = 1.0 if len(np.unique(x.values)) > 4000 else 2.5
    shares = gaussian_filter(np.histogram2d(x.values, y.values, edges)[0], smoothing) / len(x.values)
    densest_first = np.sort(shares.ravel())[::-1]
    levels = np.interp([0.95, 0.68], np.cumsum(densest_first), densest_first)
    if levels[0] < levels[1]:
        centres = [(limits[1:] + limits[:-1]) / 2 for limits in edges]
        axes.contour(
            *centres, shares.T, levels, colors=line["color"], linestyles=[line["linestyle"]] * 2, linewidths=[0.7, 1.3]
        )
