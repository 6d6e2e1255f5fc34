"""The forward model and its distance from the candidates, for batches of parameter vectors."""

from collections.abc import Callable

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.inference.abc.kernel import shape_distances
from clusterrates.inference.problem import Problem
from clusterrates.populations.base import Population
from clusterrates.populations.binned import Binned

# From vectors (proposals, parameters) and a threshold to distances, which are exact up to that threshold.
Distance = Callable[[Array, float, np.random.Generator], Array]

_GRIDS_AT_ONCE = 32
_MOST_DETECTIONS = 1e6


def size_distance(observed: Array, simulated: Array) -> Array:
    """The squared difference over the mean. Like the Anderson-Darling statistic, it is near 1 for a true model."""
    return 2 * (observed - simulated) ** 2 / np.maximum(observed + simulated, 1e-300)


def make_distance(model: Population, problem: Problem, weights: Array) -> Distance:
    """The distance of a simulated catalog from the candidates, which count with these weights."""
    if isinstance(model, Binned):
        return _bin_distance(model, problem, weights)
    expected = model.expected_count(problem.nodes, problem.completeness)
    exposure = model.exposure(problem.nodes, problem.completeness)[0]
    edges = cell_edges(problem.nodes["period"]), cell_edges(problem.nodes["radius"])
    periods, radii = (_sorted_with_weights(problem.points[axis], weights) for axis in ("period", "radius"))

    def distance(vectors: Array, threshold: float, rng: np.random.Generator) -> Array:
        # Thinning a Poisson process leaves one, so only the detected planets need to be drawn.
        mean = expected(vectors[None])[0]
        possible = (mean >= 0) & (mean < _MOST_DETECTIONS)
        counts = rng.poisson(np.where(possible, mean, 0))
        distances = np.where(possible, size_distance(weights.sum(), counts), np.inf)
        close = np.flatnonzero(possible & (distances <= threshold))
        for first in range(0, len(close), _GRIDS_AT_ONCE):
            rows = close[first : first + _GRIDS_AT_ONCE]
            density = np.ascontiguousarray(model.on_grid(vectors[rows], problem.nodes))
            shapes = shape_distances(density, exposure, counts[rows], edges, periods, radii, threshold, rng)
            distances[rows] = np.maximum(distances[rows], shapes)
        return distances

    return distance


def _bin_distance(model: Binned, problem: Problem, weights: Array) -> Distance:
    """The period and radius distributions cannot tell bins apart, so the counts in the bins are compared."""
    observed = model.counts(problem.points, weights)
    per_bin = model.bin_completeness(problem.nodes, problem.completeness)
    return lambda vectors, threshold, rng: size_distance(observed, rng.poisson(vectors * per_bin)).mean(axis=1)


def _sorted_with_weights(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    order = order[weights[order] > 0]
    return np.array([values[order], weights[order]])
