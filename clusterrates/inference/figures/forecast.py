"""The figure of a forecast."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.inference.figures.axes import BLUE, logarithmic

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_forecast(counts: Array, distributions: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Draws of the number of planets, and by axis a table of `Forecast.distribution`."""
    from matplotlib import pyplot

    figure, (total, *panels) = pyplot.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    first, last = np.quantile(counts, [0.001, 0.999], method="nearest")
    edges = np.arange(first - 0.5, last + 1.5, (last - first) // 40 + 1)
    total.hist(counts, edges, density=True, color=BLUE, alpha=0.6)
    total.set(xlabel="Planets found", ylabel="Probability")
    for axes, (axis, table) in zip(panels, distributions.items(), strict=True):
        edges = np.append(table["low"], table["high"].iloc[-1])
        axes.stairs(table["upper_68"], edges, baseline=table["lower_68"].to_numpy(), fill=True, alpha=0.2, color=BLUE)
        axes.stairs(table["median"], edges, baseline=None, color=BLUE, label="Median and 68% interval")
        if "observed" in table:
            axes.plot(np.sqrt(edges[1:] * edges[:-1]), table["observed"], "ko", label="Its candidates")
        logarithmic(axes, "x", axis, edges)
        axes.set(ylim=(0, None), ylabel="Planets found in each bin")
    panels[0].legend(frameon=False, fontsize="small")
    return figure
