"""The paper's results: Tables 1 to 3 and Figures 6 to 10."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.inference.posterior import separations
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.estimates import PAIRED_SCOPE, estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.report.figures.posteriors import distributions
from clusterrates.report.sections.answer import glossary

_ONE_CUT = "The run has only one score cut."


def poisson_rates(digest: Digest) -> Iterator[Block]:
    cuts = digest.config.score_cuts
    yield _distributions(digest, 6, digest.cut)
    yield from glossary(digest)
    rates = select(digest.main, method="poisson")
    is_parameter = rates["quantity"].isin(digest.parameters)
    for number, name, title, rows in (
        (1, "table1_parameters", "Fit coefficients", rates[is_parameter]),
        (2, "table2_rates", "Occurrence rates", rates[~is_parameter]),
    ):
        if len(rows):
            note = f"The model {digest.model}, by the Poisson method."
            table = estimates_table(digest, name, title, rows, ["quantity", "score_cut"], note, paired=True)
            yield replace(table, number=number)
        else:
            yield Omitted(f"Table {number}", f"The model {digest.model} gives no rates beyond its parameters.")
    yield from _pairs(digest)
    if len(cuts) == 1:
        yield Omitted("Figures 7 to 9", _ONE_CUT)
        return
    yield _distributions(digest, 7, cuts[-1])
    places = {cut: f"{cut:g}" for cut in cuts}
    draw = partial(
        side_by_side, quantities=digest.names(digest.shown), along="score_cut", places=places, axis_label="Score cut"
    )
    yield Figure(
        "figure08_score_cuts",
        "Rates by score cut",
        _caption(digest, "Medians and 68% intervals by the Poisson method.", _band(digest, digest.cut)),
        partial(draw, rates=select(rates, quantity=digest.shown), reference=_reference(digest, digest.cut)),
        8,
    )
    yield Figure(
        "figure09_differences",
        "Differences by score cut",
        _caption(
            digest,
            f"Each Poisson median less that of {_reference_name(digest, digest.cut)}, over their combined error.",
            "The errors are combined as if independent, which overstates them for fits that share planets.",
        ),
        partial(
            draw,
            rates=_differences(digest, rates),
            quantities={quantity: f"Δ {name} (σ)" for quantity, name in digest.names(digest.shown).items()},
            truth_label="No difference",
        ),
        9,
    )


def abc_rates(digest: Digest) -> Iterator[Block]:
    rates = select(digest.main, method="abc")
    if not len(rates):
        yield Omitted("Table 3 and Figure 10", "The run has no ABC fit (abc.score_cuts is empty).")
        return
    cut = rates["score_cut"].min()
    note = text.sentences(
        f"The model {digest.model}, by Approximate Bayesian Computation.",
        len(digest.catalogs) > 1 and "The paired column is that of the Poisson fits, not of ABC.",
    )
    keys = ["quantity", "score_cut"]
    yield replace(estimates_table(digest, "table3_abc", "Rates by ABC", rates, keys, note, paired=True), number=3)
    draw = partial(
        side_by_side,
        rates=select(digest.main, score_cut=cut, quantity=digest.shown),
        quantities=digest.names(digest.shown),
        along="method",
        places=text.METHODS,
        reference=_reference(digest, cut),
    )
    caption = _caption(digest, f"Medians and 68% intervals, with {digest.cut_name(cut)}.", _band(digest, cut))
    yield Figure("figure10_methods", "Poisson against ABC", caption, draw, 10)


def _caption(digest: Digest, *parts: str) -> str:
    return text.sentences(
        *parts,
        digest.model in digest.record["bins"] and "Only the bins with the most candidates are drawn.",
        digest.extrapolation_note(digest.shown),
    )


def _distributions(digest: Digest, number: int, cut: float) -> Figure:
    loaders = {corrected: digest.posteriors(cut, corrected) for corrected in text.CORRECTIONS}
    draw = partial(
        distributions, loaders=loaders, quantities=digest.names(digest.shown), truths=digest.truths(digest.model)
    )
    caption = _caption(
        digest, "Posteriors by the Poisson method. The two panels of a row share their horizontal scale."
    )
    return Figure(f"figure{number:02d}_posteriors", f"Rates with {digest.cut_name(cut)}", caption, draw, number)


def _reference(digest: Digest, cut: float) -> pd.DataFrame:
    labels = {"method": "poisson", "catalog": digest.reference, "score_cut": cut, "reliability": True}
    return select(digest.main, quantity=digest.shown, is_upper_limit=False, **labels)


def _reference_name(digest: Digest, cut: float) -> str:
    return f"{digest.labels[digest.reference]} with {digest.cut_name(cut)} and reliability correction"


def _band(digest: Digest, cut: float) -> str:
    return f"The grey band, in both columns, is the Poisson result for {_reference_name(digest, cut)}."


def _differences(digest: Digest, rates: pd.DataFrame) -> pd.DataFrame:
    """Each median's separation from the reference, as a point with no error bar and a `truth` of zero."""
    parts = [rates.iloc[:0]]
    for quantity, reference in _reference(digest, digest.cut).groupby("quantity"):
        rows = select(rates, quantity=quantity, is_upper_limit=False)
        values = (np.append(rows[name], reference[name]) for name in ("median", "plus", "minus"))
        parts.append(rows.assign(median=separations(*values)[:-1, -1], plus=0.0, minus=0.0, truth=0.0))
    return pd.concat(parts)


def _pairs(digest: Digest) -> Iterator[Table]:
    if "paired_differences" not in digest.tables:
        return
    quantity, rows = digest.shown[0], []
    for corrected, heading in text.CORRECTIONS.items():
        pairs = select(
            digest.tables["paired_differences"], quantity=quantity, score_cut=digest.cut, reliability=corrected
        )
        rows.append(Row([heading], "heading"))
        for pair in pairs.itertuples():
            numbers = text.significant(pair.difference, 2), text.significant(pair.paired_sigma, 2)
            names = digest.labels[pair.catalog], digest.labels[pair.other_catalog]
            rows.append(Row([*names, *numbers, text.fixed(pair.paired_separation, 1)]))
    yield Table(
        "paired_bootstrap",
        f"Paired bootstrap of {digest.name(quantity)}, with {digest.cut_name(digest.cut)}",
        ["Catalog", "Less", "Difference of best fits", "Bootstrap scatter", "Paired (σ)"],
        rows,
        f"{PAIRED_SCOPE} paired_differences.csv has every quantity and score cut.",
        text_columns=2,
    )
