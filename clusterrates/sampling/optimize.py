"""Maxima of vectorised log-densities."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import LogLikelihood

_GREATEST_LOSS = 1e12  # stands for a density of zero, since the optimiser needs finite numbers

# For many peaks at once. Lengths are in the posterior's standard deviations.
_DIFFERENCE_WIDTH = 0.02
_LONGEST_STEP = 3
_TOLERANCE = 0.001
_MOST_STEPS = 100
# A whole step reaches the peak of a Gaussian. These shares of it are tried.
_STEP_FACTORS = np.array([0, 0.1, 0.4, 1])[:, None]


def maximize(log_density: LogLikelihood, start: Array, tolerance: float = 1e-5) -> tuple[Array, float]:
    """The logits, shape (parameters,), at which one data set's log-density peaks, and its value there.

    The search ends where no slope is above the tolerance.
    """
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.optimize import minimize

    step = 1e-6
    stencil = np.vstack([np.zeros(len(start)), step * np.eye(len(start))])

    def loss_and_gradient(logit: Array) -> tuple[float, Array]:
        loss = np.minimum(-log_density((logit + stencil)[None])[0], _GREATEST_LOSS)
        return loss[0], (loss[1:] - loss[0]) / step

    # Unbounded, since with bounds the first step is the whole gradient, which can land on a far plateau.
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"gtol": tolerance})
    return best.x, -float(best.fun)


def maximize_each(log_density: LogLikelihood, start: Array, covariance: Array, count: int) -> Array:
    """The peaks (count, parameters) of similar data sets, each near `start` and with about this posterior covariance.

    All climb together by BFGS, so that one call of the density serves every data set.
    """
    axes = np.linalg.cholesky(covariance).T

    def slope_at(position: Array) -> Array:
        ahead = log_density(position + _DIFFERENCE_WIDTH * axes)
        behind = log_density(position - _DIFFERENCE_WIDTH * axes)
        return np.nan_to_num((ahead - behind) / (2 * _DIFFERENCE_WIDTH), posinf=_LONGEST_STEP, neginf=-_LONGEST_STEP)

    position = np.tile(start, (count, 1, 1))
    slope = slope_at(position)
    inverse_curvature = np.tile(np.eye(len(start)), (count, 1, 1))
    for _ in range(_MOST_STEPS):
        direction = np.einsum("cpq,cq->cp", inverse_curvature, slope).clip(-_LONGEST_STEP, _LONGEST_STEP)
        trials = position + _STEP_FACTORS * (direction @ axes)[:, None]
        best = log_density(trials).argmax(axis=1)
        position = trials[np.arange(count), best][:, None]
        step = _STEP_FACTORS[best] * direction
        if np.abs(step).max() < _TOLERANCE:
            break
        last_slope, slope = slope, slope_at(position)
        inverse_curvature = _updated(inverse_curvature, step, last_slope - slope)
    return position[:, 0]


def _updated(inverse_curvature: Array, step: Array, fall: Array) -> Array:
    """The BFGS update for steps (count, n) over which the slope fell so much. Where it did not, it starts afresh."""
    identity = np.eye(step.shape[1])
    product = (step * fall).sum(axis=1)[:, None, None]
    is_concave = product > 1e-12
    scaled_step = step[:, :, None] / np.where(is_concave, product, 1)
    projection = identity - scaled_step * fall[:, None]
    updated = projection @ inverse_curvature @ projection.mT + scaled_step * step[:, None]
    return np.where(is_concave, updated, identity)
