"""Whether the fits can be trusted: corner plots, observed against predicted counts, and convergence."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.checks import counts, generations
from clusterrates.report.figures.posteriors import corner
from clusterrates.report.headlines import corrected_checks, fit_name
from clusterrates.results.estimates import select

_MOST_IN_A_CORNER = 8
_FIT_HEADER = ["Fit", "Catalog", "Score cut", "Corrected"]
_VETTING_FITS = {"vetting_completeness": "V", "false_alarms": "E and F"}


def blocks(digest: Digest) -> Iterator[Block]:
    """The checks of whichever fits the run has."""
    yield from _predictive_tests(digest)
    yield from _corners(digest)
    if "predicted_counts" in digest.tables:
        yield _predicted_counts(digest)
    if "convergence" in digest.tables:
        yield _prior_limits(digest)
        fits = select(digest.tables["convergence"], reliability=list(digest.corrections))
        yield from _poisson_convergence(digest, select(fits, method="poisson"))
        yield from _abc_convergence(digest, select(fits, method="abc"))
    yield from _vetting_convergence(digest)


def _predictive_tests(digest: Digest) -> Iterator[Block]:
    checks = corrected_checks(digest.results)
    if not checks:
        return
    tests = list(dict.fromkeys(test["test"] for _, check in checks for test in check.tests))
    rows = []
    for labels, check in checks:
        p_values = {test["test"]: test["p_value"] for test in check.tests}
        names = [fit_name(labels), digest.labels[labels["catalog"]], f"{labels['score_cut']:g}"]
        rows.append(Row([*names, *(text.fixed(p_values.get(test, np.nan), 3) for test in tests)]))
    passing = sum(check.passed for _, check in checks)
    yield Paragraph(f"{passing} of the {len(checks)} corrected Poisson fits pass their check.", "Does the model fit?")
    note = (
        "p-values, the lowest first: the share of surveys drawn from the fit, and fitted again, that are further off "
        "than the real one. A fit fails if that of all its tests is 0.05 or less. The test of counts takes the worst "
        "box, and the others the distribution along an axis or a stellar column, or in the plane."
    )
    header = ["Fit", "Catalog", "Score cut", *tests]
    yield Table("predictive_tests", "Predictive tests", header, rows, note, text_columns=2, folded=len(rows) > 8)


def _corners(digest: Digest) -> Iterator[Block]:
    parameters = select(digest.main, is_parameter=True)
    count = parameters["quantity"].nunique()
    if count > _MOST_IN_A_CORNER:
        yield Omitted("corner plots", f"The model's {count} parameters are too many to draw in pairs.")
        return
    fits = [("poisson", digest.cut, True), ("poisson", digest.cut, False)]
    if digest.config.abc.score_cuts:
        fits.append(("abc", min(digest.config.abc.score_cuts), True))
    limits = "A rate that is only an upper limit has an arrowhead at its 95% limit, and no curve or contours."
    for method, cut, corrected in fits:
        own = select(parameters, method=method, score_cut=cut, reliability=corrected)
        if own.empty:
            continue
        name = f"corner_{method}_{'corrected' if corrected else 'uncorrected'}"
        title = f"{text.method(method)} posteriors {digest.corrections[corrected].lower()}"
        caption = text.sentences(
            f"With {text.score_cut(cut)}." if digest.at_cut else "",
            "Contours hold 68% and 95% of the smoothed draws.",
            limits if own["is_upper_limit"].any() else "",
            quantities.footnotes(own),
        )
        loaders = digest.posteriors(cut, corrected, method)
        draw = partial(corner, loaders=loaders, parameters=quantities.names(own), truths=digest.truths)
        yield Figure(name, title, caption, draw)


def _predicted_counts(digest: Digest) -> Figure:
    caption = text.sentences(
        f"The Poisson fits{digest.at_cut}. Bands are 68% intervals of the expected count, and bars",
        "the square root of the observed one. The corrected fit has its catalog's colour.",
        "The prediction is not blurred by the measurement errors." if digest.config.poisson.errors else "",
    )
    draw = partial(counts, table=select(digest.tables["predicted_counts"], reliability=list(digest.corrections)))
    return Figure("predicted_counts", "Observed against predicted counts", caption, draw)


def _prior_limits(digest: Digest) -> Paragraph:
    limited = select(digest.rates, at_prior_limit=True, is_parameter=True)
    if limited.empty:
        return Paragraph("No posterior piles up against a limit of its prior, other than zero.", "Prior limits.")
    by_model = [
        f"{text.listed(quantities.names(own).values())} of the model {model}"
        for model, own in limited.groupby("model", sort=False)
    ]
    return Paragraph(
        f"In at least one fit, a limit of the prior cuts the posterior of {'; '.join(by_model)}. Such a number, and "
        f"every rate derived from it, depends on the prior, and is marked {quantities.PRIOR_LIMITED} here and "
        f"at_prior_limit in the CSV files. {digest.notes.prior_limits}",
        "Prior limits.",
    )


def _fit_labels(digest: Digest, fit: Any) -> list[str]:
    parts = [fit.model, "" if fit.sample == ALL_STARS else fit.sample, fit.extrapolation]
    name = ", ".join(part for part in parts if part)
    return [name, digest.labels[fit.catalog], f"{fit.score_cut:g}", text.yes_or_no(fit.reliability)]


def _poisson_convergence(digest: Digest, fits: pd.DataFrame) -> Iterator[Block]:
    if fits.empty or digest.config.poisson.quick_look:
        return
    least_samples = text.fixed(fits["effective_samples"].min() // 1, 0)
    yield Paragraph(
        f"Each of the {len(fits)} Poisson fits has at least {least_samples} effective samples of every quantity.",
        "Convergence.",
    )
    rows = []
    for fit in fits.itertuples():
        numbers = [
            text.fixed(fit.steps, 0),
            text.fixed(fit.autocorrelation_time, 1),
            text.fixed(fit.effective_samples, 0),
        ]
        rows.append(Row([*_fit_labels(digest, fit), *numbers]))
    header = [*_FIT_HEADER, "Steps", "Autocorrelation time", "Effective samples"]
    note = (
        "The worst value over a fit's resamples and quantities. Where resamples share their draws, the steps are those "
        "of the chain that explored the posterior first."
    )
    yield Table(
        "convergence_poisson", "Convergence of the Poisson fits", header, rows, note, text_columns=2, folded=True
    )


def _vetting_convergence(digest: Digest) -> Iterator[Block]:
    """Only the surfaces that were fitted by MCMC have steps."""
    rows = []
    for (catalog, cut), posterior in digest.vetting.items():
        for fit, name in _VETTING_FITS.items():
            if f"{fit}_steps" in posterior.attrs:
                steps = posterior.attrs[f"{fit}_steps"]
                time = posterior.attrs[f"{fit}_autocorrelation_time"]
                numbers = [text.fixed(steps, 0), text.fixed(time, 1), text.fixed(steps / time, 0)]
                rows.append(Row([name, digest.labels[catalog], f"{cut:g}", *numbers]))
    if rows:
        header = ["Fit", "Catalog", "Score cut", "Steps", "Autocorrelation time", "Length in times"]
        yield Table("convergence_vetting", "Convergence of the vetting fits", header, rows, text_columns=2, folded=True)


def _abc_convergence(digest: Digest, fits: pd.DataFrame) -> Iterator[Block]:
    if fits.empty:
        return
    rows = []
    for fit in fits.itertuples():
        effort = [text.fixed(count, 0) for count in (fit.generations, fit.proposals, fit.effective_samples)]
        ending = [text.significant(fit.final_threshold), text.fixed(100 * fit.final_acceptance)]
        rows.append(Row([*_fit_labels(digest, fit), *effort, *ending]))
    header = [*_FIT_HEADER, "Generations", "Proposals", "Effective particles", "Last threshold", "Last acceptance (%)"]
    yield Table("convergence_abc", "Convergence of the ABC fits", header, rows, text_columns=2, folded=True)

    settings = digest.config.abc
    if not settings.score_cuts or digest.model in digest.record.get("systems", ()):
        return
    cut = min(settings.score_cuts)
    loaders = {corrected: digest.posteriors(cut, corrected, "abc") for corrected in digest.corrections}
    at_cut = f" at {text.score_cut(cut)}" if cut else ""
    if any(loaders.values()):
        caption = (
            f"The model {digest.model}{at_cut}, with {settings.particles:,} particles. A fit stops "
            f"after the first generation that accepts under {100 * settings.min_acceptance:g}% of its proposals."
        )
        draw = partial(generations, loaders=loaders, stop=settings.min_acceptance)
        yield Figure("abc_generations", "The ABC fits by generation", caption, draw)
