"""The array type, and the one way that loops are compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """numba.njit with IEEE division and a disk cache (in the user's cache folder if the package is read-only)."""
    import numba

    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)


def trapezoid_weights(nodes: Array) -> Array:
    """Weights that turn a sum over increasing nodes into the trapezoid rule."""
    return np.diff(cell_edges(nodes))


def cell_edges(nodes: Array) -> Array:
    """Edges of the cells around nodes: the midpoints, and the two ends."""
    return np.concatenate([nodes[:1], (nodes[1:] + nodes[:-1]) / 2, nodes[-1:]])
