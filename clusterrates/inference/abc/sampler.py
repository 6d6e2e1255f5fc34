"""A pyabc sampler that proposes, simulates and weighs particles in seeded batches."""

from typing import Any

import numpy as np
import pyabc
from scipy.spatial.distance import cdist

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.abc.distance import Distance
from clusterrates.sampling.parameters import Prior

_LARGEST_BATCH = 2048
# The kernel is a Student-t. Under a Gaussian, a lone particle in the tails can take much of the weight.
_DEGREES = 8


class BatchSampler(pyabc.sampler.Sampler):
    """Takes the threshold and the kernel's covariance from pyabc, and all its random numbers from `rng`."""

    def __init__(self, prior: Prior, distance: Distance, rng: np.random.Generator) -> None:
        super().__init__()
        self.prior, self.distance, self.rng = prior, distance, rng

    def sample_until_n_accepted(
        self, n: int, simulate_one: Any, t: int, *, max_eval: float, ana_vars: Any, all_accepted: bool = False
    ) -> pyabc.Sample:
        kernel = ana_vars.transitions[0] if t > 0 else None
        threshold = np.finfo(float).max if all_accepted else float(ana_vars.eps(t))
        vectors, weights, distances = self.draw(n, kernel, threshold, max_eval)
        sample = self._create_empty_sample()
        for vector, weight, distance in zip(vectors.tolist(), weights.tolist(), distances.tolist(), strict=True):
            sample.append(pyabc.Particle(0, dict(zip(self.prior.names, vector, strict=True)), weight, {}, distance))
        return sample

    def draw(self, n: int, kernel: Any, threshold: float, max_eval: float) -> tuple[Array, Array, Array]:
        """Accepted vectors, with their normalised weights and their distances. With no kernel the prior proposes."""
        vectors, distances = np.empty((0, len(self.prior.names))), np.empty(0)
        self.nr_evaluations_ = 0
        while len(vectors) < n:
            # The generation that passes max_eval is finished, and is the last; far past it the fit is lost.
            if self.nr_evaluations_ > 50 * max_eval:
                raise ConvergenceError(f"only {len(vectors)} of {self.nr_evaluations_} ABC proposals were accepted")
            proposals = self._propose(kernel, min(_LARGEST_BATCH, n + self.nr_evaluations_))
            measured = self.distance(proposals, threshold, self.rng)
            accepted = np.flatnonzero(measured <= threshold)[: n - len(vectors)]
            vectors, distances = np.vstack([vectors, proposals[accepted]]), np.append(distances, measured[accepted])
            self.nr_evaluations_ += int(accepted[-1] + 1) if len(vectors) == n else len(proposals)
        weights = np.ones(n) if kernel is None else 1 / _proposal_density(kernel, vectors)
        return vectors, weights / weights.sum(), distances

    def _propose(self, kernel: Any, count: int) -> Array:
        shape = (count, len(self.prior.names))
        if kernel is None:
            return self.rng.uniform(self.prior.low, self.prior.high, shape)
        parents = kernel.X.to_numpy()[self.rng.choice(len(kernel.w), count, p=kernel.w)]
        spread = np.sqrt(_DEGREES / self.rng.chisquare(_DEGREES, (count, 1)))
        proposals = parents + spread * self.rng.standard_normal(shape) @ np.linalg.cholesky(kernel.cov).T
        return proposals[self.prior.contains(proposals)]


def _proposal_density(kernel: Any, vectors: Array) -> Array:
    """Up to a constant. With a flat prior, a particle's weight is its reciprocal."""
    whiten = np.linalg.inv(np.linalg.cholesky(kernel.cov)).T
    parents = kernel.X.to_numpy() @ whiten
    pieces = np.array_split(vectors @ whiten, len(vectors) // 256 + 1)
    power = -(_DEGREES + vectors.shape[1]) / 2
    return np.concatenate(
        [(1 + cdist(piece, parents, "sqeuclidean") / _DEGREES) ** power @ kernel.w for piece in pieces]
    )
