"""MES smearing: a transit off the star's centre has only a share u of the central MES, with u ~ Beta(a, b)."""

from functools import cache

import numpy as np
from scipy.special import betainc

from clusterrates.arrays import Array
from clusterrates.transit.efficiency import MES_NODES

# The fitted b reaches zero just above a slope of 1.
SLOPE_NODES = np.linspace(-1, 1, 41)


def smearing_shape(cdpp_slope_long: Array) -> tuple[Array, Array]:
    """The Beta parameters of Burke & Catanzarite 2017."""
    slope = np.clip(cdpp_slope_long, SLOPE_NODES[0], SLOPE_NODES[-1])
    return (
        5.32468744 * slope**2 + 3.62297627 * slope + 2.75368232,
        -0.28824989 * slope**2 - 0.11846282 * slope + 0.45067858,
    )


@cache
def smearing_matrices() -> Array:
    """S[slope, j, k], such that the mean of G(u m_j) is exactly S[slope, j] @ G(m) for G linear between nodes."""
    a, b = (shape[:, None] for shape in smearing_shape(SLOPE_NODES))
    row, column = np.tril_indices(len(MES_NODES), -1)
    central, knot = MES_NODES[row], MES_NODES[column]
    share = knot / central
    # The mean of the ramp max(0, u m - knot). A node's hat function is a second difference of ramps.
    ramp = np.zeros((len(SLOPE_NODES), len(MES_NODES), len(MES_NODES)))
    ramp[:, row, column] = central * a / (a + b) * betainc(b, a + 1, 1 - share) - knot * betainc(b, a, 1 - share)
    beyond = -np.diff(ramp) / np.diff(MES_NODES)
    return -np.diff(beyond, prepend=1, append=0)
