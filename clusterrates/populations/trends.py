"""Any model, times a factor for each of some columns of the star table: λ(planet, star) = λ(planet) g(star)."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, OfVectors, Population, Quantity
from clusterrates.sampling.parameters import Parameter

# Stands for a limit of a slope's prior until the stars are known.
_UNSET = 1e9
# The default prior then lets the rate change by e to this power over one σ of the stars.
_STEEPEST = 6.0
# The stars' shares of the completeness are kept as a few patterns, which give them to this precision.
_PATTERN_PRECISION = 2e-3


@dataclass(frozen=True)
class Trend:
    """The factor 10^(slope × (x − reference)) if the `form` is "exponential", and (x / reference)^slope for "power".

    x is the star's value, which the model knows as `column`. The parameter is named `slope`.
    """

    column: str
    slope: str
    form: str
    reference: float

    def feature(self, x: Array) -> Array:
        """ln of the factor for a slope of 1."""
        if self.form == "exponential":
            return np.log(10) * (x - self.reference)
        if (x <= 0).any():
            raise InputError(f'A power of {self.column} needs values above 0, got {x.min():g}. Use "exponential".')
        return np.log(x / self.reference)


class WithTrends(Population):
    """The parameters are the `base` model's, for a star with the reference values, and then each trend's slope.

    A rate's flat prior is on the rate of the survey's typical star. Otherwise it would pull on the slope, wherever the
    reference lies far from the stars.
    """

    def __init__(self, base: Population, trends: Sequence[Trend]) -> None:
        super().__init__(base.domain)
        self.base = base
        self.trends = tuple(trends)
        self.stellar_columns = tuple(dict.fromkeys([*base.stellar_columns, *(trend.column for trend in trends)]))
        self.is_smooth = base.is_smooth
        self.has_totals = base.has_totals
        self.share_of_samples = base.share_of_samples
        self.parameters = (*base.parameters, *(Parameter(trend.slope, -_UNSET, _UNSET, 0.0) for trend in trends))
        self.fixed = base.fixed
        self.typical_features = np.zeros(len(trends))

    @property
    def title(self) -> str:
        """The base model's, with the columns."""
        return f"{self.base.title} with a trend in {' and '.join(trend.column for trend in self.trends)}"

    @property
    def field(self) -> Any:
        """The base model's."""
        return self.base.field

    @property
    def reference_star(self) -> dict[str, float]:
        """Where every factor is 1."""
        return self.base.reference_star | {trend.column: trend.reference for trend in self.trends}

    @property
    def degrees_of_freedom(self) -> float:
        """The base model's, and the slopes."""
        return self.base.degrees_of_freedom + len(self._slope_positions)

    def with_fixed(self, values: Mapping[str, float]) -> Self:
        """A copy in which these parameters, the base model's or slopes, are held at these values."""
        model = super().with_fixed(values)
        slopes = {trend.slope for trend in self.trends}
        model.base = self.base.with_fixed({name: value for name, value in values.items() if name not in slopes})
        return model

    def features(self, stars: Mapping[str, Any]) -> Array:
        """Each trend's feature for these stars' values, which broadcast together: shape (..., trends)."""
        features = (trend.feature(np.asarray(stars[trend.column], float)) for trend in self.trends)
        return np.stack(np.broadcast_arrays(*features), axis=-1)

    def factor(self, vectors: Array, stars: Mapping[str, Any]) -> Array:
        """g, with shape (*vectors.shape[:-1], *the shape of the stars' values)."""
        return np.exp(np.tensordot(self._slopes(vectors), self.features(stars), (-1, -1)))

    def at_points(self, vectors: Array, points: Mapping[str, Any]) -> Array:
        """The base model's density times g."""
        dimensions = max(np.ndim(points[axis]) for axis in self.axes)
        alike = {axis: np.array(points[axis], float, ndmin=dimensions) for axis in self.axes}
        return self.base.at_points(self._of_base(vectors), alike) * self.factor(vectors, alike)

    def in_cells(self, vectors: Array, nodes: Points) -> Array:
        """The base model's, times each group's g."""
        cells = self.base.in_cells(self._of_base(vectors), nodes)
        by_group = cells if self.base.stellar_columns else cells[..., None]
        return by_group * self.factor(vectors, nodes)[..., None, None, :]

    def integral(self, vectors: Array, region: Region, star: Mapping[str, float] | None = None) -> Array:
        """The base model's times g."""
        star = self.reference_star | dict(star or {})
        own = {column: star[column] for column in self.base.stellar_columns}
        return self.base.integral(self._of_base(vectors), region, own) * self.factor(vectors, star)

    def integrals_along(
        self, vectors: Array, region: Region, star: Mapping[str, float], column: str, values: Array
    ) -> Array:
        """One integral, times each g."""
        if column in self.base.stellar_columns:
            return super().integrals_along(vectors, region, star, column, values)
        for_reference = self.integral(vectors, region, {own: star[own] for own in self.base.stellar_columns})
        return for_reference[..., None] * self.factor(vectors, {**star, column: values})

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The base model's, for the reference star, and the slopes."""
        star = {trend.column: (trend.reference, trend.reference) for trend in self.trends}
        reported = self.base.quantities(self._of_base(vectors), boxes)
        for name, quantity in reported.items():
            if quantity.unit.startswith(RATE_UNIT) and not quantity.is_bin:
                reported[name] = replace(quantity, region={**(quantity.region or self.domain), **star})
        own = self.parameter_quantities(vectors)
        return reported | {name: replace(own[name], is_headline=True) for name in self._free_slopes}

    def parameters_in(self, region: Region) -> set[str]:
        """The base model's, and the slopes."""
        return self.base.parameters_in(region) | set(self._free_slopes)

    def rests_on_prior(self, vectors: Array, region: Region) -> bool:
        """As the base model does."""
        return self.base.rests_on_prior(self._of_base(vectors), region)

    def is_only_prior(self, nodes: Points) -> Array:
        """Where the base model is."""
        return self.base.is_only_prior(nodes)

    def log_prior(self, vectors: Array) -> Array | float:
        """The Jacobian from the typical star's rates to the reference star's."""
        rates = sum(parameter.unit == RATE_UNIT for parameter in self.parameters)
        return self.base.log_prior(self._of_base(vectors)) + rates * (self._slopes(vectors) @ self.typical_features)

    def linear_features(self, stars: Points) -> dict[str, Array]:
        """The base model's, and each trend's."""
        return self.base.linear_features(stars) | {own.slope: own.feature(stars[own.column]) for own in self.trends}

    def expected_count(self, nodes: Points, completeness: Array) -> OfVectors:
        """Σ g × the base model's count, over the groups of stars."""
        if self.base.stellar_columns:
            return super().expected_count(nodes, completeness)
        patterns = _patterns(completeness.mean(axis=0))
        by_pattern = np.moveaxis(completeness @ patterns.T, -1, 0)
        one_by_one = [self.base.expected_count(nodes, own) for own in by_pattern]
        # Vectors that all data sets share need the base model's density only once, for every pattern.
        at_once = Population.expected_count(self.base, nodes, by_pattern.reshape(-1, *by_pattern.shape[2:]))

        def total(vectors: Array) -> Array:
            of_base = self._of_base(vectors)
            if len(vectors) == 1 and self.is_smooth:
                counts = at_once(of_base).reshape(len(patterns), len(completeness), -1)
            else:
                counts = np.array([count(of_base) for count in one_by_one])
            return (np.moveaxis(self.factor(vectors, nodes) @ patterns.T, -1, 0) * counts).sum(axis=0)

        return total

    def log_density_sum(self, planets: Points, weights: Array) -> OfVectors:
        """The base model's, and the hosts' ln g."""
        return self._with_hosts(self.base.log_density_sum(planets, weights), planets, weights)

    def blurred_log_sum(self, planets: Points, weights: Array, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """The base model's, and the hosts' ln g."""
        return self._with_hosts(self.base.blurred_log_sum(planets, weights, nodes, blurs), planets, weights)

    def at_planets(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """The base model's times each host's g."""
        of_base = self.base.at_planets(planets, nodes, blurs)
        return lambda vectors: of_base(self._of_base(vectors)) * self.factor(vectors, planets)

    def informed_by(
        self, nodes: Points, completeness: Array, planets: Points, weights: Array, draws: int, rng: np.random.Generator
    ) -> Self:
        """The model that knows the survey's typical star, and has default priors to suit the stars' scatter."""
        for_base = completeness if self.base.stellar_columns else completeness.sum(axis=-1)
        model = self._with_base(self.base.informed_by(nodes, for_base, planets, weights, draws, rng))
        features, by_group = self.features(nodes), completeness.sum(axis=(0, 1))
        model.typical_features = np.average(features, axis=0, weights=by_group)
        scatter = np.sqrt(np.average((features - model.typical_features) ** 2, axis=0, weights=by_group))
        scatter_of = {trend.slope: own for trend, own in zip(self.trends, scatter, strict=True)}
        return model.with_parameters([_within_reach(own, scatter_of.get(own.name)) for own in self.parameters])

    def concluded(self, vectors: Array, nodes: Points, completeness: Array) -> Self:
        """The model whose base has concluded, from the completeness times a typical g."""
        typical = np.median(self.factor(vectors, nodes).reshape(-1, completeness.shape[-1]), axis=0)
        for_base = completeness * typical if self.base.stellar_columns else completeness @ typical
        return self._with_base(self.base.concluded(self._of_base(vectors), nodes, for_base))

    def for_resamples(self, resamples: Array | None) -> Self:
        """With the base model for these resamples."""
        return self._with_base(self.base.for_resamples(resamples))

    def learned(self) -> dict[str, xr.Variable]:
        """The base model's."""
        return self.base.learned()

    def restored(self, posterior: xr.Dataset) -> Self:
        """With the base model restored."""
        return self._with_base(self.base.restored(posterior))

    @property
    def _free_slopes(self) -> list[str]:
        return [trend.slope for trend in self.trends if trend.slope not in self.fixed]

    @property
    def _slope_positions(self) -> range:
        return range(len(self.base.parameters), len(self.parameters))

    def _of_base(self, vectors: Array) -> Array:
        return np.delete(vectors, self._slope_positions, axis=-1)

    def _slopes(self, vectors: Array) -> Array:
        theta = self.named(vectors)
        return np.stack([theta[trend.slope] for trend in self.trends], axis=-1)

    def _with_base(self, base: Population) -> Self:
        model = copy(self)
        model.base = base
        return model

    def _with_hosts(self, of_base: OfVectors, planets: Points, weights: Array) -> Callable[[Array], Array]:
        summed_features = (weights @ self.features(planets))[..., None]
        return lambda vectors: of_base(self._of_base(vectors)) + (self._slopes(vectors) @ summed_features)[..., 0]


def _within_reach(parameter: Parameter, scatter: float | None) -> Parameter:
    """A slope with default limits, for a feature with this scatter. Any other parameter is left as it is."""
    if scatter is None or parameter.high != _UNSET:
        return parameter
    if not scatter > 1e-12:
        raise InputError(f"{parameter.name} cannot be fitted: all the stars have the same value. Remove the trend.")
    return parameter.between(-_STEEPEST / scatter, _STEEPEST / scatter)


def _patterns(completeness: Array) -> Array:
    """Orthonormal rows (patterns, groups) that span how completeness (orbit, size, groups) is shared among the groups.

    The shares change smoothly from node to node, so a few patterns do the work of many groups.
    """
    by_node = completeness.reshape(-1, completeness.shape[-1])
    total = np.abs(by_node).sum(axis=1, keepdims=True)
    shares = by_node / (total + 1e-3 * total.mean())
    # The first pattern is even, so that the count is exact where there is no trend.
    even = np.full((1, shares.shape[1]), shares.shape[1] ** -0.5)
    _, strengths, patterns = np.linalg.svd(shares - shares @ even.T @ even, full_matrices=False)
    left_over = np.sqrt(np.cumsum(strengths[::-1] ** 2)[::-1])
    return np.vstack([even, patterns[left_over > _PATTERN_PRECISION * np.linalg.norm(shares)]])
