"""Unnormalised distributions along one axis: the factors of separable models."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, ndtr

from clusterrates.arrays import Array
from clusterrates.populations.base import Theta, weighted_log_sum
from clusterrates.sampling.parameters import Parameter
from clusterrates.survey.axes import axis_named


class Shape(ABC):
    """A function of one coordinate x, and its integral."""

    @abstractmethod
    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The shape's parameters on a domain from low to high."""

    @abstractmethod
    def value(self, theta: Theta, x: Array) -> Array:
        """The shape per unit x. Parameters and x broadcast together."""

    @abstractmethod
    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        """The integral of `value` from low to high."""

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        """A function from parameters (data sets, walkers, 1) to Σ weight × ln value(x), for weights (data sets, n)."""
        return lambda theta: weighted_log_sum(self.value(theta, x), weights)


def exponent(name: str, start: float) -> Parameter:
    """An exponent with the paper's prior. At its widest, a rate can change 50-fold within a tenth in ln x."""
    return Parameter(name, -5, 5, start, widest=(-40, 40))


def power_integral(power: Array, low: float | Array, high: float | Array) -> Array:
    """The integral of x**power, exact at and near -1."""
    span = np.log(high / low)
    return low ** (power + 1) * span * exprel((power + 1) * span)


@dataclass(frozen=True)
class Power(Shape):
    """x to the power of the parameter `name`."""

    name: str
    start: float

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The exponent."""
        return (exponent(self.name, self.start),)

    def value(self, theta: Theta, x: Array) -> Array:
        """x**exponent."""
        return np.exp(theta[self.name] * np.log(x))

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        """In closed form."""
        return power_integral(theta[self.name], low, high)

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        """The planets enter only through Σ weight × ln x."""
        total = weights @ np.log(x)
        return lambda theta: theta[self.name][..., 0] * total[:, None]


@dataclass(frozen=True)
class BrokenPower(Shape):
    """Exponent NAME_1 below AXIS_break and NAME_2 above it, continuous there."""

    name: str
    starts: tuple[float, float]
    axis: str

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The two exponents and the break."""
        # A break at the domain's edge leaves one exponent with no data, so it goes there only if the data ask.
        outermost, first, middle, last, farthest = low * (high / low) ** np.array([0, 0.15, 0.5, 0.85, 1])
        unit = axis_named(self.axis).unit
        return (
            exponent(f"{self.name}_1", self.starts[0]),
            exponent(f"{self.name}_2", self.starts[1]),
            Parameter(f"{self.axis}_break", first, last, middle, unit, widest=(outermost, farthest)),
        )

    def value(self, theta: Theta, x: Array) -> Array:
        """Equal to 1 at the break."""
        below, above, knee = self._unpack(theta)
        distance = np.log(x) - np.log(knee)
        return np.exp(below * distance + (above - below) * np.maximum(distance, 0))

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        """The two power laws, each over its part of the range."""
        below, above, knee = self._unpack(theta)
        split = np.clip(knee, low, high) / knee
        return knee * (power_integral(below, low / knee, split) + power_integral(above, split, high / knee))

    def _unpack(self, theta: Theta) -> tuple[Array, Array, Array]:
        return theta[f"{self.name}_1"], theta[f"{self.name}_2"], theta[f"{self.axis}_break"]


@dataclass(frozen=True)
class TwoPeaks(Shape):
    """Super-Earths and sub-Neptunes, each log-normal in radius. Widths are in ln r; the share is over all radii."""

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The super-Earths' share, and each peak's radius and width. The peaks cannot trade places."""
        return (
            Parameter("super_earth_share", 0, 1, 0.4),
            Parameter("super_earth_radius", 0.9, 1.7, 1.3, "R_earth", widest=(0.3, 1.8)),
            Parameter("super_earth_width", 0.08, 0.4, 0.18, widest=(0.02, 2)),
            Parameter("sub_neptune_radius", 1.9, 3.3, 2.4, "R_earth", widest=(1.8, 10)),
            Parameter("sub_neptune_width", 0.08, 0.4, 0.18, widest=(0.02, 2)),
        )

    def value(self, theta: Theta, x: Array) -> Array:
        """Per unit radius, and normalised over all radii."""
        small, large = (
            share / width * np.exp(-0.5 * ((np.log(x) - centre) / width) ** 2)
            for share, centre, width in self._peaks(theta)
        )
        return (small + large) / (np.sqrt(2 * np.pi) * x)

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        """From the normal distribution function."""
        small, large = (
            share * (ndtr((np.log(high) - centre) / width) - ndtr((np.log(low) - centre) / width))
            for share, centre, width in self._peaks(theta)
        )
        return small + large

    def _peaks(self, theta: Theta) -> list[tuple[Array, Array, Array]]:
        """Each peak's share, and its centre and width in ln r."""
        shares = {"super_earth": theta["super_earth_share"], "sub_neptune": 1 - theta["super_earth_share"]}
        return [(share, np.log(theta[f"{name}_radius"]), theta[f"{name}_width"]) for name, share in shares.items()]
