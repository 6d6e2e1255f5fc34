"""The usual forms of a detection efficiency. Each takes an array of expected MES, and gives the chance of recovery."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, gammainc

from clusterrates.arrays import Array


def logistic(expected_mes: Array, plateau: float, steepness: float, midpoint: float) -> Array:
    """plateau / (1 + exp(−steepness × (MES − midpoint)))."""
    return plateau * expit(steepness * (expected_mes - midpoint))


def gamma(expected_mes: Array, plateau: float, shape: float, scale: float) -> Array:
    """The gamma distribution function, rising to a plateau."""
    return plateau * gammainc(shape, expected_mes / scale)


def through_points(expected_mes: Array, mes: Sequence[float], recovered: Sequence[float]) -> Array:
    """Linear between measured points, 0 before the first, and held after the last."""
    return np.interp(expected_mes, mes, recovered, left=0)
