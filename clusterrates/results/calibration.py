"""Bias and coverage, from the fits of many simulated surveys."""

import numpy as np
import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.summaries import max_separation
from clusterrates.results.estimates import FLAGS, MARKS, blank_upper_limits, with_flags

# These labels are left out of the tables when every row has this value.
USUAL_LABELS = {"sample": ALL_STARS, "extrapolation": ""}
# How the fits of one survey under these extrapolations of completeness become one that brackets them.
_BRACKETING = ("constant", "zero")
_BRACKET = {
    **dict.fromkeys(["median", "plus", "minus"], "mean"),
    "truth": "first",
    **dict.fromkeys(["lower_68", "lower_95"], "min"),
    **dict.fromkeys(["upper_68", "upper_limit", "upper_95"], "max"),
    **dict.fromkeys(FLAGS, "any"),
}


def calibration_tables(fits: pd.DataFrame, truth: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The three tables of a calibration, from a row for each quantity of each fit of each survey (`seed`)."""
    if fits.empty:
        return {}
    fits = with_flags(fits).merge(truth.drop(columns="model"))
    varied = [label for label, usual in USUAL_LABELS.items() if (fits[label] != usual).any()]
    labels = [*varied, "score_cut", "reliability", "quantity"]
    ends = fits[fits["extrapolation"].isin(_BRACKETING)]
    if set(ends["extrapolation"]) == set(_BRACKETING):
        of_one_survey = ["seed", "catalog", "method", *(label for label in labels if label != "extrapolation")]
        brackets = ends.groupby(of_one_survey, sort=False).agg(_BRACKET).reset_index()
        fits = pd.concat([fits, brackets.assign(extrapolation="bracket")], ignore_index=True)
    return {
        "calibration": _bias_and_coverage(fits, ["method", "catalog", *labels]),
        "calibration_surveys": blank_upper_limits(fits),
        "calibration_separations": _typical_separations(fits, ["method", *labels]),
    }


def _bias_and_coverage(fits: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Upper limits count too, by their whole posteriors: to drop the surveys that saw least would bias the rest."""
    sigma = (fits["plus"] + fits["minus"]) / 2
    scored = fits.assign(
        bias=(fits["median"] - fits["truth"]) / sigma,
        above_truth=fits["median"] > fits["truth"],
        coverage_68=fits["truth"].between(fits["lower_68"], fits["upper_68"]),
        coverage_95=fits["truth"].between(fits["lower_95"], fits["upper_95"]),
    )
    summary = scored.groupby(labels, sort=False).agg(
        surveys=("bias", "size"),
        **{measure: (measure, "mean") for measure in ("bias", "coverage_68", "coverage_95", "above_truth")},
        **{mark: (mark, "any") for mark in MARKS},
    )
    return summary.reset_index()


def _typical_separations(fits: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    rows = []
    for key, own in fits.groupby(labels, sort=False):
        separations = [
            max_separation(catalogs)
            for _, catalogs in own.groupby("seed")
            if len(catalogs) > 1 and not catalogs["is_upper_limit"].any()
        ]
        if separations:
            rows.append((*key, np.median(separations), *own[MARKS].any()))
    return pd.DataFrame(rows, columns=[*labels, "median_max_separation", *MARKS])
