"""A smooth map of the rate: a Gaussian process for ln λ in cells (Foreman-Mackey, Hogg & Morton 2014)."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from scipy import sparse

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region
from clusterrates.populations.base import OfVectors, Theta
from clusterrates.populations.cells import cell_of, log_overlap
from clusterrates.populations.in_cells import InCells
from clusterrates.sampling.parameters import Parameter

# The log-normal priors: the median amplitude; the median length scale over the axis's span; and σ of the logarithms.
_AMPLITUDE = 1.5
_SCALE = 0.5
_AMPLITUDE_SCATTER, _SCALE_SCATTER = 0.8, 1.0
_JITTER = 1e-7
# A cell is only its prior if under one detection is expected this near to it, in the logarithms of the two axes.
_NEIGHBOURHOOD = (0.7, 0.25)
_NEGLIGIBLE = 1e-9
MEAN = Parameter("mean", -100, 100, -3.0)


class SmoothMap(InCells):
    """ln λ, per unit logarithm of each axis, is `mean` plus a field that has one value in each cell.

    The field has the standard deviation `amplitude`. Its correlation is the product of a Matérn-5/2 function along each
    axis, whose length in the axis's logarithm is AXIS_scale. A parameter vector ends with the field's values.
    """

    # Each draw holds a thousand numbers.
    share_of_samples = 0.1

    def __init__(self, domain: Region, **edges: Sequence[float]) -> None:
        super().__init__(domain, **edges)
        spans = {axis: np.log(high / low) for axis, (low, high) in self.domain.items()}
        # The median and the σ of the logarithm, by parameter.
        self.log_normals = {"amplitude": (_AMPLITUDE, _AMPLITUDE_SCATTER)}
        self.log_normals |= {f"{axis}_scale": (_SCALE * span, _SCALE_SCATTER) for axis, span in spans.items()}
        self.parameters = (
            MEAN,
            *(Parameter(name, median / 1e3, median * 1e3, median) for name, (median, _) in self.log_normals.items()),
        )

    @property
    def field(self) -> SmoothMap:
        """The map itself."""
        return self

    def log_rates(self, vectors: Array) -> Array:
        """The mean plus the field."""
        return self.named(vectors, 2)["mean"] + super().log_rates(vectors)

    # The terms of the likelihood

    def cell_completeness(self, nodes: Points, completeness: Array) -> Array:
        """Expected detections for λ = 1 in each cell, shape (data sets, cells[, group])."""
        orbit, size = (log_overlap(edges, nodes[axis]) for axis, edges in self.cell_edges.items())
        by_cell = np.einsum("oa,dos...,sb->dab...", orbit, completeness, size, optimize=True)
        return by_cell.reshape(len(completeness), self.cells, *completeness.shape[3:])

    def planet_shares(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> sparse.csr_array:
        """The weights (planets, cells) that turn the cells' rates into each planet's term of the likelihood."""
        shares = []
        for axis, edges in self.cell_edges.items():
            if axis in blurs:
                own = blurs[axis] @ (log_overlap(edges, nodes[axis]) / np.diff(cell_edges(nodes[axis]))[:, None])
                own[own < _NEGLIGIBLE * own.max(axis=1, keepdims=True)] = 0
            else:
                own = np.eye(len(edges) - 1)[cell_of(edges, planets[axis])] / planets[axis][:, None]
            shares.append(sparse.csr_array(own))
        orbit, size = shares
        by_orbit = sparse.kron(orbit, np.ones((1, self.shape[1])), "csr")
        return sparse.csr_array(by_orbit * sparse.hstack([size] * self.shape[0], "csr"))

    def expected_count(self, nodes: Points, completeness: Array) -> OfVectors:
        """Linear in the cells' rates."""
        per_cell = self.cell_completeness(nodes, completeness)[..., None]
        return lambda vectors: (self._flat_rates(vectors) @ per_cell)[..., 0]

    def at_planets(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """Linear in the rates of the cells that each planet's true values may lie in."""
        shares = self.planet_shares(planets, nodes, blurs)

        def values(vectors: Array) -> Array:
            rates = self._flat_rates(vectors).reshape(-1, self.cells)
            return (shares @ rates.T).T.reshape(*vectors.shape[:-1], shares.shape[0])

        return values

    # The prior

    def log_hyperprior(self, theta: Theta) -> Array:
        """The log-density of the amplitude and the length scales, up to a constant."""
        terms = [
            -0.5 * (np.log(theta[name] / median) / scatter) ** 2 - np.log(theta[name])
            for name, (median, scatter) in self.log_normals.items()
        ]
        return np.sum(terms, axis=0)

    def covariance_roots(self, theta: Theta) -> tuple[Array, Array]:
        """For parameters of shape (n,): matrices (n, cells, cells), A for the orbit and B for the size.

        If Z is a grid of independent standard normals, then A Z Bᵀ is a draw of the field.
        """
        roots = []
        for axis, edges in self.cell_edges.items():
            centres = np.log(edges[1:] * edges[:-1]) / 2
            distance = np.sqrt(5) * np.abs(centres[:, None] - centres) / theta[f"{axis}_scale"][:, None, None]
            correlation = (1 + distance + distance**2 / 3) * np.exp(-distance)
            roots.append(np.linalg.cholesky(correlation + _JITTER * np.eye(len(centres))))
        return theta["amplitude"][:, None, None] * roots[0], roots[1]

    # What is learned from the fit

    def concluded(self, vectors: Array, nodes: Points, completeness: Array) -> Self:
        """The map, knowing which of its cells are only their prior."""
        typical = np.median(self.log_rates(vectors).reshape(-1, *self.shape), axis=0)
        expected = np.exp(typical) * self.cell_completeness(nodes, completeness[None]).reshape(self.shape)
        shares_nearby = []
        for edges, reach in zip(self.cell_edges.values(), _NEIGHBOURHOOD, strict=True):
            low, high = np.log(edges[:-1]), np.log(edges[1:])
            half_width = np.maximum(reach, (high - low) / 2)
            first, last = ((low + high) / 2 + side * half_width for side in (-1, 1))
            shared = np.minimum(high, last[:, None]) - np.maximum(low, first[:, None])
            shares_nearby.append(np.maximum(shared, 0) / (high - low))
        return self.with_prior_only(shares_nearby[0] @ expected @ shares_nearby[1].T < 1)

    def _flat_rates(self, vectors: Array) -> Array:
        return np.exp(self.log_rates(vectors)).reshape(*vectors.shape[:-1], self.cells)
