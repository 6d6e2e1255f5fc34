"""MCMC of a Gaussian field x with its hyperparameters h, for many data sets at once.

The likelihood is split into a Gaussian *surrogate*, exp(gᵀx − ½ |A x − y|²) with A of low rank, and what is left over.
Given h, the surrogate's posterior is known exactly. By Matheron's rule its draws are

    x = p − K Aᵀ M⁻¹ (A p + ε − y),   p = L z + K g,   M = I + A K Aᵀ,

where K = L Lᵀ is the prior's covariance, and z and ε are standard normal. The chain runs on (h, z, ε), which are then
nearly independent. New h are proposed afresh, and (z, ε) follow Hamiltonian paths in which only the left-over
likelihood needs small steps (Beskos et al. 2011). Both moves are accepted by the whole likelihood, so the surrogate
decides only the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from clusterrates.arrays import Array

# From fields (data sets, n) to log-likelihoods (data sets,) and their gradients (data sets, n).
Likelihood = Callable[[Array], tuple[Array, Array]]

_HIGHEST_RANK = 160
_DIFFERENCE_STEP = 1e-5


class Root(NamedTuple):
    """L for each of several h. x begins with a grid, for which L = rows ⊗ columns. The rest have these `scales`."""

    rows: Array
    columns: Array
    scales: Array

    def times(self, z: Array) -> Array:
        """L z, for z of shape (h, n). The root of one h serves any number of rows."""
        return self._applied(self.rows, self.columns.mT, z)

    def transposed_times(self, x: Array) -> Array:
        """Lᵀ x."""
        return self._applied(self.rows.mT, self.columns, x)

    def covariance_times(self, x: Array) -> Array:
        """K x."""
        return self.times(self.transposed_times(x))

    def _applied(self, left: Array, right: Array, vectors: Array) -> Array:
        rows, columns = left.shape[-1], right.shape[-1]
        grids = vectors[:, : rows * columns].reshape(-1, rows, columns)
        # For one h, the first product is a single large one.
        across = (grids.reshape(-1, columns) @ right[0]).reshape(grids.shape) if len(right) == 1 else grids @ right
        return np.hstack([(left @ across).reshape(-1, rows * columns), vectors[:, rows * columns :] * self.scales])


class Surrogate(NamedTuple):
    """A (rank, n) and y (rank,). Each data set's g is its likelihood's gradient at `anchor` (n,)."""

    matrix: Array
    target: Array
    anchor: Array

    @classmethod
    def fitted(
        cls, likelihood: Likelihood, root: Root, anchor: Array, centre: Array, least: float, rng: np.random.Generator
    ) -> Self:
        """The surrogate with one data set's curvature at `anchor`, whose posterior under `root` peaks at `centre`.

        Its directions are the leading eigenvectors of Lᵀ H L, found by subspace iteration (Halko et al. 2011). An
        eigenvalue is the data's precision over the prior's, and those under `least` are left out.
        """
        _, gradient = likelihood(anchor[None])

        def curvature_times(directions: Array) -> Array:
            return (gradient - likelihood(anchor + _DIFFERENCE_STEP * root.times(directions))[1]) / _DIFFERENCE_STEP

        basis = rng.standard_normal((min(_HIGHEST_RANK + 20, len(anchor)), len(anchor)))
        for _ in range(2):
            basis = np.linalg.qr(root.transposed_times(curvature_times(basis)).T)[0].T
        curved = curvature_times(basis)
        projected = root.times(basis) @ curved.T
        information, rotation = np.linalg.eigh((projected + projected.T) / 2)
        kept = np.flatnonzero(information > least)[-_HIGHEST_RANK:]
        matrix = (rotation[:, kept] / np.sqrt(information[kept])).T @ curved
        return cls(matrix, matrix @ centre, anchor)


@dataclass
class Given:
    """The surrogate's posterior for each data set's h: L, M⁻¹, K g, and the logarithm of its evidence."""

    rows: Array
    columns: Array
    inverse: Array
    pull: Array
    log_evidence: Array

    @classmethod
    def of(cls, root: Root, surrogate: Surrogate, tilt: Array) -> Self:
        """For a root of several h, and g of shape (as many or 1, n)."""
        # Imported here, since it is slow to import and reading results does not need it.
        from scipy.linalg import lapack

        rank = len(surrogate.matrix)
        cells = root.rows.shape[1] * root.columns.shape[1]
        by_row = np.ascontiguousarray(surrogate.matrix[:, :cells].T).reshape(root.rows.shape[1], -1)
        rest = surrogate.matrix[:, cells:] * root.scales
        of_the_rest = np.eye(rank) + rest @ rest.T
        inverse = np.empty((len(root.rows), rank, rank))
        log_determinant = np.zeros(len(inverse))
        for index in range(len(inverse) if rank else 0):
            # Lᵀ Aᵀ, by two matrix products.
            down = (root.rows[index].T @ by_row).reshape(len(by_row), -1, rank)
            whitened = (root.columns[index].T @ down).reshape(cells, rank)
            cholesky = np.linalg.cholesky(whitened.T @ whitened + of_the_rest)
            inverse_root, _ = lapack.dtrtri(cholesky.T, lower=False)
            inverse[index] = inverse_root @ inverse_root.T
            log_determinant[index] = 2 * np.log(cholesky.diagonal()).sum()
        pull = root.covariance_times(np.broadcast_to(tilt, (len(inverse), tilt.shape[1])))
        miss = pull @ surrogate.matrix.T - surrogate.target
        twice = (tilt * pull).sum(axis=1) - (miss * _solved(inverse, miss)).sum(axis=1) - log_determinant
        return cls(root.rows, root.columns, inverse, pull, twice / 2)

    def take(self, other: Given, is_taken: Array) -> None:
        """Replace some data sets' parts by another's."""
        for part in fields(self):
            getattr(self, part.name)[is_taken] = getattr(other, part.name)[is_taken]


class _Point(NamedTuple):
    """`noise` is (z, ε). `left_over` is the log-likelihood less the surrogate's, and `force` its gradient in noise."""

    noise: Array
    field: Array
    left_over: Array
    force: Array

    def where(self, is_taken: Array, other: _Point) -> _Point:
        """The other point for some data sets, and this one for the rest."""
        return _Point(*(np.where(is_taken, new.T, old.T).T for old, new in zip(self, other, strict=True)))


