"""Gathers a run's stored results into tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.inference.posterior import LEVELS, max_separation, summarize
from clusterrates.inference.problem import in_region
from clusterrates.tables.standard import RATES
from clusterrates.vetting.surfaces import SURFACES

if TYPE_CHECKING:
    from clusterrates.report.results import Results

CASE = ["catalog", "score_cut"]
FIT = ["method", "model", "sample", "extrapolation", *CASE, "reliability"]
_AS_STORED = (
    *("paired_differences", "predicted_counts", "model_comparison", "error_budget"),
    *("sweep", "sweep_thresholds", "star_noise", "calibration"),
)
_CANDIDATE_COLUMNS = {"mes": "MES", "false_alarm_reliability": "R_FA", "fpp": "FPP", "fpp_filled": "FPP_filled"}
_CANDIDATE_ORDER = [
    *(*CASE, "event_id", "star_id", "name", "score", "period", "radius", "radius_plus", "radius_minus"),
    *("MES", "R_FA", "FPP", "reliability", "FPP_filled", "R_FA_extrapolated", "in_domain"),
]


def gather_tables(results: "Results") -> dict[str, pd.DataFrame]:
    """The tables that have rows, by name. docs/outputs.md describes each."""
    record = results.record
    tables = {kind: _stacked(results, kind) for kind in _AS_STORED}
    tables["left_out"] = pd.DataFrame(record["left_out"], columns=["table", "reason", "rows", "examples"])
    tables["star_counts"] = pd.DataFrame(record["star_counts"], columns=["step", "stars"])
    tables["truth"] = pd.DataFrame(record["truth"], columns=["model", "sample", "quantity", "truth"])
    if results.outputs("posterior"):
        tables |= _rate_tables(results, tables["truth"]) | _candidate_tables(results)
        tables["vetting_fits"] = _stacked(results, "vetting", _vetting_rows)
    if len(comparison := tables["model_comparison"]):
        for criterion in ("AIC", "BIC"):
            comparison[f"delta_{criterion}"] = comparison[criterion] - comparison.groupby(CASE)[criterion].transform(
                "min"
            )
    if len(tables["calibration"]):
        from clusterrates.report.calibration import calibration_tables

        tables |= calibration_tables(tables["calibration"], tables["truth"])
    contract = ("separations", "vetting_fits")
    if "vetting_fits" in tables:
        tables["vetting_fits"] = tables["vetting_fits"].reindex(
            columns=[*CASE, "surface", "parameter", "median", "plus", "minus"]
        )
    return {name: table for name, table in tables.items() if len(table) or name in contract}


def _stacked(results: "Results", kind: str, rows: Callable[[Any], pd.DataFrame] = pd.DataFrame) -> pd.DataFrame:
    """The rows of every result of a kind, each led by its labels."""
    parts = []
    for entry in results.outputs(kind):
        labels = {key: value for key, value in entry.items() if key not in ("name", "kind")}
        part = rows(results.load(entry["name"]))
        parts.append(pd.concat([pd.DataFrame(labels, part.index), part], axis=1))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _posterior_rows(posterior: xr.Dataset) -> pd.DataFrame:
    rows = summarize(posterior)
    rows["unit"] = [values.attrs.get("units", "") for values in posterior.values()]
    rows["effective_samples"] = [values.attrs.get("effective_samples", np.nan) for values in posterior.values()]
    rows["at_prior_limit"] = [_at_prior_limit(values) for values in posterior.values()]
    attrs = posterior.attrs
    return rows.assign(
        **{name: attrs.get(name, np.nan) for name in ("steps", "autocorrelation_time", "chain_in_times", "proposals")},
        generations=len(attrs["threshold"]) + 1 if "threshold" in attrs else np.nan,
        **{f"final_{name}": attrs.get(name, [np.nan])[-1] for name in ("threshold", "acceptance")},
    )


def _at_prior_limit(values: xr.DataArray) -> bool:
    """Whether a limit of the prior cuts the posterior. Zero is a natural limit, and does not count."""
    low, high = values.attrs.get("prior", (np.nan, np.nan))
    position = (values.to_numpy() - low) / (high - low)
    return bool(max((position > 0.95).mean(), (position < 0.05).mean() if low else 0) > 0.02)


def _rate_tables(results: "Results", truth: pd.DataFrame) -> dict[str, pd.DataFrame]:
    fits = _stacked(results, "posterior", _posterior_rows)
    fits["extrapolation"] = fits["extrapolation"].fillna("") if "extrapolation" in fits else ""
    methods = {method: rank for rank, method in enumerate(dict.fromkeys(fits["method"]))}
    fits = fits.sort_values("method", key=lambda column: column.map(methods), kind="stable", ignore_index=True)
    is_main = fits["model"].isin([results.main_model, ""]) & (fits["sample"] == ALL_STARS)
    fits["extrapolated"] = fits["quantity"].isin(results.record["extrapolated"])

    estimates = ["median", "plus", "minus"]
    every = fits[[*FIT, "quantity", *estimates, *(level for level in LEVELS if level != "median")]]
    every = every.join(fits[["unit", "effective_samples", "extrapolated", "at_prior_limit"]])
    if len(truth):
        every = every.merge(truth, "left")
    if results.record["published"]:
        published = pd.DataFrame(results.record["published"]).rename(columns={e: f"published_{e}" for e in estimates})
        every = every.merge(published.assign(model=results.main_model, sample=ALL_STARS), "left")

    rates = fits.loc[is_main, RATES.required].reset_index(drop=True)
    rows = ["method", "score_cut", "reliability", "quantity"]
    compared = [(*key, max_separation(group)) for key, group in rates.groupby(rows, sort=False) if len(group) > 1]
    diagnostics = [
        "steps",
        "autocorrelation_time",
        "chain_in_times",
        "generations",
        "proposals",
        "final_threshold",
        "final_acceptance",
    ]
    built_in = fits[fits["model"] != ""].groupby(FIT, sort=False)
    return {
        "rates": rates,
        "separations": pd.DataFrame(compared, columns=[*rows, "max_separation"]),
        "all_rates": every,
        "convergence": built_in[["effective_samples", *diagnostics]].min().reset_index(),
        "binned_rates": _binned_rates(results, every),
        "habitable_zone": every[every["model"] == HABITABLE_ZONE].dropna(axis=1, how="all").reset_index(drop=True),
    }


def _binned_rates(results: "Results", every: pd.DataFrame) -> pd.DataFrame:
    """A bin that holds less than half a candidate's weight gives only its 95% upper limit."""
    rows = []
    for row in every[every["model"].isin(results.record["bins"]) & (every["sample"] == ALL_STARS)].to_dict("records"):
        region = results.record["bins"][row["model"]][row["quantity"]]
        candidates = _case_candidates(results, row["catalog"], row["score_cut"])
        inside = candidates[in_region(candidates, region)]
        weight = inside["reliability"].sum() if row["reliability"] else len(inside)
        edges = {
            f"{axis}_{end}": value for axis in region for end, value in zip(("low", "high"), region[axis], strict=True)
        }
        estimate = {name: np.nan if weight < 0.5 else row[name] for name in ("median", "plus", "minus")}
        labels = {name: row[name] for name in ("method", "model", *CASE, "reliability", "quantity")}
        limit = {name: row[name] for name in ("upper_limit", "truth") if name in row}
        rows.append(labels | edges | {"candidates": len(inside), "is_upper_limit": weight < 0.5} | estimate | limit)
    return pd.DataFrame(rows)


