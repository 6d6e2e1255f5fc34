"""All that decides a fit, other than the survey."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, ZONE_AXES, Region, overlap
from clusterrates.completeness.grid import Grid, continued_nodes, domain_grid
from clusterrates.config.settings import ABC, ErrorSource, FitSettings, Poisson
from clusterrates.config.zone import ZoneRates
from clusterrates.errors import InputError
from clusterrates.populations.base import NEAR_EARTH, Population, Quantity
from clusterrates.populations.registry import with_priors
from clusterrates.populations.zone import zone_rates

# How candidates count: in full, kept at random by their reliability, or weighted by it.
Weighting = Literal["none", "resample", "weight"]
# An "exact" radius has no error of its own, and may still be off because of a companion.
Source = ErrorSource | Literal["exact"]
# At how many nodes of each axis a model is computed. None stands for all of the grid's.
NodeCounts = tuple[int | None, int | None]
ALL_NODES: NodeCounts = (None, None)

# The rates of Bryson et al. 2020, which a fit in period and radius reports if its domain reaches into them.
PAPER_RATES: dict[str, Region] = {
    "F1": {"period": (50.0, 200.0), "radius": (1.0, 2.0)},
    "zeta_earth": NEAR_EARTH,
    "eta_earth_sag13": {"period": (237.0, 860.0), "radius": (0.5, 1.5)},
}
# Errors that arise in or after detection carry planets in from beyond the measured values, so completeness is needed
# there: this factor beyond them if it is known. With size it changes fast, and must be known to the smaller factor.
_REACH = 2.5
_LEAST_REACH = 1.6


@dataclass(frozen=True)
class FitSetup:
    """A model, the grid that it is fitted on, and the engine with its settings.

    `errors` gives the source of the candidates' errors on each axis that is not taken as exact. `is_exact` says that
    every resample would be the same. `refinement` divides each of the grid's steps, for a model finer than the grid,
    and `node_counts` are the fewer nodes that serve a smooth one. `tuning` is what the engine has learned beforehand.
    """

    model: Population
    grid: Grid
    method: str
    engine: Poisson | ABC
    weighting: Weighting
    vary_vetting: bool
    errors: Mapping[str, Source]
    boxes: Mapping[str, Region]
    zone: ZoneRates | None = None
    is_exact: bool = False
    refinement: tuple[int, int] = (1, 1)
    node_counts: NodeCounts = ALL_NODES
    tuning: Any = None
    # The fit of the map from which a model of systems takes its periods and radii.
    shape: FitSetup | None = None
    # A fit whose summary alone is kept is not tested.
    is_checked: bool = True

    @property
    def is_quick_look(self) -> bool:
        """Whether the posterior is taken as a Gaussian at its peak."""
        return isinstance(self.engine, Poisson) and self.engine.quick_look

    @property
    def sampler(self) -> str:
        """The name of the engine that the method and the model call for."""
        if self.method == "abc":
            return "abc"
        if self.model.field:
            return "field"
        return "quick_look" if self.is_quick_look else "parameters"

    @property
    def resolution(self) -> dict[str, list[int]]:
        """`refinement` and `node_counts` as a posterior's attributes, in which all nodes are 0."""
        return {"refinement": list(self.refinement), "node_counts": [count or 0 for count in self.node_counts]}

    def as_fitted(self, posterior: xr.Dataset) -> FitSetup:
        """The setup that gave a posterior: with its final priors and refinement, and what its model learned."""
        first, second = posterior.attrs.get("refinement", (1, 1))
        orbit_nodes, size_nodes = (count or None for count in posterior.attrs.get("node_counts", ALL_NODES))
        model = fitted_model(self.model, posterior)
        return replace(self, model=model, refinement=(first, second), node_counts=(orbit_nodes, size_nodes))


