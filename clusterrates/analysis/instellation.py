"""The sum over stars on a grid of instellation and radius, for habitable-zone rates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import HabitableZone
from clusterrates.transit.geometry import period_at_instellation
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource
from clusterrates.transit.star_sum import sum_stars

# What completeness is taken to be past the longest searched period. "zero" gives the higher rates.
EXTRAPOLATIONS = ("constant", "zero")
_TEFF_STEP, _LOG_PERIOD_STEP = 200.0, 0.25


@dataclass(frozen=True)
class StarGroups:
    """Stars of nearly one temperature and one period at a given instellation, so that one V and one rate serve each."""

    index: Array
    teff: Array
    period_at_earth_flux: Array


def group_stars(stars: pd.DataFrame) -> StarGroups:
    teff, log_period = stars["teff"].to_numpy(), np.log(period_at_instellation(stars, np.ones(len(stars))))
    cell = (teff // _TEFF_STEP) * 1000 + log_period // _LOG_PERIOD_STEP
    _, index, size = np.unique(cell, return_inverse=True, return_counts=True)
    return StarGroups(index, np.bincount(index, teff) / size, np.exp(np.bincount(index, log_period) / size))


def sum_by_instellation(
    stars: pd.DataFrame,
    groups: StarGroups,
    zone: HabitableZone,
    extrapolation: str,
    mission: Mission,
    noise: NoiseSource | None,
) -> xr.Dataset:
    """Each star is taken at its own periods. `groups.index` is for these stars; the groups span the whole sample."""
    flux, radius = np.geomspace(*zone.instellation, 25), np.geomspace(*zone.radius, 33)
    detections = sum_stars(
        stars,
        period_at_instellation(stars, np.broadcast_to(flux, (len(stars), len(flux)))),
        radius,
        mission,
        noise,
        group=groups.index,
        groups=len(groups.teff),
        held_beyond=zone.longest_period,
        zero_beyond=zone.longest_period if extrapolation == "zero" else np.inf,
    )
    period = np.minimum(zone.longest_period, groups.period_at_earth_flux * flux[:, None] ** -0.75)
    return xr.Dataset(
        {"detections": (("instellation", "radius", "teff", "mes"), np.moveaxis(detections, 0, 2).astype(np.float32))},
        coords={
            "instellation": ("instellation", flux, {"units": "S_earth"}),
            "radius": ("radius", radius, {"units": "R_earth"}),
            "teff": ("teff", groups.teff, {"units": "K"}),
            "mes": mission.mes_nodes,
            "period": (("instellation", "teff"), period, {"units": "d"}),
        },
    )
