"""The paper's results by the Poisson method: Tables 1 and 2, and Figures 6 to 9."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.inference.summaries import separations
from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.report.figures.posteriors import distributions
from clusterrates.report.glossary import glossary
from clusterrates.results.estimates import ESTIMATE, select


def blocks(digest: Digest) -> Iterator[Block]:
    """The first model's posteriors and tables, and how they change with the score cut."""
    rates = select(digest.main, method="poisson")
    if rates.empty:
        yield Omitted("Tables 1 and 2 and Figures 6 to 9", "The Poisson fits failed.")
        return
    yield _distributions(digest, 6, digest.cut)
    yield from glossary(digest)
    keys = ["quantity", "score_cut"] if digest.at_cut else ["quantity"]
    note = f"The model {digest.model}, by the Poisson method."
    yield estimates_table(digest, "table1_parameters", "Fit coefficients", rates[rates["is_parameter"]], keys, note, 1)
    derived = rates[~rates["is_parameter"]]
    if len(derived):
        yield estimates_table(digest, "table2_rates", "Occurrence rates", derived, keys, note, 2)
    else:
        yield Omitted("Table 2", f"The model {digest.model} gives no rates beyond its parameters.")
    yield from _pairs(digest)
    if len(digest.config.score_cuts) == 1:
        yield Omitted("Figures 7 to 9", "The run has only one score cut.")
    else:
        yield _distributions(digest, 7, digest.config.score_cuts[-1])
        yield from _by_score_cut(digest, digest.drawn(rates))


def reference_band(digest: Digest, cut: float) -> tuple[pd.DataFrame, str]:
    """The rows that a figure's other points are compared with, and what to call them. No upper limit is among them."""
    labels = {"method": "poisson", "catalog": digest.reference, "score_cut": cut, "reliability": True}
    rows = select(digest.main, quantity=digest.shown, is_upper_limit=False, **labels)
    name = f"the corrected Poisson result for {digest.labels[digest.reference]}"
    return rows, f"{name} with {text.score_cut(cut)}" if digest.at_cut else name


def _not_all_drawn(digest: Digest) -> str:
    bins = digest.main.dropna(subset="bin")
    is_drawn = bins["quantity"].isin(digest.shown)
    return "Only the bins with the most candidates are drawn." if is_drawn.any() and not is_drawn.all() else ""


def _distributions(digest: Digest, number: int, cut: float) -> Block:
    rates = digest.drawn(select(digest.main, method="poisson", score_cut=cut))
    if rates.empty:
        return Omitted(f"Figure {number}", f"The fits with {text.score_cut(cut)} failed.")
    loaders = {corrected: digest.posteriors(cut, corrected) for corrected in digest.corrections}
    draw = partial(distributions, loaders=loaders, quantities=quantities.names(rates), truths=digest.truths)
    limits = "A rate with under half a candidate behind it has no curve, only an arrowhead at its 95% upper limit."
    caption = text.sentences(
        "Posteriors by the Poisson method.",
        "The two panels of a row share their horizontal scale." if len(loaders) > 1 else "",
        limits if rates["is_upper_limit"].any() else "",
        _not_all_drawn(digest),
        quantities.footnotes(rates),
    )
    title = f"Rates with {text.score_cut(cut)}" if digest.at_cut else "Rates"
    return Figure(f"figure{number:02d}_posteriors", title, caption, draw, number)


def _by_score_cut(digest: Digest, rates: pd.DataFrame) -> Iterator[Block]:
    places = {cut: f"{cut:g}" for cut in digest.config.score_cuts}
    by_cut = partial(side_by_side, along="score_cut", places=places, axis_label="Score cut")
    reference, reference_name = reference_band(digest, digest.cut)
    caption = text.sentences(
        "By the Poisson method.",
        f"The grey band, in both columns, is {reference_name}." if len(reference) else "",
        _not_all_drawn(digest),
        quantities.figure_note(rates),
    )
    draw = partial(by_cut, rates=rates, quantities=quantities.names(rates), reference=reference)
    yield Figure("figure08_score_cuts", "Rates by score cut", caption, draw, 8)

    if reference.empty:
        yield Omitted("Figure 9", f"It needs {reference_name}, which is missing or only an upper limit.")
        return
    differences = _differences(select(rates, is_upper_limit=False), reference)
    caption = text.sentences(
        f"Each Poisson median less {reference_name}, over their combined error.",
        "The errors are combined as if independent, which overstates them for fits that share planets.",
        "Upper limits are left out." if rates["is_upper_limit"].any() else "",
        quantities.footnotes(differences),
    )
    names = {quantity: f"Δ {name} (σ)" for quantity, name in quantities.names(differences).items()}
    draw = partial(by_cut, rates=differences, quantities=names, truth_label="No difference")
    yield Figure("figure09_differences", "Differences by score cut", caption, draw, 9)


def _differences(rates: pd.DataFrame, references: pd.DataFrame) -> pd.DataFrame:
    """Each median's separation from its quantity's reference, as a point with no error bar and a `truth` of zero."""
    parts = []
    for quantity, own in select(rates, quantity=list(references["quantity"])).groupby("quantity", sort=False):
        reference_last = pd.concat([own, select(references, quantity=quantity)])
        with np.errstate(divide="ignore", invalid="ignore"):
            between = separations(*reference_last[ESTIMATE].to_numpy().T)
        parts.append(own.assign(median=between[:-1, -1], plus=0.0, minus=0.0, truth=0.0))
    return pd.concat(parts)


def _pairs(digest: Digest) -> Iterator[Table]:
    if "paired_differences" not in digest.tables:
        return
    quantity = digest.shown[0]
    pairs = select(
        digest.tables["paired_differences"],
        quantity=quantity,
        score_cut=digest.cut,
        reliability=list(digest.corrections),
    )
    rows = []
    for corrected, own in pairs.groupby("reliability"):
        rows.append(Row([digest.corrections[corrected]], "heading"))
        for pair in own.to_dict("records"):
            catalogs = [digest.labels[pair["catalog"]], digest.labels[pair["other_catalog"]]]
            difference = text.significant(pair["difference"], 2) + quantities.marks(pair)
            scatter = text.significant(pair["paired_sigma"], 2)
            rows.append(Row([*catalogs, difference, scatter, text.fixed(pair["paired_separation"], 1)]))
    if rows:
        symbol = quantities.symbol(quantity, select(digest.main, quantity=quantity)["bin"].iloc[0])
        title = f"Paired bootstrap of {symbol}{digest.at_cut}"
        header = ["Catalog", "Less", "Difference of best fits", "Bootstrap scatter", "Paired (σ)"]
        note = text.sentences(
            digest.notes.paired_bootstrap,
            "paired_differences.csv has every quantity and score cut.",
            quantities.footnotes(pairs),
        )
        yield Table("paired_bootstrap", title, header, rows, note, text_columns=2)
