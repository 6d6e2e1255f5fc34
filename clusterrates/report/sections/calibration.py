"""The page of a `calibrate` run: bias and coverage over many simulated surveys."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.report.sections.habitable_zone import ZONES
from clusterrates.results.calibration import USUAL_LABELS
from clusterrates.results.estimates import select

_IDEAL = {"bias": 0.0, "coverage_68": 0.68, "coverage_95": 0.95}
_NAMES = {"bias": "Bias (σ)", "coverage_68": "Coverage of 68% interval", "coverage_95": "Coverage of 95% interval"}
_DEFINITIONS = (
    "Bias is the mean of (median − truth) / σ, with σ half the 68% interval. Coverage is the share of surveys whose "
    "interval holds the truth."
)
_BRACKET = "The bracket runs between the outer limits of the two extrapolations, and its bias is that of their mean."
_FIT = ["method", "sample", "extrapolation", "score_cut"]
_MOST_DRAWN = 12


def blocks(digest: Digest) -> Iterator[Block]:
    """The leading quantity's bias and coverage in words, then every quantity's, for each kind of fit."""
    if "calibration" not in digest.tables:
        return
    table = _with_every_label(digest.tables["calibration"])
    yield from _findings(digest, table)
    yield Paragraph(
        text.sentences(
            _DEFINITIONS,
            "A range runs over the catalogs." if len(digest.catalogs) > 1 else "",
            _BRACKET if (table["extrapolation"] == "bracket").any() else "",
            "A mark stands on a quantity that has it in any survey." if quantities.marks(table) else "",
        )
    )
    for number, (fit, scores) in enumerate(table.groupby(_FIT, sort=False), 1):
        title = f"Bias and coverage of {_fit_name(*fit)}"
        yield _figure(f"calibration_{number}", title, scores)
        yield _table(digest, f"calibration_{number}_values", title, scores)
    if "calibration_separations" in digest.tables:
        yield _separations(_with_every_label(digest.tables["calibration_separations"]))
    rows = [
        Row([row.sample, quantities.symbol(row.quantity), text.significant(row.truth)])
        for row in digest.tables["truth"].itertuples()
    ]
    yield Table("true_values", "The simulated truth", ["Stars", "Quantity", "Truth"], rows, text_columns=2)


def _with_every_label(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{label: table.get(label, usual) for label, usual in USUAL_LABELS.items()})


def _fit_name(method: str, sample: str, extrapolation: str, cut: float) -> str:
    return text.sentences(
        f"the {text.method(method)} fit",
        f"({extrapolation})" if extrapolation else "",
        "" if sample == ALL_STARS else f"to the subsample {sample}",
        f"with {text.score_cut(cut)}",
    )


def _findings(digest: Digest, table: pd.DataFrame) -> Iterator[Paragraph]:
    table = select(table, method="poisson", score_cut=digest.cut, extrapolation=["", "modelled", "bracket"])
    fitted = list(table["quantity"].unique())
    leading = [quantity for quantity in (*ZONES, "F0", *fitted) if quantity in fitted][:1]
    for (*fit, corrected), scores in select(table, quantity=leading).groupby([*_FIT, "reliability"], sort=False):
        (name,) = quantities.names(scores).values()
        bias, inner, outer = (_range(scores[measure], measure) for measure in _IDEAL)
        yield Paragraph(
            f"{text.CORRECTIONS[corrected]}, {name} from {_fit_name(*fit)} has a bias of {bias}σ over "
            f"{scores['surveys'].min():,} surveys. Its 68% interval holds the truth in {inner} of them, and its 95% "
            f"interval in {outer}.",
            prominent=True,
        )


def _formatted(value: float, measure: str) -> str:
    return text.fixed(value) if measure == "bias" else f"{value:.0%}"


def _range(values: pd.Series, measure: str) -> str:
    lowest = _formatted(values.min(), measure)
    highest = _formatted(values.max(), measure)
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _figure(name: str, title: str, scores: pd.DataFrame) -> Figure:
    """Each measure takes the place of a quantity, its ideal that of the truth, and its ideal scatter of the errors."""
    labels = ["catalog", "reliability", "surveys", "estimated"]
    points = scores.rename(columns={"quantity": "estimated"}).melt(labels, list(_IDEAL), "quantity", "median")
    ideal = points["quantity"].map(_IDEAL)
    variance_of_one = np.where(points["quantity"] == "bias", 1, ideal * (1 - ideal))
    scatter = np.sqrt(variance_of_one / points["surveys"])
    points = points.assign(truth=ideal, plus=scatter, minus=scatter, is_upper_limit=False, upper_limit=np.nan)
    places = dict(list(quantities.names(scores).items())[:_MOST_DRAWN])
    draw = partial(side_by_side, rates=points, quantities=_NAMES, along="estimated", places=places, truth_label="Ideal")
    caption = text.sentences(
        "Bars are the scatter that an ideal method would show over this many surveys.",
        "Only corrected fits were made." if scores["reliability"].all() else "",
        quantities.footnotes(scores),
    )
    return Figure(name, title, caption, draw)


def _table(digest: Digest, name: str, title: str, scores: pd.DataFrame) -> Table:
    rows = []
    for corrected, side in scores.groupby("reliability"):
        rows.append(Row([text.CORRECTIONS[corrected]], "heading"))
        for quantity, own in side.groupby("quantity", sort=False):
            for score in own.to_dict("records"):
                labels = [quantities.symbol(quantity) + quantities.marks(score), digest.labels[score["catalog"]]]
                measures = (_formatted(score[measure], measure) for measure in _IDEAL)
                rows.append(Row([*labels, f"{score['surveys']:,}", *measures]))
    header = ["Quantity", "Catalog", "Surveys", *_NAMES.values()]
    return Table(name, title, header, rows, text.sentences(_DEFINITIONS, quantities.footnotes(scores)), text_columns=2)


def _separations(separations: pd.DataFrame) -> Table:
    rows = []
    for fit, own in separations.groupby(_FIT, sort=False):
        rows.append(Row([f"From {_fit_name(*fit)}"], "heading"))
        for quantity, name in quantities.names(own).items():
            by_correction = select(own, quantity=quantity).set_index("reliability")["median_max_separation"]
            rows.append(Row([name, *map(text.fixed, by_correction.reindex(list(text.CORRECTIONS)))]))
    header = ["Quantity", *text.CORRECTIONS.values()]
    note = text.sentences(
        "The median over the surveys of the largest difference between two catalogs, over their combined error.",
        "A survey in which the quantity is an upper limit is left out.",
        quantities.footnotes(separations),
    )
    return Table("typical_separations", "Maximum separation between the catalogs (σ)", header, rows, note)
