"""The run's finding in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import paired_separations, separation
from clusterrates.report.glossary import meaning
from clusterrates.report.headlines import QUICK_LOOK, fit_name, headline_rates, reference_stars
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """What the config asks for; then whether the catalogs agree on the leading quantity, and its value in each."""
    if digest.config.poisson.quick_look:
        yield Paragraph(QUICK_LOOK, prominent=True)
    yield from _asked(digest)
    fits = select(digest.main, method="poisson", score_cut=digest.cut, quantity=digest.shown[:1])
    if fits.empty:
        yield Paragraph(f"The run has no Poisson fit of the model {digest.model}{digest.at_cut}.")
        return
    leading = fits.iloc[0]
    symbol = quantities.symbol(leading["quantity"], leading["bin"])
    called = f"the {symbol}" if leading["bin"] else symbol
    is_compared = len(digest.catalogs) > 1
    if is_compared:
        yield Paragraph(_agreement(digest, fits, called + quantities.marks(fits)), prominent=True)
    yield Paragraph(_rate(digest, fits, called), prominent=not is_compared)
    yield from _paired(digest, fits)
    yield _summary(digest, fits, symbol)
    if digest.results.format == 1:
        yield Paragraph(
            "These numbers are as release 0.1.0 computed them. Later releases mend several of its defaults, which "
            "the changelog lists: run the config again for theirs.",
            "An earlier release.",
        )


def _asked(digest: Digest) -> Iterator[Table]:
    rates = headline_rates(digest.results)
    if rates.empty:
        return
    rows = []
    for _, fits in rates.groupby(["quantity", "model", "sample", "extrapolation"], sort=False):
        first = fits.iloc[0].to_dict()
        cells = [quantities.cell(quantities.first(select(fits, catalog=catalog))) for catalog in digest.catalogs]
        rows.append(Row([quantities.symbol(first["quantity"], first["bin"]), fit_name(first), first["unit"], *cells]))
    note = text.sentences(
        f"By the Poisson method, {digest.corrections[True].lower()}{digest.at_cut}.",
        *reference_stars(rates),
        quantities.table_note(rates),
    )
    header = ["Quantity", "Fit", "Unit", *digest.labels.values()]
    yield Table("answer", "What was asked", header, rows, note, text_columns=3)


def verdict(sigmas: float) -> str:
    """Judged on the figure as it is printed, so that the words and the number never conflict."""
    printed = round(sigmas, 2)
    if printed < 1:
        return "agree within their errors"
    return "differ by more than their errors" if printed < 2 else "disagree"


def _agreement(digest: Digest, fits: pd.DataFrame, called: str) -> str:
    said = []
    for corrected, heading in digest.corrections.items():
        own = select(fits, reliability=corrected)
        apart = separation(own.to_dict("records"))
        if own["is_upper_limit"].any():
            finding = f"a catalog gives only an upper limit on {called}, so agreement is not measured"
        elif np.isnan(apart):
            finding = f"too few catalogs have a value of {called} to compare"
        else:
            finding = f"the {len(own)} catalogs' values of {called} {verdict(apart)}: up to {text.fixed(apart)}σ apart"
        said.append(f"{heading}, {finding}.")
    return text.sentences(*said)


def _rate(digest: Digest, fits: pd.DataFrame, called: str) -> str:
    """The rate of the first catalog that has one."""
    catalog = next(catalog for catalog in digest.catalogs if catalog in set(fits["catalog"]))
    own = select(fits, catalog=catalog).sort_values("reliability", ascending=False)
    values = [
        f"{quantities.cell(fit)}{' (a 95% upper limit)' if fit['is_upper_limit'] else ''} "
        f"{digest.corrections[fit['reliability']].lower()}"
        for fit in own.to_dict("records")
    ]
    leading = own.iloc[0].to_dict()
    return text.sentences(
        f"For {digest.labels[catalog]}{digest.at_cut}, {called} ({meaning(digest, leading)}) is",
        f"{', and '.join(values)}.",
        "" if np.isnan(leading["truth"]) else f"The simulated truth is {text.significant(leading['truth'])}.",
        quantities.footnotes(own),
    )


def _paired(digest: Digest, fits: pd.DataFrame) -> Iterator[Paragraph]:
    pairs = paired_separations(digest)
    found = []
    for corrected, own in fits.groupby("reliability"):
        key = (digest.cut, corrected, digest.shown[0])
        if key in pairs and not own["is_upper_limit"].any():
            found.append(f"{text.fixed(pairs[key], 1)}σ apart {digest.corrections[corrected].lower()}")
    if found:
        yield Paragraph(
            "Catalogs that share planets share their counting errors, so the separations above can understate their "
            f"differences. In a paired bootstrap, two catalogs are up to {text.listed(found)}. "
            f"{digest.notes.paired_bootstrap}"
        )


def _summary(digest: Digest, fits: pd.DataFrame, symbol: str) -> Table:
    rows = []
    for catalog, label in digest.labels.items():
        pair = [quantities.first(select(fits, catalog=catalog, reliability=side)) for side in digest.corrections]
        rows.append(Row([label, *map(quantities.cell, pair)]))
        published = [quantities.published_cell(fit) for fit in pair]
        if set(published) != {text.ABSENT}:
            rows.append(Row(["published", *published], "published"))
    if fits["truth"].notna().any():
        truth = text.significant(fits["truth"].iloc[0])
        rows.append(Row(["Simulated truth", truth, truth]))
    title = f"{symbol} by the Poisson method{digest.at_cut}"
    note = text.sentences(
        quantities.table_note(fits),
        "Rows marked published are not from this run." if fits["published_median"].notna().any() else "",
    )
    return Table("summary", title, ["Catalog", *digest.corrections.values()], rows, note)
