"""Geometry and depth of transits on circular orbits, as in Burke & Catanzarite 2017 (KSCI-19111).

`stars` has `radius` (solar radii) and `logg` (log10 cm/s²). The other argument has one row for each star: shape
(stars,) or (stars, n). Shape (1, n) serves every star. Each result has one row for each star, and the same columns.
"""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.constants import EARTH_IN_SOLAR_RADII, SOLAR_LOGG, SOLAR_RADIUS_IN_AU, SOLAR_TEFF, YEAR
from clusterrates.tables.standard import LIMB_DARKENING


def per_star(stars: pd.DataFrame, column: str, like: Array) -> Array:
    """A column of the star table, shaped to broadcast against `like`, whose first axis is the stars."""
    other_axes = (1,) * (np.ndim(like) - 1)
    return stars[column].to_numpy(float).reshape(-1, *other_axes)


def semi_major_axis(stars: pd.DataFrame, period: Array) -> Array:
    """The size (au) of an orbit of this period (d), by Kepler's third law. The mass comes from log g and radius."""
    gravity = 10 ** (per_star(stars, "logg", period) - SOLAR_LOGG)
    mass = gravity * per_star(stars, "radius", period) ** 2
    return np.cbrt(mass) * np.cbrt(period / YEAR) ** 2


def transit_probability(stars: pd.DataFrame, period: Array) -> Array:
    """The chance R★ / a that an orbit of this period (d) transits."""
    star_radius = per_star(stars, "radius", period) * SOLAR_RADIUS_IN_AU
    return np.minimum(1, star_radius / semi_major_axis(stars, period))


def central_duration(stars: pd.DataFrame, period: Array) -> Array:
    """The hours that a transit across the star's centre lasts, (P / π) (R★ / a), at this period (d)."""
    return 24 * period / np.pi * transit_probability(stars, period)


def mean_depth(stars: pd.DataFrame, radius: Array) -> Array:
    """The depth (ppm) for a planet of this radius (Earth radii), averaged over the star's disc."""
    return 1e6 * _radius_ratio(stars, radius) ** 2


def central_depth(stars: pd.DataFrame, radius: Array) -> Array:
    """The depth (ppm) when a planet of this radius (Earth radii) is at the star's centre.

    The star's brightness is Σ c_n μ^(n/2) for n from 0 to 4. Its limb-darkening columns are c_1 to c_4.
    """
    radius_ratio = _radius_ratio(stars, radius)
    c_1_to_4 = [per_star(stars, name, radius) for name in LIMB_DARKENING]
    c_0 = 1 - sum(c_1_to_4)
    weights = [c_n / (n + 4) for n, c_n in enumerate([c_0, *c_1_to_4])]

    # The light from outside the planet's disc is μ² Σ weights[n] μ^(n/2), with μ taken at the planet's edge.
    mu_squared = 1 - radius_ratio**2
    root_mu = np.sqrt(np.sqrt(mu_squared))
    series = weights[4]
    for weight in reversed(weights[:4]):
        series = series * root_mu + weight
    relative_flux = series * mu_squared / sum(weights)
    return 1e6 * (1 - relative_flux)


def instellation(stars: pd.DataFrame, period: Array) -> Array:
    """The flux on a planet of this period (d), in units of Earth's. The stars need `teff` (K)."""
    temperature = per_star(stars, "teff", period) / SOLAR_TEFF
    luminosity = per_star(stars, "radius", period) ** 2 * temperature**4
    return luminosity / semi_major_axis(stars, period) ** 2


def period_at_instellation(stars: pd.DataFrame, flux: Array) -> Array:
    """The period (d) at which a planet gets this flux, in units of Earth's. The stars need `teff` (K)."""
    flux_at_one_year = instellation(stars, np.full_like(flux, YEAR, dtype=float))
    return YEAR * (flux_at_one_year / flux) ** 0.75


def _radius_ratio(stars: pd.DataFrame, radius: Array) -> Array:
    return np.minimum(1, radius * EARTH_IN_SOLAR_RADII / per_star(stars, "radius", radius))
