"""A rate that is flat, in the logarithms of the two axes, within each of many cells."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region
from clusterrates.populations.base import Population
from clusterrates.populations.cells import cell_of, checked_edges, log_overlap, log_widths

# The default cells: about this wide in the logarithms of the orbit and the size, and between so many on an axis.
_CELL_WIDTHS = (0.2, 0.09)
_FEWEST_CELLS, _MOST_DEFAULT_CELLS = 30, 48
# A rate rests on the prior if more than this share of it lies in cells that are only their prior.
_MOST_FROM_PRIOR = 0.25


class InCells(Population):
    """A parameter vector ends with a value for each cell, with the size running fastest.

    The outer cells continue past the domain. `prior_only` marks the cells of which the data say nothing.
    """

    is_smooth = False

    def __init__(self, domain: Region, **edges: Sequence[float]) -> None:
        """`AXIS_edges` run from one end of the domain to the other."""
        super().__init__(domain)
        spans = [np.log(high / low) for low, high in self.domain.values()]
        counts = np.clip(np.rint(np.divide(spans, _CELL_WIDTHS)), _FEWEST_CELLS, _MOST_DEFAULT_CELLS)
        self.cell_edges = checked_edges(self.domain, edges, counts.astype(int).tolist())
        self.shape = tuple(len(own) - 1 for own in self.cell_edges.values())
        self.cells = self.shape[0] * self.shape[1]
        self.prior_only = np.zeros(self.shape, bool)

    def log_rates(self, vectors: Array) -> Array:
        """ln λ in each cell, per unit logarithm of each axis: shape (*vectors.shape[:-1], orbit cells, size cells)."""
        return vectors[..., -self.cells :].reshape(*vectors.shape[:-1], *self.shape)

    def at_points(self, vectors: Array, points: Mapping[str, Any]) -> Array:
        """The rate of each point's cell."""
        orbit, size = (np.asarray(points[axis], float) for axis in self.domain)
        row, column = (cell_of(edges, x) for edges, x in zip(self.cell_edges.values(), (orbit, size), strict=True))
        return np.exp(self.log_rates(vectors))[..., row, column] / (orbit * size)

    def in_cells(self, vectors: Array, nodes: Points) -> Array:
        """Exact, wherever the model's own edges fall."""
        orbit, size = (log_overlap(edges, nodes[axis]) for axis, edges in self.cell_edges.items())
        return orbit @ np.exp(self.log_rates(vectors)) @ size.T

    def integral(self, vectors: Array, region: Region, star: Mapping[str, float] | None = None) -> Array:
        """Each cell's rate times the area that it shares with the region."""
        return (np.exp(self.log_rates(vectors)) * self.areas(region)).sum(axis=(-2, -1))

    def areas(self, region: Region) -> Array:
        """The area, in the logarithms, that each cell shares with a region."""
        return np.outer(*(log_widths(edges, np.array(region[axis]))[0] for axis, edges in self.cell_edges.items()))

    def rests_on_prior(self, vectors: Array, region: Region) -> bool:
        """Whether much of the rate in a region lies in cells that are only their prior."""
        in_cells = np.exp(self.log_rates(vectors)) * self.areas(region)
        from_prior = (in_cells * self.prior_only).sum(axis=(-2, -1))
        return bool(np.mean(from_prior > _MOST_FROM_PRIOR * in_cells.sum(axis=(-2, -1))) > 0.5)

    def is_only_prior(self, nodes: Points) -> Array:
        """Whether the cell of each pair of nodes is."""
        return self.prior_only[np.ix_(*(cell_of(edges, nodes[axis]) for axis, edges in self.cell_edges.items()))]

    def learned(self) -> dict[str, xr.Variable]:
        """Which cells are only their prior."""
        return {"prior_only": xr.Variable(("orbit_cell", "size_cell"), self.prior_only)}

    def restored(self, posterior: xr.Dataset) -> Self:
        """The model with the posterior's `prior_only`."""
        return self.with_prior_only(posterior["prior_only"].to_numpy())

    def with_prior_only(self, prior_only: Array) -> Self:
        """A copy in which these cells (orbit, size) are marked."""
        model = copy(self)
        model.prior_only = prior_only
        return model
