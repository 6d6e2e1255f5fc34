"""Unnormalised distributions along one axis, the factors of separable models."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, ndtr

from clusterrates.arrays import Array
from clusterrates.populations.base import Theta, weighted_log_sum
from clusterrates.sampling.parameters import Parameter


class Shape(ABC):
    @abstractmethod
    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The shape's parameters on a domain from low to high."""

    @abstractmethod
    def value(self, theta: Theta, x: Array) -> Array: ...

    @abstractmethod
    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array: ...

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        """A function from parameters (data sets, walkers, 1) to the weighted sum of ln value(x)."""
        return lambda theta: weighted_log_sum(self.value(theta, x), weights)


def exponent(name: str, start: float) -> Parameter:
    return Parameter(name, -5, 5, start)


def power_integral(power: Array, low: float | Array, high: float | Array) -> Array:
    """The integral of x**power, exact at and near -1."""
    span = np.log(high / low)
    return low ** (power + 1) * span * exprel((power + 1) * span)


@dataclass(frozen=True)
class Power(Shape):
    name: str
    start: float

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        return (exponent(self.name, self.start),)

    def value(self, theta: Theta, x: Array) -> Array:
        return np.exp(theta[self.name] * np.log(x))

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        return power_integral(theta[self.name], low, high)

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        total = weights @ np.log(x)
        return lambda theta: theta[self.name][..., 0] * total[:, None]


@dataclass(frozen=True)
class BrokenPower(Shape):
    """Exponent NAME_1 below AXIS_break and NAME_2 above it, continuous there."""

    name: str
    starts: tuple[float, float]
    axis: str
    unit: str

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        # A break at the domain's edge would leave one exponent with no data at all.
        first, middle, last = low * (high / low) ** np.array([0.15, 0.5, 0.85])
        return (
            exponent(f"{self.name}_1", self.starts[0]),
            exponent(f"{self.name}_2", self.starts[1]),
            Parameter(f"{self.axis}_break", first, last, middle, self.unit),
        )

    def _unpack(self, theta: Theta) -> tuple[Array, Array, Array]:
        return theta[f"{self.name}_1"], theta[f"{self.name}_2"], theta[f"{self.axis}_break"]

    def value(self, theta: Theta, x: Array) -> Array:
        below, above, knee = self._unpack(theta)
        distance = np.log(x) - np.log(knee)
        return np.exp(below * distance + (above - below) * np.maximum(distance, 0))

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        below, above, knee = self._unpack(theta)
        split = np.clip(knee, low, high) / knee
        return knee * (power_integral(below, low / knee, split) + power_integral(above, split, high / knee))


@dataclass(frozen=True)
class TwoPeaks(Shape):
    """Super-Earths and sub-Neptunes, each log-normal in radius. Widths are in ln r; the share is over all radii."""

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        return (
            Parameter("super_earth_share", 0, 1, 0.4),
            Parameter("super_earth_radius", 0.9, 1.7, 1.3, "R_earth"),
            Parameter("super_earth_width", 0.08, 0.4, 0.18),
            Parameter("sub_neptune_radius", 1.9, 3.3, 2.4, "R_earth"),
            Parameter("sub_neptune_width", 0.08, 0.4, 0.18),
        )

    def _peaks(self, theta: Theta) -> list[tuple[Array, Array, Array]]:
        share = theta["super_earth_share"]
        return [
            (weight, np.log(theta[f"{name}_radius"]), theta[f"{name}_width"])
            for weight, name in ((share, "super_earth"), (1 - share, "sub_neptune"))
        ]

    def value(self, theta: Theta, x: Array) -> Array:
        small, large = (
            weight / width * np.exp(-0.5 * ((np.log(x) - centre) / width) ** 2)
            for weight, centre, width in self._peaks(theta)
        )
        return (small + large) / (np.sqrt(2 * np.pi) * x)

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        small, large = (
            weight * (ndtr((np.log(high) - centre) / width) - ndtr((np.log(low) - centre) / width))
            for weight, centre, width in self._peaks(theta)
        )
        return small + large
