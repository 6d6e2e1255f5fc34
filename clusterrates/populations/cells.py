"""The cells of a model that divides each axis at edges. The first and last cell continue outwards without end."""

from collections.abc import Mapping, Sequence

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Region
from clusterrates.errors import InputError


def checked_edges(domain: Region, given: Mapping[str, Sequence[float]], counts: Sequence[int]) -> dict[str, Array]:
    """Each axis's edges: those given as AXIS_edges, or else so many cells that are even in the logarithm."""
    if unknown := given.keys() - {f"{axis}_edges" for axis in domain}:
        what = "names no axis of the domain" if min(unknown).endswith("_edges") else "is no setting of this model"
        raise InputError(f"{min(unknown)} {what}, which has {' and '.join(domain)}.")
    edges = {}
    for (axis, limits), count in zip(domain.items(), counts, strict=True):
        edges[axis] = np.array(given.get(f"{axis}_edges", np.geomspace(*limits, count + 1)), float)
        if not np.allclose(edges[axis][[0, -1]], limits, rtol=1e-9, atol=0):
            raise InputError(f"{axis}_edges must start and end at {limits}, the ends of the domain.")
        edges[axis][[0, -1]] = limits
    return edges


def cell_of(edges: Array, x: Array) -> Array:
    """The cell of each value. One on an inner edge is in the cell above it."""
    return np.searchsorted(edges[1:-1], x, side="right")


def log_widths(edges: Array, bounds: Array) -> Array:
    """The width, in the logarithm, that each range between `bounds` shares with each cell: shape (ranges, cells)."""
    reach = np.concatenate([[-np.inf], np.log(edges[1:-1]), [np.inf]])
    return np.diff(np.log(bounds)[:, None].clip(reach[:-1], reach[1:]), axis=0)


def log_overlap(edges: Array, nodes: Array) -> Array:
    """The same for the range about each node of a grid: shape (nodes, cells)."""
    return log_widths(edges, cell_edges(nodes))
