"""A posterior in ArviZ's layout, with what a reader must know of each quantity among its attributes."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region, describe, in_region, reaches_beyond
from clusterrates.errors import InputError
from clusterrates.inference.check import CHECK
from clusterrates.inference.leave_one_out import leave_one_out
from clusterrates.inference.observations import observe
from clusterrates.inference.predictive import check_fit
from clusterrates.inference.prior_limits import is_cut
from clusterrates.inference.ranking import TERMS
from clusterrates.inference.setup import FitSetup, reported
from clusterrates.inference.summaries import REFERENCE_STAR
from clusterrates.populations.base import RATE_UNIT, Population, Quantity
from clusterrates.survey.survey import Survey

# Under half a candidate's weight, the data give only an upper limit.
LEAST_WEIGHT = 0.5
# The coordinate that holds a map's cells, or a census of systems.
FIELD = "field"


def posterior_dataset(
    resamples: Array | None, vectors: Array, survey: Survey, setup: FitSetup, rng: np.random.Generator
) -> xr.Dataset:
    """One variable (chain, draw) for each of the model's quantities, from vectors (chain, draw, parameter).

    Each has `units`, and 0 or 1 in `extrapolated`, `at_prior_limit` and `is_upper_limit`. A parameter has its `prior`.
    A bin has its limits in `bin`, and its number of `candidates`. The fit's `check` is among the Dataset's attributes.
    """
    observed = observe(survey, replace(setup, errors={}))
    whole_model = setup.model.concluded(vectors, observed.nodes, observed.completeness[0])
    model = whole_model.for_resamples(resamples)
    weights = observed.weights[0] * in_region(observed.candidates, model.domain).to_numpy()
    covered = survey.covered(model.domain)
    draws = model.named(vectors)
    cut = {parameter.name for parameter in model.parameters if is_cut(parameter, draws[parameter.name])}
    with np.errstate(all="ignore"):
        quantities = reported(model, vectors, setup.boxes, setup.zone)

    variables = {}
    for name, quantity in quantities.items():
        is_derived = name not in draws or quantity.unit == RATE_UNIT
        involved = model.parameters_in(quantity.region or {}) if is_derived else {name}
        is_from_prior = bool(cut & involved) or rests_on_prior(model, vectors, quantity)
        attrs = marks(name, quantity, covered, is_from_prior, weights.sum())
        if quantity.is_headline:
            attrs["is_headline"] = 1
        if quantity.region is not None and quantity.is_bin:
            is_inside = _in_bin(observed.planets, quantity.region, model.domain)
            attrs["bin"] = [limit for limits in quantity.region.values() for limit in limits]
            attrs["candidates"] = int(is_inside.sum())
            attrs["is_upper_limit"] = int(weights[is_inside].sum() < LEAST_WEIGHT)
        variables[name] = (("chain", "draw"), quantity.values, attrs)

    posterior = xr.Dataset(
        variables,
        coords={"chain": np.arange(vectors.shape[0]), "draw": np.arange(vectors.shape[1]), **model.learned()},
        attrs={
            "parameters": [parameter.name for parameter in model.parameters],
            "axes": list(model.domain),
            "summed_weight": float(weights.sum()),
        },
    )
    for axis, limits in covered.items():
        posterior.attrs[f"{axis}_covered"] = list(limits)
    for parameter in model.parameters:
        posterior[parameter.name].attrs["prior"] = [float(parameter.low), float(parameter.high)]
    if model.reference_star:
        posterior.attrs[REFERENCE_STAR] = ", ".join(f"{name} {value:g}" for name, value in model.reference_star.items())
    if vectors.shape[-1] > len(model.parameters):
        posterior.coords[FIELD] = (("chain", "draw", "cell"), vectors[..., len(model.parameters) :].astype(np.float32))
    if setup.is_quick_look:
        posterior.attrs["is_quick_look"] = 1
    if setup.is_checked:
        with np.errstate(all="ignore"):
            posterior.attrs[CHECK] = check_fit(whole_model, resamples, vectors, survey, setup, rng).to_json()
            posterior.attrs[TERMS] = leave_one_out(whole_model, resamples, vectors, survey, setup).to_json()
    return posterior


def rests_on_prior(model: Population, vectors: Array, quantity: Quantity) -> bool:
    """Whether a quantity is a rate that the model says its prior has much to do with."""
    if quantity.is_bin or not quantity.unit.startswith(RATE_UNIT):
        return False
    region = {**model.domain, **(quantity.region or {})}
    # A density is judged by a small box about its place.
    box = {axis: (region[axis][0] / (1 + 1e-6), region[axis][1] * (1 + 1e-6)) for axis in model.domain}
    return model.rests_on_prior(vectors[:, :: vectors.shape[1] // 8 + 1], box)


def marks(name: str, quantity: Quantity, covered: Region, is_from_prior: bool, weight: float) -> dict[str, Any]:
    """A quantity's attributes, given where the data lie, whether a prior partly sets it, and the planets' weight."""
    if not np.isfinite(quantity.values).all():
        place = f" at {describe(quantity.region)}" if quantity.region else ""
        raise InputError(
            f"{name} is not a finite number: the model's density overflows, or is not a number,{place}. Narrow that "
            "box, or make the density 0 where the model has no planets."
        )
    return {
        "units": quantity.unit,
        "extrapolated": int(reaches_beyond(quantity.region or {}, covered)),
        "at_prior_limit": int(is_from_prior),
        "is_upper_limit": int(quantity.unit.startswith(RATE_UNIT) and weight < LEAST_WEIGHT),
    }


def vectors_of(posterior: xr.Dataset, most: int | None = None) -> Array:
    """The parameter vectors, shape (chain, draw, parameter). With `most`, about so many, evenly from each chain."""
    if most is not None:
        chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
        posterior = posterior.isel(draw=np.linspace(0, draws - 1, max(1, most // chains)).astype(int))
    vectors = np.stack([posterior[name].to_numpy() for name in posterior.attrs["parameters"]], axis=-1)
    return np.concatenate([vectors, posterior[FIELD].to_numpy()], axis=-1) if FIELD in posterior.coords else vectors


def _in_bin(planets: Points, limits: Region, domain: Region) -> Array:
    """A planet on an edge is in the bin above it, unless that edge is the domain's."""
    inside = []
    for axis, (low, high) in limits.items():
        x = planets[axis]
        inside.append((x >= low) & ((x <= high) if high == domain[axis][1] else (x < high)))
    return np.all(inside, axis=0)
