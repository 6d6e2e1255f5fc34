"""Simulated transit surveys of known populations, drawn star by star without any of the product's code."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

DOMAIN = {"period": (1.5, 100.0), "radius": (1.0, 4.0)}
# Planets are drawn this far out, so that errors can carry them in.
RADII = (0.7, 5.6)
RADIUS_ERROR = 0.05


def stars(count, rng):
    teff = rng.uniform(4000, 6400, count)
    # Hotter stars are noisier, so a fit that ignored who was searched would get their trend wrong.
    noise = (teff / 5500) ** 3 * rng.lognormal(0, 0.35, count)
    return pd.DataFrame(
        {"star_id": np.arange(count), "teff": teff, "feh": rng.normal(-0.05, 0.2, count), "noise": noise}
    )


def chance(noise, period, radius):
    """Of transiting and being found. Far more planets transit than in nature, so that few stars will do."""
    return 0.9 * (period / 1.5) ** -0.35 * ndtr(np.log(radius / (0.75 * noise**0.5 * period ** (1 / 6))) / 0.22)


def grids(table):
    axes = {"period": np.geomspace(*DOMAIN["period"], 25), "radius": np.geomspace(*RADII, 50)}
    values = chance(table["noise"].to_numpy()[:, None, None], *np.ix_(*axes.values()))
    return xr.DataArray(values, {"star_id": table["star_id"].to_numpy(), **axes}, name="completeness")


def power_law(F0=0.7, alpha=-1.6, beta=-0.6):
    """Planets per star per unit ln period and ln radius, like every population here."""

    def part(x, power, low, high):
        return x ** (power + 1) * (power + 1) / (high ** (power + 1) - low ** (power + 1))

    return lambda period, radius: F0 * part(period, beta, *DOMAIN["period"]) * part(radius, alpha, *DOMAIN["radius"])


def two_peaks(middle=1.8, slope=-0.1, width=0.15):
    """Two log-normal peaks, which is not the form of the product's valley."""

    def per_log(period, radius):
        from_middle = np.log(radius / middle) - slope * np.log(period / 10)
        small = 0.3 * (period / 10) ** -0.1 / (1 + (5 / period) ** 2.2)
        large = 0.4 * (period / 10) ** 0.1 / (1 + (8 / period) ** 2.4)
        peaks = [np.exp(-0.5 * ((from_middle - side) / width) ** 2) for side in (-0.32, 0.31)]
        return small * peaks[0] + large * peaks[1] + 0.004

    return per_log


def valley_of(per_log):
    """The radius of the minimum at 10 d, and its slope between 5 and 20 d."""
    radius = np.geomspace(1.3, 2.5, 4000)

    def minimum(period):
        values = per_log(period, radius)
        return radius[1:-1][(values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])].item()

    return minimum(10.0), np.log(minimum(20.0) / minimum(5.0)) / np.log(4)


def rate_in(per_log, period, radius):
    x, y = (np.linspace(*np.log(limits), 500) for limits in (period, radius))
    return np.trapezoid(np.trapezoid(per_log(np.exp(x)[:, None], np.exp(y)), y), x)


def candidates(table, per_log, rng, feh_slope=0.0, teff_slope=0.0, false_share=0.15, error=RADIUS_ERROR):
    """The planets that are found, with their stars' errors in radius, and false alarms of honest reliability."""
    log_limits = np.log([DOMAIN["period"], RADII])
    ceiling = 1.05 * per_log(*np.ix_(*(np.exp(np.linspace(*limits, 300)) for limits in log_limits))).max()
    factor = 10 ** (feh_slope * table["feh"]) * (table["teff"] / 5778) ** teff_slope
    host = np.repeat(
        np.arange(len(table)), rng.poisson(ceiling * np.ptp(log_limits, axis=1).prod() * factor / (1 - false_share))
    )
    period, radius = np.exp(rng.uniform(*log_limits.T, (len(host), 2))).T
    exists = rng.random(len(host)) * ceiling < per_log(period, radius)
    measured = radius * rng.lognormal(0, error, len(host))
    is_found = exists & (rng.random(len(host)) < chance(table["noise"].to_numpy()[host], period, measured))
    found = pd.DataFrame({"star_id": table["star_id"].to_numpy()[host], "period": period, "radius": measured})[is_found]
    # A signal is a planet with the chance that its reliability states. Which ones are is never revealed.
    reliability = rng.beta(1 / false_share - 1, 1, len(found)) if false_share else 1.0
    errors = {"radius_plus": found["radius"] * np.expm1(error), "radius_minus": -found["radius"] * np.expm1(-error)}
    ids = [f"p{number}" for number in range(len(found))]
    return found.assign(event_id=ids, reliability=reliability, **errors).reset_index(drop=True)
