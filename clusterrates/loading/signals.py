"""The observed signals on the sample's stars: what a candidate is made of once a catalog passes it."""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.settings import Config
from clusterrates.constants import EARTH_RADII_PER_SOLAR_RADIUS
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.tables.stars import error_names, with_hosts_columns
from clusterrates.transit.geometry import instellation

_MEASURED = ["period", "mes", "radius"]
_CARRIED = ["event_id", "star_id", "name", "period", "mes", "reference_score", "fpp"]
_SIDES = ("plus", "minus")


def make_signals(
    stars: pd.DataFrame, planets: pd.DataFrame | None, observed: pd.DataFrame | None, config: Config, ledger: Ledger
) -> pd.DataFrame:
    """One row for each fitted planet and, unless the method rejects them, for each observed event without a fit.

    Radii are in Earth radii, as are their errors: `radius_plus` and `radius_minus`, and their two parts,
    `radius_stellar_*` and `radius_light_curve_*`.
    """
    if planets is None:
        raise InputError("inputs.planets is missing. Give the table of transit fits, such as Kepler's KOIs.")
    source = config.inputs.planets.path if config.inputs.planets else "simulated planets"
    hosts = stars.set_index("star_id").reindex(columns=["radius", "radius_plus", "radius_minus", "logg", "teff"])
    planets = ledger.keep(planets, planets["star_id"].isin(hosts.index), source, "not on the sample's stars")
    if planets.empty:
        raise InputError(f"No planet of {source} is on the sample's stars. Check that the tables' star ids match.")
    signals = _with_radii(planets.rename(columns={"score": "reference_score"}), hosts)
    if observed is not None and config.method.missing_fpp == "similar":
        signals = _with_unfitted(signals, observed, hosts)
    signals["radius"] = signals["radius"].where(signals["radius"] > 0)
    signals = ledger.complete(signals, _MEASURED, source)

    host = hosts.loc[signals["star_id"].astype(int)]
    flux = instellation(host, signals["period"].to_numpy())
    flux_error = _log_flux_error(stars.set_index("star_id").loc[host.index])
    signals = _with_whole_errors(signals).assign(
        star_id=host.index,
        name=signals["name"].fillna("").astype(str),
        instellation=flux,
        instellation_plus=flux * np.expm1(flux_error),
        instellation_minus=-flux * np.expm1(-flux_error),
    )
    return with_hosts_columns(signals, stars, config.trend_columns).sort_values("event_id", ignore_index=True)


def _log_flux_error(hosts: pd.DataFrame) -> Array:
    """σ of ln instellation, which goes as the star's radius squared and its temperature to the fourth power."""
    teff_error = next((name for name in error_names("teff") if name in hosts), "teff_err")
    known = hosts.reindex(columns=["radius", "radius_plus", "radius_minus", "teff", teff_error]).astype(float).abs()
    parts = known[["radius_plus", "radius_minus"]].mean(axis=1) / known["radius"], known[teff_error] / known["teff"]
    # As with radii, a blank takes the typical error, and a part that the table does not give is zero.
    of_radius, of_teff = (part.fillna(part.dropna().median()).fillna(0).to_numpy() for part in parts)
    return np.hypot(2 * of_radius, 4 * of_teff)


def _with_radii(table: pd.DataFrame, hosts: pd.DataFrame) -> pd.DataFrame:
    """Planet radii and the two parts of their errors, from the radius ratio and the star's radius."""
    host = hosts.loc[table["star_id"]].set_axis(table.index)
    ratio = table.reindex(columns=["radius_ratio", "radius_ratio_plus", "radius_ratio_minus"])
    signals = table.reindex(columns=[*_CARRIED, *table.columns.intersection(["duration"])]).astype({"name": object})
    signals["radius"] = EARTH_RADII_PER_SOLAR_RADIUS * ratio["radius_ratio"] * host["radius"]
    for side in _SIDES:
        from_ratio = ratio[f"radius_ratio_{side}"].abs() * host["radius"]
        from_star = ratio["radius_ratio"] * host[f"radius_{side}"].abs()
        signals[f"radius_light_curve_{side}"] = EARTH_RADII_PER_SOLAR_RADIUS * from_ratio
        signals[f"radius_stellar_{side}"] = EARTH_RADII_PER_SOLAR_RADIUS * from_star
    return signals


def _with_unfitted(signals: pd.DataFrame, observed: pd.DataFrame, hosts: pd.DataFrame) -> pd.DataFrame:
    """The signals, with the search's own values for each event that has no usable transit fit."""
    fitted = signals.loc[signals[_MEASURED].notna().all(axis=1), "event_id"]
    unfitted = observed[~observed["event_id"].isin(fitted)]
    rescaled = _with_radii(unfitted, hosts)
    rescaled["radius"] = rescaled["radius"].fillna(unfitted["radius"])
    # A planet whose fit failed keeps its name, score and FPP.
    return signals.set_index("event_id").combine_first(rescaled.set_index("event_id")).reset_index()


def _with_whole_errors(signals: pd.DataFrame) -> pd.DataFrame:
    """The signals with each part of an error filled in, and the parts added in quadrature."""
    signals = signals.copy()
    for side in _SIDES:
        parts = [f"radius_stellar_{side}", f"radius_light_curve_{side}"]
        for part in parts:
            typical_share = (signals[part] / signals["radius"]).median()
            signals[part] = signals[part].fillna(typical_share * signals["radius"])
        # A part that no table gives is zero, unless neither is given.
        if signals[parts].notna().any(axis=None):
            signals[parts] = signals[parts].fillna(0)
        signals[f"radius_{side}"] = np.hypot(*(signals[part] for part in parts))
    return signals
