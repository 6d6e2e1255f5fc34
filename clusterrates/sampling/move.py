"""An emcee move that advances many independent ensembles in one vectorised step."""

from typing import Any

import emcee
import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.mixture import Mixture, Tails

_FIRST_FRESH_SHARE = 0.3
_LEAST_SHARE = 0.1  # of the steps, for the kind of proposal that does worse
_OWN_SHAPE = 0.25  # how far a shifted proposal's covariance goes from the ensembles' mean towards each one's own
_COMPONENTS_TIMES_DIMENSIONS = 64  # the most that the positions can fix, and that a step can afford
_JITTER = 0.01  # of the mixture's width; it lets differential steps reach every point


class _Proposal:
    """One mixture for all ensembles, since their posteriors are alike, fitted to (ensembles, positions, parameters).

    If `shifted`, it is moved and stretched to fit each ensemble. That suits posteriors that are round and far apart,
    and not those that share one thin curved ridge.
    """

    def __init__(self, archive: Array, shifted: bool, components: int, rng: np.random.Generator) -> None:
        dimensions = archive.shape[-1]
        self.centre = archive.mean(axis=1 if shifted else (0, 1), keepdims=True)
        offsets = archive - self.centre
        own_covariance = offsets.mT @ offsets / offsets.shape[1]
        common_covariance = own_covariance.mean(axis=0)
        own_weight = _OWN_SHAPE if shifted else 0
        covariance = common_covariance + own_weight * (own_covariance - common_covariance)
        variance = covariance.diagonal(axis1=1, axis2=2)
        ridge = np.eye(dimensions) * (1e-6 * variance[:, None] + 1e-14)
        self.colour = np.linalg.cholesky(covariance + ridge).mT
        self.whiten = np.linalg.inv(self.colour)
        affordable = max(1, _COMPONENTS_TIMES_DIMENSIONS // dimensions)
        self.mixture = Mixture(
            (offsets @ self.whiten).reshape(-1, dimensions), min(components, affordable), Tails(), rng
        )

    def draw(self, current: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """For positions (ensembles, walkers, parameters): new ones, a small random shift for each, and the log of the
        Hastings ratio (ensembles, walkers) of going to the new ones."""
        ensembles, walkers, dimensions = current.shape
        drawn, offset = self.mixture.draw(ensembles * walkers, rng)
        here = ((current - self.centre) @ self.whiten).reshape(-1, dimensions)
        back, forth = self.mixture.log_density(np.vstack([here, drawn])).reshape(2, ensembles, walkers)
        position = self.centre + drawn.reshape(current.shape) @ self.colour
        jitter = _JITTER * offset.reshape(current.shape) @ self.colour
        return position, jitter, back - forth


class EnsemblesMove(emcee.moves.Move):
    """Each walker proposes a fresh draw from a mixture fitted to earlier positions, or a step among its ensemble's.

    The step is one of differential evolution (ter Braak & Vrugt 2008), or a stretch (Goodman & Weare 2010), which
    frees a walker from funnels. No walker depends on where another is now. Between calls to `adapt` the proposals are
    fixed, so the chain is an ordinary Metropolis-Hastings one.
    """

    def __init__(self, history: Array, rng: np.random.Generator) -> None:
        self.rng = rng
        # For a single ensemble the two kinds of proposal are the same.
        self.shifted_kinds = (True, False) if history.shape[1] > 1 else (True,)
        self._forget_acceptance()
        self.adapt(history, _FIRST_FRESH_SHARE, components=1)

    def adapt(self, history: Array, fresh_share: float, components: int) -> None:
        """Fit the proposals to positions of shape (steps, ensembles, walkers, parameters)."""
        _, ensembles, walkers, dimensions = history.shape
        self.shape = (ensembles, walkers, dimensions)
        self.archive = history.swapaxes(0, 1).reshape(ensembles, -1, dimensions)
        self.fresh_share = fresh_share
        self.proposals = [_Proposal(self.archive, shifted, components, self.rng) for shifted in self.shifted_kinds]
        # The kind that was accepted more often gets most of the steps.
        merit = (self.accepted / self.tried) ** 4
        self.first_share = 1.0
        if len(self.proposals) > 1:
            self.first_share = _LEAST_SHARE + (1 - 2 * _LEAST_SHARE) * merit[0] / merit.sum()
        self._forget_acceptance()

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        """One step of every walker, as emcee asks: the new state, and which walkers moved."""
        rng = self.rng
        ensembles, walkers, dimensions = self.shape
        current = state.coords.reshape(self.shape)
        kind = 0 if rng.random() < self.first_share else 1
        anew, jitter, fresh_log_ratio = self.proposals[kind].draw(current, rng)

        earlier = rng.integers(self.archive.shape[1], size=(2, ensembles, walkers))
        first, second = self.archive[np.arange(ensembles)[:, None], earlier]
        choice, size = rng.random((2, ensembles, walkers, 1))
        stretch = 2 ** (2 * size - 1)
        stretched = first + stretch * (current - first)
        # The stretch is uniform in its logarithm, so its Jacobian has the full number of dimensions.
        stretch_log_ratio = dimensions * np.log(stretch)
        # The best scale for a Gaussian, times a factor that is often small, for the posterior's narrow parts.
        gamma = 2.38 / np.sqrt(2 * dimensions) * (0.05 + 1.3 * size**2)
        evolved = current + gamma * (first - second) + jitter

        is_fresh = choice < self.fresh_share
        is_stretch = choice > (1 + self.fresh_share) / 2
        proposed = np.where(is_fresh, anew, np.where(is_stretch, stretched, evolved)).reshape(-1, dimensions)
        log_ratio = np.where(is_fresh, fresh_log_ratio[..., None], np.where(is_stretch, stretch_log_ratio, 0)).ravel()

        log_prob = model.log_prob_fn(proposed)
        accepted = log_prob + log_ratio + rng.standard_exponential(len(proposed)) > state.log_prob
        self.accepted[kind] += accepted[is_fresh.ravel()].sum()
        self.tried[kind] += is_fresh.sum()
        coords = np.where(accepted[:, None], proposed, state.coords)
        return emcee.State(coords, log_prob=np.where(accepted, log_prob, state.log_prob)), accepted

    def _forget_acceptance(self) -> None:
        self.accepted = np.ones(len(self.shifted_kinds))
        self.tried = np.ones(len(self.shifted_kinds))
