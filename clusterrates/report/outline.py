"""The sections of a report, in order."""

from clusterrates.report.blocks import Section
from clusterrates.report.digest import Digest
from clusterrates.report.sections import extensions, models
from clusterrates.report.sections.answer import answer
from clusterrates.report.sections.calibration import calibration
from clusterrates.report.sections.catalogs import catalogs
from clusterrates.report.sections.checks import checks
from clusterrates.report.sections.inputs import inputs
from clusterrates.report.sections.limits import limits
from clusterrates.report.sections.provenance import provenance
from clusterrates.report.sections.rates import abc_rates, poisson_rates
from clusterrates.report.sections.vetting import vetting

_RUN = {
    "The answer": answer,
    "Rates": poisson_rates,
    "Rates by ABC": abc_rates,
    "Catalogs": catalogs,
    "Vetting": vetting,
    "Threshold sweep": extensions.sweep,
    "Other estimators": extensions.estimators,
    "Other models": models.models,
    "Rates in bins": models.bins,
    "Subsamples": extensions.subsamples,
    "Error budget": extensions.error_budget,
    "Habitable zone": extensions.habitable_zone,
    "Checks": checks,
    "Inputs": inputs,
    "Limits": limits,
    "Provenance": provenance,
}
_CALIBRATION = {"Bias and coverage": calibration, "Provenance": provenance}


def outline(digest: Digest) -> list[Section]:
    """The sections that have something to say."""
    writers = _CALIBRATION if "calibration" in digest.tables else _RUN
    return [Section(title, blocks) for title, write in writers.items() if (blocks := list(write(digest)))]