def _case_candidates(results: "Results", catalog: str, score_cut: float) -> pd.DataFrame:
    return results.get("candidates", catalog=catalog, score_cut=score_cut)


def _candidate_tables(results: "Results") -> dict[str, pd.DataFrame]:
    domain = results.config.domain
    table = _stacked(results, "candidates").rename(columns=_CANDIDATE_COLUMNS)
    table["in_domain"] = in_region(table, {"period": domain.period, "radius": domain.radius})
    table["R_FA_extrapolated"] = False
    for catalog, ranges in results.record["vetting_ranges"].items():
        outside = ~table["period"].between(*ranges["false_alarm_periods"])
        table.loc[(table["catalog"] == catalog) & outside, "R_FA_extrapolated"] = True
    cases = pd.MultiIndex.from_product([results.config.catalogs, results.config.score_cuts], names=CASE)
    counts = table.groupby(CASE)["in_domain"].agg(total="size", in_domain="sum").reindex(cases, fill_value=0)
    return {"candidates": table.reindex(columns=_CANDIDATE_ORDER), "candidate_counts": counts.reset_index()}


def _vetting_rows(posterior: xr.Dataset) -> pd.DataFrame:
    rows = []
    for summary in summarize(posterior).itertuples():
        surface = next(name for name in SURFACES if summary.quantity.startswith(name))
        values = posterior[summary.quantity].attrs.get("given", (summary.median, summary.plus, summary.minus))
        rows.append((surface, summary.quantity.removeprefix(f"{surface}_"), *values))
    return pd.DataFrame(rows, columns=["surface", "parameter", "median", "plus", "minus"])
