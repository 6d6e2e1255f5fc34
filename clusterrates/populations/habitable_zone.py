"""Occurrence in instellation, radius and stellar temperature, after Bryson et al. 2021 (arXiv:2010.14812)."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.config.settings import HabitableZone
from clusterrates.constants import SOLAR_TEFF
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, Quantity, Theta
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
_TEFF_NODES, _TEFF_WEIGHTS = np.polynomial.legendre.leggauss(32)


def zone_edges(zone: str, teff: Array) -> tuple[Array, Array]:
    """The least and greatest instellation, in Earth's, of the "conservative" or "optimistic" zone at teff (K)."""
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
    """d²f / (dI dr) proportional to r**alpha I**beta T**gamma g(T). F0 is for a star of the Sun's temperature.

    `zone` gives the radii and temperatures of the quoted rates.
    """

    stellar_columns = ("teff",)

    def __init__(self, domain: Region, zone: HabitableZone | None = None) -> None:
        if list(domain) != ["instellation", "radius"]:
            raise InputError(f"The habitable-zone model needs a domain of instellation and radius, got {list(domain)}.")
        super().__init__(domain)
        self.zone = zone or HabitableZone()

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A power law in each of radius, instellation and temperature."""
        return {size: Power("alpha", -0.5), orbit: Power("beta", -0.8), "teff": _Temperature("gamma", -2.0)}

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The parameters, and the planets per star in each zone, averaged evenly over the quoted temperatures."""
        reported = self.parameter_quantities(vectors)
        reported["F0"] = replace(reported["F0"], region={"teff": (SOLAR_TEFF, SOLAR_TEFF)})
        coolest, hottest = self.zone.rate_teff
        teff = coolest + (hottest - coolest) * (_TEFF_NODES + 1) / 2
        theta = self.named(vectors, 1)
        in_radius = self.amplitude(theta) * self.shapes["radius"].integral(theta, *self.zone.rate_radius)
        by_teff = in_radius * self.shapes["teff"].value(theta, teff)
        for zone in _EDGES:
            outer, inner = zone_edges(zone, teff)
            eta = (by_teff * self.shapes["instellation"].integral(theta, outer, inner)) @ _TEFF_WEIGHTS / 2
            region = {
                "instellation": (outer.min(), inner.max()),
                "radius": self.zone.rate_radius,
                "teff": self.zone.rate_teff,
            }
            reported[f"eta_{zone}"] = Quantity(eta, RATE_UNIT, region, is_headline=True)
        return reported
