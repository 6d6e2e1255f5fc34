"""Beyond the paper: other population models, and rates in bins."""

from collections.abc import Iterator
from functools import partial

from clusterrates.config.settings import ALL_STARS
from clusterrates.loading.plugins import MODELS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.estimates import estimates_table
from clusterrates.report.figures.comparison import side_by_side
from clusterrates.report.figures.fits import model_shapes


def models(digest: Digest) -> Iterator[Block]:
    if len(digest.config.models) == 1:
        return
    yield _comparison(digest)
    smooth = [name for name in digest.config.models if name not in digest.record["bins"]]
    if not smooth:
        return
    rates = select(digest.rates, model=smooth, sample=ALL_STARS, score_cut=digest.cut)
    note = f"With {digest.cut_name(digest.cut)}."
    yield estimates_table(digest, "model_rates", "Every model's results", rates, ["quantity", "model", "method"], note)
    # Drawing a report never runs a user's code, so only the built-in models can be evaluated.
    known = {
        name: (MODELS[digest.config.models[name].kind](digest.domain), digest.posteriors(digest.cut, True, model=name))
        for name in smooth
        if digest.is_built_in(name)
    }
    if known:
        caption = (
            f"Planets per star per unit logarithm, summed over the other axis of the domain: medians and 68% bands of "
            f"the Poisson fits with reliability correction and {digest.cut_name(digest.cut)}."
        )
        yield Figure(
            "model_distributions",
            "Fitted radius and period distributions",
            caption,
            partial(model_shapes, models=known),
        )
    if own := [name for name in smooth if name not in known]:
        yield Omitted(f"the distributions of {text.listed(own)}", "The store holds a user's draws, but not their code.")


def _comparison(digest: Digest) -> Table:
    rows = []
    for catalog, fits in digest.tables["model_comparison"].groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        for fit in fits.itertuples():
            numbers = (text.fixed(value, 1) for value in (fit.max_log_likelihood, fit.delta_AIC, fit.delta_BIC))
            rows.append(Row([fit.model, f"{fit.parameters:.0f}", *numbers]))
    note = (
        f"Candidates weighted by reliability, with {digest.cut_name(digest.cut)}. The differences are from each "
        "catalog's best model, which has 0; a few units are weak evidence. Catalogs cannot be compared with one "
        "another here."
    )
    return Table(
        "model_criteria", "Model comparison", ["Model", "Parameters", "Greatest ln L", "ΔAIC", "ΔBIC"], rows, note
    )


def bins(digest: Digest) -> Iterator[Block]:
    for number, (model, regions) in enumerate(digest.record["bins"].items(), 1):
        rates = select(digest.rates, model=model, sample=ALL_STARS, score_cut=digest.cut)
        title, note = f"Planets per star in each bin (model {model})", f"With {digest.cut_name(digest.cut)}."
        periods, radii = (
            {quantity: text.span(region[axis], unit) for quantity, region in regions.items()}
            for axis, unit in (("period", "d"), ("radius", ""))
        )
        poisson = select(rates, method="poisson")
        draw = partial(
            side_by_side,
            rates=poisson.assign(radii=poisson["quantity"].map(radii), quantity=poisson["quantity"].map(periods)),
            quantities={span: f"Rate at {span}" for span in periods.values()},
            along="radii",
            places={span: span.strip() for span in radii.values()},
            axis_label="Radius (R⊕)",
            logarithmic=True,
        )
        caption = (
            f"A row for each bin of period, by the Poisson method. {note} Medians and 68% intervals; an open marker "
            "with an arrow is the 95% upper limit of a bin that holds less than half a candidate."
        )
        if poisson["at_prior_limit"].any():
            caption += f" The prior, more than the data, sets the values that the table marks {text.PRIOR_LIMITED}."
        yield Figure(f"bins_{number}", title, caption, draw)
        note += " Each rate has a flat prior, which tightens any upper limit that comes near its end."
        yield estimates_table(digest, f"bins_{number}_rates", title, rates, ["quantity", "method"], note)
