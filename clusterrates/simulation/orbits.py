"""Keplerian orbits, from Newton's constant and not from the formulas of `transit`. Stars are in solar units."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.effects import Eccentricity

# The IAU's nominal values, in SI units.
SUN_GM = 1.3271244e20
SUN_RADIUS = 6.957e8
EARTH_RADIUS = 6.3781e6
AU = 1.495978707e11
SUN_TEFF = 5772.0
DAY = 86_400.0
_MOST_ECCENTRIC = 0.99


class Conjunction(NamedTuple):
    """As a planet passes before its star: its `distance` in stellar radii, and the hours to cross their diameter."""

    distance: Array
    crossing: Array


def mass_of(stars: pd.DataFrame) -> Array:
    """From `logg` and `radius`."""
    gravity = 10 ** stars["logg"].to_numpy(float) / 100
    return gravity * (stars["radius"].to_numpy(float) * SUN_RADIUS) ** 2 / SUN_GM


def orbit_size(mass: Array, period: Array) -> Array:
    """The semi-major axis (m) for a period (d)."""
    return np.cbrt(SUN_GM * mass * (period * DAY / (2 * np.pi)) ** 2)


def flux_on(stars: pd.DataFrame, period: Array) -> Array:
    """The instellation (Earth's) at the semi-major axis, for paired rows of stars and periods (d)."""
    luminosity = stars["radius"].to_numpy(float) ** 2 * (stars["teff"].to_numpy(float) / SUN_TEFF) ** 4
    return luminosity * (AU / orbit_size(mass_of(stars), period)) ** 2


def conjunction(
    mass: Array, radius: Array, period: Array, eccentricity: Array | float = 0.0, true_anomaly: Array | float = 0.0
) -> Conjunction:
    """For planets that are at this angle from periastron when they pass before their stars."""
    semi_latus_rectum = orbit_size(mass, period) * (1 - eccentricity**2)
    distance = semi_latus_rectum / (1 + eccentricity * np.cos(true_anomaly))
    angular_momentum = np.sqrt(SUN_GM * mass * semi_latus_rectum)
    speed_across = angular_momentum / distance
    return Conjunction(distance / (radius * SUN_RADIUS), 2 * radius * SUN_RADIUS / speed_across / 3600)


def eccentricities(distribution: Eccentricity | None, count: int, rng: np.random.Generator) -> Array:
    """So many draws. With no distribution they are 0."""
    if distribution is None:
        return np.zeros(count)
    if distribution.beta:
        return np.minimum(rng.beta(*distribution.beta, count), _MOST_ECCENTRIC)
    assert distribution.rayleigh
    return np.minimum(rng.rayleigh(distribution.rayleigh, count), _MOST_ECCENTRIC)


def cos_inclinations(of_planes: Array, mutual_inclination: float | None, rng: np.random.Generator) -> Array:
    """|cos i| of orbits that are tilted from planes with these cosines, by Rayleigh angles of this scale (degrees)."""
    if mutual_inclination is None:
        return rng.random(len(of_planes))
    tilt = rng.rayleigh(np.radians(mutual_inclination), len(of_planes))
    node = rng.uniform(0, 2 * np.pi, len(of_planes))
    return np.abs(of_planes * np.cos(tilt) + np.sqrt(1 - of_planes**2) * np.sin(tilt) * np.cos(node))
