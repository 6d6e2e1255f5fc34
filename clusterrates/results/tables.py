"""Gathers a run's stored results into the tables that docs/outputs.md describes."""

import pandas as pd

from clusterrates.axes import KNOWN_AXES, STAR, in_region
from clusterrates.results.calibration import calibration_tables
from clusterrates.results.estimates import CASE, ESTIMATE, blank_upper_limits, with_flags
from clusterrates.results.rate_tables import rate_tables
from clusterrates.results.stored import StoredRun
from clusterrates.vetting.surfaces import parameter_table

# Scripts can rely on these, even when a run gives them no rows.
_KEPT_WHEN_EMPTY = ("rates", "separations", "candidates", "vetting_fits")
_AS_STORED = (
    "predicted_counts",
    "agreement",
    "sweep_thresholds",
    "star_noise",
    "zone_budget",
    "zone_models",
    "zone_candidates",
)
_LEFT_OUT = ["table", "reason", "rows", "examples"]
_CANDIDATE_NAMES = {"mes": "MES", "false_alarm_reliability": "R_FA", "fpp": "FPP", "fpp_filled": "FPP_filled"}


def gather_tables(run: StoredRun, estimates: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The run's tables, by the names of their CSV files. `estimates` are the rows of `gather_estimates`."""
    truth = pd.DataFrame(run.record["truth"], columns=["model", "sample", "quantity", "truth"])
    tables = {
        "failures": _failures(run),
        "left_out": _left_out(run),
        "star_counts": pd.DataFrame(run.record["star_counts"], columns=["step", "stars"]),
        "truth": truth,
        **{kind: run.stacked(kind) for kind in _AS_STORED},
    }
    tables["zone_models"] = (
        blank_upper_limits(with_flags(tables["zone_models"])) if len(tables["zone_models"]) else pd.DataFrame()
    )
    if run.is_calibration:
        tables |= calibration_tables(run.stacked("calibration"), truth)
    else:
        tables |= rate_tables(run, estimates)
        tables["candidates"] = _candidates(run)
        tables["candidate_counts"] = _candidate_counts(run, tables["candidates"])
        vetting_fits = run.stacked("vetting", parameter_table)
        tables["vetting_fits"] = vetting_fits.reindex(columns=[*CASE, "surface", "parameter", *ESTIMATE])
    return {
        name: table.reset_index(drop=True) for name, table in tables.items() if len(table) or name in _KEPT_WHEN_EMPTY
    }


def _failures(run: StoredRun) -> pd.DataFrame:
    failures = pd.DataFrame(run.failures, dtype=object)
    return failures.reindex(columns=list(dict.fromkeys(["name", "kind", "message", *failures])))


def _left_out(run: StoredRun) -> pd.DataFrame:
    """The rows left out when the inputs were read, and then those that a fit left out."""
    by_fits = run.stacked("left_out").reindex(columns=_LEFT_OUT)
    rows = [*run.record["left_out"], *by_fits.to_numpy().tolist()]
    return pd.DataFrame(rows, columns=_LEFT_OUT).drop_duplicates()


def _candidates(run: StoredRun) -> pd.DataFrame:
    orbit, size = run.domain
    columns = [
        *(*CASE, "event_id", "star_id", "name", "score", orbit, size, f"{size}_plus", f"{size}_minus"),
        *("MES", "R_FA", "FPP", "reliability", "FPP_filled"),
    ]
    stored = run.stacked("candidates").rename(columns=_CANDIDATE_NAMES)
    only_if_known = [column for column in (f"{orbit}_plus", f"{orbit}_minus", "survey") if column in stored]
    table = stored.reindex(columns=[*columns, *only_if_known])
    table["R_FA_extrapolated"] = False
    for catalog, ranges in run.record["vetting_ranges"].items():
        outside = ~table["period"].between(*ranges["false_alarm_periods"])
        table.loc[(table["catalog"] == catalog) & outside, "R_FA_extrapolated"] = True
    table["in_domain"] = in_region(table, run.domain)
    if "instellation" in stored and "instellation" not in table:
        table["instellation"] = stored["instellation"]
    # Format 1 has only the host's teff, under that name.
    for column in (name for name in stored if name == "teff" or (name.startswith(STAR) and name != "star_id")):
        plain = column.removeprefix(STAR)
        # A star's radius or mass, or an error of one, would be taken for the planet's.
        is_ambiguous = plain in table or plain.partition("_")[0] in KNOWN_AXES
        table[column if is_ambiguous else plain] = stored[column]
    return table


def _candidate_counts(run: StoredRun, candidates: pd.DataFrame) -> pd.DataFrame:
    """A case with no candidates counts 0. One whose candidates could not be found has no row."""
    rows = []
    for entry in run.outputs("candidates"):
        own = (candidates["catalog"] == entry["catalog"]) & (candidates["score_cut"] == entry["score_cut"])
        rows.append((entry["catalog"], entry["score_cut"], own.sum(), (own & candidates["in_domain"]).sum()))
    return pd.DataFrame(rows, columns=[*CASE, "total", "in_domain"])
