"""Errors in a planet's size, handled by integrating over its true size under the population model.

A measured radius is a radius ratio times a star's radius, and the error of each enters in its own way:

    true radius --(the star's error)--> catalogued radius --(the light curve's error)--> measured radius

Completeness was computed with the catalogued stars, so it belongs to the middle one. The light curve's noise also
decides detection, so completeness has no place in a detected planet's own term (Mandel et al. 2019). An "independent"
error arises after detection, and there it has. Each error is a normal in the logarithm, with a width for each side.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from clusterrates.arrays import Array, cell_edges
from clusterrates.config.settings import SizeErrors
from clusterrates.errors import InputError
from clusterrates.survey.axes import Points, Region

# In the logarithm. A grazing transit's error can be boundless.
_NARROWEST = 1e-4
_WIDEST = 0.5
# The model is followed this many σ beyond the measured sizes.
_SIGMAS = 4
_OUTER_STEP = 0.04
# Undetected planets have no errors on record, so this many of the candidates' stand for theirs.
_TYPICAL = 32


class Widths(NamedTuple):
    """σ of ln(true / measured) above and below zero, each of shape (planets,)."""

    above: Array
    below: Array

    def chance_under(self, log_ratio: Array) -> Array:
        """The chance that ln(true / measured) is less than this, which has a first axis of planets or of length 1."""
        return ndtr(log_ratio / self._at(log_ratio))

    def integrated_chance_under(self, log_ratio: Array) -> Array:
        """The integral of `chance_under` from zero."""
        width = self._at(log_ratio)
        z = log_ratio / width
        return width * (z * ndtr(z) + np.expm1(-(z**2) / 2) / np.sqrt(2 * np.pi))

    def typical(self) -> "Widths":
        """A few planets' widths, evenly spread over their ranks."""
        order = np.argsort(self.above + self.below)
        count = min(_TYPICAL, len(order))
        chosen = order[((np.arange(count) + 0.5) / count * len(order)).astype(int)]
        return Widths(self.above[chosen], self.below[chosen])

    def _at(self, log_ratio: Array) -> Array:
        shape = (-1,) + (1,) * (log_ratio.ndim - 1)
        return np.where(log_ratio > 0, self.above.reshape(shape), self.below.reshape(shape))


def error_widths(candidates: pd.DataFrame, size: str, source: SizeErrors) -> tuple[Widths, Widths]:
    """The candidates' errors from their stars, and their other errors."""
    if source != "by_source":
        whole = _widths(candidates, size, size)
        none = Widths(*np.full((2, len(candidates)), _NARROWEST))
        return (whole, none) if source == "stellar" else (none, whole)
    if f"{size}_stellar_plus" not in candidates:
        _widths(candidates, size, size)
        raise InputError(
            f"The candidates' {size} errors do not say where they come from, which can change the rate by 40%. Set "
            'poisson.radius_errors to "stellar" (from the stars\' radii), "from_light_curve" or "independent".'
        )
    return _widths(candidates, size, f"{size}_stellar"), _widths(candidates, size, f"{size}_light_curve")


