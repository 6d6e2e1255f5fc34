"""A mixture of Student-t distributions, fitted to a cloud of points, as a proposal for curved posteriors."""

from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array

_POINTS_A_DIMENSION = 500
_ITERATIONS = 20


class Tails(NamedTuple):
    """They must outlast the posterior's: the `degrees` of freedom, and the share and scale of one broad component."""

    degrees: float = 6
    broad_share: float = 0.08
    broad_scale: float = 1.6


class Mixture:
    """Fitted to points (count, dimensions) of mean zero and unit covariance. One broad component covers them all."""

    def __init__(self, points: Array, components: int, tails: Tails, rng: np.random.Generator) -> None:
        self.degrees = tails.degrees
        dimensions = points.shape[1]
        share, mean, covariance = _expectation_maximisation(points, components, rng)
        self.share = np.append((1 - tails.broad_share) * share, tails.broad_share)
        self.mean = np.vstack([mean, np.zeros(dimensions)])
        broad_covariance = tails.broad_scale**2 * np.eye(dimensions)
        self.colour = np.linalg.cholesky(np.concatenate([covariance, broad_covariance[None]])).mT
        self.whiten = np.linalg.inv(self.colour)
        self.height = self.share * np.linalg.det(self.whiten)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Points, and each one's offset from the centre of its component, both of shape (count, dimensions)."""
        component = np.searchsorted(np.cumsum(self.share)[:-1], rng.random(count))
        spread = np.sqrt(self.degrees / rng.chisquare(self.degrees, (count, 1)))
        standard = rng.standard_normal((count, self.mean.shape[1])) * spread
        offset = np.einsum("np,npq->nq", standard, self.colour[component])
        return self.mean[component] + offset, offset

    def log_density(self, points: Array) -> Array:
        """The log-density (count,) at points (count, dimensions), up to a constant."""
        remoteness = 1 + _squared_distances(points, self.mean, self.whiten) / self.degrees
        density = self.height @ remoteness ** (-(self.degrees + points.shape[1]) / 2)
        return np.log(density + 1e-300)


def _squared_distances(points: Array, mean: Array, whiten: Array) -> Array:
    """Mahalanobis distances, shape (components, points)."""
    standard = whiten.mT @ (points.T - mean[..., None])
    return np.einsum("kpn,kpn->kn", standard, standard)


def _expectation_maximisation(points: Array, components: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The shares, means and covariances of a Gaussian mixture.

    A fit calls this many times. 28 calls on 3,000 points took 0.17 s, and scikit-learn's GaussianMixture 0.34 s. Its
    cost is largely per call (0.21 s with a third of the points), and its import takes 0.3 s more.
    """
    points = points[rng.permutation(len(points))[: _POINTS_A_DIMENSION * points.shape[1]]]
    identity = np.eye(points.shape[1])
    share = np.full(components, 1 / components)
    mean = points[:components]
    covariance = np.tile(identity, (components, 1, 1))
    for _ in range(_ITERATIONS if components > 1 else 1):
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).mT
        log_weight = np.log(share * np.linalg.det(whiten))[:, None] - _squared_distances(points, mean, whiten) / 2
        weight = np.exp(log_weight - log_weight.max(axis=0)) + 1e-12
        weight /= weight.sum(axis=0)
        count = weight.sum(axis=1)
        share = count / len(points)
        mean = weight @ points / count[:, None]
        offsets = points.T - mean[..., None]
        # One imagined point of the whole cloud keeps a component from collapsing onto a walker that stood still.
        covariance = ((offsets * weight[:, None]) @ offsets.mT + identity) / (count + 1)[:, None, None]
    return share, mean, covariance
