"""The posterior of a map, and of any trends with it, in the terms that `sampling.field` takes.

The latent vector x holds the field's cells, and then the *linear* parameters: those that ln λ is linear in, which are
the map's mean and any slopes. The amplitude and the length scales are the hyperparameters, in logits.
"""

import numpy as np
from scipy import sparse

from clusterrates.arrays import Array
from clusterrates.axes import Points
from clusterrates.inference.observations import Observations
from clusterrates.populations.base import Population
from clusterrates.sampling.field import Root
from clusterrates.sampling.parameters import Prior

# The linear parameters have flat priors. The sampler gives them Gaussian ones, which the likelihood takes off again.
# With these σ, each can change ln λ by about this much.
_LINEAR_REACH = 2.0


class FieldPosterior:
    """For observations, and weights (data sets, planets). It measures x in the same way as any that it is `like`."""

    def __init__(
        self, model: Population, observed: Observations, weights: Array, like: "FieldPosterior | None" = None
    ) -> None:
        self.model = model
        self.map = model.field
        self.hyper_prior = Prior([own for own in model.parameters if own.name in self.map.log_normals])
        self.linear_prior = Prior([own for own in model.parameters if own.name not in self.map.log_normals])

        by_cell = self.map.cell_completeness(observed.nodes, observed.completeness)
        by_group = by_cell if by_cell.ndim == 3 else by_cell[..., None]
        self.group_features, log_fixed = self._linear_terms(observed.nodes, by_group.shape[-1])
        self.completeness = by_group * np.exp(log_fixed)
        self.summed_features = weights @ self._linear_terms(observed.planets, weights.shape[1])[0]
        self.shares = self.map.planet_shares(observed.planets, observed.nodes, observed.blurs)
        self.weights = weights
        if not observed.blurs:
            # Planets with no errors enter only through the number in each cell.
            self.weights = weights @ (self.shares > 0)
            self.shares = sparse.eye_array(self.map.cells, format="csr")
        self.shares_by_cell = self.shares.T.tocsr()
        self.is_mean = np.array([name == "mean" for name in self.linear_prior.names], bool)
        # With no candidates, a flat prior on the mean would make any limit on the rate far too low.
        self.summed_features = self.summed_features + np.outer(np.maximum(0, 1 - weights.sum(axis=1)), self.is_mean)

        self.typical_features = np.average(self.group_features, axis=0, weights=self.completeness.sum(axis=(0, 1)))
        self.origin: Array
        self.scales: Array
        self.origin, self.scales = (like.origin, like.scales) if like else self._linear_frame(weights)

    def likelihood(self, latent: Array) -> tuple[Array, Array]:
        """ln L and its gradient for x of shape (data sets, n). With one data set, x may have any number of rows."""
        rates = np.exp(latent[:, : self.map.cells])
        offsets = latent[:, self.map.cells :]
        linear = self.origin + offsets
        group_factors = np.exp(linear @ self.group_features.T)
        if len(self.completeness) == 1:
            by_cell = rates * (group_factors @ self.completeness[0].T)
            by_group = group_factors * (rates @ self.completeness[0])
        else:
            by_cell = rates * (self.completeness @ group_factors[..., None])[..., 0]
            by_group = group_factors * (rates[:, None] @ self.completeness)[:, 0]

        at_planets = np.maximum((self.shares @ rates.T).T, 1e-300)
        planets_term = (self.weights * np.log(at_planets)).sum(axis=1) + (self.summed_features * linear).sum(axis=1)
        found_in_cells = rates * (self.shares_by_cell @ (self.weights / at_planets).T).T
        value = planets_term - by_group.sum(axis=1) + ((offsets / self.scales) ** 2).sum(axis=1) / 2
        linear_gradient = self.summed_features - by_group @ self.group_features + offsets / self.scales**2
        is_allowed = self.linear_prior.contains(linear)
        return np.where(is_allowed, value, -np.inf), np.hstack([found_in_cells - by_cell, linear_gradient])

    def root(self, logits: Array) -> Root:
        """The root of the prior's covariance at hyperparameters (n, hyperparameters)."""
        rows, columns = self.map.covariance_roots(self._named(logits))
        return Root(rows, columns, self.scales)

    def log_hyperprior(self, logits: Array) -> Array:
        """The log-density (n,) of the hyperparameters' logits."""
        of_values = self.map.log_hyperprior(self._named(logits))
        return self.hyper_prior.in_logits(lambda values: of_values)(logits)

    def anchor(self, latent: Array) -> Array:
        """The x whose rates are the mean of these draws' (n, latent), for a typical star."""
        linear = latent[:, self.map.cells :]
        mean_linear = linear.mean(axis=0)
        log_rates = latent[:, : self.map.cells] + ((linear - mean_linear) @ self.typical_features)[:, None]
        return np.concatenate([np.log(np.exp(log_rates).mean(axis=0)), mean_linear])

    def vectors(self, logits: Array, latent: Array) -> Array:
        """The model's parameter vectors, from hyperparameters and x that have the same leading shape."""
        names = [*self.hyper_prior.names, *self.linear_prior.names]
        values = np.concatenate([self.hyper_prior.from_logit(logits), self.origin + latent[..., self.map.cells :]], -1)
        in_order = values[..., [names.index(parameter.name) for parameter in self.model.parameters]]
        return np.concatenate([in_order, latent[..., : self.map.cells]], axis=-1)

    def _named(self, logits: Array) -> dict[str, Array]:
        fixed = {name: np.full(len(logits), value) for name, value in self.model.fixed.items()}
        return fixed | dict(zip(self.hyper_prior.names, self.hyper_prior.from_logit(logits).T, strict=True))

    def _linear_terms(self, stars: Points, count: int) -> tuple[Array, Array]:
        """For so many stars: what each free linear parameter multiplies (count, free), and the fixed ones' sum."""
        features = self.model.linear_features(stars)
        free = np.zeros((count, len(self.linear_prior.names)))
        for position, name in enumerate(self.linear_prior.names):
            free[:, position] = features[name]
        fixed = sum(value * features[name] for name, value in self.model.fixed.items() if name in features)
        return free, np.broadcast_to(fixed, count)

    def _linear_frame(self, weights: Array) -> tuple[Array, Array]:
        """The centre and σ of the linear parameters' Gaussians. A flat map there gives the observed number."""
        origin = self.linear_prior.start.copy()
        expected = self.completeness.mean(axis=0).sum(axis=0) @ np.exp(self.group_features @ origin)
        origin[self.is_mean] += np.log(max(1, weights.sum(axis=1).mean()) / expected)
        room = self.linear_prior.high - self.linear_prior.low
        origin = origin.clip(self.linear_prior.low + 0.01 * room, self.linear_prior.high - 0.01 * room)
        scatter = np.where(self.is_mean, 1, self.group_features.std(axis=0))
        scales = _LINEAR_REACH / scatter
        # The mean is the reference star's, which a slope moves away from the typical star's.
        scales[self.is_mean] += np.abs(self.typical_features * scales)[~self.is_mean].sum()
        return origin, scales
