"""The tables of rates, and of the differences between them."""

from typing import Any

import pandas as pd

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.inference.check import CHECK, Check
from clusterrates.inference.ranking import TERMS, ranking
from clusterrates.inference.summaries import max_separation
from clusterrates.inference.systems.architectures import SYSTEMS, Architectures
from clusterrates.results.estimates import (
    CASE,
    DIAGNOSTICS,
    ESTIMATE,
    FIT,
    FLAGS,
    MARKS,
    PERCENTILES,
    PUBLISHED,
    blank_upper_limits,
    select,
    with_flags,
)
from clusterrates.results.stored import StoredRun


def rate_tables(run: StoredRun, estimates: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each table by name, from the rows of `gather_estimates`."""
    main = select(estimates, model=[run.main_model, ""], sample=ALL_STARS)
    poisson = select(main, method="poisson")
    rates = main[["method", *CASE, "reliability", "quantity", *ESTIMATE, "upper_limit", *FLAGS]]
    built_in_fits = estimates[estimates["model"] != ""].groupby(FIT, sort=False)
    sweep = run.stacked("sweep")
    return {
        "rates": rates,
        "all_rates": _every_number(estimates),
        "separations": _separations(rates),
        "paired_differences": _paired_differences(run.stacked("paired_differences"), poisson),
        "binned_rates": _binned_rates(estimates),
        "habitable_zone": _every_number(select(estimates, model=HABITABLE_ZONE)),
        "error_budget": _error_budget(run.stacked("error_budget"), poisson),
        "model_comparison": _model_comparison(run),
        "checks": _checks(estimates),
        **_architectures(estimates),
        "convergence": built_in_fits[["effective_samples", *DIAGNOSTICS]].min().reset_index(),
        "sweep": sweep if sweep.empty else blank_upper_limits(with_flags(sweep)),
    }


def _known(estimates: pd.DataFrame, columns: list[str]) -> list[str]:
    return [column for column in columns if estimates[column].notna().any()]


def _every_number(estimates: pd.DataFrame) -> pd.DataFrame:
    columns = [*FIT, "quantity", *ESTIMATE, *PERCENTILES, "unit", "effective_samples", *FLAGS]
    return estimates[[*columns, *_known(estimates, ["truth", *PUBLISHED])]]


def _separations(rates: pd.DataFrame) -> pd.DataFrame:
    """A quantity that is an upper limit in any catalog has none: that of the others would understate it."""
    labels = ["method", "score_cut", "reliability", "quantity"]
    rows = [
        (*key, max_separation(catalogs), *catalogs[MARKS].any())
        for key, catalogs in rates.groupby(labels, sort=False)
        if len(catalogs) > 1 and not catalogs["is_upper_limit"].any()
    ]
    return pd.DataFrame(rows, columns=[*labels, "max_separation", *MARKS])


def _marked_detections(rows: pd.DataFrame, fits: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """The rows whose fit, the one with the same `labels`, is there and is not an upper limit, with that fit's marks."""
    detections = select(fits, is_upper_limit=False)[[*labels, *MARKS]]
    return rows.merge(detections, on=labels) if len(rows) and len(detections) else pd.DataFrame()


def _paired_differences(pairs: pd.DataFrame, poisson: pd.DataFrame) -> pd.DataFrame:
    pairs = _marked_detections(pairs, poisson, [*CASE, "reliability", "quantity"])
    if pairs.empty:
        return pairs
    labels = ["other_catalog", "score_cut", "reliability", "quantity"]
    others = select(poisson, is_upper_limit=False).rename(columns={"catalog": "other_catalog"})
    pairs = pairs.merge(others[[*labels, *MARKS]], on=labels, suffixes=("", "_of_other"))
    for mark in MARKS:
        pairs[mark] |= pairs.pop(f"{mark}_of_other")
    return pairs


def _error_budget(budget: pd.DataFrame, poisson: pd.DataFrame) -> pd.DataFrame:
    """An upper limit has no error bar to divide."""
    return _marked_detections(budget, select(poisson, reliability=True), [*CASE, "quantity"])


def _binned_rates(estimates: pd.DataFrame) -> pd.DataFrame:
    bins = estimates.dropna(subset="bin")
    edges = [
        {
            f"{axis}_{end}": edge
            for axis, limits in region.items()
            for end, edge in zip(("low", "high"), limits, strict=True)
        }
        for region in bins["bin"]
    ]
    labels = bins[["method", "model", "sample", *CASE, "reliability", "quantity"]]
    numbers = bins[["candidates", "is_upper_limit", *ESTIMATE, "upper_limit", *MARKS, *_known(estimates, ["truth"])]]
    return labels.join(pd.DataFrame(edges, bins.index)).join(numbers.astype({"candidates": "Int64"}))


def _checks(estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each test of each fit. The row of all its tests together has the verdict."""
    rows = []
    for labels, check in checks_of(estimates):
        rows += [labels | test | {"verdict": check.verdict * (test["test"] == "all")} for test in check.tests]
    return pd.DataFrame(rows)


def checks_of(estimates: pd.DataFrame) -> list[tuple[dict[str, Any], Check | Architectures]]:
    """The labels and the check of each fit that has one."""
    fits = estimates.dropna(subset=[CHECK, SYSTEMS], how="all").drop_duplicates(FIT).to_dict("records")
    return [
        (
            {label: fit[label] for label in FIT},
            Check.from_json(fit[CHECK]) if pd.notna(fit[CHECK]) else Architectures.from_json(fit[SYSTEMS]),
        )
        for fit in fits
    ]


def _architectures(estimates: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The multiplicities of each fit of systems, and all of its histograms."""
    labels = [*CASE, "model", "sample", "reliability"]
    tables: dict[str, list[pd.DataFrame]] = {"multiplicity": [], "architectures": []}
    for fit in estimates.dropna(subset=SYSTEMS).drop_duplicates(FIT).to_dict("records"):
        own = Architectures.from_json(fit[SYSTEMS])
        for name, rows in zip(tables, (own.multiplicities.reset_index(), own.histograms), strict=True):
            tables[name].append(rows.assign(**{label: fit[label] for label in labels})[[*labels, *rows]])
    return {name: pd.concat(parts) for name, parts in tables.items() if parts}


def _model_comparison(run: StoredRun) -> pd.DataFrame:
    """The information criteria of the models that have them, and the ranking by leave-one-out of all on one domain."""
    fits = run.stacked("model_comparison")
    if len(fits):
        best = fits.groupby(CASE)[["AIC", "BIC"]].transform("min")
        fits = fits.assign(delta_AIC=fits["AIC"] - best["AIC"], delta_BIC=fits["BIC"] - best["BIC"])
    compared = [name for name, entry in run.config.models.items() if entry.domain is None]
    labels = {"method": "poisson", "sample": ALL_STARS, "reliability": True, "score_cut": run.config.score_cuts[0]}
    ranked = []
    for catalog in run.config.catalogs if len(compared) > 1 else ():
        entries = [entry for entry in run.outputs("posterior", catalog=catalog, **labels) if entry["model"] in compared]
        posteriors = {entry["model"]: run.load(entry["name"]) for entry in entries}
        if terms := {model: own.attrs[TERMS] for model, own in posteriors.items() if TERMS in own.attrs}:
            table = ranking(terms).loc[list(terms)].rename(columns={"difference": "delta_elpd", "error": "elpd_error"})
            ranked.append(table.reset_index().assign(catalog=catalog, score_cut=labels["score_cut"]))
    if not ranked:
        return fits
    keys = [*CASE, "model"]
    table = pd.concat(ranked)
    table = table.merge(fits, on=keys, how="left") if len(fits) else table
    return table[list(dict.fromkeys([*keys, *fits, *table]))]
