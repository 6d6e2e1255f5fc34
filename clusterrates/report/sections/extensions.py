"""Beyond the paper: the sweep, users' estimators, subsamples, the error budget and the habitable zone."""

from collections.abc import Iterator
from functools import partial

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.inference.budget import SOURCES
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Paragraph, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.estimates import cell, estimates_table
from clusterrates.report.figures import comparison

_SOURCES = dict(zip(SOURCES, ("Counting", "Reliability", "V, E and F fits", "Radii"), strict=True))
_ZONES = {"eta_conservative": "Conservative zone", "eta_optimistic": "Optimistic zone"}


def sweep(digest: Digest) -> Iterator[Block]:
    if "sweep" not in digest.tables:
        return
    rates, panels, rows = digest.tables["sweep"], {}, []
    for method, own in rates.groupby("method", sort=False):
        quantity = next(name for name in [*digest.shown, *own["quantity"]] if name in set(own["quantity"]))
        panels[method, quantity] = name = f"{digest.name(quantity)}, {text.METHODS.get(method, method)}"
        for corrected in text.CORRECTIONS:
            fits = select(own, quantity=quantity, reliability=corrected)
            low, high, error = fits["median"].min(), fits["median"].max(), ((fits["plus"] + fits["minus"]) / 2).median()
            numbers = [
                *map(text.significant, (low, high, error)),
                text.fixed((high - low) / error) if error else text.ABSENT,
            ]
            rows.append(Row([name, "yes" if corrected else "no", *numbers]))
    count = rates["sweep_catalog"].nunique()
    caption = (
        f"{count:,} catalogs along and around the line from the lenient thresholds to the strict ones, each with its "
        "own V, E, F and fits, and no score cut. A sound method gives the same rate for all. They share most of "
        "their planets, so their intervals are far from independent."
    )
    plotted = select(rates, quantity=[quantity for _, quantity in panels])
    draw = partial(comparison.sweep, rates=plotted, panels=panels, truths=digest.truths(digest.model))
    yield Figure("sweep", "Rate against catalog strictness", caption, draw)
    header = ["Estimate", "Corrected", "Lowest median", "Highest median", "Typical error", "Range in errors"]
    note = "The typical error is the median half-width of the 68% intervals."
    yield Table("sweep_summary", f"The spread over {count:,} catalogs", header, rows, note)


def estimators(digest: Digest) -> Iterator[Block]:
    if digest.config.estimators:
        rates = select(digest.rates, method=list(digest.config.estimators))
        note = "From the user's own functions, on the same candidates and completeness as the built-in fits."
        yield estimates_table(
            digest, "estimators", "Other estimators", rates, ["method", "quantity", "score_cut"], note
        )


def subsamples(digest: Digest) -> Iterator[Block]:
    if not digest.config.subsamples:
        return
    samples, sizes = [ALL_STARS, *digest.config.subsamples], digest.record["sample_sizes"]
    rows = [Row([ALL_STARS, "", f"{sizes[ALL_STARS]:,}"])]
    for name, cuts in digest.config.subsamples.items():
        rules = (
            f"{column}: " + (", ".join(map(str, rule)) if isinstance(rule[0], str) else f"{rule[0]:g} to {rule[1]:g}")
            for column, rule in cuts.items()
            if rule
        )
        rows.append(Row([name, "; ".join(rules), f"{sizes[name]:,}"]))
    yield Table("subsample_stars", "The subsamples", ["Stars", "Selection", "Number"], rows, text_columns=2)
    rates = select(digest.rates, model=digest.model, score_cut=digest.cut)
    note = text.sentences(
        f"With {digest.cut_name(digest.cut)}. Every subsample uses the V, E and F of the whole sample.",
        digest.model in digest.record["bins"]
        and "A bin that is empty in a subsample shows its prior, not a detection.",
    )
    draw = partial(
        comparison.side_by_side,
        rates=select(rates, method="poisson", quantity=digest.shown),
        quantities=digest.names(digest.shown),
        along="sample",
        places={name: name for name in samples},
        axis_label="Stars",
    )
    caption = text.sentences("Poisson medians and 68% intervals.", note, digest.extrapolation_note(digest.shown))
    yield Figure("subsamples", "Rates by stellar subsample", caption, draw)
    yield estimates_table(
        digest, "subsample_rates", "Rates by stellar subsample", rates, ["quantity", "sample", "method"], note
    )


def error_budget(digest: Digest) -> Iterator[Block]:
    if "error_budget" not in digest.tables:
        return
    budget, rows = digest.tables["error_budget"], []
    scope = (
        "Each source's share of the variance (of the logarithm, for a quantity that is always positive), with "
        f"reliability correction and {digest.cut_name(digest.cut)}. It comes from three further fits, whose radii "
        f"reach {digest.config.poisson.radius_margin:.0%} beyond the domain. Surfaces that were given, not fitted, "
        "add nothing."
    )
    draw = partial(comparison.shares, budget=budget, quantities=digest.names(digest.shown), sources=_SOURCES)
    yield Figure(
        "error_budget",
        "What the error bars are made of",
        text.sentences(scope, digest.extrapolation_note(digest.shown)),
        draw,
    )
    for catalog, own in budget.groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        for row in own.to_dict("records"):
            shares = (f"{row[source]:.0%}" for source in SOURCES)
            rows.append(Row([digest.name(row["quantity"]), *shares, text.fixed(row["radius_shift"])]))
    note = f"{scope} The shift is how far allowing for radius errors moves the median."
    yield Table("error_shares", "Error budget", ["Quantity", *_SOURCES.values(), "Shift by radii (σ)"], rows, note)


def habitable_zone(digest: Digest) -> Iterator[Block]:
    if not (zone := digest.config.habitable_zone):
        return
    rates = select(digest.rates, model=HABITABLE_ZONE)
    own = select(rates, catalog=digest.reference, reliability=True).set_index(["quantity", "extrapolation"])
    for quantity, name in _ZONES.items():
        constant, zero = (cell(own.loc[quantity, extrapolation].to_dict()) for extrapolation in ("constant", "zero"))
        yield Paragraph(
            f"Between {constant} with constant extrapolation and {zero} with zero, in planets per star at "
            f"{text.span(zone.rate_radius, 'R⊕')} and {text.span(zone.rate_teff, 'K')}, for "
            f"{digest.labels[digest.reference]} with reliability correction.",
            f"{name}.",
        )
    bracket = (
        f"Completeness beyond {zone.longest_period:g} d is unknown: constant holds it at its value there, and zero "
        f"sets it to zero. The two bracket the rate. With {digest.cut_name(digest.cut)}. At temperatures, radii or "
        "instellations that the stars and their candidates do not reach, the rate is the model's extrapolation."
    )
    draw = partial(
        comparison.side_by_side,
        rates=rates,
        quantities={quantity: f"η⊕, {name.lower()}" for quantity, name in _ZONES.items()},
        along="extrapolation",
        places={"constant": "constant", "zero": "zero"},
        axis_label=f"Completeness beyond {zone.longest_period:g} d",
    )
    yield Figure("habitable_zone", "Habitable-zone rates", f"Medians and 68% intervals. {bracket}", draw)
    note = (
        f"{bracket} Here F₀ is planets per star of the Sun's temperature at {text.span(zone.radius, 'R⊕')} and "
        f"{text.span(zone.instellation, 'times')} Earth's instellation, and α, β and γ are the exponents of radius, "
        "instellation and temperature."
    )
    yield estimates_table(
        digest, "habitable_zone_rates", "The habitable-zone fit", rates, ["quantity", "extrapolation"], note
    )
