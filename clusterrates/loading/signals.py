"""The observed signals on the sample's stars: what a candidate is made of once a catalog passes it."""

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.constants import EARTH_RADII_PER_SOLAR_RADIUS
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.transit.geometry import instellation

_MEASURED = ("period", "mes", "radius")


def make_signals(
    stars: pd.DataFrame, planets: pd.DataFrame | None, observed: pd.DataFrame | None, config: Config, ledger: Ledger
) -> pd.DataFrame:
    """One row for each fitted planet and, unless the method rejects them, for each observed event without a fit."""
    if planets is None:
        raise InputError("inputs.planets is missing. Give the table of transit fits, such as Kepler's KOIs.")
    source = config.inputs.planets.path if config.inputs.planets else "simulated planets"
    hosts = stars.set_index("star_id").reindex(columns=["radius", "radius_plus", "radius_minus", "logg", "teff"])
    planets = ledger.keep(planets, planets["star_id"].isin(hosts.index), source, "not on the sample's stars")
    signals = _with_radii(planets.rename(columns={"score": "reference_score"}), hosts)
    if observed is not None and config.method.missing_fpp == "similar":
        fitted = signals.loc[signals[list(_MEASURED)].notna().all(axis=1), "event_id"]
        unfitted = observed[~observed["event_id"].isin(fitted)]
        rescaled = _with_radii(unfitted, hosts)
        rescaled["radius"] = rescaled["radius"].fillna(unfitted["radius"])
        # A planet whose fit failed keeps its name, score and FPP.
        signals = signals.set_index("event_id").combine_first(rescaled.set_index("event_id")).reset_index()
    signals = ledger.complete(signals.assign(radius=signals["radius"].where(signals["radius"] > 0)), _MEASURED, source)
    signals["star_id"] = signals["star_id"].astype(int)
    host = hosts.loc[signals["star_id"]]
    for side in ("radius_plus", "radius_minus"):
        # A radius without an error is given the typical relative one.
        signals[side] = signals[side].fillna(signals["radius"] * (signals[side] / signals["radius"]).median())
    signals = signals.assign(
        teff=host["teff"].to_numpy(), instellation=instellation(host, signals["period"].to_numpy())
    )
    return signals.assign(name=signals["name"].fillna("").astype(str)).sort_values("event_id", ignore_index=True)


def _with_radii(table: pd.DataFrame, hosts: pd.DataFrame) -> pd.DataFrame:
    """Planet radii and their errors, from the radius ratio and the star's radius."""
    host = hosts.loc[table["star_id"]].set_axis(table.index)
    ratio = table.reindex(columns=["radius_ratio", "radius_ratio_plus", "radius_ratio_minus"])
    signals = table.reindex(columns=["event_id", "star_id", "name", "period", "mes", "reference_score", "fpp"])
    signals["radius"] = EARTH_RADII_PER_SOLAR_RADIUS * ratio["radius_ratio"] * host["radius"]
    for side in ("plus", "minus"):
        from_ratio = ratio[f"radius_ratio_{side}"] * host["radius"]
        from_star = ratio["radius_ratio"] * host[f"radius_{side}"].fillna(0)
        signals[f"radius_{side}"] = EARTH_RADII_PER_SOLAR_RADIUS * np.hypot(from_ratio, from_star)
    return signals.astype({"name": object})
