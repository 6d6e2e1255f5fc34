"""Forward models for populations of independent planets, and their distances from the candidates.

Thinning a Poisson process leaves a Poisson process, so only the detected planets need to be drawn.
"""

from functools import partial
from typing import Any

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points
from clusterrates.inference.abc.forward import ForwardModel, Summary
from clusterrates.inference.abc.kernel import draw_catalogs, rank_distances
from clusterrates.populations.base import Population
from clusterrates.sampling.parameters import Parameter

# Below this summed weight, the candidates are few enough to be matched one for one.
FEW_CANDIDATES = 10
# Fewer density grids at a time spend longer in Python, and more overflow the processor's cache.
_GRIDS_AT_ONCE = 64
# numpy cannot draw from a Poisson distribution with a much larger mean.
_LARGEST_MEAN = 1e18


def forward_models(
    model: Population, nodes: Points, completeness: Array, planets: Points, weights: Array
) -> list[ForwardModel]:
    """The way to compare this model with these candidates. The arguments are those of `sample_abc`.

    It is one forward model, or several independent ones that share out the model's parameters in order.
    """
    if model.edges is None:
        compare = ByPosition if weights.sum() < FEW_CANDIDATES else ByRank
        return [compare(model, nodes, completeness, planets, weights)]

    binned: Any = model
    detections_per_rate = binned.bin_completeness(nodes, completeness)[0]
    counts = binned.counts(planets, weights[None])[0]
    # Catalogs that match many bins at once are too rare to wait for, and near misses would raise every limit.
    return list(map(CountInBin, model.parameters, detections_per_rate, counts, strict=False))


def size_distance(observed: Array, simulated: Array) -> Array:
    """The squared difference over the mean. Like the Anderson-Darling statistic, it is near 1 for a true model."""
    return 2 * (observed - simulated) ** 2 / np.maximum(observed + simulated, 1e-300)


def draw_counts(mean: Array, rng: np.random.Generator) -> Array:
    """Poisson counts as floats, and NaN where the mean is impossible: negative, infinite or NaN."""
    possible = np.isfinite(mean) & (mean >= 0)
    counts = rng.poisson(np.where(possible, np.minimum(mean, _LARGEST_MEAN), 0))
    return np.where(possible, counts, np.nan)


class CountInBin:
    """For the rate in one bin. The distance is `size_distance`, from the candidates' weight as a whole number."""

    # This distance has no plateau for a fit to stall on.
    resembling_distance = np.inf

    def __init__(self, rate: Parameter, detections_per_rate: float, weight: Array) -> None:
        self.parameters = [rate]
        self.detections_per_rate = detections_per_rate
        self.observed = {"count": _nearest_whole(weight)}

    def simulate(self, vectors: Array, rng: np.random.Generator) -> Summary:
        """The number of detections, with shape (proposals,)."""
        return {"count": draw_counts(vectors[:, 0] * self.detections_per_rate, rng)}

    def distance(self, simulated: Summary, observed: Summary, threshold: float) -> Array:
        """Each catalog's distance, with shape (proposals,)."""
        distances = size_distance(observed["count"], simulated["count"])
        return np.where(np.isnan(distances), np.inf, distances)


class _PlanetSimulator:
    """Draws how many planets are detected at once, and where they lie only if a distance asks."""

    def __init__(self, model: Population, nodes: Points, completeness: Array) -> None:
        self.model = model
        self.parameters = model.parameters
        self.nodes = nodes
        orbit_axis, size_axis = model.axes[:2]
        self.edges = (cell_edges(nodes[orbit_axis]), cell_edges(nodes[size_axis]))
        self.expected_count = model.expected_count(nodes, completeness)
        self.exposure = np.ascontiguousarray(model.exposure(nodes, completeness)[0], float)

    def simulate(self, vectors: Array, rng: np.random.Generator) -> Summary:
        """`count` is the size of each catalog, and `planets(rows, counts)` draws the planets of some of them."""
        # A density may overflow or be undefined in part of the prior. Those proposals are impossible.
        with np.errstate(all="ignore"):
            mean = self.expected_count(vectors[None])[0]
        return {"count": draw_counts(mean, rng), "planets": partial(self._draw_planets, vectors, rng)}

    def _draw_planets(
        self, vectors: Array, rng: np.random.Generator, rows: Array, counts: Array
    ) -> tuple[Array, Array]:
        """Whether each row's density is possible, and all their planets (2, planets), catalog after catalog."""
        possible = [np.empty(0, bool)]
        planets = [np.empty((2, 0))]
        for first in range(0, len(rows), _GRIDS_AT_ONCE):
            piece = slice(first, first + _GRIDS_AT_ONCE)
            with np.errstate(all="ignore"):
                density = self.model.on_grid(vectors[None, rows[piece]], self.nodes)[0]
            density = np.ascontiguousarray(density, float)
            piece_possible, piece_planets = draw_catalogs(density, self.exposure, counts[piece], self.edges, rng)
            possible.append(piece_possible)
            planets.append(piece_planets)
        return np.concatenate(possible), np.concatenate(planets, axis=1)


