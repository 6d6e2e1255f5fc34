"""A run's failures and comparison tables, as ASCII text for a terminal or a batch job's log."""

import textwrap

import pandas as pd

from clusterrates.axes import describe
from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.systems.architectures import SYSTEMS
from clusterrates.report import text
from clusterrates.report.headlines import (
    QUICK_LOOK,
    corrected_checks,
    failure_note,
    fit_name,
    headline_rates,
    reference_stars,
)
from clusterrates.report.quantities import Fitted
from clusterrates.results.estimates import MARKS, select
from clusterrates.results.rate_tables import checks_of
from clusterrates.results.results import Results

_MOST_FAILURES_LISTED = 10
_MOST_MISFITS_LISTED = 4
_MARKS = {
    "extrapolated": ("[e]", "Extrapolated beyond the fitted domain"),
    "at_prior_limit": ("[p]", "The prior partly sets some posteriors, by its limits or for want of data"),
}


def summary(results: Results) -> str:
    """What a run prints when it ends."""
    config = results.config
    tables = results.tables
    lines = [*_failures(results), *_misfits(results), config.title]
    if config.note:
        lines.append(config.note)
    if config.simulation:
        lines.append("SIMULATED survey: these are not measurements of the sky.")
    if config.poisson.quick_look:
        lines.append(QUICK_LOOK)
    lines += _systems(results) + _answer(results) + _zone_budget(tables)
    if "left_out" in tables:
        lines += ["\nRows left out", tables["left_out"].drop(columns="examples").to_string(index=False)]
    lines += (
        _calibration(tables) if results.is_calibration else _candidates(results) + _agreement(results) + _rates(results)
    )
    return "\n".join(lines)


def _failures(results: Results) -> list[str]:
    failures = results.failures
    if not failures:
        return []
    lines = [f"FAILED: {len(failures):,} of the run's results could not be made (see tables/failures.csv)."]
    for failure in failures[:_MOST_FAILURES_LISTED]:
        lines.append(f"  {failure['name']}: {textwrap.shorten(failure['message'], 500)}")
    if len(failures) > _MOST_FAILURES_LISTED:
        lines.append(f"  and {len(failures) - _MOST_FAILURES_LISTED:,} more")
    return [*lines, ""]


def _misfits(results: Results) -> list[str]:
    checks = corrected_checks(results)
    failed = [(labels, check) for labels, check in checks if not check.passed]
    if not failed:
        return []
    lines = [f"WARNING: {failure_note(checks)} See tables/checks.csv."]
    for labels, check in failed[:_MOST_MISFITS_LISTED]:
        at_cut = f" at score cut {labels['score_cut']:g}" if len(results.config.score_cuts) > 1 else ""
        lines.append(f"  {fit_name(labels)} for {labels['catalog']}{at_cut}: {check.verdict}")
    return [*lines, ""]


def _systems(results: Results) -> list[str]:
    fits = select(results.estimates, reliability=True, score_cut=results.config.score_cuts[0]).dropna(subset=SYSTEMS)
    if fits.empty:
        return []
    verdicts = [
        f"{'' if check.passed else 'WARNING: '}{fit_name(labels)} for {labels['catalog']}: {check.verdict}"
        for labels, check in checks_of(fits)
    ]
    rates = select(fits, quantity=["host_share", "F0", "planets_per_host", "inclination"])
    heading, table = _quoted(results, "Planetary systems", rates)
    return [heading, *verdicts, table]


def _answer(results: Results) -> list[str]:
    rates = headline_rates(results)
    if rates.empty:
        return []
    return [*_quoted(results, "What was asked", rates), *reference_stars(rates)]


def _quoted(results: Results, title: str, rates: pd.DataFrame) -> tuple[str, str]:
    """A heading, and a table of these corrected rates with the fit that each is from."""
    rows = rates.to_dict("records")
    names = [f"{describe(row['bin']) if row['bin'] else row['quantity']} ({fit_name(row)})" for row in rows]
    table = _by_catalog(results, rates.assign(asked=names), list(map(_estimate, rows)), ["asked"])
    correction = "" if results.is_all_planets else ", with reliability correction"
    return f"\n{title}{correction}", table.rename_axis(None).to_string()


def _zone_budget(tables: dict[str, pd.DataFrame]) -> list[str]:
    if "zone_budget" not in tables:
        return []
    quantity = tables["zone_budget"]["quantity"].iloc[0]
    budget = select(tables["zone_budget"], quantity=quantity).set_index("source").rename_axis(None)
    columns = {
        "shift": budget["shift"].map("{:+.0%}".format, na_action="ignore"),
        "sigma of ln": (budget["variance"] ** 0.5).map("{:.2f}".format, na_action="ignore"),
        "share": budget["share"].map("{:.0%}".format, na_action="ignore"),
        "against": budget["against"],
    }
    return [f"\nWhat limits {quantity}", pd.DataFrame(columns).to_string(na_rep="-")]


