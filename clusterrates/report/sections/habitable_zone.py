"""Planets per star in the habitable zone, after Bryson et al. 2021."""

from collections.abc import Iterator
from functools import partial

from clusterrates.config.settings import HABITABLE_ZONE
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Figure, Paragraph
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.results.estimates import select

ZONES = {"eta_conservative": "Conservative zone", "eta_optimistic": "Optimistic zone"}
_EXTRAPOLATIONS = {
    "modelled": "goes on with the geometry, noise and chance of three transits",
    "constant": "holds it at its value there",
    "zero": "sets it to zero",
}


def blocks(digest: Digest) -> Iterator[Block]:
    """Each zone's rate under each extrapolation of completeness, and the fit behind them."""
    zone = digest.config.habitable_zone
    rates = select(digest.rates, model=HABITABLE_ZONE)
    if zone is None or rates.empty:
        return
    quoted_region = f"{axes.span('radius', zone.rate_radius)} and {text.span(zone.rate_teff)}\N{NO-BREAK SPACE}K"
    catalog = rates["catalog"].iloc[0]
    for quantity, name in ZONES.items():
        own = select(rates, catalog=catalog, reliability=True, quantity=quantity)
        values = [f"{quantities.cell(fit)} with {fit['extrapolation']} extrapolation" for fit in own.to_dict("records")]
        if values:
            scope = f"in planets per star at {quoted_region}, for {digest.labels[catalog]} with reliability correction"
            yield Paragraph(f"{text.listed(values)}, {scope}. {quantities.table_note(own)}", f"{name}.")

    meanings = text.listed(f"{how} {_EXTRAPOLATIONS[how]}" for how in zone.extrapolations)
    bracket = text.sentences(
        f"Completeness beyond {zone.longest_period:g} d was not measured: {meanings}.",
        "The last two of those bracket the rate." if zone.extrapolations[-2:] == ("constant", "zero") else "",
        f"With {text.score_cut(digest.cut)}.",
    )
    drawn = select(rates, quantity=list(ZONES))
    draw = partial(
        side_by_side,
        rates=drawn,
        quantities={
            quantity: f"η⊕{quantities.marks(own)}, {ZONES[quantity].lower()}"
            for quantity, own in drawn.groupby("quantity")
        },
        along="extrapolation",
        places={how: how for how in zone.extrapolations},
        axis_label=f"Completeness beyond {zone.longest_period:g} d",
    )
    yield Figure("habitable_zone", "Habitable-zone rates", f"{bracket} {quantities.figure_note(drawn)}", draw)

    fitted_region = axes.describe({"radius": zone.radius, "instellation": zone.instellation})
    has_errors = digest.config.poisson.radius_uncertainty and digest.results.format > 1
    note = text.sentences(
        f"{bracket} Here F₀ is planets per star of the Sun's temperature at {fitted_region}, with S⊕ Earth's",
        "instellation.",
        "α, β and γ are the exponents of radius, instellation and temperature." * (zone.model.kind == HABITABLE_ZONE),
        f"This fit {'allows for errors in' if has_errors else 'takes as exact'} the radii and instellations.",
    )
    keys = ["quantity", "extrapolation"]
    yield estimates_table(digest, "habitable_zone_rates", "The habitable-zone fit", rates, keys, note)
    yield Paragraph("Bryson et al. 2021 (arXiv:2010.14812), and Kopparapu et al. 2014 for the zones.", "Please cite.")
