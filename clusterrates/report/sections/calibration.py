"""The page of a `calibrate` run: bias and coverage over many simulated surveys."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.figures.comparison import side_by_side

_IDEAL = {"bias": 0.0, "coverage_68": 0.68, "coverage_95": 0.95}
_NAMES = {"bias": "Bias (σ)", "coverage_68": "Coverage of 68% interval", "coverage_95": "Coverage of 95% interval"}
_BIAS = (
    "Bias is the mean of (median − truth) / σ, with σ half the 68% interval. Coverage is the share of surveys whose "
    "interval holds the truth."
)
_BRACKET = "The bracket runs between the outer limits of the two extrapolations, and its bias is that of their mean."
_FIT = ["method", "sample", "extrapolation", "score_cut"]
_MOST_DRAWN = 12


def calibration(digest: Digest) -> Iterator[Block]:
    table = _labelled(digest.tables["calibration"])
    yield from _findings(digest, table)
    bracketed = (table["extrapolation"] != "").any()
    yield Paragraph(
        text.sentences(_BIAS, len(digest.catalogs) > 1 and "A range runs over the catalogs.", bracketed and _BRACKET)
    )
    for number, (fit, rows) in enumerate(table.groupby(_FIT, sort=False), 1):
        title, quantities = f"Bias and coverage of {_fit_name(digest, *fit)}", list(rows["quantity"].unique())
        draw = partial(
            side_by_side,
            rates=_as_estimates(rows),
            quantities=_NAMES,
            along="estimated",
            places=digest.names(quantities[:_MOST_DRAWN]),
            truth_label="Ideal",
        )
        note = digest.extrapolation_note(quantities)
        caption = text.sentences(
            "Bars are the scatter that an ideal method would show over this many surveys.",
            rows["reliability"].all() and "Only corrected fits were made.",
            note,
        )
        yield Figure(f"calibration_{number}", title, caption, draw)
        header, note = ["Quantity", "Catalog", "Surveys", *_NAMES.values()], text.sentences(_BIAS, note)
        yield Table(f"calibration_{number}_values", title, header, _rows(digest, rows), note, text_columns=2)
    yield from _separations(digest)
    truth = digest.tables["truth"]
    values = [Row([row.sample, digest.name(row.quantity), text.significant(row.truth)]) for row in truth.itertuples()]
    note = digest.extrapolation_note(list(truth["quantity"]))
    yield Table("true_values", "The simulated truth", ["Stars", "Quantity", "Truth"], values, note, text_columns=2)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With the labels that a table leaves out when they are the same in every row."""
    return table.assign(sample=table.get("sample", ALL_STARS), extrapolation=table.get("extrapolation", ""))


def _fit_name(digest: Digest, method: str, sample: str, extrapolation: str, cut: float) -> str:
    return text.sentences(
        f"the {text.METHODS.get(method, method)}",
        f"habitable-zone fit ({extrapolation})" if extrapolation else "fit",
        sample != ALL_STARS and f"to the subsample {sample}",
        f"with {digest.cut_name(cut)}",
    )


def _findings(digest: Digest, table: pd.DataFrame) -> Iterator[Paragraph]:
    table = select(table, method="poisson", score_cut=digest.cut, extrapolation=["", "bracket"])
    quantity = next(name for name in ("eta_conservative", "F0", *table["quantity"]) if name in set(table["quantity"]))
    for (*fit, corrected), rows in select(table, quantity=quantity).groupby([*_FIT, "reliability"], sort=False):
        bias, inner, outer = (_range(rows[name], name) for name in _IDEAL)
        yield Paragraph(
            f"{text.CORRECTIONS[corrected]}, {digest.name(quantity)} from {_fit_name(digest, *fit)} has a bias of "
            f"{bias}σ over {rows['surveys'].min():,} surveys. Its 68% interval holds the truth in {inner} of them, "
            f"and its 95% interval in {outer}.",
            prominent=True,
        )


def _formatted(value: float, measure: str) -> str:
    return text.fixed(value) if measure == "bias" else f"{value:.0%}"


def _range(values: pd.Series, measure: str) -> str:
    return " to ".join(dict.fromkeys(_formatted(value, measure) for value in (values.min(), values.max())))


def _as_estimates(rows: pd.DataFrame) -> pd.DataFrame:
    labels = ["catalog", "reliability", "surveys", "estimated"]
    long = rows.rename(columns={"quantity": "estimated"}).melt(labels, list(_IDEAL), "quantity", "median")
    ideal = long["quantity"].map(_IDEAL)
    error = np.sqrt(np.where(long["quantity"] == "bias", 1, ideal * (1 - ideal)) / long["surveys"])
    return long.assign(truth=ideal, plus=error, minus=error)


def _rows(digest: Digest, table: pd.DataFrame) -> list[Row]:
    rows = []
    for corrected, side in table.groupby("reliability"):
        rows.append(Row([text.CORRECTIONS[corrected]], "heading"))
        for quantity, own in side.groupby("quantity", sort=False):
            for row in own.to_dict("records"):
                labels = digest.name(quantity), digest.labels[row["catalog"]], f"{row['surveys']:,}"
                rows.append(Row([*labels, *(_formatted(row[name], name) for name in _IDEAL)]))
    return rows


def _separations(digest: Digest) -> Iterator[Table]:
    if "calibration_separations" not in digest.tables:
        return
    rows = []
    for fit, own in _labelled(digest.tables["calibration_separations"]).groupby(_FIT, sort=False):
        rows.append(Row([f"From {_fit_name(digest, *fit)}"], "heading"))
        for quantity, pair in own.groupby("quantity", sort=False):
            values = pair.set_index("reliability")["median_max_separation"].reindex(list(text.CORRECTIONS))
            rows.append(Row([digest.name(quantity), *map(text.fixed, values)]))
    header = ["Quantity", *text.CORRECTIONS.values()]
    note = "The median over the surveys of the largest difference between two catalogs, over their combined error."
    yield Table("typical_separations", "Maximum separation between the catalogs (σ)", header, rows, note)
