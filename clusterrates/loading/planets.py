"""The table of transit fits, such as Kepler's KOIs."""

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables

_SAME_PERIOD = 0.01  # d; an FPP computed at another period belongs to another signal


def read_planets(config: Config, ledger: Ledger) -> pd.DataFrame | None:
    """The transit fits, each with an event id and, where there is one, an FPP."""
    if not (file := config.inputs.planets):
        return None
    planets = ledger.read(file, tables.PLANETS)
    if "event_id" not in planets:
        planets = ledger.complete(planets, ["planet_number"], file.path)
        planets["event_id"] = [f"{row.star_id:09}-{row.planet_number:02.0f}" for row in planets.itertuples()]
    for event in planets["event_id"][planets["event_id"].duplicated()]:
        raise InputError(f"{file.path} has two rows for the event {event}. Keep one of them.")
    if config.inputs.fpp:
        if "name" not in planets:
            raise InputError(f"{file.path} has no column name (kepoi_name) to match inputs.fpp with. Add it.")
        fpp = ledger.read(config.inputs.fpp, tables.FPP).set_index("name").reindex(planets["name"])
        period = fpp["period"].to_numpy() if "period" in fpp else planets["period"]
        planets["fpp"] = np.where(np.abs(period - planets["period"]) > _SAME_PERIOD, np.nan, fpp["fpp"])
    return planets
