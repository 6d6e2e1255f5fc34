"""From a catalog's verdicts to its vetting posteriors and its cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.problem import Case, RadiusErrors
from clusterrates.populations.base import Region
from clusterrates.vetting.stages import VERDICT_COLUMNS


def robovet(metrics: pd.DataFrame, thresholds: Mapping[str, float], draws: int, seed: int) -> pd.DataFrame:
    """The Robovetter's verdicts, as a table of dispositions."""
    from clusterrates.kepler.robovetter import vet

    return vet(metrics, thresholds, draws, seed).assign(event_id=metrics["event_id"])[VERDICT_COLUMNS]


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
