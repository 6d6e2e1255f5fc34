"""Occurrence in instellation, radius and stellar temperature, after Bryson et al. 2021."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from clusterrates.arrays import Array
from clusterrates.config.settings import HabitableZone
from clusterrates.constants import SOLAR_TEFF
from clusterrates.populations.base import Theta
from clusterrates.populations.separable import Separable
from clusterrates.populations.shapes import Power, Shape

# Kopparapu et al. 2014, for one Earth mass: polynomials in teff - 5780 K, for the outer and then the inner edge.
_EDGES = {
    "conservative": (
        (0.356, 6.171e-5, 1.698e-9, -3.198e-12, -5.575e-16),
        (1.107, 1.332e-4, 1.580e-8, -8.308e-12, -1.931e-15),
    ),
    "optimistic": (
        (0.320, 5.547e-5, 1.526e-9, -2.874e-12, -5.011e-16),
        (1.776, 2.136e-4, 2.533e-8, -1.332e-11, -3.097e-15),
    ),
}


def zone_edges(zone: str, teff: Array) -> tuple[Array, Array]:
    """The least and greatest instellation, in Earth's, of the "conservative" or "optimistic" zone."""
    outer, inner = (np.polynomial.polynomial.polyval(teff - 5780, coefficients) for coefficients in _EDGES[zone])
    return outer, inner


def _geometric_factor(teff: Array | float) -> Array:
    """g(T), which stands for the zone's greater width around hotter stars."""
    return np.where(teff <= 5117, 10**-11.839 * teff**3.16, 10**-16.769 * teff**4.49)


class _Temperature(Power):
    """g(T) T**gamma, equal to 1 for the Sun."""

    def value(self, theta: Theta, x: Array) -> Array:
        return super().value(theta, x / SOLAR_TEFF) * (_geometric_factor(x) / _geometric_factor(SOLAR_TEFF))

    def log_sum(self, x: Array, weights: Array) -> Callable[[Theta], Array]:
        return Shape.log_sum(self, x, weights)


class HabitableZonePowerLaw(Separable):
    """d²f / (dI dr) proportional to r**alpha I**beta T**gamma g(T). F0 is for a star of the Sun's temperature."""

    axes = ("instellation", "radius", "teff")
    shapes: ClassVar = {
        "radius": Power("alpha", -0.5),
        "instellation": Power("beta", -0.8),
        "teff": _Temperature("gamma", -2.0),
    }

    def __init__(self, zone: HabitableZone) -> None:
        self.zone, self.window = zone, {"instellation": zone.instellation, "radius": zone.radius}
        super().__init__(self.window | {"teff": zone.rate_teff})

    def zone_rates(self, vectors: Array) -> dict[str, Array]:
        """Planets per star in each zone, averaged evenly over the quoted temperatures."""
        low, high = self.zone.rate_teff
        teff = low + (high - low) * (np.arange(32) + 0.5) / 32
        theta = self.named(vectors, 1)
        common = self.amplitude(theta) * self.shapes["radius"].integral(theta, *self.zone.rate_radius)
        common = common * self.shapes["teff"].value(theta, teff)
        return {
            f"eta_{zone}": (common * self.shapes["instellation"].integral(theta, *zone_edges(zone, teff))).mean(axis=-1)
            for zone in _EDGES
        }
