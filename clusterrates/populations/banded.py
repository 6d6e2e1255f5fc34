"""Sums of a grid's values for many planets, each of which touches only a few of the orbit's nodes."""

from collections.abc import Callable

import numpy as np

from clusterrates.arrays import Array

_MOST_WEIGHTS = 40_000_000


def banded_sum(orbit: Array, size: Array) -> Callable[[Array], Array] | None:
    """The function from grids (n, orbit, size) to Σ orbit × grid × size, shape (n, planets). None if it is too large.

    The weights have the shapes (planets, orbit) and (planets, size). Planets whose orbit weights begin at the same node
    are summed by one matrix product, over the band of nodes that they touch.
    """
    is_touched = orbit != 0
    starts = is_touched.argmax(axis=1)
    ends = orbit.shape[1] - is_touched[:, ::-1].argmax(axis=1)
    if (ends - starts).sum() * size.shape[1] > _MOST_WEIGHTS:
        return None
    blocks = []
    for start in np.unique(starts):
        planets = np.flatnonzero(starts == start)
        band = slice(start, ends[planets].max())
        weights = orbit[planets, band, None] * size[planets, None, :]
        blocks.append((planets, band, weights.reshape(len(planets), -1)))

    def sums(grids: Array) -> Array:
        found = np.empty((len(orbit), len(grids)))
        for planets, band, weights in blocks:
            found[planets] = weights @ grids[:, band].reshape(len(grids), -1).T
        return found.T

    return sums
