"""An emcee move that advances many independent ensembles in one vectorised step."""

from typing import Any

import emcee
import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.mixture import Mixture


class _Proposal:
    """One mixture for all ensembles, since their posteriors are alike. If `shifted`, it is moved and stretched to fit
    each: that suits posteriors that are round and far apart, and not those that share one thin curved ridge."""

    def __init__(self, archive: Array, shifted: bool, components: int, rng: np.random.Generator) -> None:
        dimensions = archive.shape[-1]
        self.centre = archive.mean(axis=1 if shifted else (0, 1), keepdims=True)
        offsets = archive - self.centre
        covariance = offsets.mT @ offsets / offsets.shape[1]
        covariance = covariance.mean(axis=0) + 0.25 * shifted * (covariance - covariance.mean(axis=0))
        ridge = np.eye(dimensions) * (1e-6 * covariance.diagonal(axis1=1, axis2=2)[:, None] + 1e-14)
        self.colour = np.linalg.cholesky(covariance + ridge).mT
        self.whiten = np.linalg.inv(self.colour)
        affordable = max(1, 64 // dimensions)
        self.mixture = Mixture((offsets @ self.whiten).reshape(-1, dimensions), min(components, affordable), rng)


class EnsemblesMove(emcee.moves.Move):
    """Each walker proposes a fresh draw from a mixture fitted to earlier positions or, using its own ensemble's, a
    differential-evolution step (ter Braak & Vrugt 2008) or a stretch (Goodman & Weare 2010), which frees it from
    funnels. No walker depends on where another is now.

    Between calls to `adapt` the proposals are fixed, so the chain is an ordinary Metropolis-Hastings one.
    """

    def __init__(self, history: Array, rng: np.random.Generator) -> None:
        self.rng = rng
        self.kinds = (True, False) if history.shape[1] > 1 else (True,)
        self.accepted, self.tried = np.ones((2, len(self.kinds)))
        self.adapt(history, fresh_share=0.3, components=1)

    def adapt(self, history: Array, fresh_share: float, components: int) -> None:
        """Fit the proposals to positions of shape (steps, ensembles, walkers, parameters)."""
        _, ensembles, self.walkers, dimensions = history.shape
        self.archive = history.swapaxes(0, 1).reshape(ensembles, -1, dimensions)
        self.fresh_share = fresh_share
        self.proposals = [_Proposal(self.archive, shifted, components, self.rng) for shifted in self.kinds]
        # The kind that was accepted more often gets most of the steps.
        merit = (self.accepted / self.tried) ** 4
        self.first_share = 0.1 + 0.8 * merit[0] / merit.sum() if len(self.kinds) > 1 else 1
        self.accepted, self.tried = np.ones((2, len(self.kinds)))

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        rng, (count, dimensions) = self.rng, state.coords.shape
        ensembles, remembered, _ = self.archive.shape
        shape = (ensembles, self.walkers, dimensions)
        current = state.coords.reshape(shape)
        kind = int(rng.random() >= self.first_share)
        proposal = self.proposals[kind]

        drawn, offset = proposal.mixture.draw(count, rng)
        first, second = self.archive[np.arange(ensembles)[:, None], rng.integers(remembered, size=(2, *shape[:2]))]
        choice, size = rng.random((2, *shape[:2], 1))
        fresh = choice < self.fresh_share
        stretched = choice > (1 + self.fresh_share) / 2
        stretch, scale = 2 ** (2 * size - 1), 2.38 / np.sqrt(2 * dimensions) * (0.05 + 1.3 * size**2)
        nearby = np.where(
            stretched,
            first + stretch * (current - first),
            current + scale * (first - second) + 0.01 * offset.reshape(shape) @ proposal.colour,
        )
        anew = proposal.centre + drawn.reshape(shape) @ proposal.colour
        proposed = np.where(fresh, anew, nearby).reshape(count, dimensions)

        here = ((current - proposal.centre) @ proposal.whiten).reshape(count, dimensions)
        back, forth = proposal.mixture.log_density(np.vstack([here, drawn])).reshape(2, count)
        # The stretch is uniform in its logarithm, so its Jacobian has the full number of dimensions.
        hastings = fresh.ravel() * (back - forth) + (stretched * dimensions * np.log(stretch)).ravel()
        log_prob = model.log_prob_fn(proposed)
        accepted = log_prob + hastings + rng.standard_exponential(count) > state.log_prob
        self.accepted[kind] += accepted[fresh.ravel()].sum()
        self.tried[kind] += fresh.sum()
        coords = np.where(accepted[:, None], proposed, state.coords)
        return emcee.State(coords, log_prob=np.where(accepted, log_prob, state.log_prob)), accepted
