"""The paper's results by Approximate Bayesian Computation: Table 3 and Figure 10."""

from collections.abc import Iterator
from functools import partial

from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.report.sections.rates import reference_band
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """The first model's ABC fits, beside its Poisson fits."""
    rates = select(digest.main, method="abc")
    if rates.empty:
        why = "The ABC fits failed." if digest.config.abc.score_cuts else "The run has no ABC fit (abc.score_cuts)."
        yield Omitted("Table 3 and Figure 10", why)
        return
    note = text.sentences(
        f"The model {digest.model}, by Approximate Bayesian Computation.",
        "The paired column is that of the Poisson fits, not of ABC." if "paired_differences" in digest.tables else "",
    )
    yield estimates_table(digest, "table3_abc", "Rates by ABC", rates, ["quantity", "score_cut"], note, 3)

    cut = rates["score_cut"].min()
    both = digest.drawn(select(digest.main, score_cut=cut))
    reference, reference_name = reference_band(digest, cut)
    caption = text.sentences(
        f"With {text.score_cut(cut)}." if digest.at_cut else "",
        f"The grey band, in both columns, is {reference_name}." if len(reference) else "",
        quantities.figure_note(both),
    )
    names = quantities.names(both)
    draw = partial(side_by_side, rates=both, quantities=names, along="method", places=text.METHODS, reference=reference)
    yield Figure("figure10_methods", "Poisson against ABC", caption, draw, 10)
