"""Models that are F0 times one normalised shape for each axis."""

from collections.abc import Mapping
from math import prod

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, OfVectors, Population, Theta
from clusterrates.populations.shapes import BrokenPower, Power, Shape, Turnover, TwoPeaks
from clusterrates.sampling.parameters import Parameter

# No rate that a survey can measure comes near this many planets a star.
HIGHEST_RATE = 1e6


class Separable(Population):
    """F0 is the number of planets per star in the domain. A subclass gives the shapes."""

    def __init__(self, domain: Region) -> None:
        super().__init__(domain)
        self.shapes = self.make_shapes(*self.domain)
        parameters = [Parameter("F0", 0, 5, 0.45, RATE_UNIT, widest=(0, HIGHEST_RATE))]
        for axis, shape in self.shapes.items():
            # A factor in a stellar column has no domain.
            parameters += shape.parameters(*self.domain.get(axis, (np.nan, np.nan)))
        self.parameters = tuple(parameters)

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """The shape along each axis and stellar column, by its name, in the order of the parameters."""
        raise NotImplementedError(f"{type(self).__name__} must define make_shapes(orbit, size)")

    def amplitude(self, theta: Theta) -> Array:
        """The factor that makes the shapes' product integrate to F0 over the domain."""
        return theta["F0"] / self._shapes_integral(theta, self.domain)

    def density(self, theta: Theta, *coordinates: Array) -> Array:
        """The amplitude times each shape."""
        factors = (self.shapes[axis].value(theta, x) for axis, x in zip(self.axes, coordinates, strict=True))
        return prod(factors, start=self.amplitude(theta))

    def integral(self, vectors: Array, region: Region, star: Mapping[str, float] | None = None) -> Array:
        """The product of the shapes' own integrals."""
        theta = self.named(vectors)
        stellar = [self.shapes[column].value(theta, np.asarray(value)) for column, value in (star or {}).items()]
        return prod(stellar, start=self.amplitude(theta) * self._shapes_integral(theta, region))

    def expected_count(self, nodes: Points, completeness: Array) -> OfVectors:
        """One matrix product for each axis."""
        orbit, *others = self.axes
        exposure = self.exposure(nodes, completeness).reshape(*completeness.shape[:2], -1)

        def count(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            total = self.shapes[orbit].value(theta, nodes[orbit]) @ exposure
            for axis in others:
                factor = self.shapes[axis].value(theta, nodes[axis])
                total = np.einsum("ewa,ewab->ewb", factor, total.reshape(len(total), *factor.shape[1:], -1))
            return (self.amplitude(theta) * total)[..., 0]

        return count

    def log_density_sum(self, planets: Points, weights: Array) -> OfVectors:
        """One sum for each shape."""
        return self.blurred_log_sum(planets, weights, {}, {})

    def blurred_log_sum(self, planets: Points, weights: Array, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """Each shape is blurred by itself."""
        log_sums = [
            shape.blurred_log_sum(nodes[axis], blurs[axis], weights)
            if axis in blurs
            else shape.log_sum(planets[axis], weights)
            for axis, shape in self.shapes.items()
        ]
        count = weights.sum(axis=1, keepdims=True)

        def total(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            return count * np.log(self.amplitude(theta)[..., 0]) + sum(log_sum(theta) for log_sum in log_sums)

        return total

    def at_planets(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """The product of the shapes, each blurred by itself."""

        def values(vectors: Array) -> Array:
            theta = self.named(vectors, 1)
            factors = (
                shape.value(theta, nodes[axis]) @ blurs[axis].T if axis in blurs else shape.value(theta, planets[axis])
                for axis, shape in self.shapes.items()
            )
            return prod(factors, start=self.amplitude(theta))

        return values

    def _shapes_integral(self, theta: Theta, region: Region) -> Array:
        return np.asarray(prod(self.shapes[axis].integral(theta, *region[axis]) for axis in self.domain))


_ALPHA = Power("alpha", 0.7)
_BETA = Power("beta", -0.8)
_BROKEN_ALPHA_STARTS = (1.5, -0.5)
_BROKEN_BETA_STARTS = (-0.3, -1.3)


class PowerLaw(Separable):
    """Equation 2 of Bryson et al. 2020: radius**alpha times period**beta."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A power law on each axis."""
        return {size: _ALPHA, orbit: _BETA}


class BrokenInRadius(Separable):
    """A power law whose radius exponent changes at a break."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A broken power law in size, and a plain one in the orbit."""
        return {size: BrokenPower("alpha", _BROKEN_ALPHA_STARTS, size), orbit: _BETA}


class BrokenInPeriod(Separable):
    """A power law whose period exponent changes at a break."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A plain power law in size, and a broken one in the orbit."""
        return {size: _ALPHA, orbit: BrokenPower("beta", _BROKEN_BETA_STARTS, orbit)}


class BrokenPowerLaw(Separable):
    """A power law with a break on each axis."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A broken power law on each axis."""
        return {
            size: BrokenPower("alpha", _BROKEN_ALPHA_STARTS, size),
            orbit: BrokenPower("beta", _BROKEN_BETA_STARTS, orbit),
        }


class PowerLawWithTurnover(Separable):
    """A power law that falls away towards small orbits (Howard et al. 2012; Fulton et al. 2021)."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A plain power law in size, and one with a turnover in the orbit."""
        return {size: _ALPHA, orbit: Turnover("beta", "gamma", f"{orbit}_turnover", orbit)}


class RadiusValley(Separable):
    """Two peaks in radius with a valley between them, times a power law in period that turns over."""

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """Two log-normal peaks in size, and a power law with a turnover in the orbit."""
        if size != "radius":
            raise InputError(f"The radius valley needs the axis radius, and the domain has {size}.")
        return {size: TwoPeaks(), orbit: Turnover("beta", "gamma", f"{orbit}_turnover", orbit)}
