"""Exoplanet occurrence rates corrected for completeness and reliability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clusterrates.config.files import load_config
    from clusterrates.config.settings import Config
    from clusterrates.errors import ClusterratesError
    from clusterrates.populations.base import Population
    from clusterrates.results.results import Results
    from clusterrates.sampling.parameters import Parameter
    from clusterrates.workflow.calibration import calibrate
    from clusterrates.workflow.driver import redraw, run
    from clusterrates.workflow.results import open_results

__all__ = [
    "ClusterratesError",
    "Config",
    "Parameter",
    "Population",
    "Results",
    "calibrate",
    "load_config",
    "open_results",
    "redraw",
    "run",
]

# Imported on first use, so that the command line starts at once.
_MODULES = {
    "ClusterratesError": "errors",
    "Config": "config.settings",
    "Parameter": "sampling.parameters",
    "Population": "populations.base",
    "Results": "results.results",
    "calibrate": "workflow.calibration",
    "load_config": "config.files",
    "open_results": "workflow.results",
    "redraw": "workflow.driver",
    "run": "workflow.driver",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
