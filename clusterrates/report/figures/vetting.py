"""The vetting fits, their residuals, and the metrics behind the Robovetter's verdicts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import axis_named
from clusterrates.inference.figures.corner import Sample, edges_for, histograms
from clusterrates.report.digest import Loader
from clusterrates.report.figures.posteriors import looks_of
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

LETTERS = {COMPLETENESS: "V", EFFECTIVENESS: "E", OBSERVED_RATE: "F"}


def probabilities(sheet: Sheet, panels: Mapping[str, Mapping[str, Array]]) -> None:
    """For each axis label, the catalogs' draws of a probability, all on one scale."""
    samples = {label: {catalog: Sample(draws) for catalog, draws in own.items()} for label, own in panels.items()}
    every = [sample for own in samples.values() for sample in own.values()]
    edges = edges_for(every).clip(-0.005, 1.005)
    has_curves = any(sample.has_curve for sample in every)
    key = sheet.catalog_key(next(iter(panels.values())), lines=True, points=not has_curves)
    column = sheet.panels(len(panels), 1, 1.4, key, gap=(0.6, 0), above=0.1, left=0.35)
    for axes, (label, own) in zip(column, samples.items(), strict=True):
        histograms(axes, own, looks_of(sheet), edges, None)
        axes.set(xlabel=label, ylabel="Density" if has_curves else "")


def residuals(sheet: Sheet, loaders: Mapping[str, Loader]) -> None:
    """A panel for each fitted surface of each catalog, with its cells' deviates in period and MES."""
    cells = []
    for catalog, load in loaders.items():
        stored = load()
        cells += [(catalog, stored.isel(surface=index)) for index in range(stored.sizes["surface"])]
    panels = sheet.panels(len(cells), 3, 1.35, gap=(0.8, 0.55), above=0.4, left=0.55, right=0.8)
    for axes, (catalog, own) in zip(panels, cells, strict=True):
        surface = own["surface"].item()
        edges = {"x": own["period_edges"].to_numpy(), "y": own["mes_edges"].to_numpy()}
        deviates = own["deviate"].transpose("mes", "period").to_numpy()
        image = axes.pcolormesh(*edges.values(), deviates, cmap="RdBu_r", vmin=-4, vmax=4)
        mes_label = "Expected MES" if surface == COMPLETENESS else "MES"
        axes.set(facecolor="0.8", xlabel=axis_named("period").label, ylabel=mes_label)
        axes.locator_params(nbins=4)
        for which, limits in edges.items():
            # Logarithms keep the short periods in view. Only the even cells of format 1 start at zero.
            if limits[0] > 0:
                sheet.logarithmic(axes, which, (limits[0], limits[-1]))
        check = f", p = {float(own['p_value']):.2g}" if "p_value" in own else ""
        sheet.title(axes, f"{LETTERS[surface]}: {sheet.styles[catalog].label}{check}")
    sheet.colorbar(image, "Residual (σ)", panels[:3][-1], extend="both")


def metrics(sheet: Sheet, load: Loader, thresholds: Mapping[str, Mapping[str, float]]) -> None:
    """A panel for each metric, around its thresholds, which are given by catalog."""
    stored = load()
    is_injected = stored["injected"].to_numpy().astype(bool)
    key = [
        ("Injected transits", {"color": "black", "linewidth": 0.9}),
        ("False alarms", {"color": "0.8", "linewidth": 7, "solid_capstyle": "butt"}),
        *sheet.catalog_key(next(iter(thresholds.values())), lines=True, points=True),
    ]
    panels = sheet.panels(len(thresholds), 2, 1.15, key, gap=(0.55, 0.75), above=0.1)
    for axes, (metric, limits) in zip(panels, thresholds.items(), strict=True):
        values = stored["value"].sel(threshold=metric).to_numpy()
        false_alarms = values[~is_injected & np.isfinite(values)]
        transits = values[is_injected & np.isfinite(values)]
        edges = _edges_near(list(limits.values()), [kind for kind in (false_alarms, transits) if len(kind)])
        axes.stairs(_shares(false_alarms, edges), edges, fill=True, color="0.8", linewidth=0)
        axes.stairs(_shares(transits, edges), edges, color="black", linewidth=0.9)
        for index, (catalog, limit) in enumerate(limits.items()):
            style = sheet.styles[catalog]
            # Markers at different heights tell equal thresholds apart.
            height = 0.95 - 0.55 * index / len(limits)
            axes.axvline(limit, ymax=height, marker=style.marker, markevery=[1], **style.line)
        axes.set(xlim=edges[[0, -1]], xlabel=metric.upper(), ylabel="Share of events")


def _shares(values: Array, edges: Array) -> Array:
    return np.histogram(values, edges)[0] / max(1, len(values))


def _edges_near(limits: list[float], kinds: list[Array]) -> Array:
    """Bin edges near the thresholds, since some metrics have tails thousands of times longer."""
    low = min(limits)
    high = max(limits)
    spread = min((np.ptp(np.quantile(kind, [0.1, 0.9])) for kind in kinds), default=0)
    reach = max(2 * (high - low), 2 * spread, abs(high)) or 1
    least = min([low, *(kind.min() for kind in kinds)]) - 0.02 * reach
    most = max([high, *(kind.max() for kind in kinds)]) + 0.02 * reach
    return np.linspace(max(low - reach, least), min(high + reach, most), 51)
