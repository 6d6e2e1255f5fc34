"""Simulated G and K dwarfs, with distributions shaped after the Kepler sample of Bryson et al. 2020."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from clusterrates.arrays import Array
from clusterrates.constants import SOLAR_LOGG
from clusterrates.simulation.world import MISSION_SPAN
from clusterrates.tables.standard import CDPP, DURATIONS, LIMB_DARKENING

# The median radius (R_sun) and the scatter of its logarithm, which evolution widens for the hotter stars.
_TEFF_NODES = (3900, 4430, 4830, 5170, 5460, 5700, 6000)
_RADIUS_NODES = (0.585, 0.667, 0.734, 0.812, 0.918, 1.025, 1.17)
_RADIUS_SCATTER = (0.055, 0.055, 0.06, 0.085, 0.125, 0.135, 0.135)

# The logarithm of CDPP about its mean, against a normal deviate. Bright stars give it a tail of low values.
_DEVIATE_NODES = (-4, -2.88, -2.05, -1.28, -0.52, 0, 1.28, 2.05, 2.88, 4)
_CDPP_OFFSETS = (-2.2, -1.7, -1.19, -0.66, -0.17, 0.08, 0.52, 0.76, 1.13, 2.2)

# As a share, about the median in Berger et al. 2020.
_TEFF_ERROR = 0.017

# Limb-darkening coefficients at 4800 and 5900 K.
_LIMB_DARKENING = ((0.64, 0.38), (-0.57, 0.61), (1.29, -0.38), (-0.55, 0.08))


def simulate_stars(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A STARS table of `count` dwarfs from 3900 to 6000 K, with `teff_err` (K), `mass` (M_sun) and `feh` too."""
    teff = 6000 - 2100 * rng.beta(1.15, 2.8, count)
    warmth = (teff - 5400) / 1000
    # Subgiants are not in the sample, so the radii have no long tail.
    deviate = ndtri(rng.uniform(ndtr(-2.5), ndtr(2), count))
    scatter = np.interp(teff, _TEFF_NODES, _RADIUS_SCATTER)
    radius = np.interp(teff, _TEFF_NODES, _RADIUS_NODES) * np.exp(scatter * deviate)
    mass = radius**0.26 * rng.lognormal(-0.104 + 0.194 * warmth, 0.034)
    radius_error = radius**2 * rng.lognormal(-3.36, 0.33, count)
    limb_darkening = (np.interp(teff, (4800, 5900), ends) for ends in _LIMB_DARKENING)
    mean_log_cdpp = 4.92 - 0.22 * warmth - 0.19 * np.log(radius)
    return pd.DataFrame(
        {
            "star_id": 1_000_001 + np.arange(count),
            "radius": radius,
            "radius_plus": radius_error,
            "radius_minus": radius_error,
            "logg": SOLAR_LOGG + np.log10(mass / radius**2),
            "teff": teff,
            "teff_err": _TEFF_ERROR * teff,
            "mass": mass,
            "feh": rng.laplace(-0.02, 0.09, count).clip(-1, 0.5),
            **dict(zip(LIMB_DARKENING, limb_darkening, strict=True)),
            **_coverage(count, rng),
            **_noise(mean_log_cdpp, rng),
        }
    )


def _coverage(count: int, rng: np.random.Generator) -> dict[str, Array]:
    """A fifth of the stars missed the first or last quarters, and a fifth fell on a dead detector every year."""
    missed_quarters = rng.random(count) < 0.21
    days_missed = np.where(missed_quarters, rng.exponential(140, count), 0)
    on_dead_detector = rng.random(count) < 0.2
    duty_cycle = np.where(on_dead_detector, rng.normal(0.69, 0.02, count), rng.uniform(0.87, 0.875, count))
    return {"data_span": np.maximum(MISSION_SPAN - days_missed, 1050), "duty_cycle": duty_cycle}


def _noise(mean_log_cdpp: Array, rng: np.random.Generator) -> dict[str, Array]:
    """CDPP as a power law in duration on either side of 6 hours."""
    count = len(mean_log_cdpp)
    offset = np.interp(rng.standard_normal(count), _DEVIATE_NODES, _CDPP_OFFSETS)
    six_hours = np.exp(mean_log_cdpp + offset)
    long = np.minimum(rng.lognormal(np.log(0.2), 0.68, count) - 0.5, 0.46)
    short = np.maximum(rng.normal(0.65 * long - 0.465, 0.05), -0.8)
    exponent_below = 0.674 * short + 0.061
    exponent_above = 0.94 * long - 0.03
    columns = {"cdpp_slope_long": long, "cdpp_slope_short": short}
    for name, hours in zip(CDPP, DURATIONS, strict=True):
        exponent = exponent_below if hours < 6 else exponent_above
        columns[name] = six_hours * (hours / 6) ** exponent
    return columns
