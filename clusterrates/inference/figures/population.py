"""Panels of a fitted population: its map, its distributions, the radius valley and its trends."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.axes import in_region
from clusterrates.inference.check import CHECK, Check
from clusterrates.inference.figures.axes import BLUE, ORANGE, colour_bar, logarithmic, plain_ticks, stellar_label
from clusterrates.populations.valley import PIVOT_PERIOD

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clusterrates.inference.fit import Fit

_DECADES_SHOWN = 2.7
_CONTOUR_RANGE = 1000
_TREND_NODES = 25
_TREND_DRAWS = 400


def draw_rate_map(axes: Axes, fit: Fit) -> None:
    """The median rate, hatched where it is only its prior, under the candidates and contours of the completeness."""
    from matplotlib import colormaps, colors

    rates = fit.rate_map()
    orbit, size = fit.domain
    edges = [rates[f"{axis}_edges"].to_numpy() for axis in fit.domain]
    median = rates["median"].to_numpy().T
    greatest = max(median.max(), 1e-300)
    least = np.clip(median.min(), greatest / 10**_DECADES_SHOWN, greatest / 3)
    # Without its darkest end, so that the candidates stand out.
    shades = colors.ListedColormap(colormaps["YlOrRd"](np.linspace(0, 0.72, 128)))
    scale = colors.LogNorm(least, greatest)
    image = axes.pcolormesh(*edges, np.maximum(median, least), norm=scale, cmap=shades, rasterized=True)
    if rates["prior_only"].any():
        # As a contour, on points just inside each cell's corners, so that the hatching is one shape.
        corners = [np.repeat(own, 2)[1:-1] * np.resize([1 + 1e-6, 1 - 1e-6], 2 * len(own) - 2) for own in edges]
        mask = rates["prior_only"].to_numpy().T.repeat(2, axis=0).repeat(2, axis=1)
        hatching = axes.contourf(*corners, mask, [0.5, 2], colors=[(1, 1, 1, 0.45)], hatches=["////"])
        hatching.set(edgecolor="0.6", linewidth=0)
    logarithmic(axes, "x", orbit, edges[0])
    logarithmic(axes, "y", size, edges[1])
    if fit.survey is not None:
        _draw_completeness(axes, fit.survey.summed_completeness())
        _draw_candidates(axes, fit)
    plain_ticks(colour_bar(axes, image, "Planets per star per ln × ln").ax.yaxis, least, greatest)


def draw_band(axes: Axes, draws: xr.DataArray, **line: Any) -> None:
    """The median and the 68% band of draws (draw, x). `line` is for `plot`, and must give a color."""
    x = draws[draws.dims[1]].to_numpy()
    lower, median, upper = np.quantile(draws, [0.16, 0.5, 0.84], axis=0)
    axes.fill_between(x, lower, upper, color=line["color"], alpha=0.2, linewidth=0)
    axes.plot(x, median, **line)


def draw_distribution(axes: Axes, fit: Fit, axis: str) -> None:
    """The corrected distribution along an axis and, on a scale of its own, the candidates as they were found."""
    draws = fit.distribution(axis)
    draw_band(axes, draws, color=BLUE)
    logarithmic(axes, "x", axis, fit.domain[axis])
    # A band that runs away where there are no data would flatten the rest.
    median, upper = np.quantile(draws, [0.5, 0.84], axis=0)
    axes.set_ylim(0, 1.08 * min(upper.max(), 2 * median.max()))
    axes.set_ylabel(f"Planets per star per ln {axis}", color=BLUE)
    if fit.survey is None:
        return
    found = _inside(fit)[axis]
    bins = int(np.clip(np.sqrt(len(found)), 6, 36))
    counts, edges = np.histogram(found, np.geomspace(*fit.domain[axis], bins + 1))
    raw = axes.twinx()
    raw.stairs(counts, edges, color="0.45", linewidth=0.8)
    raw.set_ylim(0, 1.25 * max(1, int(counts.max())))
    raw.set_ylabel("Candidates found", color="0.45")
    raw.spines["right"].set_visible(True)


def draw_valley(axes: Axes, fit: Fit) -> None:
    """The fitted line of the radius valley, with its 68% band, on axes of period and radius."""
    period = xr.DataArray(np.geomspace(*fit.domain["period"], 50), dims="period")
    values = fit.thinned(_TREND_DRAWS).posterior
    lines = values["valley_radius"] * (period / PIVOT_PERIOD) ** values["valley_slope"]
    draws = xr.DataArray(lines.to_numpy().reshape(-1, len(period)), {"period": period}, ("draw", "period"))
    draw_band(axes, draws, color=BLUE, zorder=4)


def draw_valley_profiles(axes: Axes, fit: Fit) -> None:
    """The distribution in radius at a short and at a long period, between which the valley has moved."""
    shortest, longest = fit.domain["period"]
    radius = np.geomspace(*fit.domain["radius"], 120)
    for share, colour in ((0.35, ORANGE), (0.8, BLUE)):
        period = float(f"{shortest * (longest / shortest) ** share:.1g}")
        draws = fit.thinned(_TREND_DRAWS).density(period=period, radius=radius).stack(one=("chain", "draw"))
        draw_band(axes, draws.transpose("one", "radius"), color=colour, label=f"At {period:g} d")
    logarithmic(axes, "x", "radius", radius)
    axes.set(ylim=(0, None), ylabel="Planets per star per ln × ln")
    axes.legend(frameon=False)


def draw_trend(axes: Axes, fit: Fit, column: str) -> None:
    """The rate in the domain against a stellar column. Points scale it by the candidates found over those expected."""
    lowest, highest = fit.posterior.attrs[f"{column}_covered"]
    values = np.linspace(lowest, highest, _TREND_NODES)
    draws = fit.thinned(_TREND_DRAWS).rates_along(column, values)
    draw_band(axes, draws, color=BLUE)
    top = float(draws.median("draw").max())
    if CHECK in fit.posterior.attrs:
        means, observed, expected = Check.from_json(fit.posterior.attrs[CHECK]).stellar[column]
        each = np.interp(means, values, draws.median("draw")) / expected
        axes.errorbar(means, observed * each, np.sqrt(np.maximum(observed, 1)) * each, fmt="o", color="black")
        top = min(top, 2.5 * (each * np.maximum(observed, expected)).max())
    axes.set(xlim=values[[0, -1]], ylim=(0, 1.4 * top), ylabel="Planets per star in the domain")
    axes.set_xlabel(stellar_label(column))


def _inside(fit: Fit) -> pd.DataFrame:
    assert fit.survey is not None
    return fit.survey.candidates[in_region(fit.survey.candidates, fit.domain)]


def _draw_candidates(axes: Axes, fit: Fit) -> None:
    """Each is as dark as it is reliable."""
    candidates = _inside(fit)
    colours = np.zeros((len(candidates), 4))
    colours[:, 3] = 0.15 + 0.75 * (candidates["reliability"].to_numpy(float) if fit.reliability else 1)
    area = float(np.clip(2500 / max(1, len(candidates)), 2, 14))
    orbit, size = fit.domain
    axes.scatter(candidates[orbit], candidates[size], area, colours, linewidths=0, zorder=3)


def _draw_completeness(axes: Axes, completeness: xr.DataArray) -> None:
    """Contours of the number of stars on which a planet would be found."""
    from matplotlib import ticker

    completeness = completeness.sum(completeness.dims[2:])
    greatest = float(completeness.max())
    if greatest == 0:
        return
    least = max(greatest / _CONTOUR_RANGE, float(completeness.min()))
    levels = ticker.LogLocator(subs=(1, 3), numticks=20).tick_values(least, greatest)
    if levels := [level for level in levels if least < level < greatest]:
        nodes = [completeness[axis] for axis in completeness.dims]
        contours = axes.contour(*nodes, completeness.T, levels, colors="#1b4f72", linewidths=0.6)
        axes.clabel(contours, fmt="%g", fontsize="x-small")
