"""Medians and 68% intervals side by side: across score cuts, methods, models, subsamples, bins or a sweep."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.report.figures.sheet import Sheet

_BAND: dict[str, Any] = {"color": "0.88", "linewidth": 7, "solid_capstyle": "butt"}
# In inches, at the size of a tick's label.
_CHARACTER_WIDTH = 0.062
_LINE_HEIGHT = 0.13


def side_by_side(
    sheet: Sheet,
    rates: pd.DataFrame,
    quantities: Mapping[str, str],
    along: str,
    places: Mapping[Any, str],
    axis_label: str = "",
    reference: pd.DataFrame | None = None,
    truth_label: str = "Truth",
    logarithmic: bool = False,
) -> None:
    """A row for each of `quantities`, which gives their labels, and a column for each correction.

    `places` names the values of the column `along`, from left to right. A row of `reference` is drawn as a band.
    """
    bands = rates.iloc[:0] if reference is None else reference
    key = sheet.catalog_key(rates["catalog"], points=True)
    if rates["truth"].notna().any():
        key.append((truth_label, sheet.TRUTH))
    if len(bands):
        key.append(("Reference", _BAND))
    ticks, rotation, depth = _tick_labels(sheet, list(places.values()))
    below = depth + (0.4 if axis_label else 0.2)
    grid = sheet.grid(len(quantities), len(sheet.corrections), 1.15, key, gap=(0.15, 0.15), below=below, left=0.85)
    position = {value: index for index, value in enumerate(places)}
    rates = rates.assign(place=[position.get(value, np.nan) for value in rates[along]])
    for pair, (quantity, label) in zip(grid, quantities.items(), strict=True):
        own = select(rates, quantity=quantity)
        _share_y(sheet, pair, label, 16)
        for axes, corrected in zip(pair, sheet.corrections, strict=True):
            _catalogs(sheet, axes, select(own, reliability=corrected))
            axes.set(xlim=(-0.5, len(places) - 0.5), xticks=[])
            for band in select(bands, quantity=quantity).itertuples():
                axes.axhspan(band.lower_68, band.upper_68, color=_BAND["color"], linewidth=0, zorder=0)
                axes.axhline(band.median, color="0.55", linewidth=0.7, zorder=1)
        if logarithmic:
            limits = select(own, is_upper_limit=True)["upper_limit"]
            sheet.logarithmic_around(pair[0], "y", [*own["lower_68"], *own["upper_68"], *own["truth"], *limits])
    for top, bottom, title in zip(grid[0], grid[-1], sheet.corrections.values(), strict=True):
        sheet.title(top, title)
        bottom.set_xticks(range(len(places)), ticks, rotation=rotation)
        sheet.label(bottom.xaxis, axis_label)


def _tick_labels(sheet: Sheet, names: list[str]) -> tuple[list[str], float, float]:
    """The names wrapped to fit under a panel, their rotation in degrees, and the inches that they take below it."""
    level = [sheet.legible(name, max(6, 42 // len(names))) for name in names]
    most_lines = max(len(name.splitlines()) for name in level)
    if len(names) <= 6 and most_lines <= 3:
        return level, 0, _LINE_HEIGHT * most_lines
    upright = [sheet.legible(name) if len(names) > 8 else sheet.legible(name, 32) for name in names]
    longest_line = max(len(line) for name in upright for line in name.splitlines())
    return upright, 90, _CHARACTER_WIDTH * longest_line


def _share_y(sheet: Sheet, pair: Any, label: str, width: int) -> None:
    left, *others = pair
    for right in others:
        right.sharey(left)
        right.tick_params(labelleft=False)
    sheet.label(left.yaxis, label, width)


def _catalogs(sheet: Sheet, axes: Axes, rows: pd.DataFrame) -> None:
    """Each catalog's estimates, a little apart around their `place`, and a line across each place's truth."""
    count = len(sheet.styles)
    offsets = min(0.14, 0.75 / count) * (np.arange(count) - (count - 1) / 2)
    for offset, (catalog, style) in zip(offsets, sheet.styles.items(), strict=True):
        own = select(rows, catalog=catalog)
        _estimates(axes, own["place"].to_numpy(float) + offset, own, style.point, style.color)
    known = rows.dropna(subset="truth").drop_duplicates("place")
    if len(known):
        axes.hlines(known["truth"], known["place"] - 0.5, known["place"] + 0.5, **sheet.TRUTH)


def _estimates(axes: Axes, x: Array, rows: pd.DataFrame, point: Mapping[str, Any], bar_color: str) -> None:
    """Medians with their 68% intervals. An upper limit has no median, and hangs an arrow from an open marker."""
    median, plus, minus = rows[["median", "plus", "minus"]].to_numpy(float).T
    axes.vlines(x, median - minus, median + plus, color=bar_color, linewidth=1.1)
    axes.plot(x, median, **point)
    is_limit = rows["is_upper_limit"].to_numpy(bool)
    if is_limit.any():
        limit = rows["upper_limit"].to_numpy()[is_limit]
        axes.errorbar(x[is_limit], limit, 0.4 * np.abs(limit), uplims=True, mfc="white", capsize=1.5, **point)


def sweep(sheet: Sheet, panels: Mapping[str, pd.DataFrame], truths: Mapping[str, float]) -> None:
    """A row for each label's rows of sweep.csv, which are of one quantity, against the catalogs' strictness."""
    point: dict[str, Any] = {"color": "#333333", "marker": "o", "markersize": 2.5, "linestyle": "none"}
    true_values = [truths.get(fits["quantity"].iloc[0]) for fits in panels.values()]
    key = [("Median", point), ("68% interval", {"color": "0.75"})]
    if any(truth is not None for truth in true_values):
        key.append(("Truth", dict(sheet.TRUTH)))
    grid = sheet.grid(len(panels), 2, 1.7, key, gap=(0.35, 0.15), left=0.9)
    for pair, (label, fits), truth in zip(grid, panels.items(), true_values, strict=True):
        _share_y(sheet, pair, label, 24)
        for axes, corrected in zip(pair, sheet.corrections, strict=True):
            own = select(fits, reliability=corrected)
            _estimates(axes, own["strictness"].to_numpy(), own, point, "0.75")
            if truth is not None:
                axes.axhline(truth, **sheet.TRUTH)
    for top, bottom, title in zip(grid[0], grid[-1], sheet.corrections.values(), strict=True):
        sheet.title(top, title)
        sheet.label(bottom.xaxis, "Strictness (0 lenient, 1 strict)")


def shares(sheet: Sheet, budget: pd.DataFrame, quantities: Mapping[str, str], sources: Mapping[str, str]) -> None:
    """Stacked bars of each source's share of the variance, a panel for each catalog. Both mappings give labels."""
    greys = dict(zip(sources, ("0.85", "0.62", "0.38", "0.1"), strict=True))
    key = [(label, _BAND | {"color": greys[source]}) for source, label in sources.items()]
    catalogs = budget["catalog"].unique()
    names = [sheet.legible(name) for name in quantities.values()]
    left = min(3.0, 0.25 + _CHARACTER_WIDTH * max(map(len, names)))
    panels = sheet.panels(len(catalogs), 2, 0.22 * len(names) + 0.2, key, gap=(0.85, 0.3), above=0.4, left=left)
    places = range(len(names))
    for index, (axes, catalog) in enumerate(zip(panels, catalogs, strict=True)):
        own = select(budget, catalog=catalog).set_index("quantity")
        widths = own.reindex(index=list(quantities), columns=list(sources))
        starts = widths.cumsum(axis=1) - widths
        for source, grey in greys.items():
            axes.barh(places, widths[source], left=starts[source], color=grey, edgecolor="white", linewidth=0.5)
        axes.set_yticks(places, names)
        axes.tick_params(labelleft=index % 2 == 0)
        axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Share of the variance")
        sheet.title(axes, sheet.styles[catalog].label)
