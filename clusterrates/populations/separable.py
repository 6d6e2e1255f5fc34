"""Models that are F0 times one normalised shape for each axis."""

from collections.abc import Callable
from math import prod
from typing import ClassVar

import numpy as np

from clusterrates.arrays import Array
from clusterrates.populations.base import Points, Population, Region, Theta
from clusterrates.populations.shapes import BrokenPower, Power, Shape, TwoPeaks
from clusterrates.sampling.parameters import Parameter

RATE_UNIT = "planets per star"


class Separable(Population):
    """F0 is the number of planets per star in the domain."""

    shapes: ClassVar[dict[str, Shape]]

    def __init__(self, domain: Region) -> None:
        super().__init__(domain)
        self.parameters = (
            Parameter("F0", 0, 5, 0.45, RATE_UNIT),
            *(parameter for axis, shape in self.shapes.items() for parameter in shape.parameters(*domain[axis])),
        )

    def _unnormalised(self, theta: Theta, region: Region) -> Array:
        return np.asarray(prod(self.shapes[axis].integral(theta, *region[axis]) for axis in self.axes[:2]))

    def amplitude(self, theta: Theta) -> Array:
        return theta["F0"] / self._unnormalised(theta, self.domain)

    def density(self, theta: Theta, *coordinates: Array) -> Array:
        factors = (self.shapes[axis].value(theta, x) for axis, x in zip(self.axes, coordinates, strict=True))
        return prod(factors, start=self.amplitude(theta))

    def integral(self, vectors: Array, region: Region) -> Array:
        theta = self.named(vectors)
        return self.amplitude(theta) * self._unnormalised(theta, region)

    def expected_count(self, nodes: Points, completeness: Array) -> Callable[[Array], Array]:
        first, *others = self.axes
        exposure = self.exposure(nodes, completeness).reshape(*completeness.shape[:2], -1)

        def count(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            total = self.shapes[first].value(theta, nodes[first]) @ exposure
            for axis in others:
                factor = self.shapes[axis].value(theta, nodes[axis])
                total = np.einsum("ewa,ewab->ewb", factor, total.reshape(*factor.shape, -1))
            return (self.amplitude(theta) * total)[..., 0]

        return count

    def log_density_sum(self, planets: Points, weights: Array) -> Callable[[Array], Array]:
        sums = [self.shapes[axis].log_sum(planets[axis], weights) for axis in self.axes]
        count = weights.sum(axis=1, keepdims=True)

        def total(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            return count * np.log(self.amplitude(theta)[..., 0]) + sum(log_sum(theta) for log_sum in sums)

        return total

    def blurred_density(self, period: Array, radius_nodes: Array, blur: Array) -> Callable[[Array], Array]:
        def density(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            along_radius = self.amplitude(theta) * self.shapes["radius"].value(theta, radius_nodes)
            return self.shapes["period"].value(theta, period) * (along_radius @ blur.T)

        return density


_RADIUS, _PERIOD = Power("alpha", 0.7), Power("beta", -0.8)
_BROKEN_RADIUS = BrokenPower("alpha", (1.5, -0.5), "radius", "R_earth")
_BROKEN_PERIOD = BrokenPower("beta", (-0.3, -1.3), "period", "d")


class PowerLaw(Separable):
    """Equation 2 of Bryson et al. 2020: radius**alpha times period**beta."""

    shapes: ClassVar = {"radius": _RADIUS, "period": _PERIOD}


class BrokenInRadius(Separable):
    shapes: ClassVar = {"radius": _BROKEN_RADIUS, "period": _PERIOD}


class BrokenInPeriod(Separable):
    shapes: ClassVar = {"radius": _RADIUS, "period": _BROKEN_PERIOD}


class BrokenPowerLaw(Separable):
    shapes: ClassVar = {"radius": _BROKEN_RADIUS, "period": _BROKEN_PERIOD}


class RadiusValley(Separable):
    shapes: ClassVar = {"radius": TwoPeaks(), "period": _PERIOD}
