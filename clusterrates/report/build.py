"""The files of a report: tables, figures and the page. A run with nothing to do imports only this much of it."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import pandas as pd

from clusterrates.report.blocks import Figure, Section, Table
from clusterrates.report.latex import deluxetable
from clusterrates.report.results import Results

if TYPE_CHECKING:
    from clusterrates.report.digest import Digest
    from clusterrates.report.figures.drawing import Drawing

ALWAYS_WRITTEN = ("report.html", "tables/rates.csv", "tables/candidates.csv")


def figure_jobs(results: Results) -> list[Callable[[], "Drawing"]]:
    """Independent pieces of drawing, which may run on any worker that can read the store."""
    from clusterrates.report.figures.drawing import render

    digest, sections = _contents(results)
    figures = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
    return [partial(render, figure.name, figure.draw, digest.styles, digest.caveat) for figure in figures]


def files(results: Results, drawn: list["Drawing"]) -> dict[str, bytes]:
    """Each file's content, by its path in the output folder."""
    from clusterrates.report.page import render_page

    digest, sections = _contents(results)
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    return {
        "report.html": render_page(results.config, sections, {drawing.name: drawing for drawing in drawn}).encode(),
        **{f"figures/{drawing.name}.pdf": drawing.pdf for drawing in drawn},
        **{f"figures/{drawing.name}.png": drawing.png for drawing in drawn},
        **{f"tables/{name}.csv": _csv(table) for name, table in results.tables.items()},
        **{f"tables/{table.name}.tex": deluxetable(table, digest.caveat).encode() for table in tables},
    }


@lru_cache(maxsize=1)
def _contents(results: Results) -> tuple["Digest", list[Section]]:
    """Worked out once for a report's jobs and its files."""
    from clusterrates.report.digest import Digest
    from clusterrates.report.outline import outline

    digest = Digest(results)
    return digest, outline(digest)


def _csv(table: pd.DataFrame) -> bytes:
    # A spreadsheet would run text that starts like a formula.
    text = {
        name: values.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
        for name, values in table.select_dtypes(exclude=["number", "bool"]).items()
    }
    return table.assign(**text).to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()
