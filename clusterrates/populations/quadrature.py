"""Integrals of any density over a box, for many parameter vectors, refined until every one has converged.

Each axis is cut into panels in its logarithm, with a Gauss-Legendre rule on each. A few vectors decide where the
panels must be narrow. All are then integrated, and again with each axis's panels halved; any that differ decide next.
"""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError

# From vectors (n, parameters) and the nodes of the two axes to the density, shape (n, first, second).
Density = Callable[[Array, Array, Array], Array]

TOLERANCE = 1e-3
_UNIT_NODES, _UNIT_WEIGHTS = np.polynomial.legendre.leggauss(6)
# A peak is noticed if it is wider than the spacing of this many panels' nodes: about a 1,500th of the box.
_SURVEY_PANELS = 256
_ACROSS_PANELS = 24
_NARROWEST_PANEL = 2.0**-20
_MOST_NODES = 2_000_000
_PROBES = 6
_VALUES_AT_ONCE = 200_000


def integrate(
    density: Density, vectors: Array, limits: Sequence[tuple[float, float]], finest_detail: float | None = None
) -> Array:
    """The integral over a box of two axes for each of the vectors (n, parameters), good to TOLERANCE.

    If the width of the narrowest possible feature is known, in the logarithms, no narrower one is sought.
    """
    edges = [np.log(pair) for pair in limits]
    panels = [_SURVEY_PANELS, _SURVEY_PANELS]
    if finest_detail:
        needed = [np.ptp(own) / finest_detail / len(_UNIT_NODES) for own in edges]
        panels = [min(_SURVEY_PANELS, 2 ** ceil(np.log2(max(2, own)))) for own in needed]
    result = np.full(len(vectors), np.nan)
    # Each parameter's extremes hold the narrowest peaks and the steepest slopes.
    probes = np.unique([*vectors.argmin(axis=0), *vectors.argmax(axis=0)])
    pending = np.arange(len(vectors))
    while True:
        edges = [_refined(density, vectors[probes], edges, axis, panels) for axis in (0, 1)]
        first, second = edges
        estimate = _integrals(density, vectors[pending], first, second)
        finer_first = _integrals(density, vectors[pending], _halved(first), second)
        finer_second = _integrals(density, vectors[pending], first, _halved(second))
        result[pending] = finer_first + finer_second - estimate
        # A draw whose integral is a negligible part of the others' need not be known as well as they.
        scale = np.maximum(np.abs(result[pending]), TOLERANCE * np.abs(np.nan_to_num(result)).mean())
        errors = np.abs([finer_first - estimate, finer_second - estimate]) / np.maximum(scale, 1e-300)
        failed = errors.sum(axis=0) > TOLERANCE
        if not failed.any():
            return result
        if np.isin(pending[failed], probes).any() or failed.mean() > 0.5:
            # The feature moves from vector to vector, so the panels must be narrow wherever it can be.
            worse = errors[:, failed].sum(axis=1).argmax()
            edges[worse] = _halved(edges[worse])
        pending = pending[failed]
        probes = pending[:: len(pending) // _PROBES + 1]
        if len(edges[0]) * len(edges[1]) * len(_UNIT_NODES) ** 2 > _MOST_NODES:
            raise ConvergenceError(f"the density is too rough to integrate over {limits} to {TOLERANCE:.1%}")


def gauss_legendre(edges: Array) -> tuple[Array, Array]:
    """Nodes x and the weights of dx, each of shape (panels, order), for panels with these edges in ln x."""
    return _rule(edges[:-1], edges[1:])


def _rule(lows: Array, highs: Array) -> tuple[Array, Array]:
    half_width = (highs - lows)[:, None] / 2
    nodes = np.exp(lows[:, None] + half_width * (_UNIT_NODES + 1))
    return nodes, half_width * _UNIT_WEIGHTS * nodes


def _halved(edges: Array) -> Array:
    return np.union1d(edges, (edges[1:] + edges[:-1]) / 2)


def _integrals(density: Density, vectors: Array, first_edges: Array, second_edges: Array) -> Array:
    first, first_weights = (values.ravel() for values in gauss_legendre(first_edges))
    second, second_weights = (values.ravel() for values in gauss_legendre(second_edges))
    pieces = min(len(vectors), len(vectors) * len(first) * len(second) // _VALUES_AT_ONCE + 1)
    parts = [density(some, first, second) @ second_weights @ first_weights for some in np.array_split(vectors, pieces)]
    return np.concatenate(parts)


def _refined(density: Density, probes: Array, edges: list[Array], axis: int, panels: list[int]) -> Array:
    """The edges along one axis, with panels split until each agrees with a much finer rule on every probe."""
    other = edges[1 - axis]
    across_edges = np.union1d(np.linspace(other[0], other[-1], min(_ACROSS_PANELS, panels[1 - axis] // 2) + 1), other)
    across, across_weights = (values.ravel() for values in gauss_legendre(across_edges))

    def strips(lows: Array, highs: Array) -> Array:
        """The integral over each panel, at each node across, shape (probes, panels, across)."""
        nodes, weights = _rule(lows, highs)
        if axis == 0:
            values = density(probes, nodes.ravel(), across)
        else:
            values = density(probes, across, nodes.ravel()).swapaxes(1, 2)
        return np.einsum("vpna,pn->vpa", values.reshape(len(probes), *nodes.shape, -1), weights) * across_weights

    low, high = edges[axis][[0, -1]]
    survey_edges = np.linspace(low, high, panels[axis] + 1)
    running = np.cumulative_sum(strips(survey_edges[:-1], survey_edges[1:]), axis=1, include_initial=True)
    allowed = TOLERANCE / 20 * np.abs(running[:, -1].sum(axis=1, keepdims=True))
    found = [edges[axis]]
    lows, highs = edges[axis][:-1], edges[axis][1:]
    while len(lows):
        middles = (lows + highs) / 2
        # Panels come from halving, so a wide one is a whole number of the survey's panels.
        start, end = (np.rint((ends - low) / (high - low) * panels[axis]).astype(int) for ends in (lows, highs))
        is_wide = (highs - lows) > 1.5 * (high - low) / panels[axis]
        by_halves = strips(lows, middles) + strips(middles, highs)
        finer = np.where(is_wide[:, None], running[:, end] - running[:, start], by_halves)
        error = np.abs(strips(lows, highs) - finer).sum(axis=2)
        split = (error > allowed).any(axis=0) & (highs - lows > _NARROWEST_PANEL * (high - low))
        found.append(middles[split])
        lows, highs = np.append(lows[split], middles[split]), np.append(middles[split], highs[split])
    return np.unique(np.concatenate(found))
