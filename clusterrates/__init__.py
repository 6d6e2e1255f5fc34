"""Exoplanet occurrence rates corrected for completeness and reliability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clusterrates.config.files import load_config
    from clusterrates.config.settings import Config
    from clusterrates.errors import ClusterratesError
    from clusterrates.exports.formats import export
    from clusterrates.inference.comparison import compare
    from clusterrates.inference.fit import Fit
    from clusterrates.inference.fitting import fit
    from clusterrates.loading.surveys import load_survey
    from clusterrates.populations.base import Population
    from clusterrates.populations.systems import Systems
    from clusterrates.results.results import Results
    from clusterrates.sampling.parameters import Parameter
    from clusterrates.survey.survey import Survey
    from clusterrates.workflow.calibration import calibrate
    from clusterrates.workflow.driver import redraw, run
    from clusterrates.workflow.results import open_results

__all__ = [
    "ClusterratesError",
    "Config",
    "Fit",
    "Parameter",
    "Population",
    "Results",
    "Survey",
    "Systems",
    "calibrate",
    "compare",
    "export",
    "fit",
    "load_config",
    "load_survey",
    "open_results",
    "redraw",
    "run",
]

# Imported on first use, so that the command line starts at once.
_MODULES = {
    "ClusterratesError": "errors",
    "Config": "config.settings",
    "Fit": "inference.fit",
    "Parameter": "sampling.parameters",
    "Population": "populations.base",
    "Results": "results.results",
    "Survey": "survey.survey",
    "Systems": "populations.systems",
    "calibrate": "workflow.calibration",
    "compare": "inference.comparison",
    "export": "exports.formats",
    "fit": "inference.fitting",
    "load_config": "config.files",
    "load_survey": "loading.surveys",
    "open_results": "workflow.results",
    "redraw": "workflow.driver",
    "run": "workflow.driver",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
