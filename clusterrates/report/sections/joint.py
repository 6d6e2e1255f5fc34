"""Whether the surveys of each joint catalog agree."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from clusterrates.inference.agreement import LEAST_P_VALUE, WHOLE, Agreement
from clusterrates.inference.figures.agreement import draw_agreement
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.results.estimates import select

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

_METHOD = (
    "If the surveys sample one population, each is due a share of every candidate: its share of the completeness "
    "there. That holds whatever the population is, so no model enters."
)


def blocks(digest: Digest) -> Iterator[Block]:
    """For each joint catalog: the verdict, and each survey's candidates against those due to it."""
    if "agreement" not in digest.tables:
        return
    for number, (catalog, rows) in enumerate(digest.tables["agreement"].groupby("catalog", sort=False), 1):
        agreement = Agreement(rows)
        label = digest.labels[catalog]
        advice = "Their stars, or the errors in their completeness, differ: a joint rate averages over that."
        said = text.sentences(f"{agreement.verdict}.", advice if agreement.p_value < LEAST_P_VALUE else "")
        yield Paragraph(said, f"{label}.", prominent=True)
        caption = f"{_METHOD} Bars are the scatter expected by chance, with any sampling error of the completeness."
        yield Figure(f"agreement_{number}", f"The surveys of {label}", caption, partial(_draw, agreement=agreement))
        totals = [
            Row(
                [
                    digest.labels[own.survey],
                    *(text.fixed(value, 1) for value in (own.observed, own.expected, own.scatter)),
                ]
            )
            for own in select(rows, axis=WHOLE).itertuples()
        ]
        header = ["Survey", "Candidates", "Due", "Scatter"]
        note = "Candidates in the domain, weighted by reliability. tables/agreement.csv has the bins."
        yield Table(f"agreement_{number}_totals", f"Each survey's share of {label}", header, totals, note)


def _draw(sheet: Sheet, agreement: Agreement) -> None:
    key = sheet.catalog_key(agreement.surveys, points=True)
    panels = sheet.panels(3, 3, 2.0, key, gap=(0.5, 0.45), left=0.6, below=0.6)
    looks = {name: sheet.styles[name].point for name in agreement.surveys}
    labels = {name: sheet.legible(sheet.styles[name].label, 24 // len(looks)) for name in looks}
    draw_agreement(panels, agreement, looks, labels)
    sheet.title(panels[0], agreement.verdict)
