"""The posterior of a map, and of any trends with it, in the terms that `sampling.field` takes.

The latent vector x holds the field's cells, and then the *linear* parameters, which are the slopes of any trends. The
amplitude and the length scales are the hyperparameters, in logits. The map's mean is integrated out: given the rest,
the expected number of candidates has a gamma posterior, from which the mean is drawn afterwards.
"""

import numpy as np
from scipy import sparse

from clusterrates.arrays import Array
from clusterrates.axes import Points
from clusterrates.errors import InputError
from clusterrates.inference.observations import Observations
from clusterrates.populations.base import Population
from clusterrates.populations.field import MEAN
from clusterrates.sampling.field import Root
from clusterrates.sampling.parameters import Prior

# The linear parameters have flat priors. The sampler gives them Gaussian ones, which the likelihood takes off again.
# With these σ, each can change ln λ by about this much.
_LINEAR_REACH = 2.0


class FieldPosterior:
    """For observations, and weights (data sets, planets). It measures x in the same way as any that it is `like`."""

    def __init__(
        self, model: Population, observed: Observations, weights: Array, like: FieldPosterior | None = None
    ) -> None:
        self.model = model
        self.map = model.field
        self.hyper_prior = Prior([own for own in model.parameters if own.name in self.map.log_normals])
        self.linear_prior = Prior(
            [own for own in model.parameters if own.name not in {*self.map.log_normals, MEAN.name}]
        )
        if not any((own.name, own.low, own.high) == (MEAN.name, MEAN.low, MEAN.high) for own in model.parameters):
            raise InputError("A map's mean is set by the number of candidates. Remove it from `priors` and `fixed`.")

        by_cell = self.map.cell_completeness(observed.nodes, observed.completeness)
        by_group = by_cell if by_cell.ndim == 3 else by_cell[..., None]
        self.group_features, log_fixed = self._linear_terms(observed.nodes, by_group.shape[-1])
        self.completeness = by_group * np.exp(log_fixed)
        self.summed_features = weights @ self._linear_terms(observed.planets, weights.shape[1])[0]
        self.shares = self.map.planet_shares(observed.planets, observed.nodes, observed.blurs)
        self.weights = weights
        self.counts = weights.sum(axis=1)
        if not observed.blurs:
            # Planets with no errors enter only through the number in each cell.
            self.weights = weights @ (self.shares > 0)
            self.shares = sparse.eye_array(self.map.cells, format="csr")
        self.shares_by_cell = self.shares.T.tocsr()

        self.origin = self.linear_prior.start
        self.scales: Array = like.scales if like else _LINEAR_REACH / self.group_features.std(axis=0)

    def likelihood(self, latent: Array) -> tuple[Array, Array]:
        """ln L and its gradient for x of shape (data sets, n). With one data set, x may have any number of rows."""
        rates, by_cell, by_group = self._for_a_mean_of_zero(latent)
        offsets = latent[:, self.map.cells :]
        linear = self.origin + offsets
        expected = by_group.sum(axis=1)
        at_planets = np.maximum((self.shares @ rates.T).T, 1e-300)
        planets_term = (self.weights * np.log(at_planets)).sum(axis=1) + (self.summed_features * linear).sum(axis=1)
        value = planets_term - self.counts * np.log(expected) + ((offsets / self.scales) ** 2).sum(axis=1) / 2

        to_observed = (self.counts / expected)[:, None]
        found_in_cells = rates * (self.shares_by_cell @ (self.weights / at_planets).T).T
        linear_gradient = self.summed_features - to_observed * by_group @ self.group_features + offsets / self.scales**2
        gradient = np.hstack([found_in_cells - to_observed * by_cell, linear_gradient])
        return np.where(self.linear_prior.contains(linear), value, -np.inf), gradient

    def root(self, logits: Array) -> Root:
        """The root of the prior's covariance at hyperparameters (n, hyperparameters)."""
        rows, columns = self.map.covariance_roots(self._named(logits))
        return Root(rows, columns, self.scales)

    def log_hyperprior(self, logits: Array) -> Array:
        """The log-density (n,) of the hyperparameters' logits."""
        of_values = self.map.log_hyperprior(self._named(logits))
        return self.hyper_prior.in_logits(lambda values: of_values)(logits)

    def anchor(self, latent: Array) -> Array:
        """The x that shares the candidates among the cells as these draws (n, latent) do on average."""
        rates, _, by_group = self._for_a_mean_of_zero(latent)
        linear = latent[:, self.map.cells :]
        mean_linear = linear.mean(axis=0)
        typical_features = np.average(self.group_features, axis=0, weights=by_group.mean(axis=0))
        scale = np.exp((linear - mean_linear) @ typical_features) / by_group.sum(axis=1)
        log_rates = np.log(scale @ rates)
        return np.concatenate([log_rates - log_rates.mean(), mean_linear])

    def vectors(self, logits: Array, latent: Array, rng: np.random.Generator) -> Array:
        """The model's parameter vectors, from hyperparameters and x for each data set, with a draw of the mean."""
        # With no candidates, a flat prior on the mean would make any limit on the rate far too low.
        expected = rng.gamma(np.maximum(self.counts, 1), size=len(latent))
        mean = np.log(expected / self._for_a_mean_of_zero(latent)[2].sum(axis=1))
        names = [MEAN.name, *self.hyper_prior.names, *self.linear_prior.names]
        values = np.column_stack([mean, self.hyper_prior.from_logit(logits), self.origin + latent[:, self.map.cells :]])
        in_order = values[:, [names.index(parameter.name) for parameter in self.model.parameters]]
        return np.hstack([in_order, latent[:, : self.map.cells]])

    def _for_a_mean_of_zero(self, latent: Array) -> tuple[Array, Array, Array]:
        """The cells' rates, and the expected candidates by cell and by group of stars."""
        rates = np.exp(latent[:, : self.map.cells])
        group_factors = np.exp((self.origin + latent[:, self.map.cells :]) @ self.group_features.T)
        if len(self.completeness) == 1:
            completeness = self.completeness[0]
            return rates, rates * (group_factors @ completeness.T), group_factors * (rates @ completeness)
        by_cell = rates * (self.completeness @ group_factors[..., None])[..., 0]
        return rates, by_cell, group_factors * (rates[:, None] @ self.completeness)[:, 0]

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
