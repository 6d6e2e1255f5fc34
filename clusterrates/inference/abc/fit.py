"""An ABC fit of one case, as a posterior Dataset."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from clusterrates.config.settings import ABC
from clusterrates.inference.abc.engine import sample_abc
from clusterrates.inference.posterior import posterior_dataset
from clusterrates.inference.problem import Case
from clusterrates.populations.base import Population, Region


def fit_abc(
    model: Population, case: Case, corrected: bool, boxes: Mapping[str, Region], settings: ABC, rng: np.random.Generator
) -> xr.Dataset:
    """The posterior of every quantity. Its attributes hold the record of every generation."""
    problem = case.problem()
    weights = problem.reliability[0] if corrected else np.ones(len(problem.planets))
    sample = sample_abc(model, problem.nodes, problem.completeness, problem.points, weights, settings, rng)
    posterior = posterior_dataset(model, sample.vectors[None], boxes)
    for values in posterior.values():
        values.attrs["effective_samples"] = sample.effective_samples
    return posterior.assign_attrs(sample.attrs)
