"""A paired bootstrap of the differences between catalogs that share most of their planets."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.poisson import log_likelihood
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.problem import Case, Problem
from clusterrates.populations.base import Population, Region
from clusterrates.populations.rates import quantities
from clusterrates.sampling.optimize import maximize_each
from clusterrates.sampling.parameters import Prior


def paired_differences(
    model: Population,
    names: Sequence[str],
    cases: Sequence[Case],
    posteriors: Sequence[xr.Dataset],
    corrected: bool,
    boxes: Mapping[str, Region],
    replicates: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """For each pair of catalogs and quantity: the difference of their best fits, and its scatter over replicates.

    In a replicate each candidate counts a Poisson(1) number of times, the same in every catalog that holds it.
    """
    problems = [case.problem() for case in cases]
    everyone = pd.Index(sorted({event for problem in problems for event in problem.planets["event_id"]}))
    # The first row is the catalog as observed.
    repeats = np.vstack([np.ones(len(everyone)), rng.poisson(size=(replicates, len(everyone)))])
    fits = []
    for problem, posterior in zip(problems, posteriors, strict=True):
        weights = repeats[:, everyone.get_indexer(problem.planets["event_id"])]
        peaks = _refit(model, problem, weights * problem.reliability if corrected else weights, posterior)
        fits.append(quantities(model, peaks, boxes))
    rows = []
    for (name, fit), (other_name, other) in combinations(zip(names, fits, strict=True), 2):
        for quantity in fit:
            difference = fit[quantity] - other[quantity]
            low, high = np.quantile(difference[1:], [0.16, 0.84])
            rows.append((quantity, name, other_name, difference[0], (high - low) / 2))
    table = pd.DataFrame(rows, columns=["quantity", "catalog", "other_catalog", "difference", "paired_sigma"])
    return table.assign(paired_separation=(table["difference"].abs() / table["paired_sigma"]).fillna(0))


def _refit(model: Population, problem: Problem, weights: Array, posterior: xr.Dataset) -> Array:
    prior = Prior(model.parameters)
    logits = prior.to_logit(vectors_of(posterior))
    log_posterior = prior.in_logits(log_likelihood(model, problem, weights))
    covariance = np.atleast_2d(np.cov(logits.T))
    return prior.from_logit(maximize_each(log_posterior, np.median(logits, axis=0), covariance, len(weights)))