class FieldChains:
    """One chain for each data set. `hyper` (data sets, hyperparameters) and `field` are their present places.

    `root_of` gives the prior's root at such hyperparameters, and `log_hyperprior` their own log-density.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        root_of: Callable[[Array], Root],
        log_hyperprior: Callable[[Array], Array],
        surrogate: Surrogate,
        hyper: Array,
        rng: np.random.Generator,
    ) -> None:
        self.likelihood = likelihood
        self.root_of = root_of
        self.log_hyperprior = log_hyperprior
        self.surrogate = surrogate
        self.rng = rng
        self.hyper = hyper
        root = root_of(hyper)
        self.scales = root.scales
        self.tilt = likelihood(np.tile(surrogate.anchor, (len(hyper), 1)))[1]
        self.given = Given.of(root, surrogate, self.tilt)
        self.point = self._point(self.given, np.zeros((len(hyper), sum(surrogate.matrix.shape))))

    @property
    def field(self) -> Array:
        """x, shape (data sets, n)."""
        return self.point.field

    def jump_to_surrogate_draws(self, hyper: Array) -> None:
        """Set each chain to a draw of the surrogate's posterior, whatever the rest of the likelihood says of it."""
        self.hyper = hyper
        self.given = Given.of(self.root_of(hyper), self.surrogate, self.tilt)
        self.point = self._point(self.given, self.rng.standard_normal(self.point.noise.shape))

    def move_hyper(self, proposed: Array, log_proposal_ratio: Array) -> Array:
        """Try other hyperparameters, given ln q(present) − ln q(proposed). Returns which chains moved."""
        given = Given.of(self.root_of(proposed), self.surrogate, self.tilt)
        point = self._point(given, self.point.noise)
        new = given.log_evidence + point.left_over + self.log_hyperprior(proposed)
        old = self.given.log_evidence + self.point.left_over + self.log_hyperprior(self.hyper)
        is_taken = self._accepts(new - old + log_proposal_ratio)
        self.hyper = np.where(is_taken[:, None], proposed, self.hyper)
        self.given.take(given, is_taken)
        self.point = self.point.where(is_taken, point)
        return is_taken

    def move_field(self, steps: int, most_angle: float) -> Array:
        """Try a Hamiltonian path of so many steps. An angle of π / 2 would give a fresh draw. Returns which moved."""
        # Short paths now and then free a chain from a place where the likelihood is stiff.
        angle = most_angle / steps * (1 - 0.9 * self.rng.random((len(self.hyper), 1)) ** 3)
        cosine, sine = np.cos(angle), np.sin(angle)
        point = self.point
        velocity = self.rng.standard_normal(point.noise.shape)
        first_energy = _energy(point, velocity)
        with np.errstate(all="ignore"):
            for _ in range(steps):
                velocity = velocity + angle / 2 * point.force
                noise, velocity = cosine * point.noise + sine * velocity, cosine * velocity - sine * point.noise
                point = self._point(self.given, noise)
                velocity = velocity + angle / 2 * point.force
            is_taken = self._accepts(first_energy - _energy(point, velocity))
        self.point = self.point.where(is_taken, point)
        return is_taken

    def _point(self, given: Given, noise: Array) -> _Point:
        matrix, target, anchor = self.surrogate
        root = Root(given.rows, given.columns, self.scales)
        z, epsilon = noise[:, : len(anchor)], noise[:, len(anchor) :]
        with np.errstate(all="ignore"):
            prior_draw = root.times(z) + given.pull
            correction = _solved(given.inverse, prior_draw @ matrix.T + epsilon - target)
            field = prior_draw - root.covariance_times(correction @ matrix)
            # This is A x − y, since A K Aᵀ = M − I.
            miss = correction - epsilon
            log_likelihood, gradient = self.likelihood(field)
            left_over = log_likelihood - (self.tilt * field).sum(axis=1) + (miss**2).sum(axis=1) / 2
            gradient = gradient - self.tilt + miss @ matrix
            absorbed = _solved(given.inverse, root.covariance_times(gradient) @ matrix.T)
            force = np.hstack([root.transposed_times(gradient - absorbed @ matrix), -absorbed])
        return _Point(noise, field, np.where(np.isfinite(left_over), left_over, -np.inf), force)

    def _accepts(self, log_ratio: Array) -> Array:
        return log_ratio + self.rng.standard_exponential(len(log_ratio)) > 0


def _solved(inverse: Array, vectors: Array) -> Array:
    return (inverse @ vectors[..., None])[..., 0]


def _energy(point: _Point, velocity: Array) -> Array:
    return ((point.noise**2).sum(axis=1) + (velocity**2).sum(axis=1)) / 2 - point.left_over
