"""A pyabc sampler that proposes, simulates and weighs particles in seeded batches."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyabc
from scipy.special import softmax

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError

_LARGEST_BATCH = 2048
# A generation that passes pyabc's limit on simulations is still finished. It is given up this many times past that
# limit, though never before the simulations for each particle below.
_PATIENCE = 50
_SIMULATIONS_PER_PARTICLE = 10_000
# Proposals outside the prior cost far less, and are the great majority when many rates lie near 0.
_PROPOSALS_PER_SIMULATION = 40


class BatchSampler(pyabc.Sampler):
    """Does for a batch of proposals what pyabc's own samplers do for one at a time.

    Those spend far longer on a proposal than its simulation takes, and draw from numpy's global random state.

    Args:
        prior: Proposes the first generation, and weighs the later ones.
        transition: Proposes the later generations. ABCSMC fits it to each in turn.
        evaluate: Simulates and judges, given the generation and an array of values for each parameter.
        rng: The source of the prior's random numbers.
    """

    def __init__(
        self,
        prior: pyabc.Distribution,
        transition: pyabc.transition.Transition,
        evaluate: Callable[[int, pyabc.Parameter], pyabc.ModelResult],
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.prior = prior
        # Proposals are checked against these limits, as scipy's densities are slow for so many.
        self.low, self.high = np.transpose([variable.support() for variable in prior.values()])
        self.transition = transition
        self.evaluate = evaluate
        self.rng = rng

    def sample_until_n_accepted(
        self, n: int, simulate_one: Callable[[], pyabc.Particle], t: int, *, max_eval: float = np.inf, **unused: Any
    ) -> pyabc.Sample:
        """Generation t: the first n proposals that are accepted, with their weights."""
        vectors, distances = self._accept(n, t, max_eval)
        sample = self.sample_factory()
        weights = self._weigh(vectors, t)
        for vector, weight, distance in zip(vectors.tolist(), weights.tolist(), distances.tolist(), strict=True):
            parameter = dict(zip(self.prior, vector, strict=True))
            sample.append(pyabc.Particle(m=0, parameter=parameter, weight=weight, sum_stat={}, distance=distance))
        return sample

    def _accept(self, n: int, t: int, max_eval: float) -> tuple[Array, Array]:
        """The accepted vectors (n, parameters) and their distances."""
        most_simulations = max(_PATIENCE * max_eval, _SIMULATIONS_PER_PARTICLE * n)
        vectors = []
        distances = []
        wanted = n
        proposed = 0
        simulated = 0
        self.nr_evaluations_ = 0
        while wanted > 0:
            if simulated > most_simulations or proposed > _PROPOSALS_PER_SIMULATION * most_simulations:
                raise ConvergenceError(
                    f"ABC accepted only {n - wanted} of {proposed:,} proposals. Check that the model and its priors "
                    "can give these candidates, or fit fewer parameters."
                )
            # Batches start small and double. They are larger by the share that falls outside the prior.
            proposals_for_each = min(_PROPOSALS_PER_SIMULATION, (proposed + 1) / (simulated + 1))
            batch_size = int(proposals_for_each * min(_LARGEST_BATCH, n + simulated))
            proposed += batch_size
            proposals = self._propose(batch_size, t)
            simulated += len(proposals)
            if len(proposals) == 0:
                continue
            result = self.evaluate(t, self._by_name(proposals))
            accepted = np.flatnonzero(result.accepted)[:wanted]
            vectors.append(proposals[accepted])
            distances.append(result.distance[accepted])
            wanted -= len(accepted)

            # The acceptance rate leaves out what came after the last particle. It leaves out impossible proposals
            # too, like those outside the prior, or a mostly impossible prior would end the fit at once.
            used = result.distance if wanted > 0 else result.distance[: accepted[-1] + 1]
            self.nr_evaluations_ += int(np.isfinite(used).sum())
        return np.concatenate(vectors), np.concatenate(distances)

    def _propose(self, count: int, t: int) -> Array:
        """Up to `count` vectors (proposals, parameters): those that fall within the prior."""
        if t == 0:
            values = self.prior.rvs(size=count, random_state=self.rng)
            return np.column_stack([values[name] for name in self.prior])
        proposals = self.transition.rvs(count).to_numpy()
        return proposals[((proposals > self.low) & (proposals < self.high)).all(axis=1)]

    def _weigh(self, vectors: Array, t: int) -> Array:
        """Importance weights that sum to 1: the density of the prior over that of the proposals."""
        if t == 0:
            return np.full(len(vectors), 1 / len(vectors))
        values = self._by_name(vectors)
        # With many parameters the ratio itself can underflow.
        log_weights = np.log(self.prior.pdf(values)) - np.log(self.transition.pdf(values))
        return softmax(log_weights)

    def _by_name(self, vectors: Array) -> pyabc.Parameter:
        return pyabc.Parameter(dict(zip(self.prior, vectors.T, strict=True)))
