"""The Poisson-likelihood fit (Youdin 2011; Burke et al. 2015), resampled for reliability (Bryson et al. 2020)."""

from collections.abc import Mapping
from math import ceil
from typing import Literal

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import Poisson
from clusterrates.errors import ConvergenceError
from clusterrates.inference.posterior import posterior_dataset
from clusterrates.inference.problem import Case, Problem
from clusterrates.inference.radii import blur_radii
from clusterrates.populations.base import Population, Region, weighted_log_sum
from clusterrates.sampling.autocorrelation import autocorrelation_time
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import LogLikelihood, Prior

# How candidates count: in full, kept at random by their reliability, or weighted by it.
Weighting = Literal["none", "resample", "weight"]
# By whether the fit is corrected for reliability.
WEIGHTING: dict[bool, Weighting] = {False: "none", True: "resample"}
WALKERS = 8
BATCH = 50


def log_likelihood(model: Population, problem: Problem, weights: Array) -> LogLikelihood:
    """ln L = sum of weight times ln(density), less the expected count, for weights (data sets, planets)."""
    if problem.radius_errors and len(problem.planets):
        blur, completeness = blur_radii(problem)
        blurred = model.blurred_density(problem.points["period"], problem.nodes["radius"], blur)

        def observed(vectors: Array) -> Array:
            return weighted_log_sum(blurred(vectors), weights)
    else:
        completeness, observed = problem.completeness, model.log_density_sum(problem.points, weights)  # type: ignore[assignment]
    expected = model.expected_count(problem.nodes, completeness)
    return lambda vectors: observed(vectors) - expected(vectors)


def best_fit(model: Population, problem: Problem, weights: Array) -> Array:
    """The logits at the posterior's peak, for one data set."""
    prior = Prior(model.parameters)
    log_posterior = prior.in_logits(log_likelihood(model, problem, weights))
    return maximize(log_posterior, prior.to_logit(prior.start))[0]


def batches(resamples: int) -> list[Array]:
    """The resamples' numbers, in the groups that are fitted together."""
    return np.array_split(np.arange(resamples), ceil(resamples / BATCH))


def fit_batch(
    model: Population,
    case: Case,
    weighting: Weighting,
    vary_vetting: bool,
    batch: int,
    settings: Poisson,
    rng: np.random.Generator,
) -> xr.Dataset:
    """Draws (step, resample, walker, parameter) for one batch of resamples, each with its own draw of V, E and F."""
    resamples = batches(settings.resamples)[batch]
    problem = case.problem(resamples if vary_vetting else None)
    shape = (len(resamples), len(problem.planets))
    if weighting == "resample":
        # Stratified: each candidate is still kept with probability R, but in very nearly that share of the batch.
        strata = rng.permuted(np.broadcast_to(np.arange(shape[0])[:, None], shape), axis=0)
        weights = 1.0 * ((strata + rng.random(shape)) / shape[0] < problem.reliability)
    else:
        weights = np.broadcast_to(problem.reliability if weighting == "weight" else 1.0, shape)
    # Twice the target, in draws and in effective draws, leaves room for what thinning loses.
    share = 2 * settings.effective_samples / settings.resamples
    prior = Prior(model.parameters)
    chains = sample_ensembles(
        prior.in_logits(log_likelihood(model, problem, weights)),
        prior.names,
        best_fit(model, problem.averaged(), weights.mean(axis=0)[None]),
        ensembles=len(resamples),
        walkers=WALKERS,
        effective_samples=share,
        keep_steps=max(12, ceil(share / WALKERS)),
        max_steps=settings.max_steps,
        rng=rng,
    )
    return xr.Dataset(
        {"draws": (("step", "resample", "walker", "parameter"), prior.from_logit(chains.draws))},
        attrs={"steps": chains.steps, "autocorrelation_time": float(chains.time.max())},
    )


def merge_batches(model: Population, boxes: Mapping[str, Region], settings: Poisson, *fitted: xr.Dataset) -> xr.Dataset:
    """The equal mixture of the resamples' posteriors, one `chain` each, with every reported quantity."""
    draws = np.concatenate([batch["draws"].to_numpy() for batch in fitted], axis=1)
    steps, resamples, walkers, size = draws.shape
    posterior = posterior_dataset(model, draws.swapaxes(0, 1).reshape(resamples, -1, size), boxes)
    for name, values in posterior.items():
        # Measured on the very draws that are reported, and on ranks, since some rates have long tails.
        ranks = values.to_numpy().argsort(axis=1).argsort(axis=1).reshape(resamples, steps, walkers)
        time = autocorrelation_time(ranks.swapaxes(0, 1)[..., None]).mean()
        values.attrs["effective_samples"] = effective = float(values.size / time)
        if effective < settings.effective_samples and np.ptp(values.to_numpy()) > 0:
            raise ConvergenceError(f"{name} has {effective:.0f} effective samples of {settings.effective_samples}")
    return posterior.assign_attrs(
        steps=min(batch.attrs["steps"] for batch in fitted),
        walkers=walkers,
        autocorrelation_time=max(batch.attrs["autocorrelation_time"] for batch in fitted),
        chain_in_times=min(batch.attrs["steps"] / batch.attrs["autocorrelation_time"] for batch in fitted),
    )


def fit_poisson(
    model: Population,
    case: Case,
    weighting: Weighting,
    vary_vetting: bool,
    boxes: Mapping[str, Region],
    settings: Poisson,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The whole fit in one call."""
    count = len(batches(settings.resamples))
    fitted = (fit_batch(model, case, weighting, vary_vetting, batch, settings, rng) for batch in range(count))
    return merge_batches(model, boxes, settings, *fitted)
