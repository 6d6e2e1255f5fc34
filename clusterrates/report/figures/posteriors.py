"""Posterior distributions, one at a time and in pairs."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.report.digest import Loader
from clusterrates.report.text import CORRECTIONS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

_BINS = 40


def edges_for(samples: Iterable[Array], truth: float | None = None) -> Array:
    """Bin edges that cover the central 99% of every sample, and the truth."""
    ends = [end for values in samples for end in np.quantile(values, [0.005, 0.995])]
    low, high = min(ends), max(ends)
    if truth is not None:
        low, high = min(low, truth), max(high, truth)
    margin = 0.04 * (high - low) or 0.05 * abs(high) or 1
    return np.linspace(low - margin, high + margin, _BINS + 1)


def histograms(sheet: "Sheet", axes: "Axes", samples: Mapping[str, Array], edges: Array, truth: float | None) -> None:
    """Each catalog's probability density, between the outer `edges`. A sample with one value is a vertical line."""
    for catalog, values in samples.items():
        style = sheet.styles[catalog]
        if np.ptp(values) == 0:
            axes.axvline(values[0], ymax=0.92, marker=style.marker, markevery=[1], **style.line)
            continue
        # Each sample has its own bins, fewer if it repeats a few values as ABC's does.
        count = int(np.clip(1.6 * len(np.unique(values)) ** (1 / 3), 10, _BINS))
        own = np.histogram_bin_edges(np.quantile(values, [0.0005, 0.9995]), count)
        density = np.histogram(values, own)[0] / len(values) / np.diff(own)
        centres = (own[1:] + own[:-1]) / 2
        axes.fill_between(centres, density, color=style.color, alpha=min(0.12, 0.35 / len(samples)), linewidth=0)
        axes.plot(centres, density, **style.line)
    if truth is not None:
        axes.axvline(truth, **sheet.TRUTH)
    axes.set(xlim=edges[[0, -1]], ylim=(0, None), yticks=[])


def _samples(posteriors: Mapping[str, xr.Dataset], quantity: str) -> dict[str, Array]:
    return {catalog: posterior[quantity].to_numpy().ravel() for catalog, posterior in posteriors.items()}


def distributions(
    sheet: "Sheet",
    loaders: Mapping[bool, Mapping[str, Loader]],
    quantities: Mapping[str, str],
    truths: Mapping[str, float],
) -> None:
    """A row for each quantity, on one scale without and with the correction."""
    posteriors = [{catalog: load() for catalog, load in loaders[corrected].items()} for corrected in CORRECTIONS]
    key = sheet.catalog_key(loaders[True], lines=True) + [("Truth", sheet.TRUTH)] * bool(truths.keys() & quantities)
    grid = sheet.grid(len(quantities), 2, 1.05 if len(quantities) > 1 else 1.7, key, gap=(0.52, 0.25), left=0.35)
    for pair, (quantity, name) in zip(grid, quantities.items(), strict=True):
        samples = [_samples(side, quantity) for side in posteriors]
        edges = edges_for([values for side in samples for values in side.values()], truths.get(quantity))
        for axes, side in zip(pair, samples, strict=True):
            histograms(sheet, axes, side, edges, truths.get(quantity))
            sheet.label(axes.xaxis, name)
        pair[0].set_ylabel("Density")
    for axes, title in zip(grid[0], CORRECTIONS.values(), strict=True):
        sheet.title(axes, title)


def corner(
    sheet: "Sheet", loaders: Mapping[str, Loader], parameters: Mapping[str, str], truths: Mapping[str, float]
) -> None:
    posteriors = {catalog: load() for catalog, load in loaders.items()}
    samples = {name: _samples(posteriors, name) for name in parameters}
    edges = {name: edges_for(samples[name].values(), truths.get(name)) for name in parameters}
    key = sheet.catalog_key(loaders, lines=True) + [("Truth", sheet.TRUTH)] * bool(truths.keys() & parameters)
    size = len(parameters)
    height, width = min(1.5, 5.8 / size), 60 // size
    grid = sheet.grid(size, size, height, key, gap=(0.08, 0.08), above=0.1, below=0.75 if size > 4 else 0.5, left=0.9)
    for row, y in enumerate(parameters):
        for column, x in enumerate(parameters):
            axes = grid[row, column]
            if column > row:
                axes.remove()
                continue
            axes.locator_params(nbins=3 if size > 4 else 5)
            if column == row:
                histograms(sheet, axes, samples[x], edges[x], truths.get(x))
            else:
                for catalog in posteriors:
                    _contours(sheet, axes, catalog, samples[x][catalog], samples[y][catalog], (edges[x], edges[y]))
                if x in truths and y in truths:
                    axes.axvline(truths[x], **sheet.TRUTH)
                    axes.axhline(truths[y], **sheet.TRUTH)
                axes.set(xlim=edges[x][[0, -1]], ylim=edges[y][[0, -1]])
            for axis, name, outer in ((axes.xaxis, x, row == size - 1), (axes.yaxis, y, column == 0 < row)):
                if outer:
                    sheet.label(axis, parameters[name].replace("_", " "), width + 3)
                else:
                    axis.set_ticks([])


def _contours(sheet: "Sheet", axes: "Axes", catalog: str, x: Array, y: Array, edges: tuple[Array, Array]) -> None:
    """The densest regions that hold 95% and 68% of the draws, counting those beyond the panel."""
    from scipy.ndimage import gaussian_filter

    smoothing = 1.0 if len(np.unique(x)) > 4000 else 2.5
    shares = gaussian_filter(np.histogram2d(x, y, edges)[0], smoothing) / len(x)
    ranked = np.sort(shares.ravel())[::-1]
    levels = np.interp([0.95, 0.68], np.cumsum(ranked), ranked)
    if levels[0] < levels[1]:
        line = sheet.styles[catalog].line
        centres = [(limits[1:] + limits[:-1]) / 2 for limits in edges]
        axes.contour(
            *centres, shares.T, levels, colors=line["color"], linestyles=[line["linestyle"]] * 2, linewidths=[0.7, 1.3]
        )
