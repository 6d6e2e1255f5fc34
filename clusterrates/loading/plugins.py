"""The population models and estimators that a config names, built in or the user's own."""

import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clusterrates.config.settings import Config, Model
from clusterrates.errors import InputError
from clusterrates.populations import separable
from clusterrates.populations.base import Population, Region
from clusterrates.populations.binned import Binned
from clusterrates.populations.rates import PAPER_RATES
from clusterrates.sampling.parameters import Parameter, Prior

MODELS: dict[str, type[Population]] = {
    "power_law": separable.PowerLaw,
    "broken_power_law": separable.BrokenPowerLaw,
    "broken_in_period": separable.BrokenInPeriod,
    "broken_in_radius": separable.BrokenInRadius,
    "radius_valley": separable.RadiusValley,
    "bins": Binned,
}


def load_callable(reference: Any, key: str) -> Any:
    """The object itself, or the one that "FILE.py:NAME" names. A file's code travels to workers with the tasks."""
    if callable(reference):
        return reference
    file, _, name = str(reference).rpartition(":")
    if not Path(file).is_file():
        raise InputError(f'{key}: expected "FILE.py:NAME" with a file that exists, got {reference!r}.')
    try:
        namespace = runpy.run_path(file)
    except Exception as error:
        raise InputError(f"{key}: {file} fails to load with {error!r}. Correct it.") from error
    if not callable(namespace.get(name)):
        raise InputError(f"{key}: {file} defines no class or function {name!r}.")
    return namespace[name]


def build_models(config: Config) -> dict[str, Population]:
    domain = {"period": config.domain.period, "radius": config.domain.radius}
    models = {name: _build(f"models.{name}", entry, domain) for name, entry in config.models.items()}
    taken = {"F0", "Gamma_earth", *PAPER_RATES, *(p.name for model in models.values() for p in model.parameters)}
    for name in config.rates.keys() & taken:
        raise InputError(f"rates.{name}: a parameter or built-in rate has that name. Choose another.")
    return models


def _build(key: str, entry: Model, domain: Region) -> Population:
    if isinstance(entry.kind, str) and ":" not in entry.kind and entry.kind not in MODELS:
        raise InputError(f'{key}.kind: expected {", ".join(MODELS)} or "FILE.py:CLASS", got {entry.kind!r}.')
    kind = MODELS.get(str(entry.kind)) or load_callable(entry.kind, key)
    if not (isinstance(kind, type) and issubclass(kind, Population)):
        raise InputError(f"{key}: expected a subclass of clusterrates.Population, got {kind!r}.")
    edges = {axis: values for axis in domain if (values := getattr(entry, f"{axis}_edges"))}
    for axis, values in edges.items():
        if kind is not Binned or (values[0], values[-1]) != domain[axis]:
            raise InputError(f'{key}.{axis}_edges are for kind = "bins", and must start and end at {domain[axis]}.')
    model = kind(domain, **{f"{axis}_edges": values for axis, values in edges.items()})
    names = [parameter.name for parameter in model.parameters]
    if not names or len(set(names)) < len(names) or not all(name.isidentifier() for name in names):
        raise InputError(f"{key}: expected parameters with distinct names such as `slope`, got {names}.")
    for name in entry.priors.keys() - set(names):
        raise InputError(f"{key}.priors.{name}: the model's parameters are {', '.join(names)}. Use one of them.")
    model.parameters = tuple(_with_prior(p, *entry.priors.get(p.name, (p.low, p.high))) for p in model.parameters)
    _check_density(key, model)
    return model


def _with_prior(parameter: Parameter, low: float, high: float) -> Parameter:
    return replace(
        parameter, low=low, high=high, start=parameter.start if low < parameter.start < high else (low + high) / 2
    )


def _check_density(key: str, model: Population) -> None:
    """Try the model as the fits will call it, so that a mistake shows now and not on a worker."""
    prior = Prior(model.parameters)
    nodes = {axis: np.geomspace(*limits, 5) for axis, limits in model.domain.items()}
    vectors = np.array([prior.start, 0.9 * prior.start + 0.1 * prior.high])
    try:
        together, alone = (
            model.on_grid(vectors, nodes),
            model.on_grid(vectors[:1], {a: n[:1] for a, n in nodes.items()}),
        )
    except Exception as error:
        raise InputError(
            f"{key}: density(theta, period, radius) fails with {error!r}. Write it with numpy operations that "
            "broadcast, such as np.where in place of `if`."
        ) from error
    if not (np.isfinite(together).all() and (together >= 0).all() and np.isclose(alone.flat[0], together.flat[0])):
        raise InputError(
            f"{key}: the density must be finite, not negative, and the same at a point whatever other points and "
            "parameters it is called with. Check it at the parameters' starting values."
        )
