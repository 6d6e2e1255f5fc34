"""Keys that change whenever a result's inputs, settings or code do."""

import hashlib
import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel

from clusterrates.populations.base import Population
from clusterrates.sampling.parameters import Prior
from clusterrates.steps import Step

_STEP_KEYS: WeakKeyDictionary[Step, str] = WeakKeyDictionary()
PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "emcee", "pyabc")
_PRESENTATION = ("report", "cli.py")


@cache
def code_key(*, presentation: bool = False) -> str:
    """The code that computes results or, with `presentation`, the code that tabulates and draws them."""
    digest = hashlib.sha256(" ".join(map(version, NUMERICAL_LIBRARIES)).encode())
    for path in sorted(PACKAGE.rglob("*")):
        is_code = path.suffix in (".py", ".html", ".css", ".tex", ".jinja")
        if is_code and (path.relative_to(PACKAGE).parts[0] in _PRESENTATION) == presentation:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def step_key(step: Step) -> str:
    """A hash of the code, the step's call and its inputs' keys."""
    if step not in _STEP_KEYS:
        _STEP_KEYS[step] = key_of((code_key(), step.call, [step_key(earlier) for earlier in step.inputs]))
    return _STEP_KEYS[step]


def key_of(value: Any) -> str:
    """A hash of the value's content, the same in every process."""
    return hashlib.sha256(repr(_content(value)).encode()).hexdigest()[:32]


def _content(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    if hasattr(value, "__dask_tokenize__") and type(value).__module__.startswith(__package__):
        return value.__dask_tokenize__()
    match value:
        case np.ndarray() if value.dtype.kind in "biuf":
            return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
        case pd.DataFrame():
            return list(value.columns), _content(pd.util.hash_pandas_object(value, index=False).to_numpy())
        case xr.Dataset():
            return [(name, _content(variable.to_numpy())) for name, variable in value.variables.items()]
        case BaseModel():
            return _content(dict(value))
        case Population():
            return _code(type(value)), _content(value.parameters), value.domain, _content(_behaviour(value))
        case Mapping():
            return [(key, _content(inner)) for key, inner in value.items()]
        case list() | tuple() | np.ndarray():
            return [_content(inner) for inner in value]
    if is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__, [_content(getattr(value, field.name)) for field in fields(value)]
    if getattr(value, "__module__", "").startswith(f"{PACKAGE.name}."):
        return value.__module__, value.__qualname__
    from dask.base import tokenize

    return _code(value), tokenize(value)


def _code(value: Any) -> str:
    """The source of the file that defines a user's class or function, where there is one."""
    with suppress(OSError, TypeError):
        return Path(inspect.getfile(value)).read_text()
    return ""


def _behaviour(model: Population) -> Any:
    """The density at fixed random points, which shows a change that lies outside the model's own source."""
    rng, prior = np.random.default_rng(0), Prior(model.parameters)
    points = {axis: np.geomspace(low / 2, high * 3, 512) for axis, (low, high) in model.domain.items()}
    points = {axis: rng.permutation(values) for axis, values in points.items()}
    with np.errstate(all="ignore"):
        density = model.at_points(rng.uniform(prior.low, prior.high, (8, len(prior.low))), points)
    # Rounded, since the last digits can differ between processors.
    return getattr(model, "zone", None), getattr(model, "edges", None), np.log(np.abs(density) + 1e-300).round(4)
