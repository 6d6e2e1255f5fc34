"""The table of transit fits, such as Kepler's KOIs."""

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler.columns import DELIVERY, DR25_DELIVERY, event_ids
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables
from clusterrates.tables.twins import refuse_twins

_SAME_PERIOD = 0.01  # d; an FPP computed at another period belongs to another signal
_LARGEST_TYPICAL_RATIO = 0.3  # The median of DR25's KOIs, eclipsing binaries included, is 0.02.
_LIKELY_PLANET_SCORE = 0.5


def read_planets(config: Config, ledger: Ledger) -> pd.DataFrame | None:
    """The transit fits as a PLANETS table, each with an event id and, where there is one, an FPP."""
    file = config.inputs.planets
    if not file:
        return None
    planets = ledger.read(file, tables.PLANETS, optional=[DELIVERY])
    if "event_id" not in planets:
        planets = _of_one_search(planets, file.path, ledger)
        planets = ledger.complete(planets, ["planet_number"], file.path)
        planets["event_id"] = event_ids(planets["star_id"], planets["planet_number"])
    typical_ratio = planets["radius_ratio"].median()
    if typical_ratio > _LARGEST_TYPICAL_RATIO:
        raise InputError(
            f"{file.path}: the median radius_ratio is {typical_ratio:.3g}, which is no ratio of a planet's radius to "
            "its star's. Give the column of that ratio (koi_ror), not a radius or a percentage."
        )
    _check_listed_once(planets, file.path)
    if config.inputs.fpp:
        if "name" not in planets:
            raise InputError(f"{file.path} has no column name (kepoi_name) to match inputs.fpp with. Add it.")
        planets["fpp"] = _matched_fpp(planets, config.inputs.fpp, ledger)
    return planets.drop(columns=DELIVERY, errors="ignore")


def _of_one_search(planets: pd.DataFrame, source: str, ledger: Ledger) -> pd.DataFrame:
    """Of a cumulative table, DR25's rows: the planet numbers of an older search would name the wrong events."""
    deliveries = set(planets[DELIVERY].dropna()) - {""} if DELIVERY in planets else set()
    if len(deliveries) < 2:
        return planets
    if DR25_DELIVERY not in deliveries:
        raise InputError(
            f"{source} mixes searches ({DELIVERY}: {', '.join(sorted(map(str, deliveries)))}), which number a star's "
            "planets differently. Keep the rows of the search that your dispositions judge."
        )
    return ledger.keep(planets, planets[DELIVERY] == DR25_DELIVERY, source, f"not of the DR25 search ({DELIVERY})")


def _check_listed_once(planets: pd.DataFrame, source: str) -> None:
    repeated = planets["event_id"][planets["event_id"].duplicated()]
    if len(repeated):
        raise InputError(f"{source} has two rows for the event {repeated.iloc[0]}. Keep one of them.")
    # An eclipsing binary's two eclipses are two KOIs of nearly one period, so only likely planets may not be close.
    axes = ("period", "radius_ratio")
    refuse_twins(planets, axes, source, fitted_twice=False)
    if "score" in planets:
        refuse_twins(planets[planets["score"] >= _LIKELY_PLANET_SCORE], axes, source)


def _matched_fpp(planets: pd.DataFrame, file: TableFile, ledger: Ledger) -> np.ndarray:
    """Each planet's FPP by its name, or NaN if there is none at its period."""
    listed = ledger.read(file, tables.FPP).set_index("name").reindex(planets["name"])
    if "period" not in listed:
        return listed["fpp"].to_numpy()
    other_signal = np.abs(listed["period"].to_numpy() - planets["period"].to_numpy()) > _SAME_PERIOD
    return np.where(other_signal, np.nan, listed["fpp"])
