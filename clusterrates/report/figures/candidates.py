"""Candidates: their scores, their places in period and radius, and their counts against the fit's."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterrates.report.digest import Loader, select
from clusterrates.report.text import CORRECTIONS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

Region = Mapping[str, Sequence[float]]
_OUTLINED: dict[str, Any] = {"edgecolors": "black", "linewidths": 0.3, "zorder": 3}


def scores(sheet: "Sheet", candidates: pd.DataFrame, columns: Mapping[str, str], domain: Region) -> None:
    sizes = 50 * (candidates["radius"] / domain["radius"][1]) ** 2 + 3
    panels = sheet.panels(len(columns), 2, 2.5, above=0.1, left=0.6, right=0.85)
    for axes, (column, name) in zip(panels, columns.items(), strict=True):
        low, high = domain["period"]
        image = axes.scatter(
            candidates[column], candidates["score"], sizes, candidates["period"], vmin=low, vmax=high, **_OUTLINED
        )
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel=name, ylabel="Disposition score")
    sheet.colorbar(image, sheet.PERIOD, panels[-1])


def populations(
    sheet: "Sheet",
    cases: Sequence[tuple[str, pd.DataFrame, Loader]],
    domain: Region,
    boxes: Mapping[str, Region],
    logarithmic: bool,
) -> None:
    """For each title: candidates by reliability, over their summed completeness, on scales that all panels share."""
    from matplotlib import colormaps, colors, ticker

    grids = [load()["summed_completeness"].transpose("radius", "period") for _, _, load in cases]
    greatest = max(float(grid.max()) for grid in grids)
    levels = np.asarray(ticker.LogLocator(subs=(1, 3), numticks=20).tick_values(greatest / 1000, greatest))
    levels = levels[(levels > greatest / 1000) & (levels < greatest * 3.4)]
    greys = colors.ListedColormap(colormaps["Greys"](np.linspace(0.45, 0, len(levels))))
    shading: dict[str, Any] = {
        "cmap": greys,
        "norm": colors.BoundaryNorm(levels, greys.N, extend="min"),
        "extend": "min",
    }
    panels = sheet.panels(len(cases), 2, 2.2 if len(cases) > 1 else 3.4, gap=(0.8, 0.6), above=0.4, left=0.6, right=1.5)
    for axes, (title, candidates, _), grid in zip(panels, cases, grids, strict=True):
        background = axes.contourf(grid["period"], grid["radius"], grid, levels, **shading)
        axes.contour(background, colors="0.5", linewidths=0.3)
        period, radius, reliability = (candidates[name] for name in ("period", "radius", "reliability"))
        errors = radius - candidates["radius_minus"].astype(float), radius + candidates["radius_plus"].astype(float)
        axes.vlines(period, *errors, color="0.25", linewidth=0.4)
        points = axes.scatter(period, radius, 6 + 18 * reliability, reliability, vmin=0, vmax=1, **_OUTLINED)
        for name, box in boxes.items():
            _box(sheet, axes, box, domain, name)
        _period_and_radius(sheet, axes, domain, logarithmic)
        sheet.title(axes, title)
    corner = panels[min(1, len(panels) - 1)]
    sheet.colorbar(points, "Reliability", corner)
    sheet.colorbar(background, "Summed completeness (stars)", corner, 0.8)


def _box(sheet: "Sheet", axes: "Axes", box: Region, view: Region, name: str = "") -> None:
    (left, right), (bottom, top) = box["period"], box["radius"]
    axes.plot([left, right, right, left, left], [bottom, bottom, top, top, bottom], color="black", linewidth=0.8)
    corner = max(left, view["period"][0]), max(bottom, view["radius"][0])
    if name and corner[0] < min(right, view["period"][1]) and corner[1] < min(top, view["radius"][1]):
        axes.annotate(sheet.legible(name), corner, (2, 3), textcoords="offset points", size=8, zorder=4)


def _period_and_radius(sheet: "Sheet", axes: "Axes", view: Region, logarithmic: bool) -> None:
    axes.set(xlim=view["period"], ylim=view["radius"])
    if logarithmic:
        sheet.logarithmic(axes, "x", view["period"])
        sheet.logarithmic(axes, "y", view["radius"])
    sheet.label(axes.xaxis, sheet.PERIOD)
    sheet.label(axes.yaxis, sheet.RADIUS)


def newcomers(sheet: "Sheet", candidates: pd.DataFrame, reference: str, domain: Region) -> None:
    """The reference catalog's candidates as dots, and the others' as open markers."""
    looks: dict[str, dict[str, Any]] = {
        name: style.point | {"markerfacecolor": "none", "markersize": 5} for name, style in sheet.styles.items()
    }
    looks[reference] = sheet.styles[reference].point | {"markersize": 2, "markeredgewidth": 0, "alpha": 0.7}
    present = [name for name in looks if name in set(candidates["catalog"])]
    key = [(sheet.styles[name].label, looks[name]) for name in present] + [("Fitted domain", {"color": "black"})]
    (axes,) = sheet.panels(1, 1, 3.6, key, above=0.1)
    for name in present:
        own = select(candidates, catalog=name)
        axes.plot(own["period"], own["radius"], **looks[name])
    view = {
        axis: (min(candidates[axis].min(), low) / 1.2, max(candidates[axis].max(), high) * 1.2)
        for axis, (low, high) in domain.items()
    }
    _box(sheet, axes, domain, view)
    _period_and_radius(sheet, axes, view, logarithmic=True)


def counts(sheet: "Sheet", table: pd.DataFrame) -> None:
    """A row for each catalog, with the corrected fit in the catalog's colour and the uncorrected one in grey."""
    key = [
        (f"Observed, {CORRECTIONS[False].lower()}", {"color": "0.5", "marker": "o", "mfc": "white", "ls": "none"}),
        ("Observed, weighted by reliability", {"color": "black", "marker": "o", "ls": "none"}),
        (f"Predicted, {CORRECTIONS[False].lower()}", {"color": "0.5", "ls": ":"}),
        (f"Predicted, {CORRECTIONS[True].lower()}", {"color": "black"}),
    ]
    catalogs = list(table["catalog"].unique())
    grid = sheet.grid(len(catalogs), 2, 1.25, key, gap=(0.6, 0.5), above=0.4, left=0.6)
    for pair, catalog in zip(grid, catalogs, strict=True):
        style = sheet.styles[catalog]
        for axes, axis in zip(pair, ("period", "radius"), strict=True):
            for corrected, color in ((False, "0.5"), (True, style.color)):
                rows = select(table, catalog=catalog, axis=axis, reliability=corrected)
                edges = np.append(rows["low"], rows["high"].iloc[-1])
                lower, upper = rows["predicted_lower"].to_numpy(), rows["predicted_upper"].to_numpy()
                axes.stairs(upper, edges, baseline=lower, fill=True, color=color, alpha=0.2, linewidth=0)
                axes.stairs(rows["predicted"], edges, baseline=None, color=color, ls="-" if corrected else ":", lw=1.1)
                x, observed = edges[:-1] * (edges[1:] / edges[:-1]) ** (0.4 + 0.2 * corrected), rows["observed"]
                axes.vlines(x, observed - observed**0.5, observed + observed**0.5, color=color, linewidth=0.8)
                axes.plot(x, observed, **style.point | {"color": color, "mfc": color if corrected else "white"})
            axes.set_ylim(bottom=0)
            sheet.logarithmic(axes, "x", (edges[0], edges[-1]))
            sheet.title(axes, style.label)
        pair[0].set_ylabel("Candidates")
    sheet.label(grid[-1, 0].xaxis, sheet.PERIOD)
    sheet.label(grid[-1, 1].xaxis, sheet.RADIUS)
