"""Fits of whole planetary systems: how many stars have planets, and in what architectures."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.figures.systems import PANELS, draw_architectures, draw_gallery
from clusterrates.inference.systems.architectures import SYSTEMS, Architectures
from clusterrates.inference.systems.statistics import MOST_COUNTED
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Estimate, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet


def blocks(digest: Digest) -> Iterator[Block]:
    """For each model of systems: the finding, every quantity, and its predictions against the first catalog."""
    fits = select(digest.rates, score_cut=digest.cut, sample=ALL_STARS).dropna(subset=SYSTEMS)
    for number, (model, rates) in enumerate(fits.groupby("model", sort=False), 1):
        own = select(rates, catalog=digest.reference)
        by_correction = {
            bool(corrected): Architectures.from_json(rows[SYSTEMS].iloc[0])
            for corrected, rows in own.groupby("reliability")
        }
        if True in by_correction:
            yield _finding(digest, model, select(own, reliability=True), by_correction[True])
        note = text.sentences(
            f"The model {model}, by Approximate Bayesian Computation{digest.at_cut}.",
            "A host is a star with at least one planet in the domain. Its rows by the Poisson method, in other tables,",
            "are those of a smooth map, which takes the planets one by one.",
        )
        yield estimates_table(digest, f"systems_{number}_rates", f"The systems of {model}", rates, ["quantity"], note)
        if True in by_correction:
            yield _multiplicities(digest, number, model, by_correction)
            yield from _figures(digest, number, model, by_correction[True])


def _finding(digest: Digest, model: str, rates: pd.DataFrame, architectures: Architectures) -> Paragraph:
    quoted = select(rates, quantity=["host_share", "planets_per_host"])
    host_share, per_host = (quantities.cell(row) for row in quoted.to_dict("records"))
    said = text.sentences(
        f"For {digest.labels[digest.reference]}, {digest.corrections[True].lower()}, a share of {host_share} of the",
        f"stars have a planet at {axes.describe(digest.domain | _own_limits(digest, model))}.",
        f"They have {per_host} each.",
        architectures.verdict,
        quantities.footnotes(quoted),
    )
    return Paragraph(said, f"{model}.", prominent=True)


def _own_limits(digest: Digest, model: str) -> dict[str, tuple[float, float]]:
    limits = digest.config.models[model].domain
    return dict(limits.region) if limits else {}


def _multiplicities(digest: Digest, number: int, model: str, by_correction: dict[bool, Architectures]) -> Table:
    rows = []
    for corrected, architectures in by_correction.items():
        rows.append(Row([digest.corrections[corrected]], "heading"))
        for own in architectures.multiplicities.itertuples():
            label = f"{own.Index} or more" if own.Index == MOST_COUNTED else str(own.Index)
            predicted = Estimate(*(text.fixed(count, 0) for count in (own.predicted, own.plus, own.minus)))
            rows.append(Row([label, text.fixed(own.observed, 1), predicted]))
    note = (
        f"Stars of {digest.labels[digest.reference]}. With the correction, the observed number is the mean over which "
        "candidates are planets. The predicted one is the median and 68% interval of simulated surveys."
    )
    header = ["Candidates of a star", "Observed", "Predicted"]
    return Table(f"systems_{number}_multiplicity", f"Multiplicities under {model}", header, rows, note)


def _figures(digest: Digest, number: int, model: str, architectures: Architectures) -> Iterator[Figure]:
    caption = text.sentences(
        f"Points are the candidates of {digest.labels[digest.reference]}, {digest.corrections[True].lower()}.",
        "Bands hold 68% of the surveys that are simulated from the posterior. Ratios are of neighbouring candidates,",
        "and the outer bins take all that lies beyond them. ξ is the inner transit's duration over the outer's, each",
        "divided by the cube root of its period. It is above 1 in flat systems, and scattered by eccentricity.",
    )
    draw = partial(_draw_counts, architectures=architectures)
    yield Figure(f"systems_{number}_counts", f"Observed against predicted systems: {model}", caption, draw)
    caption = (
        "Each row is one host's planets in the domain, transiting or not, under its own draw of the posterior. A "
        "marker's width goes as the radius, and its colour gives the orbit's tilt from the system's plane."
    )
    draw = partial(_draw_gallery, architectures=architectures)
    yield Figure(f"systems_{number}_gallery", f"Systems drawn from {model}", caption, draw)


def _draw_counts(sheet: Sheet, architectures: Architectures) -> None:
    draw_architectures(sheet.panels(PANELS, 3, 1.6, gap=(0.8, 0.65), left=0.6), architectures)


def _draw_gallery(sheet: Sheet, architectures: Architectures) -> None:
    draw_gallery(sheet.panels(1, 1, 4.6, left=0.4, right=1.0)[0], architectures)
