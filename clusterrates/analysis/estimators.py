"""A user's own estimator, put through the same catalogs as the built-in fits."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.analysis.vetting import summed_completeness
from clusterrates.errors import InputError
from clusterrates.inference.problem import Case

# estimator(candidates, completeness, rng) gives draws of each quantity.
Estimator = Callable[..., Mapping[str, Any]]


def run_estimator(name: str, estimator: Estimator, case: Case, corrected: bool, rng: np.random.Generator) -> xr.Dataset:
    """The estimator's draws, laid out as a posterior. Without the correction, every reliability is 1."""
    planets = case.problem().planets.reset_index(drop=True)
    candidates = planets if corrected else planets.assign(reliability=1.0)
    result = estimator(candidates, summed_completeness(case)["summed_completeness"].copy(), rng)
    draws = {key: np.asarray(values, float) for key, values in result.items()} if isinstance(result, Mapping) else {}
    sizes = {values.shape for values in draws.values()}
    if len(sizes) != 1 or not all(v.ndim == 1 and len(v) > 1 and np.isfinite(v).all() for v in draws.values()):
        raise InputError(
            f'estimators.{name} must return finite draws of each quantity, all of one length, as {{"F0": array}}; '
            f"got {str(result)[:80]}"
        )
    if not all(str(key).isidentifier() for key in draws):
        raise InputError(f"estimators.{name} must name its quantities with letters, digits and _, got {list(draws)}")
    return xr.Dataset({key: (("chain", "draw"), values[None]) for key, values in draws.items()})
