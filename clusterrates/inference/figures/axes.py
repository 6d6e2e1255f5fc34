"""Colours, logarithmic axes and colour bars."""

from typing import TYPE_CHECKING, Any

from clusterrates.axes import STAR, axis_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colorbar import Colorbar

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")
BLUE, ORANGE, *_ = COLOURS
_STELLAR_NAMES = {
    "teff": "temperature (K)",
    "feh": "[Fe/H]",
    "logg": "log g",
    "mass": "mass (M☉)",
    "radius": "radius (R☉)",
}


def stellar_label(column: str) -> str:
    """What an axis of a stellar column is called."""
    name = column.removeprefix(STAR)
    return f"Star's {_STELLAR_NAMES.get(name, name)}"


def logarithmic(axes: Axes, which: str, name: str, nodes: Any) -> None:
    """Make the "x" or "y" axis a survey's: logarithmic from the first node to the last, with plain numbers."""
    low, high = float(nodes[0]), float(nodes[-1])
    axes.set(**{f"{which}scale": "log"})
    axes.set(**{f"{which}lim": (low, high), f"{which}label": axis_named(name).label})
    plain_ticks(getattr(axes, f"{which}axis"), low, high)


def plain_ticks(axis: Any, low: Any, high: Any) -> None:
    """Give a logarithmic axis a few ticks, with plain numbers."""
    from matplotlib import ticker

    if high / low < 5:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,), numticks=12))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def colour_bar(axes: Axes, image: Any, label: str) -> Colorbar:
    """A bar to the right of the axes."""
    return axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.045, 1)), label=label)
