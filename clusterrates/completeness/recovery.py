"""Completeness and its sampling error, estimated from injections that may lie anywhere and differ between stars.

Counting the recovered share in cells would favour the stars that got the most injections there. So each star has its
own fitted threshold, and those are summed. The thresholds have a simple form, and need not be right: in each *patch* of
the plane, the sum is multiplied by the ratio of the recoveries to those that the thresholds expected. (In survey
sampling this is the model-assisted ratio estimator; Särndal, Swensson & Wretman 1992.)

A fit would agree too well with its own injections. So each star's are split into two halves, and each half is compared
with the threshold that was fitted to the other.
"""

from dataclasses import dataclass

import numpy as np

from clusterrates.arrays import Array
from clusterrates.completeness.thresholds import Thresholds, fit_thresholds

_FEWEST_IN_A_PATCH = 50
_INJECTIONS_A_BLOCK = 4
# Added to every modelled chance, so that the ratio can restore recoveries where the thresholds expect none.
_FLOOR = 0.002


@dataclass(frozen=True)
class Recovery:
    """`thresholds` has two rows a star, one for each half of its injections, and `shares` weighs them to a sum of 1.

    `edges` divide each axis's logarithm into patches. `ratio` and its `relative_error` have a value for each patch.
    """

    thresholds: Thresholds
    shares: Array
    edges: tuple[Array, Array]
    ratio: Array
    relative_error: Array

    def patch(self, orbit: Array, size: Array) -> Array:
        """The patch of every pair of nodes, shape (orbit, size)."""
        return _patch(self.edges, np.log(orbit)[:, None], np.log(size))

    def summed(self, members: Array, orbit: Array, size: Array) -> Array:
        """The chance of recovery summed over each group's `members` (groups, stars), shape (groups, orbit, size)."""
        weights = np.repeat(members, 2, axis=1) * self.shares
        stars = members.sum(axis=1)[:, None, None]
        modelled = self.thresholds.summed(weights, np.log(orbit), np.log(size)) + _FLOOR * stars
        return modelled * self.ratio[self.patch(orbit, size)]


def estimate_recovery(star: Array, orbit: Array, size: Array, recovered: Array) -> Recovery:
    """The estimate from injections, given each one's star as an index from 0, its place, and whether it was found."""
    # Sorted, so that the halves do not depend on the order of the rows, and both spread over all of a star's orbits.
    order = np.lexsort((recovered, size, orbit, star))
    halves = 2 * star[order] + np.arange(len(star)) % 2
    order = order[np.argsort(halves, kind="stable")]
    star, log_orbit, log_size, recovered = star[order], np.log(orbit[order]), np.log(size[order]), recovered[order]
    counts = np.bincount(star)
    own_half = np.sort(halves)
    other_half = own_half ^ 1
    thresholds = fit_thresholds(own_half, 2 * len(counts), log_orbit, log_size, recovered)
    expected = thresholds.chance(other_half, log_orbit, log_size)
    # A half's threshold counts as far as the star's other injections test it.
    shares = np.bincount(other_half, minlength=2 * len(counts)) / np.repeat(counts, 2)

    # A patch's bias falls with its width, and its noise with its injections. The fifth root balances the two.
    patches_an_axis = max(1, int(min(np.sqrt(len(star) / _FEWEST_IN_A_PATCH), 2 * len(star) ** 0.2)))
    edges = (_even_edges(log_orbit, patches_an_axis), _even_edges(log_size, patches_an_axis))
    patch = _patch(edges, log_orbit, log_size)
    weight = _area_weights(star, patch, edges)

    def by_patch(values: Array | None) -> Array:
        return np.bincount(patch, values, minlength=(len(edges[0]) + 1) * (len(edges[1]) + 1))

    # One imagined injection does just as the thresholds expect, so that no patch has a completeness of exactly zero.
    imagined_share = 1 / np.maximum(by_patch(None), 1)
    found = by_patch(weight * recovered) + imagined_share * by_patch(weight * expected)
    modelled = (1 + imagined_share) * by_patch(weight * (expected + _FLOOR))
    has_injections = modelled > 0
    ratio = np.divide(found, modelled, out=np.ones(len(found)), where=has_injections)
    residual = weight * (recovered - ratio[patch] * (expected + _FLOOR))
    relative_error = np.sqrt(by_patch(residual**2)) / np.maximum(found, 1e-300)
    return Recovery(thresholds, shares, edges, ratio, relative_error)


def _even_edges(x: Array, cells: int) -> Array:
    """The inner edges of about so many cells that hold equally many values. Each lies midway between two values."""
    ordered = np.sort(x)
    first_in_cell = np.searchsorted(ordered, ordered[np.arange(1, cells) * len(x) // cells])
    first_in_cell = np.unique(first_in_cell[first_in_cell > 0])
    return (ordered[first_in_cell - 1] + ordered[first_in_cell]) / 2


def _patch(edges: tuple[Array, Array], log_orbit: Array, log_size: Array) -> Array:
    return np.searchsorted(edges[0], log_orbit) * (len(edges[1]) + 1) + np.searchsorted(edges[1], log_size)


def _area_weights(star: Array, patch: Array, edges: tuple[Array, Array]) -> Array:
    """The number of its star's patches that each injection stands for, so that every star counts alike in a patch.

    A star's plane is cut into blocks of whole patches: the more injections it has, the more blocks.
    """
    shape = (len(edges[0]) + 1, len(edges[1]) + 1)
    blocks_an_axis = np.sqrt(np.bincount(star) / _INJECTIONS_A_BLOCK).clip(1, min(shape)).astype(int)
    blocks_before = np.cumulative_sum(blocks_an_axis**2, include_initial=True)
    across = blocks_an_axis[star]
    (row, height), (column, width) = map(
        _block_along, np.unravel_index(patch, shape), shape, (across, across), strict=True
    )
    block = blocks_before[star] + row * across + column
    return height * width / np.bincount(block)[block]


def _block_along(patch: Array, patches: int, blocks: Array) -> tuple[Array, Array]:
    """Along one axis of so many patches and blocks: each patch's block, and how many patches that block holds."""
    block = patch * blocks // patches
    return block, np.ceil((block + 1) * patches / blocks) - np.ceil(block * patches / blocks)
