"""Maxima of vectorised log-densities."""

import numpy as np
from scipy.optimize import minimize

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import LogLikelihood


def maximize(log_density: LogLikelihood, start: Array) -> tuple[Array, float]:
    """The logits at which one data set's log-density peaks, and its value there."""
    step = 1e-6
    stencil = np.vstack([np.zeros(len(start)), step * np.eye(len(start))])

    def loss_and_gradient(logit: Array) -> tuple[float, Array]:
        loss = np.minimum(-log_density((logit + stencil)[None])[0], 1e12)
        return loss[0], (loss[1:] - loss[0]) / step

    # Unbounded, since with bounds the first step is the whole gradient, which can land on a far plateau.
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    return best.x, -float(best.fun)


def maximize_each(log_density: LogLikelihood, start: Array, covariance: Array, count: int) -> Array:
    """The peaks of `count` similar data sets, each near `start`, by steps scaled to their posterior covariance."""
    axes = np.linalg.cholesky(covariance).T
    width = 0.02
    lengths = np.array([0, 0.1, 0.4, 0.8, 1.1, 1.6])[:, None]
    position = np.tile(start, (count, 1, 1))
    for _ in range(100):
        slope = (log_density(position + width * axes) - log_density(position - width * axes)) / (2 * width)
        trials = position + lengths * (np.nan_to_num(slope).clip(-3, 3) @ axes)[:, None]
        best = log_density(trials).argmax(axis=1)
        position = trials[np.arange(count), best][:, None]
        if np.abs(lengths[best] * slope).max() < 0.001:
            break
    return position[:, 0]
