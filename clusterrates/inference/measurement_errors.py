"""Errors on either axis, handled by integrating over a planet's true value under the population model.

A measured radius is a radius ratio times a star's radius, and the error of each enters in its own way:

    true radius --(the star's error)--> catalogued radius --(the light curve's error)--> measured radius

Completeness was computed with the catalogued stars, so it belongs to the middle one. The light curve's noise also
decides detection, so completeness has no place in a detected planet's own term (Mandel et al. 2019). An "independent"
error arises after detection, and there it has. The same three kinds serve any axis.

Each error is a normal in the logarithm, with a width for each side. Those of the two axes are independent.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region
from clusterrates.completeness.fitted_radii import impact_shift, noise_shift
from clusterrates.errors import InputError
from clusterrates.inference.setup import Source

# In the logarithm. A grazing transit's error can be boundless.
_NARROWEST = 1e-4
_WIDEST = 0.5
# The model is followed this many σ beyond the measured values.
_SIGMAS = 4
_NEGLIGIBLE = 1e-30
_OUTER_STEP = 0.04
# Undetected planets have no errors on record, so this many of the candidates' stand for theirs.
_TYPICAL = 32
_TYPICAL_FOR_BINS = 8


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

    def typical(self, most: int) -> Widths:
        """A few planets' widths, evenly spread over their ranks."""
        order = np.argsort(self.above + self.below)
        count = min(most, len(order))
        chosen = order[((np.arange(count) + 0.5) / count * len(order)).astype(int)]
        return Widths(self.above[chosen], self.below[chosen])

    def _at(self, log_ratio: Array) -> Array:
        shape = (-1,) + (1,) * (log_ratio.ndim - 1)
        return np.where(log_ratio > 0, self.above.reshape(shape), self.below.reshape(shape))


class Selection(NamedTuple):
    """How detection favours some errors: the `slope` d ln η / d ln x, and any further `shift` of the measured ln x."""

    slope: Array
    shift: Array


def error_widths(candidates: pd.DataFrame, axis: str, source: Source) -> tuple[Widths, Widths]:
    """The candidates' errors from their stars, and their other errors."""
    none = Widths(*np.full((2, len(candidates)), _NARROWEST))
    if source == "exact":
        return none, none
    if source not in ("by_source", "transit_fits"):
        whole = _widths(candidates, axis, axis)
        return (whole, none) if source == "stellar" else (none, whole)
    if f"{axis}_stellar_plus" not in candidates or candidates[f"{axis}_stellar_plus"].hasnans:
        _widths(candidates, axis, axis)
        raise InputError(
            f"The candidates' {axis} errors do not say where they come from, which can change the rate by 40%. Set "
            f'poisson.{axis}_errors to "stellar" (from the stars\' own values), "from_light_curve" or "independent".'
        )
    return _widths(candidates, axis, f"{axis}_stellar"), _widths(candidates, axis, f"{axis}_light_curve")


def extended_to_true_values(
    candidates: pd.DataFrame,
    sources: Mapping[str, Source],
    window: Region,
    nodes: Points,
    parts: Sequence[Array],
    largest: float = 0.0,
) -> tuple[Points, list[Array]]:
    """The nodes continued as far as the candidates' errors reach, and each completeness (draws, *grid) on them.

    Those of the size reach at least to `largest`. Completeness is held at its last value, except that it is zero
    below the smallest known size.
    """
    extended = dict(nodes)
    padding = np.zeros((parts[0].ndim, 2), int)
    for position, axis in enumerate(window, 1):
        if axis in sources:
            widest = np.hypot(*error_widths(candidates, axis, sources[axis])).max()
            low, high = window[axis]
            highest = max(high * np.exp(_SIGMAS * widest), largest if position == 2 else 0)
            lower, higher = _outer_nodes(nodes[axis], low / np.exp(_SIGMAS * widest), highest)
            extended[axis] = np.concatenate([lower, nodes[axis], higher])
            padding[position] = len(lower), len(higher)
    padded = [np.pad(completeness, padding, mode="edge") for completeness in parts]
    for completeness in padded:
        completeness[:, :, : padding[2, 0]] = 0
    return extended, padded


def blurred(
    candidates: pd.DataFrame,
    typical: pd.DataFrame,
    sources: Mapping[str, Source],
    window: Region,
    nodes: Points,
    completeness: Array,
) -> tuple[Array, dict[str, Array]]:
    """For completeness (draws, orbit, size, ...) at true values: its measured form, and each axis's blur.

    The new completeness is the chance of being found and then measured inside the window, for planets with the errors
    of the `typical` ones. A blur (candidates, nodes) holds the weights that turn λ at an axis's nodes into each
    measured value's likelihood.
    """
    summed = completeness.mean(axis=0).reshape(*completeness.shape[1:3], -1).sum(axis=-1)
    blurs = {}
    for position, axis in enumerate(window):
        if axis not in sources:
            continue
        (other,) = set(window) - {axis}
        source, true_values = sources[axis], nodes[axis]
        # Shape (other axis, this axis).
        detected = np.moveaxis(summed, position, 1)
        selection = _selection(detected, true_values, source)
        nearest = (
            np.searchsorted(cell_edges(nodes[own])[1:-1], candidates[own].to_numpy(float)) for own in (other, axis)
        )
        too_large = np.broadcast_to(selection.shift, detected.shape)[tuple(nearest)]
        if source == "transit_fits" and "mes" in candidates:
            too_large = too_large + noise_shift(candidates["mes"].fillna(np.inf).to_numpy(float))
        blurs[axis] = _likelihood_weights(candidates, axis, source, true_values, too_large)
        if source == "independent":
            blurs[axis] *= np.transpose([np.interp(candidates[other], nodes[other], column) for column in detected.T])
        errors = [widths.typical(_TYPICAL) for widths in error_widths(typical, axis, source)]
        along_last = np.moveaxis(completeness, (2 - position, position + 1), (-2, -1))
        (found,) = _found_in_bins(along_last, errors, true_values, window[axis], selection)
        completeness = np.moveaxis(found, (-2, -1), (2 - position, position + 1))
    return np.ascontiguousarray(completeness), blurs


