"""A user's table of stars, as a mission's sum over them needs it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrates.constants import SOLAR_LOGG
from clusterrates.errors import InputError
from clusterrates.tables.schema import Column
from clusterrates.tables.standard import STARS
from clusterrates.transit.mission import Mission


def needed_columns(mission: Mission) -> list[Column]:
    """The columns of the mission's stars, with their units and ranges. Those that can be filled in are optional."""
    known = {column.name: column for column in STARS.columns}
    known |= {name: Column(name, unit="ppm", positive=True) for name in mission.noise_columns}
    can_be_filled = {"logg": True, "data_span": mission.baseline, "duty_cycle": mission.duty_cycle}
    columns = [known.get(name, Column(name)) for name in mission.star_columns]
    return [replace(column, required=not can_be_filled.get(column.name)) for column in columns]


def filled_in(stars: pd.DataFrame, mission: Mission, name: str) -> pd.DataFrame:
    """The stars with the mission's own baseline and duty cycle, and log g from mass, where the table lacks those."""
    defaults = {"data_span": mission.baseline, "duty_cycle": mission.duty_cycle}
    if "logg" not in stars:
        if "mass" not in stars:
            raise InputError(f"{name} has neither logg nor mass, and an orbit's size needs one of them. Add it.")
        defaults["logg"] = SOLAR_LOGG + np.log10(stars["mass"] / stars["radius"] ** 2)
    return stars.assign(**{column: value for column, value in defaults.items() if column not in stars})
