"""What the numbers leave out."""

from collections.abc import Iterator

from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Paragraph
from clusterrates.report.digest import Digest
from clusterrates.results.estimates import select
from clusterrates.vetting.surfaces import SURFACES


def blocks(digest: Digest) -> Iterator[Block]:
    """The method's limits, as far as they bear on this run."""
    beyond = select(digest.rates, extrapolated=True)
    if len(beyond):
        yield Paragraph(
            f"The fitted domain is {axes.describe(digest.domain)}. These reach beyond what their model was fitted to, "
            f"where they rest on its shape and not on data: {text.listed(quantities.names(beyond).values())}.",
            "Extrapolation.",
        )
    yield Paragraph(
        "Every interval assumes that the model has the population's true shape. A wrong shape biases the rates, most "
        "of all where completeness is low or the model is extrapolated.",
        "Population model.",
    )
    if digest.config.vetted_catalogs:
        yield from _of_keplers_search(digest)
    else:
        yield Paragraph(
            "Planets are treated as independent. If one planet can hide another of the same star, and the completeness "
            "was measured without it, the rates are too low.",
            "Multiplicity.",
        )
    if digest.config.vetted_catalogs or any(entry.mission for entry in digest.config.catalogs.values()):
        yield Paragraph(_effects(digest), "Orbits and companions.")
    yield Paragraph(_error_bars(digest), "Error bars.")
    if digest.subsample_note:
        yield Paragraph(digest.subsample_note, "Subsamples.")


def _of_keplers_search(digest: Digest) -> Iterator[Paragraph]:
    if not digest.config.detection_order:
        yield Paragraph(
            "Planets are treated as independent. In Kepler's search, a transiting planet can hide others of the same "
            "star: Zink et al. (2019) put long-period rates up to 16% higher on stars with short-period transits. The "
            "setting detection_order corrects for that.",
            "Multiplicity.",
        )
    yield Paragraph(
        "Catalogs that agree can still share an error. Reliability is only as good as the vetting metrics, the "
        "false-positive probabilities, and the false alarms that it was measured on. Other metrics could give other "
        "rates.",
        "Vetting metrics.",
    )


def _effects(digest: Digest) -> str:
    eccentricity, companions = digest.config.orbits.eccentricity, digest.config.companions
    orbits = "Orbits are taken as circular."
    if eccentricity:
        form = f"Beta{eccentricity.beta}" if eccentricity.beta else f"Rayleigh({eccentricity.rayleigh:g})"
        orbits = f"Eccentricities are taken to follow {form}."
    stars = "Stars are taken as single."
    if companions:
        stars = f"{companions.share:.0%} of the stars are taken to have an unresolved companion. Rates are per primary."
    order = "Completeness allows for detection order." if digest.config.detection_order else ""
    return text.sentences(orbits, stars, order)


def _error_bars(digest: Digest) -> str:
    config = digest.config
    said = [
        "The Poisson intervals include counting errors and, when corrected, the chance that each candidate is false."
    ]
    is_given = [digest.is_given(*case, surface) for case in digest.vetting for surface in SURFACES]
    if config.method.vetting_uncertainty and not all(is_given):
        said.append("They include the uncertainty of the V, E and F that this run fitted.")
        if any(is_given):
            said.append("They leave out that of the surfaces that were given.")
    elif is_given:
        said.append("They leave out the uncertainty of V, E and F.")
    errors = config.poisson.errors
    if config.vetted_catalogs and "radius" in errors:
        said.append(digest.notes.radius_errors)
    elif errors:
        said.append(f"They include the candidates' errors in {text.listed(errors)}.")
    else:
        said.append(f"They leave out {list(digest.domain)[1]} errors.")
    injected = [
        name for name, entry in config.catalogs.items() if entry.injections and config.method.vetting_uncertainty
    ]
    if injected:
        names = text.listed(digest.labels[name] for name in injected)
        said.append(f"They include the sampling error of the injections of {names}.")
    exact = [
        digest.labels[name] for name, entry in config.catalogs.items() if entry.candidates and name not in injected
    ]
    if exact:
        said.append(f"The completeness and reliabilities of {text.listed(exact)} are taken as exact.")
    if config.abc.score_cuts:
        said.append("ABC takes the measured values, completeness and reliabilities as exact.")
    said.append("No interval includes other errors in the stars' properties, or errors in the model of detection.")
    return text.sentences(*said)
