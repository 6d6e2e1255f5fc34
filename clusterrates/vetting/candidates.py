"""A case's planet candidates and their reliability."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.vetting.surfaces import false_alarm_reliability
from clusterrates.vetting.trials import accepted

_NEIGHBOURS = 25
_RADIUS_WEIGHT = 2  # FPP changes faster with ln r than with ln P


def select_candidates(
    signals: pd.DataFrame, verdicts: pd.DataFrame, false_alarms: xr.Dataset, score_cut: float, method: Method
) -> pd.DataFrame:
    """The observed signals that pass, with `false_alarm_reliability`, `fpp`, and `reliability`, R_FA (1 - FPP).

    `false_alarms` is the posterior of E and F. `fpp_filled` marks the candidates whose FPP was missing.
    """
    passing = signals.merge(verdicts.loc[verdicts["passed"], ["event_id", "passed", "score"]], on="event_id")
    if method.candidate_score == "reference":
        passing["score"] = passing["reference_score"]
    passing["fpp_filled"] = passing["fpp"].isna()
    if passing["fpp_filled"].any():
        passing["fpp"] = passing["fpp"].fillna(1.0 if method.missing_fpp == "reject" else _similar_fpp(passing))

    candidates = passing[accepted(passing, score_cut)].drop(columns=["passed", "reference_score"])
    (not_false_alarm,) = false_alarm_reliability(false_alarms, candidates["period"], candidates["mes"])
    reliability = not_false_alarm * (1 - candidates["fpp"])
    return candidates.assign(false_alarm_reliability=not_false_alarm, reliability=reliability).reset_index(drop=True)


def _similar_fpp(candidates: pd.DataFrame) -> pd.Series:
    """For each candidate without an FPP, the mean FPP of its neighbours in log period and log radius."""
    lacking = candidates["fpp"].isna().to_numpy()
    if lacking.all():
        raise InputError("No candidate has an FPP. Give inputs.fpp, or an fpp column in inputs.planets.")
    position = np.log(candidates[["period", "radius"]].to_numpy()) * (1, _RADIUS_WEIGHT)
    distance = np.linalg.norm(position[lacking, None] - position[~lacking], axis=-1)
    nearest = np.argsort(distance, kind="stable")[:, :_NEIGHBOURS]
    known_fpp = candidates["fpp"].to_numpy()[~lacking]
    return pd.Series(known_fpp[nearest].mean(axis=1), candidates.index[lacking])
