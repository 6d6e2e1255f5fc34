"""What η⊕ is, and what limits it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clusterrates.config.settings import HABITABLE_ZONE
from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures import zone as figures
from clusterrates.report.sections.habitable_zone import ZONES
from clusterrates.results.estimates import select

_SOURCES = {
    "counting": "Counting",
    "reliability": "Reliability",
    "vetting_fits": "V, E and F fits",
    "catalog": "The catalog",
    "radii": "Radii and instellations",
    "stellar_scale": "The stars' common scale",
    "transit_fits": "The bias of transit fits",
    "eccentricity": "Eccentricity",
    "companions": "Unresolved companions",
    "detection_order": "Detection order",
    "model": "The model",
    "prior": "The prior",
    "extrapolation": "Completeness at long periods",
    "total": "Total",
}
_WEIGHTIEST = 8
_HOW_TO_READ = (
    "For a correction, the shift is how far making it moves the median. For the catalog, the model, the prior and "
    "completeness at long periods it is how far the furthest alternative lies, and σ is the alternatives' scatter; a "
    "model that fails its check is left out. "
    "The bias of transit fits, eccentricity, companions and detection order are taken as "
    "uncertain by half their shifts."
)


def blocks(digest: Digest) -> Iterator[Block]:
    """The rate with every error, each source's part in it, and the candidates that it rests on."""
    zone = digest.config.habitable_zone
    if zone is None or "zone_budget" not in digest.tables:
        return
    budget = digest.tables["zone_budget"]
    budget = budget.assign(label=budget["source"].map(_SOURCES))
    fit = {"catalog": digest.reference, "reliability": True, "extrapolation": zone.extrapolations[0]}
    rates = select(digest.rates, model=HABITABLE_ZONE, **fit, quantity=list(budget["quantity"].unique()))
    rates = rates[~rates["is_upper_limit"]]
    if rates.empty:
        return
    names = {rate["quantity"]: ZONES[rate["quantity"]] + quantities.marks(rate) for rate in rates.to_dict("records")}

    rows: list[Row] = []
    for rate in rates.to_dict("records"):
        own = select(budget, quantity=rate["quantity"])
        yield Paragraph(_answer(rate, own), f"{ZONES[rate['quantity']]}: η⊕ is", prominent=not rows)
        rows += [Row([names[rate["quantity"]]], "heading"), *map(_row, own.to_dict("records"))]
    note = text.sentences(f"For {digest.labels[digest.reference]}.", _HOW_TO_READ, quantities.footnotes(rates))
    header = ["Source", "Against", "Shift", "σ of ln η⊕", "Share of the variance"]
    yield Table("zone_budget", "What limits η⊕", header, rows, note, text_columns=2)
    leading = next(iter(names))
    draw = partial(figures.budget, sources=select(budget, quantity=leading), name=names[leading])
    yield Figure("zone_budget", "What limits η⊕", note, draw)
    yield from _models(digest)
    yield from _candidates(digest, leading.removeprefix("eta_"))


def _answer(rate: dict[str, Any], budget: pd.DataFrame) -> str:
    by_source = budget.set_index("source")
    sigma = np.sqrt(by_source.loc["total", "variance"])
    largest = by_source.drop("total").nlargest(3, "share")
    limits = text.listed(f"{row.label.lower()} ({row.share:.0%})" for row in largest.itertuples())
    low, high = (text.significant(rate["median"] * np.exp(side * sigma), 2) for side in (-1, 1))
    return (
        f"{quantities.cell(rate)} planets per star. With every source of error it is known to a factor of "
        f"{np.exp(sigma):.1f}, or {low} to {high}. Most of the variance is from {limits}."
    )


def _row(source: dict[str, Any]) -> Row:
    def cell(value: float, form: str) -> str:
        return text.ABSENT if np.isnan(value) else format(value, form).replace("-", "−")

    numbers = cell(source["shift"], "+.0%"), cell(np.sqrt(source["variance"]), ".2f"), cell(source["share"], ".0%")
    return Row([source["label"], source["against"], *numbers])


def _models(digest: Digest) -> Iterator[Table]:
    if "zone_models" not in digest.tables or digest.tables["zone_models"]["model"].nunique() < 2:
        return
    rates = digest.tables["zone_models"]
    rows = []
    for model, own in rates.groupby("model", sort=False):
        cells = [quantities.cell(quantities.first(select(own, quantity=zone))) for zone in ZONES]
        rows.append(Row([str(model), *cells, text.yes_or_no(own["passed"].all())]))
    note = text.sentences("Candidates are weighted by their reliability.", quantities.table_note(rates))
    yield Table("zone_models", "η⊕ by model", ["Model", *ZONES.values(), "Passes its check"], rows, note)


def _candidates(digest: Digest, zone: str) -> Iterator[Block]:
    settings = digest.config.habitable_zone
    assert settings
    if "zone_candidates" not in digest.tables:
        return
    candidates = digest.tables["zone_candidates"].rename(columns={f"influence_{zone}": "influence"})
    candidates["name"] = candidates["name"].mask(candidates["name"].fillna("") == "", candidates["event_id"])
    weightiest = candidates.loc[candidates["influence"].abs().nlargest(_WEIGHTIEST).index]
    own = {"model": HABITABLE_ZONE, "extrapolation": settings.extrapolations[0]}
    if completeness := digest.loaders("own_completeness", **own).get(digest.reference):
        caption = (
            "The fitted candidates, coloured by reliability, over the chance of finding a planet, summed over the "
            f"stars. The box is the {zone} zone of a star like the Sun. Numbers are the rows of the next table."
        )
        parts = {"candidates": candidates, "numbered": weightiest, "completeness": completeness}
        draw = partial(
            figures.candidates_in_zone, **parts, domain=settings.region, zone=zone, radii=settings.rate_radius
        )
        yield Figure("zone_candidates", "The candidates behind η⊕", caption, draw)

    rows = []
    for number, row in enumerate(weightiest.itertuples(), 1):
        numbers = (f"{row.period:.0f}", f"{row.instellation:.2f}", f"{row.radius:.2f}", f"{row.MES:.1f}")
        influence = f"{row.influence:+.0%}".replace("-", "−")
        rows.append(Row([str(number), str(row.name), *numbers, f"{row.reliability:.2f}", influence]))
    header = ["", "Candidate", "Period (d)", "Instellation", "Radius (R⊕)", "MES", "Reliability", "Influence"]
    note = f"The influence is the share of the {zone} zone's rate that would go, to first order, with the candidate."
    yield Table("zone_candidates", "The candidates that weigh most", header, rows, note, text_columns=2)
