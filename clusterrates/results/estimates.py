"""One row for each quantity of each posterior, from which every table of rates is taken."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.check import CHECK
from clusterrates.inference.summaries import LEVELS, REFERENCE_STAR, summarize
from clusterrates.inference.systems.architectures import SYSTEMS
from clusterrates.results.stored import StoredRun

# The labels of one catalog at one score cut, and of one fit. A user's estimator has the model "".
CASE = ["catalog", "score_cut"]
FIT = ["method", "model", "sample", "extrapolation", *CASE, "reliability"]
ESTIMATE = ["median", "plus", "minus"]
PERCENTILES = [level for level in LEVELS if level != "median"]
PUBLISHED = [f"published_{name}" for name in ESTIMATE]
MARKS = ["extrapolated", "at_prior_limit"]
FLAGS = [*MARKS, "is_upper_limit"]
DIAGNOSTICS = [
    *("steps", "autocorrelation_time", "chain_in_times"),
    *("generations", "proposals", "final_threshold", "final_acceptance"),
]
_ABOUT_A_QUANTITY = ["unit", "effective_samples", "is_parameter", "is_headline", "bin", "candidates"]
_ABOUT_A_FIT = [CHECK, REFERENCE_STAR, SYSTEMS]
_COLUMNS = [*FIT, "quantity", *ESTIMATE, *PERCENTILES, *FLAGS, *_ABOUT_A_QUANTITY, *DIAGNOSTICS, *_ABOUT_A_FIT]


def gather_estimates(run: StoredRun) -> pd.DataFrame:
    """The columns of all_rates.csv, with the fit's DIAGNOSTICS and `check`, `is_parameter` and `is_headline`.

    A bin has its `candidates`, and in `bin` a range for each axis. No column is missing, even with no rows.
    """
    rows = run.stacked("posterior", _posterior_rows).reindex(columns=_COLUMNS)
    rows["extrapolation"] = rows["extrapolation"].astype(object).fillna("").astype(str)
    rows = rows.astype({"reliability": bool, "is_parameter": bool, "is_headline": bool, "bin": object})
    method_order = pd.factorize(rows["method"])[0]
    rows = rows.iloc[np.argsort(method_order, kind="stable")].reset_index(drop=True)

    published = [
        {"model": run.main_model, "sample": ALL_STARS, **row} | {f"published_{name}": row[name] for name in ESTIMATE}
        for row in run.published
    ]
    rows = _joined(rows, run.record["truth"], ["model", "sample", "quantity"], ["truth"])
    rows = _joined(rows, published, ["method", "model", "sample", *CASE, "reliability", "quantity"], PUBLISHED)
    return blank_upper_limits(with_flags(rows))


def with_flags(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with each of FLAGS as a column of booleans. A flag that is absent is false."""
    flags = rows.reindex(columns=FLAGS).eq(1)
    return rows.assign(**{name: flags[name] for name in FLAGS})


def blank_upper_limits(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the median and lower limits of an upper limit, which show its prior and would read as a detection."""
    blanked = {name: rows[name].mask(rows["is_upper_limit"]) for name in [*ESTIMATE, "lower_68", "lower_95"]}
    return rows.assign(**blanked)


def select(table: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """The rows that have these labels. A list stands for any of its members."""
    for column, wanted in labels.items():
        table = table[table[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return table


def _joined(rows: pd.DataFrame, others: list[dict[str, Any]], labels: list[str], numbers: list[str]) -> pd.DataFrame:
    """The rows with more columns of numbers, which are NaN where none of `others` has a row's labels."""
    if rows.empty or not others:
        return rows.assign(**dict.fromkeys(numbers, np.nan))
    return rows.merge(pd.DataFrame(others)[[*labels, *numbers]], how="left", on=labels)


def _posterior_rows(posterior: xr.Dataset) -> pd.DataFrame:
    described = pd.DataFrame([_description(posterior, str(name)) for name in posterior])
    numbers = summarize(posterior)[["quantity", *ESTIMATE, *PERCENTILES]]
    about_the_fit = {name: posterior.attrs.get(name) for name in _ABOUT_A_FIT}
    return numbers.join(described).assign(**_diagnostics(posterior.attrs), **about_the_fit)


def _description(posterior: xr.Dataset, quantity: str) -> dict[str, Any]:
    """What a posterior's attributes say of one quantity. A user's estimator has none of them."""
    attrs = posterior[quantity].attrs
    region = None
    if "bin" in attrs:
        orbit, size = posterior.attrs["axes"]
        region = {orbit: tuple(attrs["bin"][:2]), size: tuple(attrs["bin"][2:])}
    return {
        "unit": attrs.get("units", ""),
        "effective_samples": attrs.get("effective_samples", np.nan),
        "is_parameter": quantity in posterior.attrs.get("parameters", ()),
        "is_headline": bool(attrs.get("is_headline")),
        "bin": region,
        "candidates": attrs.get("candidates", np.nan),
        **{flag: attrs.get(flag, 0) for flag in FLAGS},
    }


def _diagnostics(attrs: dict[str, Any]) -> dict[str, float]:
    diagnostics = {name: attrs.get(name, np.nan) for name in DIAGNOSTICS}
    thresholds = attrs.get("threshold", [])
    if len(thresholds):
        # ABC lists every generation after the first, which is the prior.
        diagnostics["generations"] = len(thresholds) + 1
        diagnostics["final_threshold"] = thresholds[-1]
        diagnostics["final_acceptance"] = attrs["acceptance"][-1]
    return diagnostics
