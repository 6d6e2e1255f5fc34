"""Panels of a fit's check: where the candidates and the model differ."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clusterrates.arrays import Array
from clusterrates.inference.check import PLANE, Check, stated
from clusterrates.inference.figures.axes import BLUE, colour_bar, logarithmic, stellar_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLANE_BINS = 8
_MOST_SIGMAS = 4


def panel_count(check: Check) -> int:
    """How many axes `draw_check` takes."""
    return 3 + len(check.stellar)


def draw_check(panels: Sequence[Axes], check: Check) -> None:
    """The counts along each axis, their difference in the plane with the worst box, and those by stellar column."""
    *along, plane = panels[:3]
    for axes, (column, bins) in zip(panels[3:], check.stellar.items(), strict=True):
        axes.errorbar(bins.values, bins.expected, np.sqrt(bins.expected), fmt="_", color=BLUE, elinewidth=5, alpha=0.4)
        axes.plot(bins.values, bins.observed, "o", color="black", markersize=3)
        axes.set(
            ylim=(0, None), xlabel=stellar_label(column), ylabel="Candidates", title=stated(check.p_values[column])
        )
    for position, (axes, (axis, edges)) in enumerate(zip(along, check.edges.items(), strict=True)):
        observed, expected = (counts.sum(axis=1 - position) for counts in (check.observed, check.expected))
        scatter = np.sqrt(expected)
        lower = np.maximum(expected - scatter, 0)
        axes.stairs(expected + scatter, edges, baseline=lower, fill=True, color=BLUE, alpha=0.2, linewidth=0)
        axes.stairs(expected, edges, baseline=None, color=BLUE)
        axes.plot(np.sqrt(edges[1:] * edges[:-1]), observed, "o", color="black", markersize=3)
        logarithmic(axes, "x", axis, edges)
        axes.set(ylim=(0, None), ylabel="Candidates", title=stated(check.p_values[axis]))

    step = len(check.observed) // _PLANE_BINS
    observed, expected = (_in_blocks(counts, step) for counts in (check.observed, check.expected))
    # Anscombe's transform gives small counts a scatter of about 1 too.
    sigmas = 2 * (np.sqrt(observed + 3 / 8) - np.sqrt(expected + 3 / 8))
    coarse = [edges[::step] for edges in check.edges.values()]
    image = plane.pcolormesh(*coarse, sigmas.T, cmap="RdBu_r", vmin=-_MOST_SIGMAS, vmax=_MOST_SIGMAS)
    (left, right), (bottom, top) = check.worst_box.values()
    plane.plot([left, right, right, left, left], [bottom, bottom, top, top, bottom], color="black", clip_on=False)
    for which, (axis, edges) in zip("xy", check.edges.items(), strict=True):
        logarithmic(plane, which, axis, edges)
    plane.set_title(stated(check.p_values[PLANE]))
    colour_bar(plane, image, "Observed − expected (σ)")


def _in_blocks(counts: Array, step: int) -> Array:
    return counts.reshape(_PLANE_BINS, step, _PLANE_BINS, step).sum(axis=(1, 3))
