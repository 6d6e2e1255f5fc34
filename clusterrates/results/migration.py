"""Reads the results of format 1, which release 0.1.0 wrote, as if they were of format 2.

A posterior of format 2 says in its attributes which of its quantities are bins, upper limits, extrapolated or cut by
their prior. Here those are worked out from the record, the stored candidates and the priors. No draw is changed, and
the store is not written to. The constants are that release's, and must not follow later ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.vetting.residuals import normal_deviates

_RATE_UNIT = "planets per star"
_LEAST_WEIGHT = 0.5
_PAPERS_DOMAIN = {"period": [50.0, 400.0], "radius": [0.75, 2.5]}
# In Earth's instellation. Both zones lie within this at every temperature that a config could name.
_WIDEST_ZONE = (0.2, 2.2)
Region = dict[str, list[float]]
# By model, the parameters that it lacked in format 1, with values at which they do nothing.
LATER_PARAMETERS = {"radius_valley": {"period_turnover": 1e-6, "gamma": 8.0}}


def comparable_values(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The record's published values. Format 1 kept the paper's even for a fit of another domain or model."""
    config = record["config"]
    source = config["inputs"]["published"]
    if not source or source["path"] != "bryson2020":
        return record["published"]
    same_domain = all(list(config["domain"][axis]) == limits for axis, limits in _PAPERS_DOMAIN.items())
    same_model = next(iter(config["models"].values()))["kind"] == "power_law"
    return record["published"] if same_domain and same_model else []


@dataclass(frozen=True)
class Format1Loader:
    """Loads a result of a format-1 `record` by name, and adds what format 2 has."""

    record: dict[str, Any]
    load: Callable[[str], Any]

    def __call__(self, name: str) -> Any:
        """The stored result, with a posterior's attributes, a table's `extrapolated`, or residuals' `deviate`."""
        stored = self.load(name)
        entry = next((entry for entry in self.record["outputs"] if entry["name"] == name), {"kind": None})
        if entry["kind"] == "posterior":
            return self._with_attributes(stored.copy(), entry)
        if entry["kind"] in ("sweep", "calibration"):
            return stored.assign(extrapolated=stored["quantity"].isin(self.record["extrapolated"]))
        if entry["kind"] == "residuals":
            return _with_deviates(stored)
        return stored

    def _with_attributes(self, posterior: xr.Dataset, entry: dict[str, Any]) -> xr.Dataset:
        for name, draws in posterior.items():
            draws.attrs["extrapolated"] = int(name in self.record["extrapolated"])
        if "parameters" not in posterior.attrs:
            # A user's estimator, which has no prior and no bins.
            return posterior

        candidates = self._candidates(entry)
        config = self.record["config"]
        derived = [name for name in posterior if name not in posterior.attrs["parameters"]]
        if "extrapolation" in entry:
            zone = config["habitable_zone"]
            window = {axis: zone[axis] for axis in ("instellation", "radius")}
            for name in derived:
                posterior[name].attrs["extrapolated"] = int(_zone_is_extrapolated(zone, candidates))
        else:
            window = {axis: config["domain"][axis] for axis in ("period", "radius")}
        posterior.attrs["axes"] = list(window)

        cut = [name for name in posterior.attrs["parameters"] if _is_cut_by_prior(posterior[name])]
        for name, draws in posterior.items():
            draws.attrs["at_prior_limit"] = int(name in cut or (bool(cut) and name in derived))
        self._mark_upper_limits(posterior, entry, candidates, window)
        return posterior

    def _candidates(self, entry: dict[str, Any]) -> pd.DataFrame:
        wanted = {"kind": "candidates", "catalog": entry["catalog"], "score_cut": entry["score_cut"]}
        (name,) = (other["name"] for other in self.record["outputs"] if wanted.items() <= other.items())
        return self.load(name)

    def _mark_upper_limits(
        self, posterior: xr.Dataset, entry: dict[str, Any], candidates: pd.DataFrame, window: Region
    ) -> None:
        bins = self.record["bins"].get(entry["model"], {})
        cuts = self.record["config"]["subsamples"].get(entry["sample"], {})
        # Of a candidate's star, format 1 stored only the temperature.
        hosts_are_known = set(cuts) <= {"teff"}
        if cuts and hosts_are_known:
            candidates = candidates[candidates["teff"].between(*cuts["teff"], inclusive="left")]
        for name, draws in posterior.items():
            inside = candidates[_in_bin(candidates, bins.get(name, window), window)]
            if hosts_are_known:
                weight = inside["reliability"].sum() if entry["reliability"] else len(inside)
            else:
                weight = _implied_weight(draws) if len(inside) else 0
            is_rate = draws.attrs["units"].startswith(_RATE_UNIT)
            draws.attrs["is_upper_limit"] = int(is_rate and weight < _LEAST_WEIGHT)
            if name in bins:
                draws.attrs["bin"] = [*bins[name]["period"], *bins[name]["radius"]]
                draws.attrs["candidates"] = len(inside) if hosts_are_known else np.nan


def _in_bin(candidates: pd.DataFrame, region: Region, window: Region) -> pd.Series:
    """As the fit counted them: a candidate on an edge is in the bin above it, unless the window ends there."""
    inside = pd.Series(True, candidates.index)
    for axis, (low, high) in region.items():
        is_last = np.isclose(high, window[axis][1])
        inside &= candidates[axis].between(low, high, inclusive="both" if is_last else "left")
    return inside


def _implied_weight(draws: xr.DataArray) -> float:
    """The candidates behind a rate, from its draws. Under a flat prior, n of them give mean² / variance = n + 1."""
    by_resample = draws.mean("draw") ** 2 / draws.var("draw")
    return float(by_resample.mean()) - 1


def _is_cut_by_prior(draws: xr.DataArray) -> bool:
    """Whether over 2% of the draws lie in an outer 5% of the prior. Zero is a natural limit, and does not count."""
    low, high = draws.attrs["prior"]
    position = (draws.to_numpy() - low) / (high - low)
    near_top = (position > 0.95).mean()
    near_bottom = (position < 0.05).mean() if low != 0 else 0
    return bool(max(near_top, near_bottom) > 0.02)


def _zone_is_extrapolated(zone: dict[str, Any], candidates: pd.DataFrame) -> bool:
    """True unless the quoted rate is known to lie within the fit. The candidates' hosts stand for the stars."""
    host_temperatures = (candidates["teff"].min(), candidates["teff"].max())
    fitted_and_needed = [
        (zone["radius"], zone["rate_radius"]),
        (zone["instellation"], _WIDEST_ZONE),
        (host_temperatures, zone["rate_teff"]),
    ]
    return not all(fitted[0] <= needed[0] and needed[1] <= fitted[1] for fitted, needed in fitted_and_needed)


def _with_deviates(residuals: xr.Dataset) -> xr.Dataset:
    """Format 1 has only the counts, in cells of 50 d by 2 in MES that start at zero."""
    trials, successes, expected = (residuals["counts"].sel(count=name) for name in ("trials", "successes", "expected"))
    rate = (expected / trials.where(trials > 0)).clip(0, 1)
    deviates = normal_deviates(trials.to_numpy(), successes.to_numpy(), rate.to_numpy())
    return residuals.assign(deviate=(trials.dims, deviates)).assign_coords(
        period_edges=50.0 * np.arange(residuals.sizes["period"] + 1),
        mes_edges=2.0 * np.arange(residuals.sizes["mes"] + 1),
    )
