"""The comparison tables, as text for a terminal."""

import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.report.results import Results


def summary(results: Results) -> str:
    config, tables = results.config, results.tables
    lines = [config.title, *filter(None, [config.note])]
    if config.simulation:
        lines.append("SIMULATED survey: these are not measurements of the sky.")
    if "left_out" in tables:
        lines += ["\nRows left out", tables["left_out"].drop(columns="examples").to_string(index=False)]
    if "calibration" in tables:
        lines += ["\nBias, as the mean of (median - truth) / sigma, and coverage", _numbers(tables["calibration"])]
    if "calibration_separations" in tables:
        lines += ["\nSeparation between the catalogs", _numbers(tables["calibration_separations"])]
    if "rates" in tables:
        lines += _comparisons(results)
    return "\n".join(lines)


def _comparisons(results: Results) -> list[str]:
    tables, every = results.tables, results.tables["all_rates"]
    counts = tables["candidate_counts"]
    counts = counts.assign(text=counts["total"].astype(str) + " (" + counts["in_domain"].astype(str) + ")")
    lines = ["\nCandidates (in the domain)", _by_catalog(counts, ["score_cut"]).to_string()]
    if filled := tables["candidates"].loc[tables["candidates"]["FPP_filled"].eq(True), "event_id"].nunique():
        how = "1" if results.config.method.missing_fpp == "reject" else "that of similar candidates"
        lines.append(f"{filled} candidates have no FPP of their own, and were given {how}.")
    main = every[every["model"].isin([results.main_model, ""]) & (every["sample"] == ALL_STARS)]
    text = [f"{row.median:.3f} +{row.plus:.3f} -{row.minus:.3f}" for row in main.itertuples()]
    for (method, corrected), rows in main.assign(text=text).groupby(["method", "reliability"], sort=False):
        index = ["quantity", "score_cut"]
        table = _by_catalog(rows, index)
        separations = tables["separations"].merge(rows[["method", "reliability"]].iloc[:1]).set_index(index)
        if len(separations):
            table["max separation"] = separations["max_separation"].round(2)
        if "truth" in rows:
            table["truth"] = rows.groupby(index)["truth"].first().round(3)
        lines += [f"\n{method}, {'with' if corrected else 'without'} reliability correction", table.to_string()]
    if extrapolated := [name for name in results.record["extrapolated"] if name in set(main["quantity"])]:
        lines.append(f"\nExtrapolated beyond the fitted domain: {', '.join(extrapolated)}.")
    if len(limited := every[every["at_prior_limit"]]):
        names = dict.fromkeys(f"{row.quantity} of {row.model}" for row in limited.itertuples())
        lines.append(f"The prior's limits cut some posteriors (see all_rates.csv): {', '.join(names)}.")
    return lines


def _by_catalog(rows: pd.DataFrame, index: list[str]) -> pd.DataFrame:
    table = rows.pivot(index=index, columns="catalog", values="text")[rows["catalog"].unique()]
    return table.reindex(rows[index[0]].unique(), level=0 if len(index) > 1 else None).rename_axis(columns=None)


def _numbers(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format="{:.2f}".format)
