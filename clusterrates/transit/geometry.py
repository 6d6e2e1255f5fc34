"""Geometry and depth of transits on circular orbits, as in Burke & Catanzarite 2017 (KSCI-19111).

Periods and radii have one row for each star: shape (stars,) or (stars, n). Shape (1, n) serves every star.
"""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.constants import EARTH_IN_SOLAR_RADII, SOLAR_LOGG, SOLAR_RADIUS_IN_AU, SOLAR_TEFF, YEAR
from clusterrates.tables.standard import DURATIONS, LIMB_DARKENING

MES_CORRECTION = 1.003  # expected MES over depth / one-sigma depth


def per_star(stars: pd.DataFrame, column: str, like: Array) -> Array:
    """A column of the star table, shaped to broadcast against `like`."""
    return stars[column].to_numpy(float).reshape(-1, *[1] * (np.ndim(like) - 1))


def semi_major_axis(stars: pd.DataFrame, period: Array) -> Array:
    """In AU, with the star's mass from its log g and radius."""
    mass = 10 ** (per_star(stars, "logg", period) - SOLAR_LOGG) * per_star(stars, "radius", period) ** 2
    return np.cbrt(mass) * np.cbrt(period / YEAR) ** 2


def transit_probability(stars: pd.DataFrame, period: Array) -> Array:
    return np.minimum(1, per_star(stars, "radius", period) * SOLAR_RADIUS_IN_AU / semi_major_axis(stars, period))


def central_duration(stars: pd.DataFrame, period: Array) -> Array:
    """Hours that a central transit lasts, held within the durations that were searched."""
    return np.clip(24 * period / np.pi * transit_probability(stars, period), DURATIONS[0], DURATIONS[-1] - 0.01)


def central_depth(stars: pd.DataFrame, radius: Array) -> Array:
    """Depth in ppm at the middle of a central transit, for the four-term limb-darkening law."""
    ratio = np.minimum(1, radius * EARTH_IN_SOLAR_RADII / per_star(stars, "radius", radius))
    coefficients = [per_star(stars, name, radius) for name in LIMB_DARKENING]
    weights = [value / (order + 4) for order, value in enumerate([1 - sum(coefficients), *coefficients])]
    uncovered = 1 - ratio**2
    root = np.sqrt(np.sqrt(uncovered))
    flux = weights[4]
    for weight in reversed(weights[:4]):
        flux = flux * root + weight
    return 1e6 * (1 - flux * uncovered / sum(weights))


def instellation(stars: pd.DataFrame, period: Array) -> Array:
    """Flux on the planet, in units of Earth's."""
    luminosity = per_star(stars, "radius", period) ** 2 * (per_star(stars, "teff", period) / SOLAR_TEFF) ** 4
    return luminosity / semi_major_axis(stars, period) ** 2


def period_at_instellation(stars: pd.DataFrame, flux: Array) -> Array:
    return YEAR * (instellation(stars, np.full_like(flux, YEAR, dtype=float)) / flux) ** 0.75
