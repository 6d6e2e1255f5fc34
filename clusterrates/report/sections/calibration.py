"""The page of a `calibrate` run: bias and coverage over many simulated surveys."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.config import ALL_STARS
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
_MOST_DRAWN = 12


def calibration(digest: Digest) -> Iterator[Block]:
    table = digest.tables["calibration"]
    first = select(table, method="poisson", score_cut=digest.cut)
    quantity = "F0" if "F0" in set(first["quantity"]) else first["quantity"].iloc[0]
    for corrected, heading in text.CORRECTIONS.items():
        rows = select(first, quantity=quantity, reliability=corrected)
        bias, inner, outer = (_range(rows[name], name) for name in _IDEAL)
        yield Paragraph(
            f"{heading}, the Poisson {digest.name(quantity)} has a bias of {bias}σ over {rows['surveys'].min():,} "
            f"surveys with {digest.cut_name(digest.cut)}. Its 68% interval holds the truth in {inner} of them, and "
            f"its 95% interval in {outer}.",
            prominent=True,
        )
    yield Paragraph(text.sentences(_BIAS, len(digest.catalogs) > 1 and "A range runs over the catalogs."))
    for number, ((method, cut), rows) in enumerate(table.groupby(["method", "score_cut"], sort=False), 1):
        title = f"Bias and coverage of {text.METHODS.get(method, method)}, with {digest.cut_name(cut)}"
        quantities = list(rows["quantity"].unique())
        draw = partial(
            side_by_side,
            rates=_as_estimates(rows),
            quantities=_NAMES,
            along="estimated",
            places=digest.names(quantities[:_MOST_DRAWN]),
            truth_label="Ideal",
        )
        note = digest.extrapolation_note(quantities)
        caption = text.sentences("Bars are the scatter that an ideal method would show over this many surveys.", note)
        yield Figure(f"calibration_{number}", title, caption, draw)
        header = ["Quantity", "Catalog", "Surveys", *_NAMES.values()]
        yield Table(
            f"calibration_{number}_values",
            title,
            header,
            _rows(digest, rows),
            text.sentences(_BIAS, note),
            text_columns=2,
        )
    yield from _separations(digest)
    truth = select(digest.tables["truth"], sample=ALL_STARS)
    values = [Row([digest.name(row.quantity), text.significant(row.truth)]) for row in truth.itertuples()]
    yield Table(
        "true_values",
        "The simulated truth",
        ["Quantity", "Truth"],
        values,
        digest.extrapolation_note(list(truth["quantity"])),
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
    for corrected, heading in text.CORRECTIONS.items():
        rows.append(Row([heading], "heading"))
        for quantity, own in select(table, reliability=corrected).groupby("quantity", sort=False):
            for row in own.to_dict("records"):
                measures = (_formatted(row[name], name) for name in _IDEAL)
                rows.append(
                    Row([digest.name(quantity), digest.labels[row["catalog"]], f"{row['surveys']:,}", *measures])
                )
    return rows


def _separations(digest: Digest) -> Iterator[Table]:
    if "calibration_separations" not in digest.tables:
        return
    table, rows = digest.tables["calibration_separations"], []
    for (method, cut, quantity), own in table.groupby(["method", "score_cut", "quantity"], sort=False):
        values = own.set_index("reliability")["median_max_separation"]
        labels = text.METHODS.get(method, method), digest.name(quantity), f"{cut:g}"
        rows.append(Row([*labels, *(text.fixed(values[corrected]) for corrected in text.CORRECTIONS)]))
    header = ["Method", "Quantity", "Score cut", *text.CORRECTIONS.values()]
    note = (
        "The median over the surveys of the largest difference between two catalogs' medians over their combined error."
    )
    yield Table(
        "typical_separations", "Maximum separation between the catalogs (σ)", header, rows, note, text_columns=2
    )
