"""The sections of a report, in order. A new one is a file in sections/ and a line here."""

from importlib import import_module

from clusterrates.axes import USUAL_AXES
from clusterrates.report.blocks import Omitted, Section
from clusterrates.report.digest import Digest

# Each title's file has `blocks(digest)`, which yields what stands under it, or nothing.
_RUN = {
    "Failures": "failures",
    "Models that do not fit": "misfits",
    "What limits η⊕": "zone_budget",
    "Planetary systems": "systems",
    "The answer": "answer",
    "The population": "population",
    "Joint fits": "joint",
    "Rates": "rates",
    "Rates by ABC": "abc_rates",
    "Catalogs": "catalogs",
    "Vetting": "vetting",
    "Threshold sweep": "sweep",
    "Other estimators": "estimators",
    "Other models": "models",
    "Model distributions": "distributions",
    "Rates in bins": "bins",
    "Subsamples": "subsamples",
    "Error budget": "error_budget",
    "Habitable zone": "habitable_zone",
    "Checks": "checks",
    "Inputs": "inputs",
    "Limits": "limits",
    "Provenance": "provenance",
}
_CALIBRATION = {"Failures": "failures", "Bias and coverage": "calibration", "Provenance": "provenance"}


def outline(digest: Digest) -> list[Section]:
    """The sections that have something to say."""
    files = _CALIBRATION if digest.results.is_calibration else _RUN
    sections = []
    for title, file in files.items():
        blocks = list(import_module(f"{__package__}.sections.{file}").blocks(digest))
        if tuple(digest.domain) != USUAL_AXES:
            # On other axes, a reader does not look for the numbered tables and figures of Bryson et al. 2020.
            blocks = [block for block in blocks if not (isinstance(block, Omitted) and block.is_the_papers)]
        if blocks:
            sections.append(Section(title, blocks))
    return sections
