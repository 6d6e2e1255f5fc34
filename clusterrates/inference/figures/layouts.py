"""The figures that `plot` methods give, as matplotlib figures of their own."""

import textwrap
from collections.abc import Callable
from functools import partial
from itertools import cycle
from math import ceil
from typing import TYPE_CHECKING, Any

from clusterrates.errors import InputError
from clusterrates.inference.check import CHECK, Check
from clusterrates.inference.figures import population
from clusterrates.inference.figures.agreement import draw_agreement
from clusterrates.inference.figures.axes import BLUE, COLOURS
from clusterrates.inference.figures.checks import draw_check, panel_count
from clusterrates.inference.figures.corner import draw_corner, samples_of
from clusterrates.inference.figures.systems import PANELS, draw_architectures, draw_gallery
from clusterrates.inference.systems.architectures import Architectures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from clusterrates.inference.fit import Fit

# How many axes a part of a figure takes, and what draws on them.
Part = tuple[int, Callable[..., None]]

_PANEL = (4.6, 3.6)  # inches
_COLUMNS = 3
_KINDS = ("map", "distributions", "valley", "trends", "corner", "check", "agreement", "systems", "gallery")
_MOST_IN_A_CORNER = 24


def parts_of(fit: Fit) -> dict[str, Part]:
    """By kind, the parts of a figure that this fit can have. Each is drawn by a call with its list of axes."""
    columns = fit.model.stellar_columns
    parts: dict[str, Part] = {"map": (1, partial(_draw_map, fit)), "distributions": (2, partial(_draw_each_axis, fit))}
    if "valley_radius" in fit.posterior and "valley_slope" in fit.posterior:
        parts["valley"] = (1, lambda panels: population.draw_valley_profiles(panels[0], fit))
    if columns:
        parts["trends"] = (len(columns), partial(_draw_trends, fit))
    if fit.model.systems:
        parts["systems"] = (PANELS, partial(draw_architectures, architectures=fit.architectures))
        parts["gallery"] = (1, lambda panels: draw_gallery(panels[0], fit.architectures))
    return parts


def fit_figure(fit: Fit, kind: str | None) -> Figure:
    """One kind of figure or, with None, the population with any agreement of its surveys and any failed check."""
    if kind == "corner":
        return _corner_figure(fit)
    if kind == "check":
        return fit.check().plot()
    parts = parts_of(fit)
    if fit.survey is not None and len(fit.survey.parts) > 1:
        parts["agreement"] = (3, partial(_draw_agreement, fit))
    title = fit.title
    if kind is None:
        if fit.model.systems:
            title = f"{title}\n{fit.check().verdict}"
        elif CHECK in fit.posterior.attrs and not (check := Check.from_json(fit.posterior.attrs[CHECK])).passed:
            title = f"{title}\n{check.verdict}"
            parts["check"] = (panel_count(check), partial(draw_check, check=check))
        return _figure(list(parts.values()), title)
    if kind not in parts:
        fault = f"This fit has no figure of {kind}." if kind in _KINDS else f"There is no figure {kind!r}."
        raise InputError(f"{fault} It has {', '.join([*parts, 'corner', 'check'])}.")
    return _figure([parts["map"], parts[kind]] if kind == "valley" else [parts[kind]], title)


def check_figure(check: Check) -> Figure:
    """The observed against the expected counts, under the verdict."""
    return _figure([(panel_count(check), partial(draw_check, check=check))], check.verdict)


def architectures_figure(architectures: Architectures) -> Figure:
    """The observed against the predicted counts of a fit of systems, under the verdict."""
    return _figure([(PANELS, partial(draw_architectures, architectures=architectures))], architectures.verdict)


def _figure(parts: list[Part], title: str) -> Figure:
    """The parts in reading order. One that fills a row starts a new row."""
    from matplotlib import pyplot

    places = []
    end = 0
    for count, _ in parts:
        start = _COLUMNS * ceil(end / _COLUMNS) if count >= _COLUMNS else end
        end = start + count
        places.append(range(start, end))
    rows, columns = ceil(end / _COLUMNS), min(end, _COLUMNS)
    scale = 1.4 if end == 1 else 1
    figure = pyplot.figure(figsize=(scale * _PANEL[0] * columns, scale * _PANEL[1] * rows + 0.4), layout="constrained")
    lines = [textwrap.fill(line, int(50 * scale * columns)) for line in title.splitlines()]
    figure.suptitle("\n".join(lines), parse_math=False, size="medium")
    grid = figure.add_gridspec(rows, columns)
    for (_, draw), own in zip(parts, places, strict=True):
        draw([figure.add_subplot(grid[place]) for place in own])
    return figure


def _corner_figure(fit: Fit) -> Figure:
    from matplotlib import pyplot

    names = fit.posterior.attrs["parameters"]
    if len(names) > _MOST_IN_A_CORNER:
        raise InputError(f"The model's {len(names)} parameters are too many to draw in pairs.")
    side = max(4.0, 1.2 * len(names) + 1)
    figure, grid = pyplot.subplots(len(names), len(names), figsize=(side, side), squeeze=False)
    figure.subplots_adjust(1 / side, 1 / side, 1 - 0.2 / side, 1 - 0.5 / side, 0.06, 0.06)
    figure.suptitle(textwrap.fill(fit.title, int(11 * side)), y=1 - 0.05 / side, parse_math=False, size="medium")

    def label(axis: Any, name: str) -> None:
        axis.set_label_text(textwrap.fill(name.replace("_", " "), 12), size="small")
        axis.set_tick_params(labelsize="x-small")

    samples = {name: samples_of({"": fit.posterior}, name) for name in names}
    draw_corner(grid, samples, {"": {"color": BLUE, "linestyle": "-", "marker": "o"}}, {}, label)
    return figure


def _draw_map(fit: Fit, panels: list[Axes]) -> None:
    population.draw_rate_map(panels[0], fit)
    if "valley" in parts_of(fit):
        population.draw_valley(panels[0], fit)


def _draw_each_axis(fit: Fit, panels: list[Axes]) -> None:
    for axes, axis in zip(panels, fit.domain, strict=True):
        population.draw_distribution(axes, fit, axis)


def _draw_trends(fit: Fit, panels: list[Axes]) -> None:
    for axes, column in zip(panels, fit.model.stellar_columns, strict=True):
        population.draw_trend(axes, fit, column)


def _draw_agreement(fit: Fit, panels: list[Axes]) -> None:
    agreement = fit.agreement()
    looks = {name: {"color": colour, "marker": "o"} for name, colour in zip(agreement.surveys, cycle(COLOURS))}
    draw_agreement(panels, agreement, looks, {name: name for name in looks})
