"""Laplace's approximation: the Gaussian with a posterior's peak and curvature."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import LogLikelihood

# In logits, a flat prior alone has about this standard deviation.
_WIDEST = 1.8
_FIRST_STEP = 1e-3


def gaussian_axes(log_density: LogLikelihood, peak: Array, rounds: int = 3) -> Array:
    """The principal axes (parameters, parameters) of the Gaussian at one data set's peak, each a row one σ long.

    The curvature is measured over steps of a σ, found by turns, so that a kink in the density does no harm.
    """
    axes = _FIRST_STEP * np.eye(len(peak))
    for _ in range(rounds):
        curvature = _curvature(log_density, peak, axes)
        inverse = np.linalg.inv(axes)
        precisions, directions = np.linalg.eigh(inverse @ curvature @ inverse.T)
        axes = directions.T / np.sqrt(np.maximum(np.abs(precisions), _WIDEST**-2))[:, None]
    return axes


def peak_shifts(log_density: LogLikelihood, peak: Array, axes: Array) -> Array:
    """One Newton step (data sets, parameters) from a common peak towards each data set's own."""
    ahead, behind = (log_density((peak + side * axes / 2)[None]) for side in (1, -1))
    return np.nan_to_num(ahead - behind, posinf=0, neginf=0) @ axes


def _curvature(log_density: LogLikelihood, peak: Array, axes: Array) -> Array:
    """Minus the second differences along each pair of axes."""
    first, second = np.triu_indices(len(peak))
    offsets = np.vstack([np.zeros(len(peak)), (axes[first] + axes[second]) / 2])
    values = log_density((peak + np.vstack([offsets, -offsets]))[None])[0].reshape(2, -1).sum(axis=0)
    # Along (a + b) / 2 the fall is (C_aa + 2 C_ab + C_bb) / 4. Where the density is zero, it is taken as steep.
    fall = np.zeros((len(peak), len(peak)))
    fall[first, second] = fall[second, first] = np.minimum(values[0] - values[1:], 1e4)
    return 2 * fall - (fall.diagonal()[:, None] + fall.diagonal()) / 2