def _calibration(tables: dict[str, pd.DataFrame]) -> list[str]:
    headings = {
        "calibration": "Bias, as the mean of (median - truth) / sigma, and coverage",
        "calibration_separations": "Separation between the catalogs",
    }
    lines = []
    for name, heading in headings.items():
        if name in tables:
            marked = [_marked(row["quantity"], row) for row in tables[name].to_dict("records")]
            table = tables[name].assign(quantity=marked).drop(columns=MARKS)
            lines += [f"\n{heading}", table.to_string(index=False, float_format=_two_decimals)]
    return lines + _legend(tables["calibration"]) if lines else []


def _candidates(results: Results) -> list[str]:
    if "candidate_counts" not in results.tables:
        return []
    counts = results.tables["candidate_counts"]
    cells = [f"{row.total} ({row.in_domain})" for row in counts.itertuples()]
    lines = ["\nCandidates (in the domain)", _by_catalog(results, counts, cells, ["score_cut"]).to_string()]
    filled = select(results.tables["candidates"], FPP_filled=True)["event_id"].nunique()
    if filled:
        given = "1" if results.config.method.missing_fpp == "reject" else "that of similar candidates"
        lines.append(f"{filled} candidates have no FPP of their own, and were given {given}.")
    return lines


def _agreement(results: Results) -> list[str]:
    if "agreement" not in results.tables:
        return []
    # It needs the likelihood's modules, which a run with nothing to do would otherwise not import.
    from clusterrates.inference.agreement import Agreement

    joint = results.tables["agreement"].groupby("catalog", sort=False)
    return [f"\n{catalog}: {Agreement(rows).verdict}." for catalog, rows in joint]


def _rates(results: Results) -> list[str]:
    corrections = text.ONE_FIT if results.is_all_planets else text.CORRECTIONS
    main = select(results.estimates, model=[results.main_model, ""], sample=ALL_STARS, reliability=list(corrections))
    index = ["quantity", "score_cut"]
    lines = []
    for (method, corrected), rows in main.groupby(["method", "reliability"], sort=False):
        table = _by_catalog(results, rows, [_estimate(row) for row in rows.to_dict("records")], index)
        separations = select(results.tables["separations"], method=method, reliability=corrected)
        if len(separations):
            table["max separation"] = separations.set_index(index)["max_separation"].map(_two_decimals)
        if rows["truth"].notna().any():
            table["truth"] = rows.groupby(index)["truth"].first().map(text.significant).map(text.as_typed)
        lines += [f"\n{method}, {corrections[corrected].lower()}", table.fillna("-").to_string()]
    if main["is_upper_limit"].any():
        lines.append("\n< marks a 95% upper limit: under half a candidate stands behind that rate.")
    # The legend also names the marked quantities of the fits that only the files hold.
    every = results.estimates
    named = (
        every["quantity"].astype(str) + " of " + every["model"].mask(every["model"] == "", every["method"]).astype(str)
    )
    return lines + _legend(every.assign(quantity=named))


def _estimate(row: Fitted) -> str:
    if row["is_upper_limit"]:
        return _marked(f"< {text.as_typed(text.significant(row['upper_limit']))}", row)
    rounded = text.estimate(row["median"], row["plus"], row["minus"])
    return _marked(text.as_typed(f"{rounded.median} +{rounded.plus} -{rounded.minus}"), row)


def _marked(cell: str, row: Fitted) -> str:
    return " ".join([cell, *(mark for flag, (mark, _) in _MARKS.items() if row[flag])])


def _legend(rows: pd.DataFrame) -> list[str]:
    return [
        f"\n{mark} {meaning}: {', '.join(rows.loc[rows[flag], 'quantity'].unique())}."
        for flag, (mark, meaning) in _MARKS.items()
        if rows[flag].any()
    ]


def _by_catalog(results: Results, rows: pd.DataFrame, cells: list[str], index: list[str]) -> pd.DataFrame:
    """The rows' cells, in a column for each catalog. The first of `index` keeps the order that it came in."""
    table = rows.assign(cell=cells).pivot(index=index, columns="catalog", values="cell")
    table = table.reindex(columns=list(results.config.catalogs)).rename_axis(columns=None)
    table = table.reindex(rows[index[0]].unique(), level=0 if len(index) > 1 else None)
    return table.astype(object).fillna("missing")


def _two_decimals(value: float) -> str:
    return text.as_typed(text.fixed(value))
