"""The fits that fail their check. They come before the answer, which they put in doubt."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from clusterrates.inference.check import Check
from clusterrates.inference.figures.checks import draw_check, panel_count
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Paragraph
from clusterrates.report.digest import Digest
from clusterrates.report.headlines import corrected_checks, failure_note, fit_name

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet

_MOST_LISTED = 6
_MOST_DRAWN = 2


def blocks(digest: Digest) -> Iterator[Block]:
    """The verdict on each, and a figure of the worst."""
    checks = corrected_checks(digest.results)
    failed = [(labels, check) for labels, check in checks if not check.passed]
    if not failed:
        return
    yield Paragraph(f"{failure_note(checks)} The section Checks lists every test.", prominent=True)
    for number, (labels, check) in enumerate(failed[:_MOST_LISTED], 1):
        at_cut = f" with {text.score_cut(labels['score_cut'])}" if digest.at_cut else ""
        name = f"{fit_name(labels)} for {digest.labels[labels['catalog']]}{at_cut}"
        yield Paragraph(check.verdict, f"{name}.")
        if number <= _MOST_DRAWN:
            caption = (
                "Points are the candidates, weighted by reliability, and the band is the number that the fit expects, "
                "with its scatter by chance. The box is where the count is furthest off."
            )
            yield Figure(f"misfit_{number}", f"Where the model is off: {name}", caption, partial(_draw, check=check))


def _draw(sheet: Sheet, check: Check) -> None:
    draw_check(sheet.panels(panel_count(check), 3, 1.7, gap=(0.75, 0.65), left=0.55, right=0.7), check)
