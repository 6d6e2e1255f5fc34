"""A table of estimates with a column for each catalog, in the layout of the paper's Tables 1 to 3."""

from typing import Any

import numpy as np
import pandas as pd

from clusterrates.inference.summaries import separations
from clusterrates.report import quantities, text
from clusterrates.report.blocks import Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.quantities import Fitted
from clusterrates.results.estimates import ESTIMATE

_HEADERS = {
    "quantity": "Quantity",
    "score_cut": "Score cut",
    "method": "Method",
    "model": "Model",
    "sample": "Stars",
    "extrapolation": "Extrapolation",
}
_TRUTH = "Truth"
_SEPARATION = "Max. sep. (σ)"
_PAIRED = "Paired (σ)"
_EXPLANATIONS = {
    _SEPARATION: "Max. sep. is the largest difference between two catalogs' medians over their combined error.",
    _PAIRED: "Paired is the largest difference between two catalogs over its scatter in a paired bootstrap.",
}
_MOST_ROWS_UNFOLDED = 50
# By score cut, correction and quantity.
Paired = dict[tuple[float, bool, str], float]


def separation(fits: list[Fitted], prefix: str = "") -> float:
    """The maximum separation in σ, or NaN if there is one fit, or any has no median, as an upper limit has none."""
    values = np.array([[fit[prefix + name] for fit in fits] for name in ESTIMATE], float)
    if len(fits) < 2 or np.isnan(values).any():
        return np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        between = separations(*values)
    # Equal values with no errors are 0 / 0 apart.
    return float(np.where(np.isnan(between), 0, between).max())


def paired_separations(digest: Digest) -> Paired:
    """The first model's paired separations in σ: the largest over pairs of catalogs."""
    if "paired_differences" not in digest.tables:
        return {}
    groups = digest.tables["paired_differences"].groupby(["score_cut", "reliability", "quantity"])
    return groups["paired_separation"].max().to_dict()


def estimates_table(
    digest: Digest, name: str, title: str, rates: pd.DataFrame, keys: list[str], note: str, number: int | None = None
) -> Table:
    """A row for each value of the columns `keys`, under a heading for each correction.

    A table with one of the paper's `number`s is of the first model, and shows its paired separations too.
    """
    paired = paired_separations(digest) if number else {}
    is_wanted = {_TRUTH: rates["truth"].notna().any(), _SEPARATION: len(digest.catalogs) > 1, _PAIRED: bool(paired)}
    last_columns = [column for column, wanted in is_wanted.items() if wanted]
    rows = []
    for corrected, lines in _lines(rates, keys).items():
        rows.append(Row([digest.corrections[corrected]], "heading"))
        for by_catalog in lines.values():
            rows += _rows(digest, by_catalog, keys, last_columns, paired)

    notes = [note, quantities.table_note(rates), *(_EXPLANATIONS.get(column, "") for column in last_columns)]
    if paired:
        notes.append(digest.notes.paired_bootstrap)
    if rates["published_median"].notna().any():
        notes.append("Rows marked published are not from this run. Any separation is of their rounded values.")
    header = [*(_HEADERS[key] for key in keys), *digest.labels.values(), *last_columns]
    folded = number is None and len(rows) > _MOST_ROWS_UNFOLDED
    return Table(name, title, header, rows, text.sentences(*notes), number, text_columns=len(keys), folded=folded)


def _lines(rates: pd.DataFrame, keys: list[str]) -> dict[bool, dict[tuple[Any, ...], dict[str, Fitted]]]:
    """The fits by correction, values of the keys, and catalog. Each key's values keep the order they first came in."""
    ranks = [pd.factorize(rates[key])[0] for key in keys]
    order = np.lexsort([*reversed(ranks), rates["reliability"].to_numpy()])
    lines: dict[bool, dict[tuple[Any, ...], dict[str, Fitted]]] = {}
    for fit in rates.iloc[order].to_dict("records"):
        line = tuple(fit[key] for key in keys)
        lines.setdefault(fit["reliability"], {}).setdefault(line, {})[fit["catalog"]] = fit
    return lines


def _rows(
    digest: Digest, by_catalog: dict[str, Fitted], keys: list[str], last_columns: list[str], paired: Paired
) -> list[Row]:
    """One line's own row and, under it, any published one."""
    fits = list(by_catalog.values())
    first = fits[0]
    in_columns = [by_catalog.get(catalog) for catalog in digest.catalogs]
    apart = separation(fits)
    paired_apart = paired.get((first["score_cut"], first["reliability"], first["quantity"]), np.nan)
    last_cells = {
        _TRUTH: text.significant(first["truth"]),
        _SEPARATION: text.fixed(apart),
        _PAIRED: text.ABSENT if np.isnan(apart) else text.fixed(paired_apart, 1),
    }
    labels = [_label(first, key) for key in keys]
    rows = [Row([*labels, *map(quantities.cell, in_columns), *(last_cells[column] for column in last_columns)])]

    published = [quantities.published_cell(fit) for fit in in_columns]
    if set(published) != {text.ABSENT}:
        labels = [""] * (len(keys) - 1) + ["published"]
        last_cells = {_SEPARATION: text.fixed(separation(fits, "published_"))}
        rows.append(Row([*labels, *published, *(last_cells.get(column, "") for column in last_columns)], "published"))
    return rows


def _label(fit: Fitted, key: str) -> str:
    if key == "quantity":
        return quantities.symbol(fit["quantity"], fit["bin"])
    if key == "method":
        return text.method(fit["method"])
    return f"{fit[key]:g}" if key == "score_cut" else fit[key]
