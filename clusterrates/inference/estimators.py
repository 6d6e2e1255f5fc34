"""A user's own estimator, put through the same surveys as the built-in fits."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.axes import Region
from clusterrates.errors import InputError
from clusterrates.inference.observations import split_candidates
from clusterrates.survey.survey import Survey

# estimator(candidates, completeness, rng) gives draws of each quantity.
Estimator = Callable[..., Mapping[str, Any]]


def run_estimator(
    name: str, estimator: Estimator, survey: Survey, domain: Region, reliability: bool, rng: np.random.Generator
) -> xr.Dataset:
    """The estimator's draws for a tabulated survey, as a posterior. Without the correction, every reliability is 1."""
    candidates = split_candidates(survey, domain)[0].reset_index(drop=True)
    if not reliability:
        candidates["reliability"] = 1.0
    result = estimator(candidates, survey.summed_completeness().copy(), rng)

    draws = {key: np.asarray(values, float) for key, values in result.items()} if isinstance(result, Mapping) else {}
    have_one_length = len({values.shape for values in draws.values()}) == 1
    are_draws = all(values.ndim == 1 and len(values) > 1 and np.isfinite(values).all() for values in draws.values())
    if not (have_one_length and are_draws):
        raise InputError(
            f'estimators.{name} must return finite draws of each quantity, all of one length, as {{"F0": array}}; '
            f"got {str(result)[:80]}"
        )
    if not all(str(key).isidentifier() for key in draws):
        raise InputError(f"estimators.{name} must name its quantities with letters, digits and _, got {list(draws)}")
    return xr.Dataset({key: (("chain", "draw"), values[None]) for key, values in draws.items()})
