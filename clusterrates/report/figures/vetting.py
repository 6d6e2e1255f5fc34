"""The vetting fits, their residuals, and the metrics behind the Robovetter's verdicts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from scipy.special import betainc, ndtri

from clusterrates.arrays import Array
from clusterrates.report.digest import Loader
from clusterrates.report.figures.posteriors import edges_for, histograms
from clusterrates.vetting.surfaces import SURFACES

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

LETTERS = dict(zip(SURFACES, "VEF", strict=True))


def probabilities(sheet: "Sheet", panels: Mapping[str, Mapping[str, Array]]) -> None:
    """For each axis label, the catalogs' draws, on one scale."""
    edges = edges_for(values for samples in panels.values() for values in samples.values())
    edges = edges.clip(-0.005, 1.005)
    first = next(iter(panels.values()))
    key = sheet.catalog_key(first, lines=True, points=all(np.ptp(values) == 0 for values in first.values()))
    for axes, (label, samples) in zip(
        sheet.panels(len(panels), 1, 1.4, key, gap=(0.6, 0), above=0.1, left=0.35), panels.items(), strict=True
    ):
        histograms(sheet, axes, samples, edges, None)
        axes.set(xlabel=label, ylabel="Density" * any(np.ptp(values) > 0 for values in samples.values()))


def normal_residuals(counts: xr.DataArray) -> Array:
    """Each cell's binomial mid-probability as a normal deviate, which holds up when a cell has few failures."""
    trials, successes, expected = (counts.sel(count=name).to_numpy() for name in ("trials", "successes", "expected"))
    rate = (expected / np.where(trials > 0, trials, np.nan)).clip(0, 1)

    def at_least(number: Array) -> Array:
        tail = betainc(np.maximum(number, 1), np.maximum(trials - number + 1, 1), rate)
        return np.select([number <= 0, number > trials], [1.0, 0.0], tail)

    deviate = -ndtri(((at_least(successes) + at_least(successes + 1)) / 2).clip(1e-12, 1 - 1e-12))
    return np.where(trials > 0, deviate, np.nan)


def residuals(sheet: "Sheet", loaders: Mapping[str, Loader]) -> None:
    cells = [
        (catalog, surface, counts.sel(surface=surface))
        for catalog, counts in ((catalog, load()["counts"]) for catalog, load in loaders.items())
        for surface in counts["surface"].to_numpy().tolist()
    ]
    panels = sheet.panels(len(cells), 3, 1.35, gap=(0.8, 0.55), above=0.4, left=0.55, right=0.8)
    for axes, (catalog, surface, counts) in zip(panels, cells, strict=True):
        deviates = normal_residuals(counts).T
        image = axes.pcolormesh(counts["period"], counts["mes"], deviates, cmap="RdBu_r", vmin=-4, vmax=4)
        axes.set(facecolor="0.8", xlabel=sheet.PERIOD, ylabel="Expected MES" if surface == SURFACES[0] else "MES")
        axes.locator_params(nbins=4)
        sheet.title(axes, f"{LETTERS[surface]}: {sheet.styles[catalog].label}")
    sheet.colorbar(image, "Residual (σ)", panels[min(2, len(panels) - 1)], extend="both")


def metrics(sheet: "Sheet", load: Loader, thresholds: Mapping[str, Mapping[str, float]]) -> None:
    """A panel for each metric, around its thresholds, which are given by catalog."""
    stored = load()
    injected = stored["injected"].to_numpy().astype(bool)
    key = [("Injected transits", {"color": "black", "linewidth": 0.9})]
    key += [("False alarms", {"color": "0.8", "linewidth": 7, "solid_capstyle": "butt"})]
    key += sheet.catalog_key(next(iter(thresholds.values())), lines=True, points=True)
    panels = sheet.panels(len(thresholds), 2, 1.15, key, gap=(0.55, 0.75), above=0.1)
    for axes, (metric, limits) in zip(panels, thresholds.items(), strict=True):
        values = stored["value"].sel(threshold=metric).to_numpy()
        kinds = [values[kind & np.isfinite(values)] for kind in (~injected, injected)]
        edges = _around(list(limits.values()), [kind for kind in kinds if len(kind)])
        false_alarms, transits = (np.histogram(kind, edges)[0] / max(1, len(kind)) for kind in kinds)
        axes.stairs(false_alarms, edges, fill=True, color="0.8", linewidth=0)
        axes.stairs(transits, edges, color="black", linewidth=0.9)
        for index, (catalog, limit) in enumerate(limits.items()):
            style = sheet.styles[catalog]
            # Markers at different heights tell equal thresholds apart.
            height = 0.95 - 0.55 * index / len(limits)
            axes.axvline(limit, ymax=height, marker=style.marker, markevery=[1], **style.line)
        axes.set(xlim=edges[[0, -1]], xlabel=metric.upper(), ylabel="Share of events")


def _around(limits: list[float], kinds: list[Array]) -> Array:
    """Bin edges near the thresholds, since some metrics have tails thousands of times longer."""
    low, high = min(limits), max(limits)
    spread = min((np.ptp(np.quantile(kind, [0.1, 0.9])) for kind in kinds), default=0)
    reach = max(2 * (high - low), 2 * spread, abs(high)) or 1
    least = min([low, *(kind.min() for kind in kinds)]) - 0.02 * reach
    most = max([high, *(kind.max() for kind in kinds)]) + 0.02 * reach
    return np.linspace(max(low - reach, least), min(high + reach, most), 51)
