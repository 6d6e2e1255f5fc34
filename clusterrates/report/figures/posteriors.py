"""Posterior distributions, one at a time and in pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.summaries import LEVELS
from clusterrates.report.digest import Loader

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Key, Sheet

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


def histograms(sheet: "Sheet", axes: "Axes", samples: Mapping[str, Sample], edges: Array, truth: float | None) -> None:
    """Each catalog's probability density, between the outer `edges`.

    A sample with one value is a vertical line, and an upper limit is a line with an arrowhead to the left.
    """
    for index, (catalog, sample) in enumerate(samples.items()):
        style = sheet.styles[catalog]
        if not sample.has_curve:
            # Markers at different heights tell equal values apart.
            height = 0.92 - 0.5 * index / len(samples)
            marker = "<" if sample.is_upper_limit else style.marker
            size = 8 if sample.is_upper_limit else 4
            axes.axvline(sample.span[1], ymax=height, marker=marker, markersize=size, markevery=[1], **style.line)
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
        axes.fill_between(centres, density, color=style.color, alpha=min(0.12, 0.35 / len(samples)), linewidth=0)
        axes.plot(centres, density, **style.line)
    if truth is not None:
        axes.axvline(truth, **sheet.TRUTH)
    axes.set(xlim=edges[[0, -1]], ylim=(0, None), yticks=[])


def _samples(posteriors: Mapping[str, xr.Dataset], quantity: str) -> dict[str, Sample]:
    return {
        catalog: Sample(posterior[quantity].to_numpy().ravel(), bool(posterior[quantity].attrs.get("is_upper_limit")))
        for catalog, posterior in posteriors.items()
    }


def _key(sheet: "Sheet", catalogs: Iterable[str], has_truth: bool) -> "Key":
    key = sheet.catalog_key(catalogs, lines=True)
    return [*key, ("Truth", sheet.TRUTH)] if has_truth else key


def distributions(
    sheet: "Sheet",
    loaders: Mapping[bool, Mapping[str, Loader]],
    quantities: Mapping[str, str],
    truths: Mapping[str, float],
) -> None:
    """A row for each of `quantities`, which gives their labels, on one scale without and with the correction."""
    sides = [{catalog: load() for catalog, load in loaders[corrected].items()} for corrected in sheet.corrections]
    key = _key(sheet, [catalog for side in sides for catalog in side], any(name in truths for name in quantities))
    height = 1.05 if len(quantities) > 1 else 1.7
    grid = sheet.grid(len(quantities), len(sides), height, key, gap=(0.52, 0.25), left=0.35)
    for pair, (quantity, label) in zip(grid, quantities.items(), strict=True):
        by_side = [_samples(posteriors, quantity) for posteriors in sides]
        edges = edges_for([sample for samples in by_side for sample in samples.values()], truths.get(quantity))
        for axes, samples in zip(pair, by_side, strict=True):
            histograms(sheet, axes, samples, edges, truths.get(quantity))
            sheet.label(axes.xaxis, label)
        pair[0].set_ylabel("Density")
    for axes, title in zip(grid[0], sheet.corrections.values(), strict=True):
        sheet.title(axes, title)


def corner(
    sheet: "Sheet", loaders: Mapping[str, Loader], parameters: Mapping[str, str], truths: Mapping[str, float]
) -> None:
    """Each of `parameters`, which gives their labels, by itself on the diagonal and against each other one below it."""
    posteriors = {catalog: load() for catalog, load in loaders.items()}
    samples = {name: _samples(posteriors, name) for name in parameters}
    edges = {name: edges_for(samples[name].values(), truths.get(name)) for name in parameters}
    key = _key(sheet, loaders, any(name in truths for name in parameters))
    size = len(parameters)
    is_crowded = size > 4
    margins = {"above": 0.1, "below": 0.75 if is_crowded else 0.5, "left": 0.9}
    grid = sheet.grid(size, size, min(1.5, 5.8 / size), key, gap=(0.08, 0.08), **margins)
    names = list(parameters)
    for (row, column), axes in np.ndenumerate(grid):
        x = names[column]
        y = names[row]
        if column > row:
            axes.remove()
            continue
        axes.locator_params(nbins=3 if is_crowded else 5)
        if column == row:
            histograms(sheet, axes, samples[x], edges[x], truths.get(x))
        else:
            for catalog in posteriors:
                _contours(sheet, axes, catalog, samples[x][catalog], samples[y][catalog], (edges[x], edges[y]))
            if x in truths and y in truths:
                axes.axvline(truths[x], **sheet.TRUTH)
                axes.axhline(truths[y], **sheet.TRUTH)
            axes.set(xlim=edges[x][[0, -1]], ylim=edges[y][[0, -1]])
        is_bottom = row == size - 1
        is_left = column == 0 and row > 0
        for axis, name, is_outer in ((axes.xaxis, x, is_bottom), (axes.yaxis, y, is_left)):
            if is_outer:
                sheet.label(axis, parameters[name].replace("_", " "), 60 // size + 3)
            else:
                axis.set_ticks([])


def _contours(sheet: "Sheet", axes: "Axes", catalog: str, x: Sample, y: Sample, edges: tuple[Array, Array]) -> None:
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
        line = sheet.styles[catalog].line
        centres = [(limits[1:] + limits[:-1]) / 2 for limits in edges]
        axes.contour(
            *centres, shares.T, levels, colors=line["color"], linestyles=[line["linestyle"]] * 2, linewidths=[0.7, 1.3]
        )
