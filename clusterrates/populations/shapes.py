"""Unnormalised distributions along one axis: the factors of separable models."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, ndtr

from clusterrates.arrays import Array
from clusterrates.axes import axis_named
from clusterrates.populations.base import Theta, weighted_log_sum
from clusterrates.sampling.parameters import Parameter

_UNIT_NODES, _UNIT_WEIGHTS = np.polynomial.legendre.leggauss(16)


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

    def blurred_log_sum(self, nodes: Array, blur: Array, weights: Array) -> Callable[[Theta], Array]:
        """As `log_sum`, for planets that `blur` (n, nodes) spreads over these nodes."""

        def total(theta: Theta) -> Array:
            values = self.value(theta, nodes)
            # As one large matrix product, which is several times as fast as one for each data set.
            blurred = values.reshape(-1, len(nodes)) @ blur.T
            return weighted_log_sum(blurred.reshape(*values.shape[:-1], len(blur)), weights)

        return total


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

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        """The planets enter only through running sums of their weights, and of weight × ln x, from the largest down."""
        order = np.argsort(x)
        log_x = np.log(x[order])
        terms = np.array([weights[:, order], weights[:, order] * log_x])
        counts, sums = np.cumulative_sum(terms[..., ::-1], axis=-1, include_initial=True)[..., ::-1]
        data_set = np.arange(len(weights))[:, None]

        def total(theta: Theta) -> Array:
            below, above, knee = (values[..., 0] for values in self._unpack(theta))
            log_knee = np.log(knee)
            first_above = np.searchsorted(log_x, log_knee)
            distance_of_all = sums[:, :1] - counts[:, :1] * log_knee
            distance_above = sums[data_set, first_above] - counts[data_set, first_above] * log_knee
            return below * distance_of_all + (above - below) * distance_above

        return total

    def _unpack(self, theta: Theta) -> tuple[Array, Array, Array]:
        return theta[f"{self.name}_1"], theta[f"{self.name}_2"], theta[f"{self.axis}_break"]


@dataclass(frozen=True)
class Turnover(Shape):
    """x**slope × (1 − exp(−(x / knee)**sharpness)). The fields name those three parameters, and the axis."""

    slope: str
    sharpness: str
    knee: str
    axis: str

    def parameters(self, low: float, high: float) -> tuple[Parameter, ...]:
        """The exponent far above the knee; the knee; and by how much the exponent is greater far below it."""
        # A knee at the far end leaves the slope with no data, so it goes there only if the data ask.
        start, last = low * (high / low) ** np.array([0.45, 0.85])
        return (
            exponent(self.slope, -1.0),
            Parameter(self.knee, low, last, start, axis_named(self.axis).unit, widest=(low, high)),
            Parameter(self.sharpness, 0, 8, 2.0, widest=(0, 40)),
        )

    def value(self, theta: Theta, x: Array) -> Array:
        """Equal to 1 − 1 / e at the knee."""
        distance = np.log(x) - np.log(theta[self.knee])
        return np.exp(theta[self.slope] * distance) * -np.expm1(-np.exp(theta[self.sharpness] * distance))

    def integral(self, theta: Theta, low: float | Array, high: float | Array) -> Array:
        """By Gauss-Legendre rules in ln x on either side of the knee, since their nodes crowd towards it."""
        by_node = {name: theta[name][..., None] for name in (self.slope, self.sharpness, self.knee)}
        split = np.clip(theta[self.knee], low, high)
        total = np.zeros(split.shape)
        for start, end in ((low, split), (split, high)):
            span = np.log(end / start)
            x = np.asarray(start)[..., None] * np.exp(span[..., None] * (_UNIT_NODES + 1) / 2)
            total += span / 2 * ((self.value(by_node, x) * x) @ _UNIT_WEIGHTS)
        return total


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
