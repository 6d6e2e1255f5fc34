"""Every star gets its own system, whose orbits are turned in space and searched one by one. Nothing is tabulated."""

import numpy as np
import pandas as pd
from scipy.constants import G
from scipy.spatial.transform import Rotation
from scipy.special import expit

MISSION = {
    "baseline": 700.0,
    "fewest_transits": 3,
    "noise": {"cdpp": 3.0},
    "efficiency": {"logistic": {"plateau": 0.9, "steepness": 1.0, "midpoint": 9.0}},
}
DOMAIN = {"period": (2.0, 100.0), "radius": (0.8, 6.0)}
SUN_MASS, SUN_RADIUS, EARTH_RADIUS = 1.9884e30, 6.957e8, 6.3781e6


def stars(count):
    rng = np.random.default_rng(1)
    radius = rng.uniform(0.5, 1.2, count)
    columns = {"radius": radius, "mass": radius**1.1, "cdpp": 100 * rng.lognormal(0, 0.5, count)}
    return pd.DataFrame({"star_id": np.arange(count), **columns})


def candidates(model, theta, stars, rng, later_efficiency=1.0):
    hosts = np.flatnonzero(rng.random(len(stars)) < model.share(theta))
    planets = pd.DataFrame(model.draw(theta, len(hosts), rng))
    planets = planets[planets["period"].between(*DOMAIN["period"]) & planets["radius"].between(*DOMAIN["radius"])]
    star = hosts[planets["system"]]
    period, radius, tilt = planets[["period", "radius", "inclination"]].to_numpy(float).T
    e = planets["eccentricity"].to_numpy(float) if "eccentricity" in planets else 0
    mass, star_radius, cdpp = stars[["mass", "radius", "cdpp"]].to_numpy()[star].T

    node, tilt = rng.uniform(0, 2 * np.pi, len(star)), np.radians(tilt)
    pole = np.column_stack([np.sin(tilt) * np.cos(node), np.sin(tilt) * np.sin(node), np.cos(tilt)])
    to_observer = Rotation.random(len(hosts), rng=rng).as_matrix()[planets["system"], 2]
    semi_latus = np.cbrt(G * SUN_MASS * mass * (86400 * period / (2 * np.pi)) ** 2) * (1 - e**2)
    distance = semi_latus / (1 + e * np.cos(rng.uniform(0, 2 * np.pi, len(star))))
    impact = np.abs((pole * to_observer).sum(axis=1)) * distance / (star_radius * SUN_RADIUS)
    crossing_hours = 2 * star_radius * SUN_RADIUS * distance / np.sqrt(G * SUN_MASS * mass * semi_latus) / 3600

    ratio = radius * EARTH_RADIUS / (star_radius * SUN_RADIUS)
    mes = 1e6 * ratio**2 / cdpp * np.sqrt(crossing_hours / 3 * MISSION["baseline"] / period)
    is_found = (impact < 1) & (rng.random(len(star)) < 0.9 * expit(mes - 9))
    columns = {"star_id": star, "period": period, "radius": radius, "mes": mes}
    found = pd.DataFrame(columns)[is_found]
    chord = np.sqrt((1 + ratio[is_found]) ** 2 - impact[is_found] ** 2)
    found["duration"] = crossing_hours[is_found] * chord * rng.lognormal(0, 0.75 / found["mes"])
    is_strongest = found["mes"] == found.groupby("star_id")["mes"].transform("max")
    found = found[is_strongest | (rng.random(len(found)) < later_efficiency)].reset_index(drop=True)
    return found.assign(event_id=found.index.map(str))


def counts(found, edges):
    """The numbers in the bins between each statistic's edges."""
    found = found.sort_values(["star_id", "period"]).assign(scaled=found["duration"] / np.cbrt(found["period"]))
    inner = found.groupby("star_id")[["period", "radius", "scaled"]].shift()
    values = {
        "multiplicity": found["star_id"].value_counts(),
        "period": found["period"],
        "radius": found["radius"],
        "period_ratio": found["period"] / inner["period"],
        "radius_ratio": found["radius"] / inner["radius"],
        "duration_ratio": inner["scaled"] / found["scaled"],
        "outer_period": found["period"][inner["period"].notna()],
    }
    return np.concatenate(
        [np.histogram(values[name].dropna(), [0, *own[1:-1], np.inf])[0] for name, own in edges.items()]
    )
