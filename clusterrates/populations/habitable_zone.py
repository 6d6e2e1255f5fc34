"""Occurrence in instellation, radius and stellar temperature, after Bryson et al. 2021 (arXiv:2010.14812)."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import ZONE_AXES, Region
from clusterrates.constants import SOLAR_TEFF
from clusterrates.errors import InputError
from clusterrates.populations.base import Quantity, Theta
from clusterrates.populations.separable import Separable
from clusterrates.populations.shapes import Power, Shape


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

    stellar_columns = ("teff",)

    def __init__(self, domain: Region) -> None:
        if tuple(domain) != ZONE_AXES:
            raise InputError(f"The habitable-zone model needs a domain of instellation and radius, got {list(domain)}.")
        super().__init__(domain)

    def make_shapes(self, orbit: str, size: str) -> dict[str, Shape]:
        """A power law in each of radius, instellation and temperature."""
        return {size: Power("alpha", -0.5), orbit: Power("beta", -0.8), "teff": _Temperature("gamma", -2.0)}

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The usual ones. F0 is marked if the survey has no star as hot as the Sun."""
        reported = super().quantities(vectors, boxes)
        return reported | {"F0": replace(reported["F0"], region={"teff": (SOLAR_TEFF, SOLAR_TEFF)})}
