"""How a quantity is named, marked and quoted. The rows that these take are those of `Results.estimates`."""

from typing import Any

import numpy as np
import pandas as pd

from clusterrates.report import axes, text
from clusterrates.report.blocks import Cell

EXTRAPOLATED = "†"
PRIOR_LIMITED = "‡"
_SYMBOLS = {
    "F0": "F₀",
    "F1": "F₁",
    "alpha": "α",
    "beta": "β",
    "gamma": "γ",
    "alpha_1": "α₁",
    "alpha_2": "α₂",
    "beta_1": "β₁",
    "beta_2": "β₂",
    "Gamma_earth": "Γ⊕",
    "zeta_earth": "ζ⊕",
    "eta_earth_sag13": "SAG13 η⊕",
}
# One row of a table of estimates, by column.
Fitted = dict[str, Any]


def symbol(quantity: str, region: axes.Region | None = None) -> str:
    """A quantity's symbol or, for a bin's rate, its limits."""
    return f"rate at {axes.describe(region)}" if isinstance(region, dict) else _SYMBOLS.get(quantity, quantity)


def marks(rows: pd.DataFrame | Fitted) -> str:
    """The footnote marks that a row, or any of these rows, needs."""
    extrapolated = EXTRAPOLATED if np.any(rows["extrapolated"]) else ""
    prior_limited = PRIOR_LIMITED if np.any(rows["at_prior_limit"]) else ""
    return extrapolated + prior_limited


def names(rows: pd.DataFrame) -> dict[str, str]:
    """For each quantity in these rows, in their order, its symbol with the marks that any of its rows needs."""
    return {
        quantity: symbol(quantity, own.iloc[0].get("bin")) + marks(own)
        for quantity, own in rows.groupby("quantity", sort=False)
    }


def footnotes(rows: pd.DataFrame) -> str:
    """What the marks on these rows mean."""
    needed = marks(rows)
    meanings = {
        EXTRAPOLATED: "Extrapolated beyond what was fitted.",
        PRIOR_LIMITED: "The prior partly sets this: a limit of it cuts the posterior, or the data say little there.",
    }
    return text.sentences(*(f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in needed))


def table_note(rows: pd.DataFrame) -> str:
    """How to read the cells that these rows make."""
    limits = "< marks a 95% upper limit, where under half a candidate stands behind a rate."
    return text.sentences(
        "Medians with 68% intervals.", limits if rows["is_upper_limit"].any() else "", footnotes(rows)
    )


def figure_note(rows: pd.DataFrame) -> str:
    """How to read the points that these rows make."""
    limits = "An open marker with an arrow is a 95% upper limit, where under half a candidate stands behind a rate."
    return text.sentences("Medians and 68% intervals.", limits if rows["is_upper_limit"].any() else "", footnotes(rows))


def cell(row: Fitted | None) -> Cell:
    """The estimate or upper limit, with its marks. A fit that is missing is a dash."""
    if row is None:
        return text.ABSENT
    if row["is_upper_limit"]:
        return f"< {text.significant(row['upper_limit'], 2)}{marks(row)}"
    return text.estimate(row["median"], row["plus"], row["minus"], marks(row))


def published_cell(row: Fitted | None) -> Cell:
    """The published value that stands beside a fit, or a dash."""
    if row is None or np.isnan(row["published_median"]):
        return text.ABSENT
    return text.quoted(row["published_median"], row["published_plus"], row["published_minus"])


def first(rows: pd.DataFrame) -> Fitted | None:
    """The first of these rows, if there is one."""
    return rows.iloc[0].to_dict() if len(rows) else None