class ByRank(_PlanetSimulator):
    """The distance is the largest of `size_distance` and the Anderson-Darling statistics along the two axes."""

    def __init__(self, model: Population, nodes: Points, completeness: Array, planets: Points, weights: Array) -> None:
        super().__init__(model, nodes, completeness)
        orbit, size = (_sorted_with_weights(planets[axis], weights) for axis in model.axes[:2])
        self.observed = {"count": weights.sum(), "orbit": orbit, "size": size}
        # A catalog wholly to one side of the candidates is about 0.4 times their weight away, however far off it is.
        # Under a wide prior such catalogs are so common that a fit can stall among them. A true model gives about 1.
        self.resembling_distance = max(1.5, 0.1 * weights.sum())

    def distance(self, simulated: Summary, observed: Summary, threshold: float) -> Array:
        """Each catalog's distance, with shape (proposals,)."""
        distances = size_distance(observed["count"], simulated["count"])
        close = np.flatnonzero(distances <= threshold)
        # With four times too many planets, the size distance is the largest wherever they lie. So none is drawn.
        counts = simulated["count"][close]
        counts = np.where(counts > 4 * observed["count"], 0, counts).astype(int)
        possible, planets = simulated["planets"](close, counts)
        by_rank = rank_distances(planets, counts, observed["orbit"], observed["size"], threshold)
        distances[close] = np.where(possible, np.maximum(distances[close], by_rank), np.inf)
        return np.where(np.isnan(distances), np.inf, distances)


class ByPosition(_PlanetSimulator):
    """For few candidates or none. A catalog must have as many planets as they count for, and in the same places.

    Ranks cannot serve here. One planet is always beside one candidate, wherever it lies, and two planets on either
    side of it rank closer still, which would raise the rate.

    A catalog of the wrong size has the difference in size as its distance, which is 1 or more. One of the right size
    has the larger, over the two axes, of the mean gap between its sorted planets and the candidates (the Wasserstein
    distance). That is measured as a share of the grid, and so is under 1.
    """

    resembling_distance = 0.15

    def __init__(self, model: Population, nodes: Points, completeness: Array, planets: Points, weights: Array) -> None:
        super().__init__(model, nodes, completeness)
        count = int(_nearest_whole(weights.sum()))
        # With weights of 1, these quantiles are the candidates themselves.
        levels = (np.arange(count) + 0.5) / count
        stand_ins = np.empty((2, count))
        if count > 0:
            for index, axis in enumerate(model.axes[:2]):
                stand_ins[index] = np.quantile(planets[axis], levels, weights=weights, method="inverted_cdf")
        self.observed = {"count": count, "positions": self._along_grid(stand_ins)}

    def distance(self, simulated: Summary, observed: Summary, threshold: float) -> Array:
        """Each catalog's distance, with shape (proposals,)."""
        count = observed["count"]
        distances = np.abs(simulated["count"] - count)
        close = np.flatnonzero(distances <= threshold)
        right_size = distances[close] == 0
        possible, planets = simulated["planets"](close, np.where(right_size, count, 0))
        if count > 0:
            positions = np.sort(self._along_grid(planets).reshape(2, -1, count))
            gaps = np.abs(positions - observed["positions"][:, None])
            distances[close[right_size]] = gaps.mean(axis=2).max(axis=0)
        distances[close[~possible]] = np.inf
        return np.where(np.isnan(distances), np.inf, distances)

    def _along_grid(self, planets: Array) -> Array:
        """How far through the grid's cells each of the planets (2, planets) lies, from 0 to 1 on each axis."""
        return np.array(
            [
                np.interp(values, edges, np.linspace(0, 1, len(edges)))
                for values, edges in zip(planets, self.edges, strict=True)
            ]
        )


def _nearest_whole(weight: Array) -> Array:
    """A half is rounded up, so that only under half a candidate counts as none."""
    return np.floor(weight + 0.5)


def _sorted_with_weights(values: Array, weights: Array) -> Array:
    """The values that have any weight, in order, and their weights: shape (2, values)."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    return np.array([values[order], weights[order]], float)
