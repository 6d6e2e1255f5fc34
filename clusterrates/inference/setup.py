"""All that decides a fit, other than the survey."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from clusterrates.config.settings import ABC, FitSettings, Poisson, SizeErrors
from clusterrates.constants import YEAR
from clusterrates.errors import InputError
from clusterrates.populations.base import Population
from clusterrates.populations.registry import with_priors
from clusterrates.survey.axes import Region
from clusterrates.survey.grid import Grid, domain_grid, log_nodes

# How candidates count: in full, kept at random by their reliability, or weighted by it.
Weighting = Literal["none", "resample", "weight"]

# The rates of Bryson et al. 2020, which every fit in period and radius reports.
PAPER_RATES: dict[str, Region] = {
    "F1": {"period": (50.0, 200.0), "radius": (1.0, 2.0)},
    "zeta_earth": {"period": (0.8 * YEAR, 1.2 * YEAR), "radius": (0.8, 1.2)},
    "eta_earth_sag13": {"period": (237.0, 860.0), "radius": (0.5, 1.5)},
}
# Errors that arise in or after detection carry planets in from beyond the measured sizes, so completeness is needed
# there: this factor beyond them if it is known, and at least the smaller one.
_REACH = 2.5
_LEAST_REACH = 1.6


@dataclass(frozen=True)
class FitSetup:
    """A model, the grid that it is fitted on, and the engine with its settings.

    `size_errors` is the source of the candidates' size errors, or None to take sizes as exact. `refinement` divides
    each of the grid's steps, for a model that is finer than the grid.
    """

    model: Population
    grid: Grid
    method: str
    engine: Poisson | ABC
    weighting: Weighting
    vary_vetting: bool
    size_errors: SizeErrors | None
    boxes: Mapping[str, Region]
    refinement: tuple[int, int] = (1, 1)

    def as_fitted(self, posterior: xr.Dataset) -> "FitSetup":
        """The setup that gave a posterior: with its final priors and refinement, and what its model learned."""
        first, second = posterior.attrs.get("refinement", (1, 1))
        return replace(self, model=fitted_model(self.model, posterior), refinement=(first, second))


def make_setup(model: Population, settings: FitSettings, coverage: Region, method: str, reliability: bool) -> FitSetup:
    """The setup of a fit by "poisson" or "abc". `coverage` is where the survey's completeness is known."""
    if not settings.widen_priors:
        model = with_priors(model, {parameter.name: (parameter.low, parameter.high) for parameter in model.parameters})
    grid = domain_grid(model.domain, settings.domain, model.stellar_columns)
    boxes = rate_boxes(settings)
    taken = {"F0", "Gamma_earth", *PAPER_RATES, *(parameter.name for parameter in model.parameters)}
    if clashing := settings.rates.keys() & taken:
        raise InputError(f"rates.{min(clashing)}: a parameter or built-in rate has that name. Choose another.")

    # Settings that do not bear on this fit are blanked, so that a stored fit outlasts a change to them.
    if method == "abc":
        if model.stellar_columns:
            raise InputError("ABC cannot fit a model that depends on the stars. Use the Poisson method.")
        engine = settings.abc.model_copy(update={"score_cuts": ()})
        return FitSetup(model, grid, method, engine, "weight" if reliability else "none", False, None, boxes)
    if method != "poisson":
        raise InputError(f'expected the method "poisson" or "abc", got {method!r}')
    poisson = settings.poisson.model_copy(update={"error_budget": False, "bootstrap": 0})
    weighting: Weighting = "resample" if reliability else "none"
    setup = FitSetup(model, grid, method, poisson, weighting, settings.vetting_uncertainty, None, boxes)
    if poisson.radius_uncertainty:
        return with_margin(setup, poisson.radius_margin, coverage, poisson.radius_errors)
    return setup


def with_margin(setup: FitSetup, margin: float, coverage: Region, size_errors: SizeErrors | None) -> FitSetup:
    """The setup in which candidates count up to a fractional margin beyond the domain's sizes, with these errors."""
    size = setup.model.axes[1]
    smallest, largest = setup.model.domain[size]
    least_known, most_known = coverage[size]
    low = min(smallest, max(smallest / (1 + margin), least_known))
    high = max(largest, min(largest * (1 + margin), most_known))
    window = {**setup.grid.window, size: (low, high)}
    # A star's error leaves detection as it was at the measured size, so it needs no completeness beyond the window.
    if size_errors not in (None, "stellar"):
        low = np.clip(least_known, low / _REACH, low / _LEAST_REACH)
        high = np.clip(most_known, high * _LEAST_REACH, high * _REACH)
    grouped = bool(setup.grid.stellar_columns)
    nodes = {**setup.grid.nodes, size: log_nodes({**window, size: (low, high)}, grouped=grouped)[size]}
    name = "margin" if (low, high) == window[size] else "blurred"
    return replace(setup, grid=replace(setup.grid, name=name, window=window, nodes=nodes), size_errors=size_errors)


def rate_boxes(settings: FitSettings) -> dict[str, Region]:
    """The boxes whose rates are reported: the paper's, and the user's."""
    return PAPER_RATES | {name: box.model_dump() for name, box in settings.rates.items()}


def fitted_model(model: Population, posterior: xr.Dataset) -> Population:
    """The model as it was fitted: with the posterior's priors, and what it learned from the data."""
    priors = {name: tuple(posterior[name].attrs["prior"]) for name in posterior.attrs["parameters"]}
    return with_priors(model, priors).restored(posterior)
