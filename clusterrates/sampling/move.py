"""An emcee move that advances many independent ensembles in one vectorised step."""

from typing import Any

import emcee
import numpy as np

from clusterrates.arrays import Array

_DEGREES = 5  # of the Student-t proposal, whose tails must outlast the posterior's


class EnsemblesMove(emcee.moves.Move):
    """Each walker proposes a fresh draw from a Student-t fitted to its ensemble, or a differential-evolution step
    between two of its ensemble's earlier positions (ter Braak & Vrugt 2008). No proposal mixes ensembles.

    Between calls to `adapt` the proposals are fixed, so the chain is an ordinary Metropolis-Hastings one.
    """

    def __init__(self, history: Array, rng: np.random.Generator) -> None:
        self.rng = rng
        self.adapt(history, fresh_share=0.3)

    def adapt(self, history: Array, fresh_share: float) -> None:
        """Fit the proposals to positions of shape (steps, ensembles, walkers, parameters)."""
        _, ensembles, self.walkers, dimensions = history.shape
        self.archive = history.swapaxes(0, 1).reshape(ensembles, -1, dimensions)
        self.fresh_share = fresh_share
        self.centre = self.archive.mean(axis=1, keepdims=True)
        offsets = self.archive - self.centre
        covariance = offsets.mT @ offsets / offsets.shape[1]
        # The ensembles' posteriors are alike, so their mean steadies each one's noisy estimate.
        covariance = 0.4 * covariance + 0.6 * covariance.mean(axis=0)
        ridge = 1e-6 * np.eye(dimensions) * covariance.diagonal(axis1=1, axis2=2)[:, None] + 1e-14 * np.eye(dimensions)
        self.colour = np.linalg.cholesky(covariance + ridge).mT
        self.whiten = np.linalg.inv(self.colour)

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        rng = self.rng
        ensembles, remembered, dimensions = self.archive.shape
        shape = (ensembles, self.walkers)
        current = state.coords.reshape(*shape, dimensions)

        spread = np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (*shape, 1)))
        standard = rng.standard_normal(current.shape) * spread
        coloured = standard @ self.colour
        first, second = self.archive[np.arange(ensembles)[:, None], rng.integers(remembered, size=(2, *shape))]
        scale = 2.38 / np.sqrt(2 * dimensions) * rng.uniform(0.2, 1.4, (*shape, 1))
        fresh = rng.random(shape) < self.fresh_share
        proposed = np.where(
            fresh[..., None], self.centre + coloured, current + scale * (first - second) + 0.01 * coloured
        )

        hastings = fresh * (_log_student((current - self.centre) @ self.whiten) - _log_student(standard))
        proposed = proposed.reshape(state.coords.shape)
        log_prob = model.log_prob_fn(proposed)
        accepted = log_prob + hastings.ravel() + rng.standard_exponential(len(log_prob)) > state.log_prob
        coords = np.where(accepted[:, None], proposed, state.coords)
        return emcee.State(coords, log_prob=np.where(accepted, log_prob, state.log_prob)), accepted


def _log_student(standard: Array) -> Array:
    squared = np.einsum("ewp,ewp->ew", standard, standard)
    return -(_DEGREES + standard.shape[-1]) / 2 * np.log1p(squared / _DEGREES)
