"""Posterior distributions, one at a time and in pairs."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clusterrates.inference.figures.corner import Looks, draw_corner, edges_for, histograms, samples_of
from clusterrates.report.digest import Loader

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Key, Sheet


def looks_of(sheet: Sheet) -> Looks:
    """The keywords of each catalog's line."""
    return {catalog: style.line | {"marker": style.marker} for catalog, style in sheet.styles.items()}


def _key(sheet: Sheet, catalogs: Iterable[str], has_truth: bool) -> Key:
    key = sheet.catalog_key(catalogs, lines=True)
    return [*key, ("Truth", sheet.TRUTH)] if has_truth else key


def distributions(
    sheet: Sheet,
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
        by_side = [samples_of(posteriors, quantity) for posteriors in sides]
        edges = edges_for([sample for samples in by_side for sample in samples.values()], truths.get(quantity))
        for axes, samples in zip(pair, by_side, strict=True):
            histograms(axes, samples, looks_of(sheet), edges, truths.get(quantity))
            sheet.label(axes.xaxis, label)
        pair[0].set_ylabel("Density")
    for axes, title in zip(grid[0], sheet.corrections.values(), strict=True):
        sheet.title(axes, title)


def corner(
    sheet: Sheet, loaders: Mapping[str, Loader], parameters: Mapping[str, str], truths: Mapping[str, float]
) -> None:
    """Each of `parameters`, which gives their labels, by itself on the diagonal and against each other one below it."""
    posteriors = {catalog: load() for catalog, load in loaders.items()}
    samples = {name: samples_of(posteriors, name) for name in parameters}
    key = _key(sheet, loaders, any(name in truths for name in parameters))
    size = len(parameters)
    is_crowded = size > 4
    margins = {"above": 0.1, "below": 0.75 if is_crowded else 0.5, "left": 0.9}
    grid = sheet.grid(size, size, min(1.5, 5.8 / size), key, gap=(0.08, 0.08), **margins)

    def label(axis: Any, name: str) -> None:
        sheet.label(axis, parameters[name].replace("_", " "), 60 // size + 3)

    draw_corner(grid, samples, looks_of(sheet), truths, label)
