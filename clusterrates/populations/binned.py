"""One free rate in each period-radius bin."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.populations.base import Points, Population, Region, Theta, weighted_log_sum
from clusterrates.populations.separable import RATE_UNIT
from clusterrates.sampling.parameters import Parameter


class Binned(Population):
    """`rate_I_J` is planets per star in period bin I and radius bin J, spread evenly in the logarithms.

    The outer bins' densities continue past the domain, for planets whose radius errors carry them across its edge.
    Sums over bins are not reported: each empty bin would add its prior to them.
    """

    has_derived_rates = False

    def __init__(self, domain: Region, period_edges: Sequence[float] = (), radius_edges: Sequence[float] = ()) -> None:
        super().__init__(domain)
        self.edges = {
            axis: np.array(edges, float) if len(edges) else np.geomspace(*domain[axis], 4)
            for axis, edges in zip(self.axes, (period_edges, radius_edges), strict=True)
        }
        self.shape = tuple(len(edges) - 1 for edges in self.edges.values())
        self.parameters = tuple(
            Parameter(f"rate_{i + 1}_{j + 1}", 0, 50, 0.45 / np.prod(self.shape), RATE_UNIT)
            for i, j in np.ndindex(self.shape)
        )

    def regions(self) -> list[Region]:
        """Each parameter's bin."""
        ranges = product(*(pairwise(edges.tolist()) for edges in self.edges.values()))
        return [dict(zip(self.axes, pair, strict=True)) for pair in ranges]

    def counts(self, planets: Points, weights: Array) -> Array:
        """Weights (data sets, planets) summed in each bin."""
        return weights @ (self._basis(planets["period"], planets["radius"]) > 0)

    def bin_completeness(self, nodes: Points, completeness: Array) -> Array:
        """Expected detections for a rate of 1 in each bin, shape (data sets, bins)."""
        period, radius = (self._over_cells(axis, nodes[axis]) for axis in self.axes)
        return (period.T @ self.exposure(nodes, completeness) @ radius).reshape(len(completeness), -1)

    def density(self, theta: Theta, period: Array, radius: Array) -> Array:
        basis = self._basis(period, radius)
        return np.asarray(sum(theta[p.name] * basis[..., index] for index, p in enumerate(self.parameters)))

    def integral(self, vectors: Array, region: Region) -> Array:
        period, radius = (self._share(axis, np.array(region[axis]))[0] for axis in self.axes)
        return vectors @ np.outer(period, radius).ravel()

    def expected_count(self, nodes: Points, completeness: Array) -> Callable[[Array], Array]:
        per_bin = self.bin_completeness(nodes, completeness)[..., None]
        return lambda vectors: (vectors @ per_bin)[..., 0]

    def log_density_sum(self, planets: Points, weights: Array) -> Callable[[Array], Array]:
        counts = self.counts(planets, weights)
        within_bins = weights @ np.log(self._basis(planets["period"], planets["radius"]).sum(axis=-1))
        return lambda vectors: weighted_log_sum(vectors, counts) + within_bins[:, None]

    def blurred_density(self, period: Array, radius_nodes: Array, blur: Array) -> Callable[[Array], Array]:
        basis = self._at("period", period)[:, :, None] * (blur @ self._over_cells("radius", radius_nodes))[:, None]
        return lambda vectors: vectors @ basis.reshape(len(period), len(self.parameters)).T

    def _basis(self, period: Array, radius: Array) -> Array:
        basis = self._at("period", period)[..., :, None] * self._at("radius", radius)[..., None, :]
        return basis.reshape(*basis.shape[:-2], len(self.parameters))

    def _at(self, axis: str, x: Array) -> Array:
        """Each bin's normalised density at x, shape (*x.shape, bins)."""
        edges, x = self.edges[axis], np.asarray(x)[..., None]
        inside = np.searchsorted(edges[1:-1], x, side="right") == np.arange(len(edges) - 1)
        return inside / (x * np.diff(np.log(edges)))

    def _share(self, axis: str, limits: Array) -> Array:
        """The share of each bin's planets between consecutive limits, shape (intervals, bins)."""
        edges = np.log(self.edges[axis])
        reach = np.concatenate([[-np.inf], edges[1:-1], [np.inf]])
        return np.diff(np.log(limits)[:, None].clip(reach[:-1], reach[1:]), axis=0) / np.diff(edges)

    def _over_cells(self, axis: str, nodes: Array) -> Array:
        """`_at` averaged over the cell of each node, so that bin edges need not lie on the grid."""
        limits = cell_edges(nodes)
        return self._share(axis, limits) / np.diff(limits)[:, None]
