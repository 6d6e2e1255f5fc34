"""The files of a report: tables, figures and the page. A run with nothing to do imports only this much of it."""

import logging
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import pandas as pd

from clusterrates.report.blocks import Figure, Section, Table
from clusterrates.report.digest import Digest
from clusterrates.report.latex import deluxetable
from clusterrates.report.styles import catalog_styles
from clusterrates.results.results import Results

if TYPE_CHECKING:
    from clusterrates.report.figures.drawing import Drawing

ALWAYS_WRITTEN = ("report.html", "tables/rates.csv", "tables/candidates.csv")


def figure_jobs(results: Results) -> list[Callable[[], Drawing]]:
    """Independent pieces of drawing, which may run on any worker that can read the store."""
    from clusterrates.report.figures.drawing import render

    digest, sections = _contents(results)
    styles = catalog_styles(digest.labels)
    figures = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
    return [partial(render, figure.name, figure.draw, styles, digest.caveat, digest.corrections) for figure in figures]


def files(results: Results, drawn: list[Drawing]) -> dict[str, bytes]:
    """Each file's content, by its path in the output folder. `drawn` is what the `figure_jobs` returned."""
    from clusterrates.report.page import render_page

    digest, sections = _contents(results)
    page = render_page(results.config, sections, {drawing.name: drawing for drawing in drawn})
    contents = {"report.html": page.encode()}
    for drawing in drawn:
        if drawing.error:
            logging.getLogger(__name__).warning("The figure %s could not be drawn: %s", drawing.name, drawing.error)
        else:
            contents[f"figures/{drawing.name}.pdf"] = drawing.pdf
            contents[f"figures/{drawing.name}.png"] = drawing.png
    for name, table in results.tables.items():
        contents[f"tables/{name}.csv"] = as_csv(table)
    for block in (block for section in sections for block in section.blocks if isinstance(block, Table)):
        contents[f"tables/{block.name}.tex"] = deluxetable(block, digest.caveat).encode()
    return contents


@lru_cache(maxsize=1)
def _contents(results: Results) -> tuple[Digest, list[Section]]:
    """Worked out once for a report's jobs and its files."""
    from clusterrates.report.outline import outline

    digest = Digest(results)
    return digest, outline(digest)


def as_csv(table: pd.DataFrame) -> bytes:
    """The table to 10 significant digits. Text that a spreadsheet would run as a formula gets a leading quote."""
    text_columns = table.select_dtypes(exclude=["number", "bool"])
    quoted = {
        name: values.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True) for name, values in text_columns.items()
    }
    return table.assign(**quoted).to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()
