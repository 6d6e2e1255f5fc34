"""The stars as they truly are: off their catalogued values by their errors, and some with an unseen companion."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.simulation.orbits import mass_of
from clusterrates.simulation.world import World


class Hosts(NamedTuple):
    """Every star that may have planets, with one value each: the catalog's stars, and then their companions.

    `star_row` is its position in the catalog, `light` its share of that target's light, `richness` its planets over the
    mean star's, and `plane` the cosine of its system's inclination. `mass` and `radius` are in solar units.
    """

    star_row: Array
    mass: Array
    radius: Array
    light: Array
    richness: Array
    plane: Array


def true_stars(stars: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The table with a draw of each radius and temperature from its stated error. Masses stay as they are."""
    errors = stars.reindex(columns=["radius_plus", "radius_minus", "teff_err"]).abs()
    radius_error = errors[["radius_plus", "radius_minus"]].mean(axis=1).fillna(0)
    larger = rng.lognormal(0, radius_error / stars["radius"])
    true = stars.assign(radius=stars["radius"] * larger, logg=stars["logg"] - 2 * np.log10(larger))
    if "teff" in stars:
        true["teff"] = stars["teff"] * rng.lognormal(0, errors["teff_err"].fillna(0) / stars["teff"])
    return true


def draw_hosts(stars: pd.DataFrame, world: World, rng: np.random.Generator) -> Hosts:
    """The hosts among these true stars."""
    rows = np.arange(len(stars))
    size, light, richness = np.ones((3, len(stars)))
    if companions := world.effects.companions:
        doubled = np.flatnonzero(rng.random(len(stars)) < companions.share)
        mass_ratio = 1 - rng.random(len(doubled))
        flux_ratio = mass_ratio**companions.light_exponent
        light[doubled] = 1 / (1 + flux_ratio)
        rows = np.concatenate([rows, doubled])
        size = np.concatenate([size, mass_ratio])
        light = np.concatenate([light, flux_ratio / (1 + flux_ratio)])
        richness = np.concatenate([richness, np.full(len(doubled), companions.planets)])
    has_planets = rng.random(len(rows)) < world.host_share
    mass, radius = mass_of(stars)[rows] * size, stars["radius"].to_numpy(float)[rows] * size
    return Hosts(rows, mass, radius, light, richness * has_planets / world.host_share, rng.random(len(rows)))
