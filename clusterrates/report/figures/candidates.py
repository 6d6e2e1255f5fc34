"""Candidates: their scores, and their places on the survey's two axes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.axes import axis_named
from clusterrates.report.axes import Region
from clusterrates.report.digest import Loader
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

_OUTLINED: dict[str, Any] = {"edgecolors": "black", "linewidths": 0.3, "zorder": 3}


def scores(sheet: Sheet, candidates: pd.DataFrame, columns: Mapping[str, str], domain: Region) -> None:
    """Score against each of `columns`, which gives their labels. Colour shows the orbit, and area the size."""
    orbit, size = domain
    areas = 3 + 50 * (candidates[size] / domain[size][1]) ** 2
    low, high = domain[orbit]
    panels = sheet.panels(len(columns), 2, 2.5, above=0.1, left=0.6, right=0.85)
    for axes, (column, label) in zip(panels, columns.items(), strict=True):
        points = axes.scatter(
            candidates[column], candidates["score"], areas, candidates[orbit], vmin=low, vmax=high, **_OUTLINED
        )
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel=label, ylabel="Disposition score")
    sheet.colorbar(points, axis_named(orbit).label, panels[-1])


def populations(
    sheet: Sheet,
    cases: Sequence[tuple[str, pd.DataFrame, Loader]],
    domain: Region,
    boxes: Mapping[str, Region],
    logarithmic: bool,
) -> None:
    """For each title: candidates by reliability, over their summed completeness, on scales that all panels share."""
    orbit, size = domain
    # A model that depends on the stars keeps completeness for each group of them.
    by_group = [load()["summed_completeness"] for _, _, load in cases]
    grids = [own.sum(set(own.dims) - {orbit, size}).transpose(size, orbit) for own in by_group]
    shading = _shading(grids)
    height = 2.2 if len(cases) > 1 else 3.4
    panels = sheet.panels(len(cases), 2, height, gap=(0.8, 0.6), above=0.4, left=0.6, right=1.5)
    for axes, (title, candidates, _), grid in zip(panels, cases, grids, strict=True):
        background = axes.contourf(grid[orbit], grid[size], grid, **shading)
        axes.contour(background, colors="0.5", linewidths=0.3)
        x, y, plus, minus, reliability = (
            candidates[[orbit, size, f"{size}_plus", f"{size}_minus", "reliability"]].to_numpy(float).T
        )
        axes.vlines(x, y - minus, y + plus, color="0.25", linewidth=0.4)
        points = axes.scatter(x, y, 6 + 18 * reliability, reliability, vmin=0, vmax=1, **_OUTLINED)
        _boxes(sheet, axes, boxes, domain)
        _survey_axes(sheet, axes, domain, logarithmic)
        sheet.title(axes, title)
    top_right = panels[:2][-1]
    sheet.colorbar(points, "Reliability", top_right)
    sheet.colorbar(background, "Summed completeness (stars)", top_right, 0.8)


def _shading(grids: list[xr.DataArray]) -> dict[str, Any]:
    """`contourf`'s keywords, for greys at 1, 3, 10 and so on, over the three decades below the greatest value."""
    from matplotlib import colormaps, colors

    greatest = max(float(grid.max()) for grid in grids)
    top = int(np.ceil(2 * np.log10(greatest))) if greatest > 0 else 0
    levels = [10.0 ** (half_decade // 2) * (3 if half_decade % 2 else 1) for half_decade in range(top - 6, top + 2)]
    greys = colors.ListedColormap(colormaps["Greys"](np.linspace(0.45, 0, len(levels))))
    return {
        "levels": levels,
        "cmap": greys,
        "norm": colors.BoundaryNorm(levels, greys.N, extend="min"),
        "extend": "min",
    }


def _boxes(sheet: Sheet, axes: Axes, boxes: Mapping[str, Region], view: Region) -> None:
    """Each box's outline, with its name in the lower left corner of the part that is in view."""
    orbit, size = view
    names_at: dict[tuple[float, float], list[str]] = {}
    for name, box in boxes.items():
        left, right = box[orbit]
        bottom, top = box[size]
        axes.plot([left, right, right, left, left], [bottom, bottom, top, top, bottom], color="black", linewidth=0.8)
        x = max(left, view[orbit][0])
        y = max(bottom, view[size][0])
        if x < min(right, view[orbit][1]) and y < min(top, view[size][1]):
            names_at.setdefault((x, y), []).append(name)
    for corner, names in names_at.items():
        axes.annotate(sheet.legible(", ".join(names)), corner, (2, 3), textcoords="offset points", size=8, zorder=4)


def _survey_axes(sheet: Sheet, axes: Axes, view: Region, logarithmic: bool) -> None:
    orbit, size = view
    axes.set(xlim=view[orbit], ylim=view[size])
    if logarithmic:
        sheet.logarithmic(axes, "x", view[orbit])
        sheet.logarithmic(axes, "y", view[size])
    sheet.label(axes.xaxis, axis_named(orbit).label)
    sheet.label(axes.yaxis, axis_named(size).label)


def newcomers(sheet: Sheet, candidates: pd.DataFrame, reference: str, domain: Region) -> None:
    """The reference catalog's candidates as dots, and the others' as open markers."""
    orbit, size = domain
    dot = {"markersize": 2, "markeredgewidth": 0, "alpha": 0.7}
    open_marker = {"markersize": 5, "markerfacecolor": "none"}
    looks = {
        catalog: style.point | (dot if catalog == reference else open_marker)
        for catalog, style in sheet.styles.items()
        if catalog in set(candidates["catalog"])
    }
    key = [(sheet.styles[catalog].label, look) for catalog, look in looks.items()]
    (axes,) = sheet.panels(1, 1, 3.6, [*key, ("Fitted domain", {"color": "black"})], above=0.1)
    for catalog, look in looks.items():
        own = select(candidates, catalog=catalog)
        axes.plot(own[orbit], own[size], **look)
    view = {
        name: (min(candidates[name].min(), low) / 1.2, max(candidates[name].max(), high) * 1.2)
        for name, (low, high) in domain.items()
    }
    _boxes(sheet, axes, {"": domain}, view)
    _survey_axes(sheet, axes, view, logarithmic=True)
