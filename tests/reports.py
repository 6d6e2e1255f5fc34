"""Ways to look at a report, and to make the report of an altered run, without a cluster or files."""

from functools import cache

from clusterrates import Results
from clusterrates.report import build
from clusterrates.report.blocks import Figure, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.drawing import Drawing
from clusterrates.report.figures.sheet import Sheet
from clusterrates.report.outline import outline
from clusterrates.report.styles import catalog_styles


def blocks(results):
    return [block for section in outline(Digest(results)) for block in section.blocks]


def named(results):
    return {block.name: block for block in blocks(results) if isinstance(block, Table | Figure)}


@cache
def _remembered(results):
    return cache(results.load)


def changed(results, change=lambda entry, stored: stored, **record):
    """The run under another record, with each stored result passed through `change`."""
    entries = {entry["name"]: entry for entry in results.record["outputs"]}
    load = _remembered(results)
    return Results(results.record | record, lambda name: change(entries[name], load(name)))


def undrawn_files(results):
    figures = [block for block in blocks(results) if isinstance(block, Figure)]
    return build.files(results, [Drawing(figure.name) for figure in figures])


def draw_all(results):
    """Each figure by name, laid out but not rasterised. Unlike in a run, a fault in one is raised."""
    digest = Digest(results)
    styles = catalog_styles(digest.labels)
    figures = {}
    for block in blocks(results):
        if isinstance(block, Figure):
            sheet = Sheet(styles, "", digest.corrections, 50)
            block.draw(sheet)
            sheet.figure.draw_without_rendering()
            figures[block.name] = sheet.figure
    return figures


def number(text):
    return float(text.replace("−", "-").replace(",", ""))
