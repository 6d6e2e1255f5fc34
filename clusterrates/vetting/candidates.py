"""A case's planet candidates and their reliability."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.vetting.surfaces import false_alarm_reliability
from clusterrates.vetting.trials import accepted

_NEIGHBOURS = 25


def select_candidates(
    signals: pd.DataFrame, verdicts: pd.DataFrame, false_alarms: xr.Dataset, score_cut: float, method: Method
) -> pd.DataFrame:
    """The observed signals that pass, with `false_alarm_reliability`, `fpp` and their product, `reliability`."""
    passing = signals.merge(verdicts.loc[verdicts["passed"], ["event_id", "passed", "score"]], on="event_id")
    if method.candidate_score == "reference":
        passing["score"] = passing["reference_score"]
    passing["fpp_filled"] = passing["fpp"].isna()
    passing["fpp"] = passing["fpp"].fillna(1.0 if method.missing_fpp == "reject" else _similar_fpp(passing))
    candidates = passing[accepted(passing, score_cut)].drop(columns=["passed", "reference_score"])
    reliability = false_alarm_reliability(false_alarms, candidates["period"].to_numpy(), candidates["mes"].to_numpy())[
        0
    ]
    return candidates.assign(
        false_alarm_reliability=reliability, reliability=reliability * (1 - candidates["fpp"])
    ).reset_index(drop=True)


def _similar_fpp(candidates: pd.DataFrame) -> pd.Series:
    """For each candidate without an FPP, the mean FPP of its neighbours in log period and log radius."""
    lacking = candidates["fpp"].isna().to_numpy()
    if lacking.any() and lacking.all():
        raise InputError("No candidate has an FPP. Give inputs.fpp, or an fpp column in inputs.planets.")
    # FPP changes faster with radius than with period.
    position = np.log(candidates[["period", "radius"]].to_numpy()) * (1, 2)
    distance = np.linalg.norm(position[lacking, None] - position[~lacking], axis=-1)
    nearest = candidates["fpp"].to_numpy()[~lacking][np.argsort(distance, kind="stable")[:, :_NEIGHBOURS]]
    return pd.Series(nearest.sum(axis=1) / max(1, nearest.shape[1]), candidates.index[lacking])
