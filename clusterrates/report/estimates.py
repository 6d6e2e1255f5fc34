"""A table of estimates with a column for each catalog, in the layout of the paper's Tables 1 to 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterrates.inference.posterior import separations
from clusterrates.report import text
from clusterrates.report.blocks import Cell, Row, Table
from clusterrates.report.digest import Digest

_HEADERS = {
    "quantity": "Quantity",
    "score_cut": "Score cut",
    "method": "Method",
    "model": "Model",
    "sample": "Stars",
    "extrapolation": "Extrapolation",
}
PAIRED_SCOPE = (
    "The paired bootstrap resamples the candidates, alike in every catalog that holds them, and refits each catalog's "
    "Poisson best fit. It does not resample the vetting fits, so an error in V, E or F shows in it as a difference. "
    "Two catalogs with the same candidates have almost no scatter, and even a negligible difference is then many σ."
)
Record = dict[str, Any]


def cell(row: Record) -> Cell:
    mark = text.PRIOR_LIMITED * row["at_prior_limit"]
    if row["is_upper_limit"]:
        return f"< {text.significant(row['upper_limit'], 2)}{mark}"
    return text.estimate(row["median"], row["plus"], row["minus"], mark)


def published_cell(row: Record) -> Cell:
    values = [row[f"published_{name}"] for name in ("median", "plus", "minus")]
    return text.ABSENT if np.isnan(values[0]) else text.quoted(*values)


def separation(rows: Sequence[Record], prefix: str = "") -> float:
    """The maximum separation, or NaN if a catalog has only an upper limit or no value."""
    if len(rows) < 2 or any(row["is_upper_limit"] for row in rows):
        return np.nan
    values = np.array([[row[prefix + name] for row in rows] for name in ("median", "plus", "minus")], float)
    with np.errstate(divide="ignore", invalid="ignore"):
        between = separations(*values)
    return np.nan if np.isnan(values).any() else float(np.nan_to_num(between, posinf=np.inf).max())


def paired_separations(digest: Digest) -> dict[tuple[float, bool, str], float]:
    """The largest over pairs of catalogs, by score cut, correction and quantity of the first model."""
    if "paired_differences" not in digest.tables:
        return {}
    groups = digest.tables["paired_differences"].groupby(["score_cut", "reliability", "quantity"])
    return groups["paired_separation"].max().to_dict()


def estimates_table(
    digest: Digest, name: str, title: str, rates: pd.DataFrame, keys: list[str], note: str, *, paired: bool = False
) -> Table:
    """One row for each value of `keys`, under a heading for each correction. `paired` is for the first model."""
    compared, has_truth = len(digest.catalogs) > 1, bool(rates["truth"].notna().any())
    has_published = bool(rates["published_median"].notna().any())
    pairs = paired_separations(digest) if paired else {}
    # Rows keep the order in which each key's values first appear.
    ranks = [pd.factorize(rates[key])[0] for key in reversed(keys)]
    groups: dict[bool, dict[tuple[Any, ...], dict[str, Record]]] = {corrected: {} for corrected in text.CORRECTIONS}
    for record in rates.iloc[np.lexsort(ranks)].to_dict("records"):
        groups[record["reliability"]].setdefault(tuple(record[key] for key in keys), {})[record["catalog"]] = record

    rows = []
    for corrected, lines in groups.items():
        rows.append(Row([text.CORRECTIONS[corrected]], "heading"))
        for by_catalog in lines.values():
            records = [by_catalog[catalog] for catalog in digest.catalogs]
            first, apart = records[0], separation(records)
            pair = np.nan if np.isnan(apart) else pairs.get((first["score_cut"], corrected, first["quantity"]), np.nan)
            after = [text.significant(first["truth"])] * has_truth + [text.fixed(apart)] * compared
            after += [text.fixed(pair, 1)] * bool(pairs)
            rows.append(Row([*(_label(digest, first, key) for key in keys), *map(cell, records), *after]))
            published = [published_cell(record) for record in records]
            if set(published) != {text.ABSENT}:
                after = (
                    [""] * has_truth + [text.fixed(separation(records, "published_"))] * compared + [""] * bool(pairs)
                )
                rows.append(Row([*[""] * (len(keys) - 1), "published", *published, *after], "published"))

    header = [*(_HEADERS[key] for key in keys), *digest.labels.values(), *["Truth"] * has_truth]
    header += ["Max. sep. (σ)"] * compared + ["Paired (σ)"] * bool(pairs)
    note = text.sentences(
        note,
        "Medians with 68% intervals.",
        rates["is_upper_limit"].any() and "< marks the 95% upper limit of a bin with less than half a candidate.",
        compared and "Max. sep. is the largest difference between two catalogs' medians over their combined error.",
        pairs and f"Paired is the largest difference between two catalogs over its bootstrap scatter. {PAIRED_SCOPE}",
        has_published and "Rows marked published are not from this run.",
        has_published and compared and "Their separation is worked out from their rounded values.",
        digest.extrapolation_note(list(rates["quantity"])),
        rates["at_prior_limit"].any() and f"{text.PRIOR_LIMITED} A limit of the prior cuts this posterior.",
    )
    return Table(name, title, header, rows, note, text_columns=len(keys), folded=len(rows) > (100 if paired else 50))


def _label(digest: Digest, record: Record, key: str) -> str:
    if key == "quantity":
        return digest.name(record[key], record["model"])
    if key == "method":
        return text.METHODS.get(record[key], str(record[key]))
    return f"{record[key]:g}" if key == "score_cut" else record[key]