def make_setup(
    model: Population, settings: FitSettings, coverage: Region, method: str, reliability: bool, is_diluted: bool = False
) -> FitSetup:
    """The setup of a fit by "poisson" or "abc". `coverage` is where the survey's completeness is known."""
    model = model.for_method(method)
    if not settings.widen_priors:
        model = with_priors(model, {parameter.name: (parameter.low, parameter.high) for parameter in model.parameters})
    grid = domain_grid(model.domain, settings.domain, model.stellar_columns)
    boxes = {
        name: box
        for name, box in rate_boxes(settings, model.domain).items()
        if model.has_totals or name in settings.rates
    }
    taken = {"F0", "Gamma_earth", *PAPER_RATES, *(parameter.name for parameter in model.parameters)}
    if clashing := settings.rates.keys() & taken:
        raise InputError(f"rates.{min(clashing)}: a parameter or built-in rate has that name. Choose another.")

    # Settings that do not bear on this fit are blanked, so that a stored fit outlasts a change to them.
    zone = settings.zone if tuple(model.domain) == ZONE_AXES else None
    if method == "abc":
        if not suits_abc(model):
            raise InputError("ABC cannot fit a map, or a model that depends on the stars. Use the Poisson method.")
        if is_diluted:
            raise InputError(
                "ABC takes every radius as exact, and cannot allow for companions. Use the Poisson method."
            )
        engine = settings.abc.model_copy(update={"score_cuts": ()})
        setup = FitSetup(model, grid, method, engine, "weight" if reliability else "none", False, {}, boxes, zone)
        return _of_systems(setup, settings, coverage) if model.systems else setup
    if method != "poisson":
        raise InputError(f'expected the method "poisson" or "abc", got {method!r}')
    poisson = settings.poisson.model_copy(update={"error_budget": False, "bootstrap": 0})
    weighting: Weighting = "resample" if reliability else "none"
    errors: dict[str, Source] = {"radius": "exact"} if is_diluted else {}
    setup = FitSetup(model, grid, method, poisson, weighting, settings.vetting_uncertainty, errors, boxes, zone)
    return with_margin(setup, poisson, poisson.errors, coverage) if poisson.errors else setup


def _of_systems(setup: FitSetup, settings: FitSettings, coverage: Region) -> FitSetup:
    """The setup with each star's own detection and, if the model needs one, a map of the measured values."""
    grid = replace(setup.grid, name=f"{setup.grid.name}_systems", keeps_stars=True)
    shape = None
    if setup.model.systems.needs_map:
        exact = settings.model_copy(update={"poisson": Poisson(), "rates": {}})
        shape = make_setup(setup.model, exact, coverage, "poisson", setup.weighting != "none")
        shape = replace(shape, is_checked=False)
    return replace(setup, grid=grid, vary_vetting=settings.vetting_uncertainty, shape=shape)


def suits_abc(model: Population) -> bool:
    """Whether ABC, which compares the two axes' distributions alone and moves a few parameters, can fit a model."""
    return not (model.stellar_columns or model.field)


def with_margin(
    setup: FitSetup, settings: Poisson, errors: Mapping[str, ErrorSource], coverage: Region, *, blurred: bool = True
) -> FitSetup:
    """The setup in which candidates count up to a margin beyond the domain, on each axis that has errors.

    Unless it is `blurred`, their values are still taken as exact.
    """
    window, spans = dict(setup.grid.window), {}
    for axis, source in errors.items():
        first, last = setup.model.domain[axis]
        least_known, most_known = coverage[axis]
        low = min(first, max(first / (1 + settings.margin(axis)), least_known))
        high = max(last, min(last * (1 + settings.margin(axis)), most_known))
        window[axis] = (low, high)
        # A star's error leaves detection as it was at the measured value, and needs no completeness beyond the window.
        if blurred and source != "stellar":
            least_reach = _LEAST_REACH if axis == setup.model.axes[1] else 1
            low = np.clip(least_known, low / _REACH, low / least_reach)
            high = np.clip(most_known, high * least_reach, high * _REACH)
        spans[axis] = (low, high)
    wider = {axis: continued_nodes(setup.grid.nodes[axis], *span) for axis, span in spans.items()}
    nodes = {axis: wider.get(axis, own) for axis, own in setup.grid.nodes.items()}
    kind = "margin" if window | spans == window else "blurred"
    name = kind if setup.grid.name == "domain" else f"{setup.grid.name}_{kind}"
    grid = replace(setup.grid, name=name, window=window, nodes=nodes)
    return replace(setup, grid=grid, errors={**setup.errors, **errors} if blurred else setup.errors)


def reported(
    model: Population, vectors: Array, boxes: Mapping[str, Region], zone: ZoneRates | None
) -> dict[str, Quantity]:
    """Every quantity of a fit: the model's own with the rates in these boxes, and those in the habitable zone."""
    return model.quantities(vectors, boxes) | (zone_rates(model, vectors, zone) if zone else {})


def rate_boxes(settings: FitSettings, domain: Region) -> dict[str, Region]:
    """The boxes whose rates a fit over this domain reports: those of the paper's that it reaches, and the user's."""
    boxes = {name: box for name, box in PAPER_RATES.items() if tuple(domain) == USUAL_AXES and overlap(domain, box)}
    if not overlap(domain, NEAR_EARTH):
        boxes.pop("eta_earth_sag13", None)
    for name, box in settings.rates.items():
        if box.region.keys() <= domain.keys():
            boxes[name] = {**domain, **box.region}
    return boxes


def fitted_model(model: Population, posterior: xr.Dataset) -> Population:
    """The model as it was fitted: with the posterior's priors, and what it learned from the data."""
    priors = {name: tuple(posterior[name].attrs["prior"]) for name in posterior.attrs["parameters"]}
    return with_priors(model, priors).restored(posterior)
