"""A paired bootstrap of the differences between catalogs that share most of their planets."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.coarse import coarsened
from clusterrates.inference.likelihood import log_posterior
from clusterrates.inference.observations import observe, split_candidates
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.setup import FitSetup, reported
from clusterrates.sampling.optimize import maximize_each
from clusterrates.sampling.parameters import Prior
from clusterrates.survey.survey import Survey

# A fit is only computed to about this share of its error bar, so no smaller difference means anything.
PRECISION = 0.05
_VETTING_DRAWS = 100_000


def paired_differences(
    setup: FitSetup,
    surveys: Mapping[str, Survey],
    posteriors: Mapping[str, xr.Dataset],
    replicates: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """For each pair of catalogs and each quantity: the difference of their best fits, and its scatter.

    In a replicate each candidate counts a Poisson(1) number of times, the same in every catalog that holds it, and each
    catalog has its own draw of V, E and F. The surveys are tabulated, and both mappings are by catalog.
    """
    counted = (split_candidates(survey, setup.grid.window)[0]["event_id"] for survey in surveys.values())
    everyone = sorted(set().union(*counted))
    repeats = pd.DataFrame(rng.poisson(size=(replicates, len(everyone))), columns=everyone)
    fits = {name: _best_fits(surveys[name], setup, posteriors[name], repeats, rng) for name in surveys}

    rows = []
    for name, other in combinations(fits, 2):
        for quantity in fits[name]:
            difference = fits[name][quantity] - fits[other][quantity]
            error_bar = min(_half_width(posteriors[catalog][quantity].to_numpy()) for catalog in (name, other))
            sigma = np.hypot(_half_width(difference[1:]), PRECISION * error_bar)
            rows.append((quantity, name, other, difference[0], sigma))
    table = pd.DataFrame(rows, columns=["quantity", "catalog", "other_catalog", "difference", "paired_sigma"])
    return table.assign(paired_separation=(table["difference"].abs() / table["paired_sigma"]).fillna(0))


def _best_fits(
    survey: Survey, setup: FitSetup, posterior: xr.Dataset, repeats: pd.DataFrame, rng: np.random.Generator
) -> dict[str, Array]:
    """Each quantity at the posterior's peak: for the catalog as it was observed, and then for each replicate."""
    setup = setup.as_fitted(posterior)
    model = setup.model.for_resamples(None)
    observed = observe(survey, setup)
    varied = observe(survey.with_stated_errors(rng), setup, rng.integers(_VETTING_DRAWS, size=len(repeats)))
    weights = np.vstack([observed.weights, varied.weights * repeats[observed.candidates["event_id"]].to_numpy()])
    each_completeness = np.broadcast_to(varied.completeness, (len(repeats), *varied.completeness.shape[1:]))
    observed = replace(observed, completeness=np.concatenate([observed.completeness, each_completeness]))

    prior = Prior(model.parameters)
    logits = prior.to_logit(vectors_of(posterior).reshape(-1, len(prior.names)))
    density = log_posterior(model, coarsened(observed, setup.node_counts), weights)
    peaks = maximize_each(density, np.median(logits, axis=0), np.atleast_2d(np.cov(logits.T)), len(weights))
    quantities = reported(model, prior.from_logit(peaks), setup.boxes, setup.zone)
    return {name: quantity.values for name, quantity in quantities.items()}


def _half_width(values: Array) -> float:
    low, high = np.quantile(values, [0.16, 0.84])
    return (high - low) / 2
