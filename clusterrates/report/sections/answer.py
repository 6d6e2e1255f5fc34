"""The run's finding in plain words, and what its quantities mean."""

from collections.abc import Iterator

import numpy as np

from clusterrates.populations.rates import EARTH
from clusterrates.report import text
from clusterrates.report.blocks import Block, Paragraph, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.estimates import Record, cell, paired_separations, published_cell, separation

_VERDICTS = ((1, "agree within their errors"), (2, "differ by more than their errors"), (np.inf, "disagree"))
_EXPONENTS = {"alpha": "the exponent of radius in d²f / dP dr", "beta": "the exponent of period in d²f / dP dr"}


def answer(digest: Digest) -> Iterator[Block]:
    quantity = digest.shown[0]
    rows = select(digest.main, method="poisson", score_cut=digest.cut, quantity=quantity)
    sides = {corrected: select(rows, reliability=corrected).to_dict("records") for corrected in text.CORRECTIONS}
    if len(digest.catalogs) > 1:
        yield Paragraph(_agreement(digest, quantity, sides), prominent=True)
    yield Paragraph(_rate(digest, quantity, sides[False][0], sides[True][0]), prominent=len(digest.catalogs) == 1)
    if paired := _paired(digest, quantity):
        yield Paragraph(paired)
    yield _summary(digest, quantity, sides)


def verdict(sigmas: float) -> str:
    """Judged on the figure as it is printed, so that the words and the number never conflict."""
    return next(words for limit, words in _VERDICTS if round(sigmas, 2) < limit or limit == np.inf)


def _agreement(digest: Digest, quantity: str, sides: dict[bool, list[Record]]) -> str:
    name, (without, corrected) = _called(digest, quantity), map(separation, sides.values())
    if np.isnan(without) or np.isnan(corrected):
        return f"Some catalogs give only an upper limit on {name}, so their agreement is not measured."
    return (
        f"Without reliability correction, the {len(digest.catalogs)} catalogs' values of {name} {verdict(without)}: "
        f"they are up to {text.fixed(without)}σ apart. With it, they {verdict(corrected)}: "
        f"up to {text.fixed(corrected)}σ apart."
    )


def _called(digest: Digest, quantity: str) -> str:
    return "the " * (digest.model in digest.record["bins"]) + digest.name(quantity)


def _rate(digest: Digest, quantity: str, without: Record, corrected: Record) -> str:
    return text.sentences(
        f"For {digest.labels[digest.reference]} with {digest.cut_name(digest.cut)}, {_called(digest, quantity)}",
        f"({meaning(digest, quantity)}) is {cell(corrected)} with reliability correction, and {cell(without)} without.",
        not np.isnan(corrected["truth"]) and f"The simulated truth is {text.significant(corrected['truth'])}.",
        (corrected["at_prior_limit"] or without["at_prior_limit"])
        and f"{text.PRIOR_LIMITED} A limit of the prior cuts this posterior, so the prior partly sets the number.",
    )


def _paired(digest: Digest, quantity: str) -> str:
    pairs = paired_separations(digest)
    if (digest.cut, True, quantity) not in pairs:
        return ""
    without, corrected = (text.fixed(pairs[digest.cut, side, quantity], 1) for side in text.CORRECTIONS)
    return (
        "Catalogs that share planets share their counting errors, so the separations above can understate their "
        f"differences. In a paired bootstrap of the candidates, two catalogs are up to {without}σ apart without the "
        f"correction and {corrected}σ with it. That test leaves out the uncertainty of the vetting fits."
    )


def _summary(digest: Digest, quantity: str, sides: dict[bool, list[Record]]) -> Table:
    rows = []
    for pair in zip(*sides.values(), strict=True):
        rows.append(Row([digest.labels[pair[0]["catalog"]], *map(cell, pair)]))
        if set(published := [published_cell(record) for record in pair]) != {text.ABSENT}:
            rows.append(Row(["published", *published], "published"))
    if not np.isnan(truth := sides[True][0]["truth"]):
        rows.append(Row(["Simulated truth", *[text.significant(truth)] * 2]))
    title = f"{digest.name(quantity)} by the Poisson method, with {digest.cut_name(digest.cut)}"
    note = text.sentences(
        "Medians with 68% intervals.",
        any(row.kind == "published" for row in rows) and "Rows marked published are not from this run.",
    )
    return Table("summary", title, ["Catalog", *text.CORRECTIONS.values()], rows, note)


def meaning(digest: Digest, quantity: str) -> str:
    if digest.model in digest.record["bins"]:
        return "planets per star in that bin"
    if quantity in digest.record["boxes"]:
        return f"planets per star at {text.region(digest.record['boxes'][quantity])}"
    if quantity == "Gamma_earth":
        return f"d²f / d ln P d ln r at {EARTH['period'][0]:g} d and {EARTH['radius'][0]:g} R⊕"
    # A user's model may give its own parameters any meaning, whatever their names.
    if quantity == "F0" and (digest.is_built_in(digest.model) or quantity not in digest.parameters):
        return f"planets per star at {text.region(digest.domain)}"
    if quantity in _EXPONENTS and digest.is_built_in(digest.model):
        return _EXPONENTS[quantity]
    unit = select(digest.main, quantity=quantity)["unit"].iloc[0]
    return f"a parameter of the model {digest.model}" + f", in {unit}" * bool(unit)


def glossary(digest: Digest) -> Iterator[Block]:
    if digest.model not in digest.record["bins"]:
        rows = [Row([digest.name(name), name, meaning(digest, name)]) for name in digest.main["quantity"].unique()]
        note = text.sentences(
            f"The model {digest.model} is fitted at {text.region(digest.domain)}.",
            digest.extrapolation_note(list(digest.main["quantity"])),
        )
        yield Table(
            "quantities", "Quantities", ["Symbol", "Name in the CSV files", "Meaning"], rows, note, text_columns=3
        )
