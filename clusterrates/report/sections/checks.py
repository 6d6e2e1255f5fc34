"""Whether the fits can be trusted: corner plots, observed against predicted counts, and convergence."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Paragraph, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.figures.candidates import counts
from clusterrates.report.figures.fits import generations
from clusterrates.report.figures.posteriors import corner

_MOST_IN_A_CORNER = 8
_FIT_HEADER = ["Fit", "Catalog", "Score cut", "Corrected"]
_VETTING_FITS = {"vetting_completeness": "V", "false_alarms": "E and F"}


def checks(digest: Digest) -> Iterator[Block]:
    yield from _corners(digest)
    caption = text.sentences(
        f"The Poisson fits with {digest.cut_name(digest.cut)}. Bands are 68% intervals of the expected count, and bars",
        "the square root of the observed one. The corrected fit has its catalog's colour.",
        digest.config.poisson.radius_uncertainty and "The prediction is not blurred by the radius errors.",
    )
    draw = partial(counts, table=digest.tables["predicted_counts"])
    yield Figure("predicted_counts", "Observed against predicted counts", caption, draw)
    yield from _prior_limits(digest)
    yield from _poisson_convergence(digest)
    yield from _vetting_convergence(digest)
    yield from _abc_convergence(digest)


def _corners(digest: Digest) -> Iterator[Block]:
    if len(digest.parameters) > _MOST_IN_A_CORNER:
        yield Omitted("corner plots", f"The model's {len(digest.parameters)} parameters are too many to draw in pairs.")
        return
    fits = [("poisson", digest.cut, corrected) for corrected in (True, False)]
    fits += [("abc", cut, True) for cut in sorted(digest.config.abc.score_cuts)[:1]]
    for method, cut, corrected in fits:
        draw = partial(
            corner,
            loaders=digest.posteriors(cut, corrected, method),
            parameters=digest.names(digest.parameters),
            truths=digest.truths(digest.model),
        )
        yield Figure(
            f"corner_{method}_{'corrected' if corrected else 'uncorrected'}",
            f"{text.METHODS[method]} posteriors {text.CORRECTIONS[corrected].lower()}",
            f"With {digest.cut_name(cut)}. Contours hold 68% and 95% of the smoothed draws.",
            draw,
        )


def _fit_labels(digest: Digest, row: Any) -> list[str]:
    fit = ", ".join(filter(None, [row.model, row.sample != ALL_STARS and row.sample, row.extrapolation]))
    return [fit, digest.labels[row.catalog], f"{row.score_cut:g}", "yes" if row.reliability else "no"]


def _prior_limits(digest: Digest) -> Iterator[Block]:
    limited = select(digest.rates, at_prior_limit=True)
    if not len(limited):
        yield Paragraph("No posterior piles up against a limit of its prior, other than zero.", "Prior limits.")
        return
    names = [
        f"{text.listed(digest.name(quantity, model) for quantity in rows['quantity'].unique())} of the model {model}"
        for model, rows in limited.groupby("model", sort=False)
    ]
    yield Paragraph(
        f"In at least one fit, a limit of the prior cuts the posterior of {'; '.join(names)}. Such a number, and any "
        f"rate derived from it, depends on the prior. Tables mark it {text.PRIOR_LIMITED}, as does at_prior_limit in "
        "all_rates.csv.",
        "Prior limits.",
    )


def _poisson_convergence(digest: Digest) -> Iterator[Block]:
    fits = select(digest.tables["convergence"], method="poisson")
    yield Paragraph(
        f"Each of the {len(fits)} Poisson fits has at least {int(fits['effective_samples'].min()):,} effective "
        f"samples of every quantity, from chains at least {int(fits['chain_in_times'].min()):,} autocorrelation times "
        "long.",
        "Convergence.",
    )
    rows = [
        Row(
            [
                *_fit_labels(digest, row),
                f"{row.steps:,.0f}",
                f"{row.autocorrelation_time:.1f}",
                f"{row.effective_samples:,.0f}",
            ]
        )
        for row in fits.itertuples()
    ]
    header = [*_FIT_HEADER, "Steps", "Autocorrelation time", "Effective samples"]
    note = "The worst value over a fit's resamples and quantities."
    yield Table(
        "convergence_poisson", "Convergence of the Poisson fits", header, rows, note, text_columns=2, folded=True
    )


def _vetting_convergence(digest: Digest) -> Iterator[Block]:
    rows = []
    for (catalog, cut), posterior in digest.vetting.items():
        for fit, name in _VETTING_FITS.items():
            if steps := posterior.attrs.get(f"{fit}_steps"):
                time = posterior.attrs[f"{fit}_autocorrelation_time"]
                rows.append(
                    Row([name, digest.labels[catalog], f"{cut:g}", f"{steps:,}", f"{time:.1f}", f"{steps / time:.0f}"])
                )
    if rows:
        header = [*_FIT_HEADER[:3], "Steps", "Autocorrelation time", "Length in times"]
        yield Table("convergence_vetting", "Convergence of the vetting fits", header, rows, text_columns=2, folded=True)


def _abc_convergence(digest: Digest) -> Iterator[Block]:
    fits, settings = select(digest.tables["convergence"], method="abc"), digest.config.abc
    if not len(fits):
        return
    rows = [
        Row(
            [
                *_fit_labels(digest, row),
                *(f"{count:,.0f}" for count in (row.generations, row.proposals, row.effective_samples)),
                text.significant(row.final_threshold),
                f"{row.final_acceptance:.2%}",
            ]
        )
        for row in fits.itertuples()
    ]
    header = [*_FIT_HEADER, "Generations", "Proposals", "Effective particles", "Last threshold", "Last acceptance"]
    yield Table("convergence_abc", "Convergence of the ABC fits", header, rows, text_columns=2, folded=True)
    cut = min(settings.score_cuts)
    loaders = {corrected: digest.posteriors(cut, corrected, "abc") for corrected in text.CORRECTIONS}
    caption = (
        f"The model {digest.model} with {digest.cut_name(cut)}, and {settings.particles:,} particles. A fit stops "
        f"after the first generation that accepts under {100 * settings.min_acceptance:g}% of its proposals."
    )
    draw = partial(generations, loaders=loaders, stop=settings.min_acceptance)
    yield Figure("abc_generations", "The ABC fits by generation", caption, draw)
