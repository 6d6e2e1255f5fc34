"""The likelihood of a smooth model from its values at a few nodes.

Between those nodes the model is interpolated. The completeness and the candidates' errors are summed against the
interpolation on the whole grid, once, so none of their detail is lost. How few nodes will do is found by trial.
"""

from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.inference.likelihood import log_likelihood
from clusterrates.inference.observations import Observations
from clusterrates.inference.setup import ALL_NODES, NodeCounts
from clusterrates.populations.base import Population

_COUNTS = (8, 12, 16, 20, 26, 34, 44, 56, 72, 96)
_NEAREST = 6
# How far ln L may be off at a typical probe, and as a share of its fall from the best probe's. An error that scatters
# by so much over the posterior moves no parameter by more than as many σ.
_TOLERANCE = 0.02
_TOLERANCE_OF_FALL = 0.003
_SLACK = 3
_PROBES = 9
# More nodes than this share of the grid's would save nothing.
_WORTH_WHILE = 0.85


def coarsened(observed: Observations, counts: NodeCounts) -> Observations:
    """The observations on so many nodes of each axis. None keeps an axis as it is."""
    nodes, completeness, blurs = dict(observed.nodes), observed.completeness, dict(observed.blurs)
    for position, (axis, count) in enumerate(zip(observed.nodes, counts, strict=False), 1):
        fine = observed.nodes[axis]
        if count is None:
            continue
        nodes[axis] = _spread(fine, count, observed.blurs.get(axis))
        basis = _interpolation(nodes[axis], fine)
        weights = basis * trapezoid_weights(fine)[:, None] / trapezoid_weights(nodes[axis])
        completeness = np.moveaxis(np.tensordot(completeness, weights, (position, 0)), -1, position)
        if axis in observed.blurs:
            blurs[axis] = observed.blurs[axis] @ basis
        elif observed.blurs:
            # Every candidate's term can then be had from the model's values at the nodes alone.
            blurs[axis] = _interpolation(nodes[axis], observed.planets[axis])
    return replace(observed, nodes=nodes, completeness=np.ascontiguousarray(completeness), blurs=blurs)


def fewest_nodes(model: Population, observed: Observations, vectors: Array, least: NodeCounts | None) -> NodeCounts:
    """The fewest nodes, from the `least` up, that keep the likelihood at these vectors (n, parameters) as it is."""
    if not model.is_smooth or least == ALL_NODES:
        return ALL_NODES
    extremes = vectors[np.unique([*vectors.argmin(axis=0), *vectors.argmax(axis=0)])]
    probes = np.vstack([some[:: len(some) // _PROBES + 1] for some in (vectors, extremes)])[None]

    def at_probes(counts: NodeCounts) -> Array:
        with np.errstate(all="ignore"):
            return log_likelihood(model, coarsened(observed, counts), observed.weights)(probes)[0]

    exact = at_probes(ALL_NODES)
    is_possible = np.isfinite(exact)
    if not is_possible.any():
        return ALL_NODES
    allowed = (_TOLERANCE + _TOLERANCE_OF_FALL * (exact[is_possible].max() - exact))[is_possible]

    def error(counts: NodeCounts) -> float:
        """As a share of what is allowed. An error that every draw shares changes nothing."""
        miss = (at_probes(counts) - exact)[is_possible]
        return float(np.nan_to_num(np.sqrt(np.mean(((miss - np.median(miss)) / allowed) ** 2)), nan=np.inf))

    # Nodes that were chosen with room to spare are not given up lightly.
    if least and error(least) <= _SLACK:
        return least
    axes = list(model.domain)
    # Beside an axis with errors, an interpolated one is far quicker than an exact one, whatever its number of nodes.
    is_worth_any = [bool(observed.blurs) and axis not in observed.blurs for axis in axes]

    def with_count(others: NodeCounts, position: int, count: int | None) -> NodeCounts:
        return (count, others[1]) if position == 0 else (others[0], count)

    counts = ALL_NODES
    for position in sorted((0, 1), key=lambda position: not is_worth_any[position]):
        fewest = least[position] if least else _COUNTS[0]
        most = np.inf if is_worth_any[position] else _WORTH_WHILE * len(observed.nodes[axes[position]])
        # The first axis leaves some of the allowance to the second.
        allowance = 0.6 if counts == ALL_NODES else 0.85
        trials = (with_count(counts, position, count) for count in _COUNTS if fewest and fewest <= count < most)
        counts = next((trial for trial in trials if error(trial) <= allowance), counts)
    return counts


def _spread(fine: Array, count: int, blur: Array | None) -> Array:
    """Nodes over the fine ones' range: even in the logarithm, but sparser where only the errors' tails reach."""
    if blur is None:
        return np.geomspace(fine[0], fine[-1], count)
    log_fine = np.log(fine)
    reached = np.cumsum((blur / blur.sum(axis=1, keepdims=True)).mean(axis=0))
    low, high = np.interp([0.003, 0.997], reached, log_fine)
    beyond = np.maximum(0, np.maximum(low - log_fine, log_fine - high))
    density = np.maximum(np.exp(-beyond / (0.25 * (high - low) + 0.1)), 0.2)
    place = np.cumulative_sum((density[1:] + density[:-1]) * np.diff(log_fine), include_initial=True)
    return np.exp(np.interp(np.linspace(0, place[-1], count), place, log_fine))


def _interpolation(nodes: Array, x: Array) -> Array:
    """The weights (len(x), nodes) that give a density at x from its values at the nearest few nodes."""
    log_nodes, log_x = np.log(nodes), np.log(x)
    first = (np.searchsorted(log_nodes, log_x) - _NEAREST // 2).clip(0, len(nodes) - _NEAREST)
    nearest = first + np.arange(_NEAREST)[:, None]
    weights = np.zeros((len(x), len(nodes)))
    for position, own in enumerate(nearest):
        # Lagrange's polynomial in ln x, through the density per unit logarithm.
        others = log_nodes[np.delete(nearest, position, axis=0)]
        weights[np.arange(len(x)), own] = ((log_x - others) / (log_nodes[own] - others)).prod(axis=0) * nodes[own] / x
    return weights