def measured_in_bins(
    typical: pd.DataFrame, axis: str, source: Source, true_values: Array, edges: Array, completeness: Array
) -> Array:
    """For completeness (groups, other axis, this axis): the chance of being found and measured in each bin.

    The planets have the errors of the `typical` ones. The result has a first axis of bins.
    """
    errors = [widths.typical(_TYPICAL_FOR_BINS) for widths in error_widths(typical, axis, source)]
    selection = _selection(completeness.sum(axis=0), true_values, source)
    return _found_in_bins(completeness, errors, true_values, edges, selection)


def _likelihood_weights(
    candidates: pd.DataFrame, axis: str, source: Source, true_values: Array, too_large: Array
) -> Array:
    """p(measured | true) times the width of each true value's cell, shape (candidates, nodes).

    Each measured value is expected to be `too_large` by so much in the logarithm.
    """
    if candidates.empty:
        return np.empty((0, len(true_values)))
    # In quadrature, as normals of one width would add.
    total = Widths(*np.hypot(*error_widths(candidates, axis, source)))
    measured = candidates[axis].to_numpy(float)[:, None]
    in_cell = np.diff(total.chance_under(np.log(cell_edges(true_values)) - np.log(measured) + too_large[:, None]))
    # Subnormal numbers, far out in the tails, would slow every product with these weights tenfold.
    return np.where(in_cell > _NEGLIGIBLE, in_cell, 0) * true_values / measured


def _found_in_bins(
    completeness: Array,
    errors: Sequence[Widths],
    true_values: Array,
    edges: Sequence[float] | Array,
    selection: Selection,
) -> Array:
    """The chance of being found and measured in each bin, shape (bins, ..., other axis, this axis)."""
    stellar, other = errors
    log_edges = np.log(cell_edges(true_values))
    inside = -np.diff([_measured_above(other, log_edges, limit, selection) for limit in edges], axis=0).clip(max=0)
    # The chance that each true value is catalogued in each cell, shape (cells, true values).
    catalogued_above = stellar.chance_under(np.log(true_values)[None, None] - log_edges[None, :, None])
    catalogued = -np.diff(catalogued_above.mean(axis=0), axis=0)
    return np.array([(completeness * own) @ catalogued for own in inside])


def _measured_above(errors: Widths, log_edges: Array, limit: float, selection: Selection) -> Array:
    """The chance that a detected planet in each cell is measured above a limit, shape (other axis, this axis).

    Where noise decides detection, the planets that are found are those that it made larger: by σ² times
    d ln η / d ln x, on average (Tweedie's formula). It is averaged over each cell, since an error can be the smaller.
    """
    sigma = ((errors.above + errors.below) / 2)[:, None, None]
    shift = sigma * np.clip(sigma * selection.slope, -_SIGMAS, _SIGMAS) + selection.shift
    top = errors.integrated_chance_under(log_edges[1:] + shift - np.log(limit))
    bottom = errors.integrated_chance_under(log_edges[:-1] + shift - np.log(limit))
    return (top - bottom).mean(axis=0) / np.diff(log_edges)


def _selection(detected: Array, true_values: Array, source: Source) -> Selection:
    """For completeness (other axis, this axis). It is 0 if no part of the error decides detection."""
    none = np.zeros((1, len(true_values)))
    if source in ("independent", "stellar", "exact"):
        return Selection(none, none)
    slope = np.gradient(np.log(detected + 1e-9 * detected.max()), np.log(true_values), axis=1)
    return Selection(slope, impact_shift(slope) if source == "transit_fits" else none)


def _widths(candidates: pd.DataFrame, axis: str, prefix: str) -> Widths:
    errors = candidates.reindex(columns=[f"{prefix}_plus", f"{prefix}_minus"])
    if errors.isna().any(axis=None):
        asking = "poisson.radius_uncertainty" if axis == "radius" else f"poisson.{axis}_errors"
        raise InputError(
            f"There are candidates without {axis} errors ({prefix}_plus and {prefix}_minus), which {asking} and "
            "poisson.error_budget need. Add the errors, or turn those off."
        )
    above, below = errors.abs().to_numpy(float).T / candidates[axis].to_numpy(float)
    # A value that is a fraction x lower is -ln(1 - x) lower in the logarithm.
    widths = np.log1p(above), -np.log1p(-np.minimum(below, 0.99))
    return Widths(*np.clip(widths, _NARROWEST, _WIDEST))


def _outer_nodes(nodes: Array, lowest: float, highest: float) -> tuple[Array, Array]:
    """Further nodes below and above these, past these values."""
    log_nodes = np.log(nodes)
    step = log_nodes[1] - log_nodes[0]
    # The steps grow outwards, from the grid's own.
    offsets = np.cumsum(np.minimum(step * 1.1 ** np.arange(100), max(step, _OUTER_STEP)))
    gaps = log_nodes[0] - np.log(lowest), np.log(highest) - log_nodes[-1]
    fewer, more = (np.searchsorted(offsets, gap) + 2 if gap > 0 else 0 for gap in gaps)
    return nodes[0] * np.exp(-offsets[:fewer][::-1]), nodes[-1] * np.exp(offsets[:more])
