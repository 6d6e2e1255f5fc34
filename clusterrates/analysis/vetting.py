"""From a catalog's verdicts to its vetting posteriors and its cases."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.method import Method
from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.problem import Case, RadiusErrors
from clusterrates.kepler.paper import effectiveness_is_constant
from clusterrates.populations.base import Region
from clusterrates.vetting import trials
from clusterrates.vetting.fitting import fit_surfaces
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE
from clusterrates.vetting.trials import Ranges, Trials

_VERDICT = ["event_id", "passed", "score", "not_transit_like"]


def robovet(metrics: pd.DataFrame, thresholds: Mapping[str, float], draws: int, seed: int) -> pd.DataFrame:
    """The Robovetter's verdicts, as a table of dispositions."""
    from clusterrates.kepler.robovetter import vet

    return vet(metrics, thresholds, draws, seed).assign(event_id=metrics["event_id"])[_VERDICT]


def judge(
    kinds: Mapping[str, str], events: Mapping[str, pd.DataFrame], verdicts: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """The events of every judged search in one table, with their kind and their verdicts."""
    judged = [
        events[name].merge(table.reindex(columns=_VERDICT, fill_value=False), on="event_id").assign(kind=kinds[name])
        for name, table in verdicts.items()
        if name in events
    ]
    return pd.concat(judged, ignore_index=True) if judged else pd.DataFrame()


def case_trials(
    judged: pd.DataFrame,
    injection_counts: pd.DataFrame | None,
    surfaces: Sequence[str],
    score_cut: float,
    method: Method,
    ranges: Ranges,
) -> dict[str, Trials]:
    """The trials behind each of these surfaces."""
    from_events = {
        COMPLETENESS: trials.injection_trials,
        EFFECTIVENESS: trials.effectiveness_trials,
        OBSERVED_RATE: trials.observed_trials,
    }
    return {
        surface: trials.counted_injection_trials(injection_counts, method, ranges)
        if surface == COMPLETENESS and injection_counts is not None and not score_cut
        else from_events[surface](judged, score_cut, method, ranges)
        for surface in surfaces
    }


def fit_vetting(
    trials: dict[str, Trials],
    given: pd.DataFrame,
    method: Method,
    catalog: str,
    score_cut: float,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The posteriors of V, E and F, in the forms that the method asks for."""
    constant = {"logistic": False, "constant": True, "paper": effectiveness_is_constant(catalog, score_cut)}
    return fit_surfaces(trials, given, constant.get(method.effectiveness_form), method.constraint == "cap", rng)


def make_case(
    candidates: pd.DataFrame,
    summed: xr.Dataset,
    vetting: xr.Dataset | None,
    window: Region,
    radius_errors: RadiusErrors | None = None,
    sample: str = ALL_STARS,
    hosts: Array | None = None,
) -> Case:
    """A case on one sample of the sum over stars. `hosts` lists a subsample's stars."""
    detections = summed["detections"]
    if "sample" in detections.dims:
        detections = detections.isel(sample=detections["sample"].to_numpy().tolist().index(sample), drop=True)
    if hosts is not None:
        candidates = candidates[candidates["star_id"].isin(hosts)]
    return Case(candidates, detections, vetting, window, radius_errors)


def summed_completeness(case: Case) -> xr.Dataset:
    """The case's completeness on the period-radius grid, at the medians of V."""
    coords = {axis: case.detections[axis] for axis in ("period", "radius")}
    return xr.Dataset({"summed_completeness": (list(coords), case.completeness()[0], {"units": "stars"})}, coords)


def tested_metrics(kinds: Mapping[str, str], metrics: Mapping[str, pd.DataFrame]) -> xr.Dataset:
    """The metrics that have thresholds, for injections and for false alarms."""
    from clusterrates.kepler.robovetter import TESTED_METRICS

    tables = {name: table for name, table in metrics.items() if kinds[name] != "observed"}
    columns = list(TESTED_METRICS.values())
    values = [np.empty((0, len(columns))), *(table[columns].to_numpy() for table in tables.values())]
    injected = np.repeat([kinds[name] == "injected" for name in tables], [len(table) for table in tables.values()])
    return xr.Dataset(
        {"value": (("event", "threshold"), np.vstack(values).astype(np.float32)), "injected": ("event", injected)},
        coords={"threshold": np.array(list(TESTED_METRICS), object)},
    )
