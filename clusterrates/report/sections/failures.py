"""The results that the run could not make."""

import textwrap
from collections.abc import Iterator

from clusterrates.report.blocks import Block, Paragraph, Row, Table
from clusterrates.report.digest import Digest

_MOST_LISTED = 10


def blocks(digest: Digest) -> Iterator[Block]:
    """How many results failed, and why the first of them did."""
    failures = digest.results.failures
    if not failures:
        return
    yield Paragraph(
        f"{len(failures):,} of the run's results could not be made. The rest of this page describes the others. A "
        "missing fit is a dash in a table, is not drawn, and counts in no separation, bias or coverage.",
        prominent=True,
    )
    rows = [Row([failure["name"], textwrap.shorten(failure["message"], 250)]) for failure in failures[:_MOST_LISTED]]
    note = "tables/failures.csv has every failure, with its whole message."
    yield Table("failed_results", "Results that failed", ["Result", "Why"], rows, note, text_columns=2)
