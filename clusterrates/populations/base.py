"""The interface of a population model."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.axes import STAR, Points, Region, overlap
from clusterrates.constants import SUN, YEAR
from clusterrates.populations.banded import banded_sum
from clusterrates.populations.quadrature import integrate
from clusterrates.sampling.parameters import Parameter

# Parameter values by name. All have one shape, which broadcasts against the coordinates.
Theta = Mapping[str, Array]
# From parameter vectors (data sets, walkers, parameters) to one value, or one for each planet, for each vector.
OfVectors = Callable[[Array], Array]

RATE_UNIT = "planets per star"
EARTH = {"period": YEAR, "radius": 1.0}
# Within 20% of Earth. A fit reports the density at Earth only if its domain reaches in here.
NEAR_EARTH = {axis: (0.8 * value, 1.2 * value) for axis, value in EARTH.items()}
# So that a piece of work stays in cache.
_VALUES_AT_ONCE = 60_000


@dataclass(frozen=True)
class Quantity:
    """A reported number, with one value for each parameter vector. `region` is where a rate applies.

    A headline is what the model is fitted for, and leads a summary.
    """

    values: Array
    unit: str
    region: Region | None = None
    is_bin: bool = False
    is_headline: bool = False


class Spread(NamedTuple):
    """The `values` (planets or 1, n) that each planet may truly have on one axis, and their `weights` (planets, n)."""

    values: Array
    weights: Array


class Population:
    """The rate density λ: planets per star, per unit of each axis, such as d²f / (dP dr).

    A model needs only `parameters` and `density`. Every other method follows from those, and a model overrides one
    where it knows a faster way or needs something else. They take parameter vectors of shape (..., parameters).
    """

    parameters: tuple[Parameter, ...] = ()
    # Columns of the star table that the density also depends on. They follow the two axes among its arguments.
    stellar_columns: tuple[str, ...] = ()
    # Bin edges by axis, for a model that ABC must compare with the candidates by its counts in bins.
    edges: dict[str, Array] | None = None
    # Values that `density` gets among the parameters, and that are not fitted.
    fixed: Mapping[str, float] = {}
    # Whether the density may be interpolated between a few nodes, if that is found to serve. Cells may not.
    is_smooth = True
    # Whether rates over the whole domain and over the paper's boxes mean something, and are reported unasked.
    has_totals = True
    # The width, in either axis's logarithm, of its narrowest possible feature, if that is known.
    finest_detail: float | None = None
    # The share of poisson.effective_samples that each of its quantities must have.
    share_of_samples = 1.0
    # The method by which it is fitted, unless another is asked for.
    usual_method = "poisson"

    def __init__(self, domain: Region) -> None:
        self.domain = dict(domain)

    @property
    def axes(self) -> tuple[str, ...]:
        """The coordinates that `density` takes: the orbit, the size, and then any stellar columns."""
        return (*self.domain, *self.stellar_columns)

    @property
    def title(self) -> str:
        """What summaries call it."""
        return type(self).__name__

    @property
    def field(self) -> Any:
        """The SmoothMap whose cells end each parameter vector, if there is one. It needs a sampler of its own."""
        return None

    @property
    def systems(self) -> Any:
        """The generator of whole systems, if the model is one. It needs each star's own detection."""
        return None

    def for_method(self, method: str) -> Population:
        """The model that a method fits in its name."""
        return self

    @property
    def reference_star(self) -> dict[str, float]:
        """The values of the stellar columns that hold unless others are given: the Sun's, where those are known."""
        names = {column: column.removeprefix(STAR) for column in self.stellar_columns}
        return {column: SUN[name] for column, name in names.items() if name in SUN}

    def density(self, theta: Theta, *args: Any, **kwargs: Any) -> Array:
        """`density(theta, period, radius)` is d²f / (dP dr), with periods in days and radii in Earth radii."""
        raise NotImplementedError(f"{type(self).__name__} must define density(theta, period, radius)")

    def with_parameters(self, parameters: Sequence[Parameter]) -> Self:
        """A copy whose parameters have other limits or starts."""
        model = copy(self)
        model.parameters = tuple(parameters)
        return model

    def with_fixed(self, values: Mapping[str, float]) -> Self:
        """A copy in which these parameters are held at these values."""
        model = self.with_parameters([parameter for parameter in self.parameters if parameter.name not in values])
        model.fixed = {**self.fixed, **values}
        return model

    # What is reported

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """Each parameter; F0, the rate in the domain; Gamma_earth; and the rate in each box on the model's axes."""
        reported = self.parameter_quantities(vectors)
        star = self.reference_star
        if "F0" not in reported and len(star) == len(self.stellar_columns):
            reported["F0"] = Quantity(self.integral(vectors, self.domain, star), RATE_UNIT, self.domain)
        if self.axes == tuple(EARTH) and overlap(self.domain, NEAR_EARTH):
            # d²f / (d ln P d ln r) = P r λ.
            gamma_earth = EARTH["period"] * EARTH["radius"] * self.at_points(vectors, EARTH)
            point = {axis: (value, value) for axis, value in EARTH.items()}
            reported["Gamma_earth"] = Quantity(gamma_earth, f"{RATE_UNIT} per ln period per ln radius", point)
        for name, box in boxes.items():
            if set(box) == set(self.domain) and len(star) == len(self.stellar_columns):
                reported[name] = Quantity(self.integral(vectors, box, star), RATE_UNIT, box)
        return reported

    def parameter_quantities(self, vectors: Array) -> dict[str, Quantity]:
        """The parameters themselves, with their units."""
        theta = self.named(vectors)
        return {parameter.name: Quantity(theta[parameter.name], parameter.unit) for parameter in self.parameters}

    def parameters_in(self, region: Region) -> set[str]:
        """The parameters that bear on the rate in a region. An axis that it leaves out is unlimited."""
        return {parameter.name for parameter in self.parameters}

    def rests_on_prior(self, vectors: Array, region: Region) -> bool:
        """Whether the prior, and not the data, gives much of the rate in a region, though none of its limits cuts."""
        return False

    def is_only_prior(self, nodes: Points) -> Array:
        """Where the density is only its prior, shape (orbit, size). A few parameters tie every place to the data."""
        return np.zeros([len(nodes[axis]) for axis in self.domain], bool)

    @property
    def degrees_of_freedom(self) -> float:
        """How many numbers the model takes from the data."""
        return len(self.parameters)

    # The density, and its integrals

    def named(self, vectors: Array, trailing: int = 0) -> Theta:
        """Vectors by parameter name, each with `trailing` more axes to broadcast along."""
        shape = vectors.shape[:-1] + (1,) * trailing
        theta = {parameter.name: vectors[..., index].reshape(shape) for index, parameter in enumerate(self.parameters)}
        return theta | {name: np.full(shape, value) for name, value in self.fixed.items()}

    def at_points(self, vectors: Array, points: Mapping[str, Any]) -> Array:
        """The density at coordinates that broadcast together, shape (..., their shape)."""
        coordinates = [np.asarray(points[axis], float) for axis in self.axes]
        shape = np.broadcast_shapes(*(values.shape for values in coordinates))
        density = self.density(self.named(vectors, len(shape)), *coordinates)
        return np.broadcast_to(density, (*vectors.shape[:-1], *shape))

    def on_grid(self, vectors: Array, nodes: Points) -> Array:
        """The density at every combination of the nodes, shape (..., orbit, size[, group of stars])."""
        orbit, size = self.domain
        if not self.stellar_columns:
            return self.at_points(vectors, {orbit: nodes[orbit][:, None], size: nodes[size]})
        groups = {column: nodes[column] for column in self.stellar_columns}
        return self.at_points(vectors, {orbit: nodes[orbit][:, None, None], size: nodes[size][:, None], **groups})

    def in_cells(self, vectors: Array, nodes: Points) -> Array:
        """Planets per star in the cell about each node, in the shape that `on_grid` gives."""
        widths = np.outer(*(trapezoid_weights(nodes[axis]) for axis in self.domain))
        return self.on_grid(vectors, nodes) * (widths[..., None] if self.stellar_columns else widths)

    def integral(self, vectors: Array, region: Region, star: Mapping[str, float] | None = None) -> Array:
        """Planets per star in a region, shape vectors.shape[:-1]. `star` gives each of the stellar columns."""
        orbit, size = self.domain

        def density(some: Array, orbit_nodes: Array, size_nodes: Array) -> Array:
            return self.at_points(some, {orbit: orbit_nodes[:, None], size: size_nodes, **(star or {})})

        flat = vectors.reshape(-1, vectors.shape[-1])
        return integrate(density, flat, (region[orbit], region[size]), self.finest_detail).reshape(vectors.shape[:-1])

    def integrals_along(
        self, vectors: Array, region: Region, star: Mapping[str, float], column: str, values: Array
    ) -> Array:
        """`integral` with each of these values in one stellar column, shape (..., values)."""
        return np.stack([self.integral(vectors, region, {**star, column: value}) for value in values], axis=-1)

    # The terms of the posterior, for many data sets at once. Vectors whose first axis has length 1 serve them all.

    def log_prior(self, vectors: Array) -> Array | float:
        """The logarithm of any factor by which the prior is not flat within its limits."""
        return 0.0

    def linear_features(self, stars: Points) -> dict[str, Array]:
        """For a model with a field: by parameter that ln λ is linear in, what it multiplies for these stars."""
        return {}

    def exposure(self, nodes: Points, completeness: Array) -> Array:
        """Completeness (data sets, orbit, size[, group]) times the trapezoid rule's weights on the two axes."""
        weights = np.outer(*(trapezoid_weights(nodes[axis]) for axis in self.domain))
        return completeness * weights.reshape(weights.shape + (1,) * (completeness.ndim - 3))

    def expected_count(self, nodes: Points, completeness: Array) -> OfVectors:
        """Λ = ∬ λ η, the mean number of detections, for η of shape (data sets or 1, orbit, size[, group])."""
        exposure = self.exposure(nodes, completeness).reshape(len(completeness), -1)

        def count(vectors: Array) -> Array:
            if len(vectors) == 1:
                pieces = np.array_split(
                    vectors[0], min(vectors.shape[1], vectors.shape[1] * exposure.shape[1] // _VALUES_AT_ONCE + 1)
                )
                return np.hstack([exposure @ self.on_grid(some, nodes).reshape(len(some), -1).T for some in pieces])
            counts = np.empty(vectors.shape[:2])
            # One data set at a time, so that its grids stay in cache.
            for index, walkers in enumerate(vectors):
                density = self.on_grid(walkers, nodes).reshape(len(walkers), -1)
                counts[index] = density @ exposure[index % len(exposure)]
            return counts

        return count

    def log_density_sum(self, planets: Points, weights: Array) -> OfVectors:
        """Σ weight × ln λ over the planets, for weights of shape (data sets, planets)."""
        return lambda vectors: weighted_log_sum(self.at_points(vectors, planets), weights)

    def blurred_log_sum(self, planets: Points, weights: Array, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """Σ weight × ln Σ blur × λ, where `blurs` (planets, nodes) spread the planets along the axes with errors."""
        at_planets = self.at_planets(planets, nodes, blurs)
        return lambda vectors: weighted_log_sum(at_planets(vectors), weights)

    def at_planets(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """Σ blur × λ for each planet, which is λ itself if there are no blurs: shape (data sets, walkers, planets)."""
        if not blurs:
            return lambda vectors: self.at_points(vectors, planets)
        orbit, size = (spread(axis, planets, nodes, blurs) for axis in self.domain)
        points = {axis: values[:, None, None] for axis, values in planets.items()}
        points |= dict(zip(self.domain, (orbit.values[:, :, None], size.values[:, None, :]), strict=True))
        shares_a_grid = len(blurs) == 2 and not self.stellar_columns
        from_grid = banded_sum(orbit.weights, size.weights) if shares_a_grid else None

        def of_some(walkers: Array) -> Array:
            if from_grid:
                return from_grid(self.on_grid(walkers, nodes))
            return (orbit.weights[:, None, :] @ self.at_points(walkers, points) @ size.weights[:, :, None])[..., 0, 0]

        values_each = orbit.weights.shape[1] * size.weights.shape[1] * (1 if from_grid else len(size.weights))

        def values(vectors: Array) -> Array:
            flat = vectors.reshape(-1, vectors.shape[-1])
            pieces = np.array_split(flat, min(len(flat), len(flat) * values_each // _VALUES_AT_ONCE + 1))
            return np.concatenate(list(map(of_some, pieces))).reshape(*vectors.shape[:-1], len(size.weights))

        return values

    def exact_draws(
        self, nodes: Points, completeness: Array, planets: Points, weights: Array, count: int, rng: np.random.Generator
    ) -> Array | None:
        """Posterior draws (data sets, count, parameters) where they have a closed form. Otherwise None, for MCMC."""
        return None

    # For a model that takes something from the data, apart from its parameters

    def informed_by(
        self, nodes: Points, completeness: Array, planets: Points, weights: Array, draws: int, rng: np.random.Generator
    ) -> Self:
        """The model, holding `draws` draws of whatever it takes from the data: one for each resample."""
        return self

    def concluded(self, vectors: Array, nodes: Points, completeness: Array) -> Self:
        """The model, holding whatever it takes from its own posterior and the completeness (orbit, size[, group])."""
        return self

    def for_resamples(self, resamples: Array | None) -> Self:
        """The informed model for data sets that are these resamples or, with None, for their mean."""
        return self

    def learned(self) -> dict[str, xr.Variable]:
        """What the informed model holds, to be kept as coordinates of its posterior."""
        return {}

    def restored(self, posterior: xr.Dataset) -> Self:
        """The informed model again, from the posterior that kept what it had learned."""
        return self


def spread(axis: str, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> Spread:
    """An axis's nodes with its blur or, if it has none, each planet's one measured value."""
    if axis in blurs:
        return Spread(nodes[axis][None], blurs[axis])
    return Spread(planets[axis][:, None], np.ones((len(planets[axis]), 1)))


def weighted_log_sum(values: Array, weights: Array) -> Array:
    """The sum of weights (data sets, n) times ln values (data sets, walkers, n). A zero with no weight is harmless."""
    logs = np.log(np.maximum(values, 1e-300))
    return weights @ logs[0].T if len(logs) == 1 else (logs @ weights[..., None])[..., 0]
