"""A toy survey with a closed-form completeness, drawn without any of the product's code."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

import clusterrates

DOMAIN = {"period": (50.0, 400.0), "radius": (0.75, 2.5)}
TRUTH = {"F0": 0.45, "alpha": 0.7, "beta": -0.8}


def completeness(period, radius, stars=57_000):
    return stars * 0.015 * (period / 50) ** (-2 / 3) * expit(7 * np.log(radius / (1.4 * (period / 100) ** (1 / 6))))


def power_law(period, radius, F0=0.45, alpha=0.7, beta=-0.8):
    def part(x, power, low, high):
        return x**power * (power + 1) / (high ** (power + 1) - low ** (power + 1))

    return F0 * part(period, beta, *DOMAIN["period"]) * part(radius, alpha, *DOMAIN["radius"])


def draw(density, rng, periods=DOMAIN["period"], radii=DOMAIN["radius"]):
    """A Poisson process of this density, by rejection."""
    ceiling = 1.05 * density(*np.ix_(np.geomspace(*periods, 200), np.geomspace(*radii, 200))).max()
    count = rng.poisson(ceiling * np.ptp(periods) * np.ptp(radii))
    period, radius = rng.uniform(*periods, count), rng.uniform(*radii, count)
    kept = rng.random(count) * ceiling < density(period, radius)
    return table(period[kept], radius[kept])


def table(period, radius, reliability=1.0):
    ids = [f"toy{number:05}" for number in range(len(period))]
    return pd.DataFrame({"event_id": ids, "period": period, "radius": radius, "reliability": reliability})


def candidates(seed, stars=57_000, density=power_law):
    return draw(lambda p, r: density(p, r) * completeness(p, r, stars), np.random.default_rng(seed))


def grid(stars=57_000, radii=DOMAIN["radius"], nodes=(57, 61)):
    axes = {"period": np.geomspace(*DOMAIN["period"], nodes[0]), "radius": np.geomspace(*radii, nodes[1])}
    return xr.DataArray(completeness(*np.ix_(*axes.values()), stars), axes, list(axes), "summed_completeness")


def survey(planets, stars=57_000):
    return clusterrates.Survey(candidates=planets, completeness=grid(stars))


def write_survey(folder, seed=1):
    """The two files that the starter config names."""
    planets = candidates(seed)
    planets["reliability"] = np.random.default_rng(seed).uniform(0.6, 1, len(planets)).round(3)
    planets.to_csv(folder / "candidates.csv", index=False)
    grid().to_dataframe().to_csv(folder / "completeness.csv")
    return {"catalogs": {"mine": {"candidates": "candidates.csv", "completeness": "completeness.csv"}}}
