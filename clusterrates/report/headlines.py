"""What a run was asked for, and whether its models fit. The console and the report both lead with these."""

from typing import Any

import pandas as pd

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.inference.check import Check
from clusterrates.inference.summaries import REFERENCE_STAR
from clusterrates.results.estimates import FIT, select
from clusterrates.results.results import Results

QUICK_LOOK = "A quick look: the errors are Gaussian ones about each peak. Fit in full before you publish."


def headline_rates(results: Results) -> pd.DataFrame:
    """The corrected Poisson rows, at the first score cut, that the config asks for beyond the first model's own.

    In order: the habitable zone, the config's own rates, what each model is fitted for, and each subsample's total.
    """
    config = results.config
    fits = select(results.estimates, method="poisson", reliability=True, score_cut=config.score_cuts[0])
    of_zone = fits["model"] == HABITABLE_ZONE
    is_asked = fits["quantity"].isin(list(config.rates)) & ~of_zone
    is_total = fits["quantity"].eq("F0") & ~of_zone | fits["bin"].notna()
    on_all_stars = fits["sample"] == ALL_STARS
    is_compared = len(config.models) > 1 or bool(config.subsamples)
    parts = [
        of_zone & fits["quantity"].astype(str).str.startswith("eta_"),
        is_asked & on_all_stars,
        fits["is_headline"] & on_all_stars,
        is_total & on_all_stars & is_compared,
        (is_total | is_asked | fits["is_headline"]) & ~on_all_stars,
    ]
    rows = pd.concat([fits[part] for part in parts])
    return rows[~rows.index.duplicated()]


def reference_stars(rates: pd.DataFrame) -> list[str]:
    """A sentence for each of these rows' models whose rates depend on the star."""
    stars = rates.dropna(subset=REFERENCE_STAR).groupby("model", sort=False)[REFERENCE_STAR].first()
    return [f"The total and the box rates of {model} are for a star with {star}." for model, star in stars.items()]


def fit_name(row: dict[str, Any]) -> str:
    """What tells a fit from the others of its catalog and score cut."""
    sample = "" if row["sample"] == ALL_STARS else f"stars {row['sample']}"
    extrapolation = f"{row['extrapolation']} extrapolation" if row["extrapolation"] else ""
    return ", ".join(str(part) for part in (row["model"], sample, extrapolation) if part)


def corrected_checks(results: Results) -> list[tuple[dict[str, Any], Check]]:
    """Each corrected Poisson fit's labels and check, the worst first. An uncorrected fit is known to be off."""
    fits = select(results.estimates, method="poisson", reliability=True).dropna(subset="check").drop_duplicates(FIT)
    checks = [({label: row[label] for label in FIT}, Check.from_json(row["check"])) for row in fits.to_dict("records")]
    return sorted(checks, key=lambda pair: pair[1].p_value)


def failure_note(checks: list[tuple[dict[str, Any], Check]]) -> str:
    """How many of the checks fail, and what that means."""
    failed = sum(not check.passed for _, check in checks)
    count = "The fit fails its check" if len(checks) == 1 else f"Of the {len(checks)} fits, {failed} failed the check"
    return f"{count}, as a true model does 1 time in 20. A model that does not fit can give wrong rates."
