"""Radius errors, handled by integrating over each candidate's true radius under the population model."""

import numpy as np
from scipy.special import ndtr

from clusterrates.arrays import Array, cell_edges
from clusterrates.inference.problem import Problem
from clusterrates.transit.efficiency import linear_weights

# True radii are followed this factor beyond the measured ones.
REACH = 1.6
_NARROWEST, _WIDEST = 1e-3, 0.5  # errors in ln r; a grazing transit's can be boundless


def blur_radii(problem: Problem) -> tuple[Array, Array]:
    """The weights (planets, radius nodes) that turn the density into each measured radius's likelihood, and the
    completeness for being detected and then measured inside the window.

    Errors "from_light_curve" come from the data that also decide detection, so completeness has no place in a
    detected planet's term (Mandel et al. 2019). "independent" ones arise after detection, and there it has.
    """
    radius, nodes = problem.planets["radius"].to_numpy()[:, None], problem.nodes["radius"]
    above, below = (problem.planets[f"radius_{side}"].to_numpy()[:, None] / radius for side in ("plus", "minus"))
    widths = np.log1p(above).clip(_NARROWEST, _WIDEST), np.log1p(below).clip(_NARROWEST, _WIDEST)
    log_edges = np.log(cell_edges(nodes))

    def true_below(log_ratio: Array) -> Array:
        """The chance that ln(true / measured) is under this."""
        return ndtr(log_ratio / np.where(log_ratio > 0, *widths))

    blur = np.diff(true_below(log_edges - np.log(radius))) * nodes / radius
    if problem.radius_errors == "independent":
        blur = blur * (linear_weights(problem.nodes["period"], problem.points["period"]) @ problem.completeness.mean(0))

    # Undetected planets have no errors on record, so the candidates' stand for them. Each cell is sampled at five
    # points, since errors can be smaller than a cell.
    within_cells = (log_edges[:-1, None] + np.diff(log_edges)[:, None] * np.linspace(0.1, 0.9, 5)).ravel()
    low, high = np.log(problem.window["radius"])
    measured_inside = (true_below(within_cells - low) - true_below(within_cells - high)).mean(axis=0)
    return blur, problem.completeness * measured_inside.reshape(-1, 5).mean(axis=1)
