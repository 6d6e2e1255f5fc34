"""Medians and 68% intervals side by side: across score cuts, methods, models, subsamples, bins or a sweep."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterrates.report.digest import select
from clusterrates.report.text import CORRECTIONS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

_BAND = {"color": "0.88", "linewidth": 7, "solid_capstyle": "butt"}


def side_by_side(
    sheet: "Sheet",
    rates: pd.DataFrame,
    quantities: Mapping[str, str],
    along: str,
    places: Mapping[Any, str],
    axis_label: str = "",
    reference: pd.DataFrame | None = None,
    truth_label: str = "Truth",
    logarithmic: bool = False,
) -> None:
    """A row for each quantity and a column for each correction. `places` names the values of the column `along`."""
    rates = select(rates, quantity=list(quantities))
    key = sheet.catalog_key(rates["catalog"], points=True)
    key += [(truth_label, sheet.TRUTH)] * bool(rates["truth"].notna().any()) + [("Reference", _BAND)] * (
        reference is not None
    )
    names = [sheet.legible(name, max(6, 42 // len(places))) for name in places.values()]
    upright = len(places) > 6 or max(name.count("\n") for name in names) > 2
    if upright:
        names = [sheet.legible(name, 1000 if len(places) > 8 else 32) for name in places.values()]
    lines = [name.splitlines() for name in names]
    depth = 0.062 * max(len(part) for parts in lines for part in parts) if upright else 0.13 * max(map(len, lines))
    grid = sheet.grid(
        len(quantities), 2, 1.15, key, gap=(0.15, 0.15), below=0.2 + depth + 0.2 * bool(axis_label), left=0.85
    )
    for pair, (quantity, name) in zip(grid, quantities.items(), strict=True):
        pair[1].sharey(pair[0])
        pair[1].tick_params(labelleft=False)
        sheet.label(pair[0].yaxis, name, 16)
        for axes, corrected in zip(pair, CORRECTIONS, strict=True):
            rows = select(rates, quantity=quantity, reliability=corrected)
            _points(sheet, axes, rows.assign(place=rows[along].map({value: i for i, value in enumerate(places)})))
            axes.set(xlim=(-0.5, len(places) - 0.5), xticks=[])
            for row in () if reference is None else select(reference, quantity=quantity).itertuples():
                axes.axhspan(row.median - row.minus, row.median + row.plus, color=_BAND["color"], linewidth=0, zorder=0)
                axes.axhline(row.median, color="0.55", linewidth=0.7, zorder=1)
        if logarithmic:
            sheet.logarithmic(pair[0], "y", (0.7 * min(a.dataLim.minposy for a in pair), 1.4 * pair[0].get_ylim()[1]))
    for top, bottom, title in zip(grid[0], grid[-1], CORRECTIONS.values(), strict=True):
        sheet.title(top, title)
        bottom.set_xticks(range(len(places)), names, rotation=90 * upright)
        sheet.label(bottom.xaxis, axis_label)


def _points(sheet: "Sheet", axes: "Axes", rows: pd.DataFrame) -> None:
    """Each catalog's estimates, a little apart around their `place`. An upper limit hangs an arrow from its marker."""
    step = min(0.14, 0.75 / len(sheet.styles))
    for index, (catalog, style) in enumerate(sheet.styles.items()):
        own = rows[rows["catalog"] == catalog]
        x = own["place"].to_numpy(float) + step * (index - (len(sheet.styles) - 1) / 2)
        median, plus, minus = (own[name].to_numpy() for name in ("median", "plus", "minus"))
        limited = own["is_upper_limit"].to_numpy() if "is_upper_limit" in own else np.zeros(len(own), bool)
        axes.vlines(
            x[~limited], (median - minus)[~limited], (median + plus)[~limited], color=style.color, linewidth=1.1
        )
        axes.plot(x[~limited], median[~limited], **style.point)
        if limited.any():
            limit = own["upper_limit"].to_numpy()[limited]
            axes.errorbar(
                x[limited], limit, 0.4 * limit, uplims=True, markerfacecolor="white", capsize=1.5, **style.point
            )
    known = rows.dropna(subset="truth").drop_duplicates("place")
    if len(known):
        axes.hlines(known["truth"], known["place"] - 0.5, known["place"] + 0.5, **sheet.TRUTH)


def sweep(
    sheet: "Sheet", rates: pd.DataFrame, panels: Mapping[tuple[str, str], str], truths: Mapping[str, float]
) -> None:
    """A row for each method and quantity in `panels`, against the catalogs' strictness."""
    point: dict[str, Any] = {"color": "#333333", "marker": "o", "markersize": 2.5, "linestyle": "none"}
    key = [("Median", point), ("68% interval", {"color": "0.75"})]
    key += [("Truth", dict(sheet.TRUTH))] * any(quantity in truths for _, quantity in panels)
    grid = sheet.grid(len(panels), 2, 1.7, key, gap=(0.35, 0.15), left=0.9)
    for pair, ((method, quantity), name) in zip(grid, panels.items(), strict=True):
        pair[1].sharey(pair[0])
        pair[1].tick_params(labelleft=False)
        sheet.label(pair[0].yaxis, name, 24)
        for axes, corrected in zip(pair, CORRECTIONS, strict=True):
            rows = select(rates, method=method, quantity=quantity, reliability=corrected)
            axes.vlines(rows["strictness"], rows["lower_68"], rows["upper_68"], color="0.75", linewidth=0.9)
            axes.plot(rows["strictness"], rows["median"], **point)
            if quantity in truths:
                axes.axhline(truths[quantity], **sheet.TRUTH)
    for top, bottom, title in zip(grid[0], grid[-1], CORRECTIONS.values(), strict=True):
        sheet.title(top, title)
        sheet.label(bottom.xaxis, "Strictness (0 lenient, 1 strict)")


def shares(sheet: "Sheet", budget: pd.DataFrame, quantities: Mapping[str, str], sources: Mapping[str, str]) -> None:
    """Stacked bars of each source's share of the variance, a panel for each catalog."""
    greys = ("0.85", "0.62", "0.38", "0.1")
    key = [(name, {**_BAND, "color": grey}) for name, grey in zip(sources.values(), greys, strict=True)]
    catalogs = list(budget["catalog"].unique())
    names = [sheet.legible(name) for name in quantities.values()]
    left = 0.25 + 0.062 * max(map(len, names))
    panels = sheet.panels(len(catalogs), 2, 0.22 * len(names) + 0.2, key, gap=(0.85, 0.3), above=0.4, left=left)
    for index, (axes, catalog) in enumerate(zip(panels, catalogs, strict=True)):
        rows = select(budget, catalog=catalog).set_index("quantity").loc[list(quantities), list(sources)]
        for source, grey in zip(sources, greys, strict=True):
            start = rows.cumsum(axis=1)[source] - rows[source]
            axes.barh(range(len(rows)), rows[source], left=start, color=grey, edgecolor="white", linewidth=0.5)
        axes.set_yticks(range(len(rows)), [""] * len(names) if index % 2 else names)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="Share of the variance")
        sheet.title(axes, sheet.styles[catalog].label)