def blur_sizes(
    candidates: pd.DataFrame, window: Region, nodes: Points, completeness: Array, source: SizeErrors
) -> tuple[Points, Array, Array]:
    """For completeness (draws, orbit, size, ...): the nodes of true size, completeness at them, and the blur.

    The new completeness is the chance of being found and then measured inside the window. The blur (planets, size
    nodes) holds the weights that turn λ at the nodes into each measured size's likelihood.
    """
    orbit, size = window
    stellar, other = error_widths(candidates, size, source)
    # In quadrature, as normals of one width would add.
    total = Widths(*np.hypot(stellar, other))
    true_sizes, completeness = _extended(nodes[size], completeness, window[size], _SIGMAS * np.max(total))
    log_edges = np.log(cell_edges(true_sizes))

    measured = candidates[size].to_numpy(float)[:, None]
    in_cell = np.diff(total.chance_under(log_edges - np.log(measured)))
    blur = in_cell * true_sizes / measured
    summed = completeness.mean(axis=0).reshape(*completeness.shape[1:3], -1).sum(axis=-1)
    if source == "independent":
        blur = blur * np.transpose([np.interp(candidates[orbit], nodes[orbit], column) for column in summed.T])
        slope = np.zeros((1, len(true_sizes)))
    else:
        slope = np.gradient(np.log(summed + 1e-9 * summed.max()), np.log(true_sizes), axis=1)
    inside = _measured_inside(other.typical(), log_edges, window[size], slope)
    measured_completeness = completeness * inside.reshape(inside.shape + (1,) * (completeness.ndim - 3))

    # The chance that each true size is catalogued in each cell, shape (cells, true sizes).
    catalogued_above = stellar.typical().chance_under(np.log(true_sizes)[None, None] - log_edges[None, :, None])
    catalogued = -np.diff(catalogued_above.mean(axis=0), axis=0)

    found = np.moveaxis(measured_completeness, 2, -1) @ catalogued
    return {**nodes, size: true_sizes}, np.ascontiguousarray(np.moveaxis(found, -1, 2)), blur


def _measured_inside(errors: Widths, log_edges: Array, window: tuple[float, float], slope: Array) -> Array:
    """The chance that a detected planet in each cell of size is measured inside the window, shape (orbit, size).

    Where noise decides detection, the planets that are found are those that it made larger: by σ² times the `slope`,
    d ln η / d ln size, on average (Tweedie's formula).
    """
    sigma = ((errors.above + errors.below) / 2)[:, None, None]
    shift = sigma * np.clip(sigma * slope, -_SIGMAS, _SIGMAS)

    def measured_above(limit: float) -> Array:
        """Averaged over each cell, since an error can be smaller than a cell."""
        top = errors.integrated_chance_under(log_edges[1:] + shift - np.log(limit))
        bottom = errors.integrated_chance_under(log_edges[:-1] + shift - np.log(limit))
        return (top - bottom).mean(axis=0) / np.diff(log_edges)

    return np.maximum(measured_above(window[0]) - measured_above(window[1]), 0)


def _widths(candidates: pd.DataFrame, size: str, prefix: str) -> Widths:
    errors = candidates.reindex(columns=[f"{prefix}_plus", f"{prefix}_minus"])
    if errors.isna().any(axis=None):
        raise InputError(
            f"There are candidates without {size} errors, which poisson.radius_uncertainty and poisson.error_budget "
            "need. Add the errors, or turn those off."
        )
    above, below = errors.abs().to_numpy(float).T / candidates[size].to_numpy(float)
    # A value that is a fraction x lower is -ln(1 - x) lower in the logarithm.
    widths = np.log1p(above), -np.log1p(-np.minimum(below, 0.99))
    return Widths(*np.clip(widths, _NARROWEST, _WIDEST))


def _extended(sizes: Array, completeness: Array, window: tuple[float, float], reach: float) -> tuple[Array, Array]:
    """The nodes continued to a logarithmic `reach` beyond the window, with completeness zero below and held above."""
    log_sizes = np.log(sizes)
    step = log_sizes[1] - log_sizes[0]
    # The steps grow outwards, from the grid's own.
    offsets = np.cumsum(np.minimum(step * 1.1 ** np.arange(100), max(step, _OUTER_STEP)))
    gaps = log_sizes[0] - np.log(window[0]) + reach, np.log(window[1]) + reach - log_sizes[-1]
    fewer, more = (np.searchsorted(offsets, gap) + 2 if gap > 0 else 0 for gap in gaps)
    smaller, larger = sizes[0] * np.exp(-offsets[:fewer][::-1]), sizes[-1] * np.exp(offsets[:more])
    padding = np.zeros((completeness.ndim, 2), int)
    padding[2] = len(smaller), len(larger)
    extended = np.pad(completeness, padding, mode="edge")
    extended[:, :, : len(smaller)] = 0
    return np.concatenate([smaller, sizes, larger]), extended
