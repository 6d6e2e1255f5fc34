"""What the numbers leave out."""

from collections.abc import Iterator

from clusterrates.report import text
from clusterrates.report.blocks import Block, Paragraph
from clusterrates.report.digest import Digest
from clusterrates.vetting.surfaces import SURFACES


def limits(digest: Digest) -> Iterator[Block]:
    config = digest.config
    if beyond := [name for name in digest.record["extrapolated"] if name in set(digest.rates["quantity"])]:
        yield Paragraph(
            f"The fitted domain is {text.region(digest.domain)}. These reach beyond it, where they rest on the model's "
            f"shape and not on data: {text.listed(map(digest.name, beyond))}.",
            "Extrapolation.",
        )
    yield Paragraph(
        "Every interval assumes that the model has the population's true shape. A wrong shape biases the rates, most "
        "of all where completeness is low or the model is extrapolated.",
        "Population model.",
    )
    yield Paragraph(
        "Planets are treated as independent. In Kepler's search, a transiting planet can hide others of the same star: "
        "Zink et al. (2019) put long-period rates up to 16% higher on stars with short-period transits. Nothing here "
        "corrects for that.",
        "Multiplicity.",
    )
    yield Paragraph(
        "Catalogs that agree can still share an error. Reliability is only as good as the vetting metrics, the "
        "false-positive probabilities, and the false alarms that it was measured on. Other metrics could give other "
        "rates.",
        "Vetting metrics.",
    )
    yield Paragraph(_error_bars(digest), "Error bars.")
    if config.subsamples:
        yield Paragraph(
            "They share the whole sample's V, E and F. If vetting works differently on some kinds of star, that shows "
            "as a difference in their rates.",
            "Subsamples.",
        )


def _error_bars(digest: Digest) -> str:
    config = digest.config
    given = [digest.is_given(*case, surface) for case in digest.vetting for surface in SURFACES]
    varied = config.method.vetting_uncertainty and not all(given)
    finished = [digest.labels[name] for name, entry in config.catalogs.items() if entry.candidates]
    return text.sentences(
        "The Poisson intervals include counting errors and, when corrected, the chance that each candidate is false.",
        varied and "They include the uncertainty of the V, E and F that this run fitted.",
        varied and any(given) and "They leave out that of the surfaces that were given.",
        given and not varied and "They leave out the uncertainty of V, E and F.",
        finished and f"The completeness and reliabilities of {text.listed(finished)} are taken as exact.",
        "They include planet radius errors."
        if config.poisson.radius_uncertainty
        else "They leave out planet radius errors.",
        config.poisson.radius_uncertainty and config.habitable_zone and "The habitable-zone fit leaves those out.",
        config.abc.score_cuts and "ABC takes the measured radii, completeness and reliabilities as exact.",
        "No interval includes errors in the stars' properties or in the model of detection.",
    )
