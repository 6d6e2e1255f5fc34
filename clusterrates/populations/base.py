"""The interface of a population model."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from clusterrates.arrays import Array, trapezoid_weights
from clusterrates.sampling.parameters import Parameter

# Ranges by axis, such as {"period": (50, 400), "radius": (0.75, 2.5)}.
Region = Mapping[str, tuple[float, float]]
# Parameter values by name. All have one shape, which broadcasts against the coordinates.
Theta = Mapping[str, Array]
# Coordinates by axis: the nodes of a grid, or one value for each planet.
Points = Mapping[str, Array]


class Population:
    """Planets per star, per day of period and per Earth radius.

    A model needs only `parameters` and `density`. The other methods follow from those, and a model overrides them
    where it knows a faster way. They take parameter vectors with any leading shape.
    """

    parameters: tuple[Parameter, ...] = ()
    axes: ClassVar[tuple[str, ...]] = ("period", "radius")
    # Whether the model says anything about regions other than those it was fitted in.
    has_derived_rates: ClassVar[bool] = True

    def __init__(self, domain: Region) -> None:
        self.domain = dict(domain)

    def density(self, theta: Theta, *args: Any, **kwargs: Any) -> Array:
        """`density(theta, period, radius)` is d²f / (dP dr), with periods in days and radii in Earth radii."""
        raise NotImplementedError(f"{type(self).__name__} must define density(theta, period, radius)")

    def named(self, vectors: Array, trailing: int = 0) -> Theta:
        """Vectors (..., parameters) by name, each with `trailing` more axes to broadcast along."""
        return {p.name: vectors[(..., index, *[None] * trailing)] for index, p in enumerate(self.parameters)}

    def at_points(self, vectors: Array, points: Points) -> Array:
        """The density at coordinates that broadcast together; their axes follow the vectors' leading ones."""
        coordinates = [np.asarray(points[axis], float) for axis in self.axes]
        shape = np.broadcast_shapes(*(values.shape for values in coordinates))
        density = self.density(self.named(vectors, len(shape)), *coordinates)
        return np.broadcast_to(density, (*vectors.shape[:-1], *shape))

    def on_grid(self, vectors: Array, nodes: Points) -> Array:
        """The density on the grid of these nodes."""
        return self.at_points(vectors, dict(zip(self.axes, np.ix_(*(nodes[axis] for axis in self.axes)), strict=True)))

    def integral(self, vectors: Array, region: Region) -> Array:
        """Planets per star in a region, by Gauss-Legendre quadrature in the logarithms."""
        unit_nodes, unit_weights = np.polynomial.legendre.leggauss(32)
        nodes = {axis: low * (high / low) ** ((unit_nodes + 1) / 2) for axis, (low, high) in region.items()}
        period, radius = (
            unit_weights * nodes[axis] * np.log(region[axis][1] / region[axis][0]) / 2 for axis in self.axes
        )
        flat = vectors.reshape(-1, vectors.shape[-1])
        pieces = np.array_split(flat, len(flat) // 128 + 1)
        return np.concatenate([self.on_grid(piece, nodes) @ radius @ period for piece in pieces]).reshape(
            vectors.shape[:-1]
        )

    def expected_count(self, nodes: Points, completeness: Array) -> Callable[[Array], Array]:
        """For completeness (data sets, *grid): a function from vectors (data sets, walkers, k) to mean detections."""
        exposure = self.exposure(nodes, completeness).reshape(len(completeness), -1, 1)

        def count(vectors: Array) -> Array:
            each = np.broadcast_to(exposure, (len(vectors), *exposure.shape[1:]))
            return np.array(
                [
                    self.on_grid(walkers, nodes).reshape(len(walkers), -1) @ weights[:, 0]
                    for walkers, weights in zip(vectors, each, strict=True)
                ]
            )

        return count

    def log_density_sum(self, planets: Points, weights: Array) -> Callable[[Array], Array]:
        """For weights (data sets, planets): a function from vectors to the weighted sum of the log-densities."""
        return lambda vectors: weighted_log_sum(self.at_points(vectors, planets), weights)

    def blurred_density(self, period: Array, radius_nodes: Array, blur: Array) -> Callable[[Array], Array]:
        """For blur (planets, radius nodes): a function from vectors to each planet's sum of blur times density."""
        points = {"period": period[:, None], "radius": radius_nodes}
        return lambda vectors: np.array([np.einsum("wpr,pr->wp", self.at_points(row, points), blur) for row in vectors])

    def exposure(self, nodes: Points, completeness: Array) -> Array:
        """Completeness times trapezoid weights on the first two axes. Any further axis counts groups of stars."""
        weights = np.outer(*(trapezoid_weights(nodes[axis]) for axis in self.axes[:2]))
        return completeness * weights.reshape(*weights.shape, *[1] * (len(self.axes) - 2))


def weighted_log_sum(values: Array, weights: Array) -> Array:
    """The sum of weights (data sets, n) times ln values (data sets, walkers, n). A zero with no weight is harmless."""
    return (np.log(np.maximum(values, 1e-300)) @ weights[..., None])[..., 0]
