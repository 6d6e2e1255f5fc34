"""What each fitted population looks like, for the first catalog."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.figures.layouts import parts_of
from clusterrates.populations.registry import MODELS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Paragraph
from clusterrates.report.digest import Digest
from clusterrates.results.estimates import select
from clusterrates.results.results import Results

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet


def blocks(digest: Digest) -> Iterator[Block]:
    """A figure for each built-in model, and what can be said of its trends."""
    labels = {"method": "poisson", "sample": ALL_STARS, "score_cut": digest.cut, "reliability": True}
    fits = select(digest.rates, catalog=digest.reference, **labels)
    # Without the tables that the digest's has gathered, which a drawing job would have to carry.
    results = Results(digest.record, digest.results.load)
    for number, (name, entry) in enumerate(digest.config.models.items(), 1):
        own = select(fits, model=name)
        if own.empty or select(own, quantity="F0")["is_upper_limit"].any():
            continue
        if entry.kind not in MODELS:
            # Drawing a report never runs a user's code.
            yield Omitted(f"the population of {name}", "The store holds a user's draws, but not their code.")
            continue
        caption = text.sentences(
            f"The Poisson fit to {digest.labels[digest.reference]}{digest.at_cut}, {digest.corrections[True].lower()}.",
            "The map is the median rate per unit logarithm of both axes. Dots are the candidates, darker if more",
            "reliable, and contours give the number of stars on which a planet would be found.",
            "Where it is hatched, it is only its prior." if entry.kind in ("map", "systems") else "",
            "The line is the valley." if entry.kind == "sloped_valley" else "",
            "Curves are medians with 68% bands, and grey steps the candidates as they were found.",
            "Rates are for the reference star, except against a stellar column." if entry.stars else "",
        )
        yield Figure(f"population_{number}", f"The population of {name}", caption, partial(_draw, results, name))
    if unchecked := digest.record.get("unchecked_trends"):
        yield Paragraph(
            f"The star table gives no errors or source for {text.listed(unchecked)}, so it cannot show whether hosts "
            "were measured differently from other stars. If they were, the trend may be false.",
            "Trends.",
        )


def _draw(results: Results, model: str, sheet: Sheet) -> None:
    parts = parts_of(results.fit(model=model, method="poisson"))
    panels = sheet.panels(sum(count for count, _ in parts.values()), 2, 2.1, gap=(0.6, 1.35), left=0.6, right=0.65)
    for count, draw in parts.values():
        draw(panels[:count])
        del panels[:count]
