"""The likelihood of a smooth model from its values at a few nodes.

Between those nodes the model is taken as a spline. The completeness and the candidates' errors are summed against the
spline's basis on the whole grid, once, so none of their detail is lost. How few nodes will do is found by trial.
"""

from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.inference.likelihood import log_likelihood
from clusterrates.inference.observations import Observations
from clusterrates.inference.setup import ALL_NODES, NodeCounts
from clusterrates.populations.base import Population

_COUNTS = (8, 12, 16, 24, 32, 48, 64, 96)
_SPLINE_DEGREE = 5
# The most that ln L may be off, at any probe, by more than at the others. That moves no quantile by 0.02σ.
_TOLERANCE = 0.02
_PROBES = 24


def coarsened(observed: Observations, counts: NodeCounts) -> Observations:
    """The observations on so many nodes of each axis, evenly spaced in its logarithm. None keeps an axis as it is."""
    nodes, completeness, blurs = dict(observed.nodes), observed.completeness, dict(observed.blurs)
    for position, (axis, count) in enumerate(zip(observed.nodes, counts, strict=False), 1):
        fine = observed.nodes[axis]
        if count is None or count >= len(fine):
            continue
        nodes[axis] = np.geomspace(fine[0], fine[-1], count)
        basis = _spline_basis(nodes[axis], fine)
        weights = basis * trapezoid_weights(fine)[:, None] / trapezoid_weights(nodes[axis])
        completeness = np.moveaxis(np.tensordot(completeness, weights, (position, 0)), -1, position)
        if axis in observed.blurs:
            blurs[axis] = observed.blurs[axis] @ basis
        elif observed.blurs:
            # Every candidate's term can then be had from the model's values at the nodes alone.
            blurs[axis] = _spline_basis(nodes[axis], observed.planets[axis])
    return replace(observed, nodes=nodes, completeness=np.ascontiguousarray(completeness), blurs=blurs)


def fewest_nodes(model: Population, observed: Observations, vectors: Array, least: NodeCounts | None) -> NodeCounts:
    """The fewest nodes, from the `least` up, that keep the likelihood at these vectors (n, parameters) as it is."""
    if not model.is_smooth or least == ALL_NODES:
        return ALL_NODES
    extremes = vectors[np.unique([*vectors.argmin(axis=0), *vectors.argmax(axis=0)])]
    probes = np.vstack([vectors[:: len(vectors) // _PROBES + 1], extremes])[None]

    def at_probes(counts: NodeCounts) -> Array:
        with np.errstate(all="ignore"):
            return log_likelihood(model, coarsened(observed, counts), observed.weights)(probes)[0]

    exact = at_probes(ALL_NODES)

    def error(counts: NodeCounts) -> float:
        miss = (at_probes(counts) - exact)[np.isfinite(exact)]
        # An error that every draw shares changes nothing, but one probe cannot show that.
        shared = np.median(miss) if len(vectors) > 1 else 0
        return float(np.nan_to_num(np.abs(miss - shared).max(initial=0), nan=np.inf))

    orbit_nodes, size_nodes, *_ = map(len, observed.nodes.values())
    counts = least or (_COUNTS[0], _COUNTS[0])
    remaining = error(counts)
    while remaining > _TOLERANCE and counts != ALL_NODES:
        first, second = counts
        finer = dict.fromkeys([(_next(first, orbit_nodes), second), (first, _next(second, size_nodes))])
        remaining, counts = min(((error(one), one) for one in finer if one != counts), key=lambda pair: pair[0])
    return counts


def _next(count: int | None, fine: int) -> int | None:
    """The next larger count, or None if that would be most of the fine nodes."""
    return next((larger for larger in _COUNTS if count and count < larger < 0.7 * fine), None)


def _spline_basis(nodes: Array, x: Array) -> Array:
    """The weights (len(x), nodes) that give a density at x from its values at the nodes, by a spline in ln x."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.interpolate import make_interp_spline

    per_log = make_interp_spline(np.log(nodes), np.diag(nodes), _SPLINE_DEGREE)
    return per_log(np.log(x)) / x[:, None]
