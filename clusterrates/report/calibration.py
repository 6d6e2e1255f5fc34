"""Bias and coverage, from the fits of many simulated surveys."""

import numpy as np
import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.posterior import max_separation


def calibration_tables(fits: pd.DataFrame, truth: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`bias` is the mean of (median - truth) / sigma, with sigma half the width of the 68% interval."""
    fits = fits.merge(truth.drop(columns="model"))
    # A column that says the same in every row is left out.
    kept = [name for name, usual in (("sample", ALL_STARS), ("extrapolation", "")) if (fits[name] != usual).any()]
    labels = ["method", *kept, "score_cut", "reliability", "quantity"]
    if "extrapolation" in kept:
        limits = {"median": "mean", "plus": "mean", "minus": "mean", "truth": "first"}
        limits |= {f"{end}_{n}": outer for end, outer in (("lower", "min"), ("upper", "max")) for n in (68, 95)}
        by = ["seed", "catalog", *(name for name in labels if name != "extrapolation")]
        bracket = fits.groupby(by, sort=False).agg(limits).reset_index().assign(extrapolation="bracket")
        fits = pd.concat([fits, bracket], ignore_index=True)
    scored = fits.assign(
        bias=2 * (fits["median"] - fits["truth"]) / (fits["plus"] + fits["minus"]),
        **{f"coverage_{n}": fits["truth"].between(fits[f"lower_{n}"], fits[f"upper_{n}"]) for n in (68, 95)},
    )
    groups = scored.groupby([labels[0], "catalog", *labels[1:]], sort=False)
    summary = groups[["bias", "coverage_68", "coverage_95"]].mean()
    summary.insert(0, "surveys", groups.size())

    separations = [
        (*key, np.median([max_separation(survey) for _, survey in rows.groupby("seed")]))
        for key, rows in fits.groupby(labels, sort=False)
        if rows["catalog"].nunique() > 1
    ]
    return {
        "calibration": summary.reset_index(),
        "calibration_surveys": fits,
        "calibration_separations": pd.DataFrame(separations, columns=[*labels, "median_max_separation"]),
    }
