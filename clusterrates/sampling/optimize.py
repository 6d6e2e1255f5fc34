"""Maxima of vectorised log-densities."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import LogLikelihood

_GREATEST_LOSS = 1e12  # stands for a density of zero, since the optimiser needs finite numbers

# For many peaks at once. Lengths are in the posterior's standard deviations.
_DIFFERENCE_WIDTH = 0.02
_STEEPEST_SLOPE = 3
_TOLERANCE = 0.01
_MOST_STEPS = 100
# A step of 1 times the slope reaches the peak of a Gaussian. These are tried about it.
_STEP_FACTORS = np.array([0, 0.1, 0.4, 0.8, 1.1, 1.6])[:, None]


def maximize(log_density: LogLikelihood, start: Array) -> tuple[Array, float]:
    """The logits, shape (parameters,), at which one data set's log-density peaks, and its value there."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.optimize import minimize

    step = 1e-6
    stencil = np.vstack([np.zeros(len(start)), step * np.eye(len(start))])

    def loss_and_gradient(logit: Array) -> tuple[float, Array]:
        loss = np.minimum(-log_density((logit + stencil)[None])[0], _GREATEST_LOSS)
        return loss[0], (loss[1:] - loss[0]) / step

    # Unbounded, since with bounds the first step is the whole gradient, which can land on a far plateau.
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    return best.x, -float(best.fun)


def maximize_each(log_density: LogLikelihood, start: Array, covariance: Array, count: int) -> Array:
    """The peaks (count, parameters) of similar data sets, each near `start` and with about this posterior covariance.

    All climb together, so that one call of the density serves every data set.
    """
    axes = np.linalg.cholesky(covariance).T
    position = np.tile(start, (count, 1, 1))
    for _ in range(_MOST_STEPS):
        ahead = log_density(position + _DIFFERENCE_WIDTH * axes)
        behind = log_density(position - _DIFFERENCE_WIDTH * axes)
        slope = (ahead - behind) / (2 * _DIFFERENCE_WIDTH)
        uphill = np.nan_to_num(slope).clip(-_STEEPEST_SLOPE, _STEEPEST_SLOPE) @ axes
        trials = position + _STEP_FACTORS * uphill[:, None]
        best = log_density(trials).argmax(axis=1)
        position = trials[np.arange(count), best][:, None]
        if np.abs(_STEP_FACTORS[best] * slope).max() < _TOLERANCE:
            break
    return position[:, 0]
