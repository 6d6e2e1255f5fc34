"""Binomial fits of V, and of E and F together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.optimize import maximize
from clusterrates.vetting.forms import COMPLETENESS_FORM, OBSERVED_RATE_FORM, Form
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, form_of
from clusterrates.vetting.trials import Trials

_WALKERS = 32
_KEPT_STEPS = 64
_MAX_STEPS = 60_000
_FAR_BELOW_PEAK = 9.2  # in ln L; 99.9% of a four-parameter posterior lies higher
_CACHE_SIZED = 32_768  # rates evaluated at once


@dataclass(frozen=True)
class _Binomial:
    """One form's likelihood. Points are ordered: those with successes, then those with failures, then the empty."""

    form: Form
    points: Array
    successes: Array
    failures: Array

    @classmethod
    def of(cls, form: Form, trials: Trials) -> "_Binomial":
        failures = trials.total - trials.successes
        won, lost = trials.successes > 0, failures > 0
        order = np.concatenate([np.flatnonzero(kind) for kind in (won, lost, trials.total == 0)])
        return cls(form, form.points(trials.period[order], trials.mes[order]), trials.successes[won], failures[lost])

    def of_rates(self, rate: Array) -> Array:
        won, lost = len(self.successes), len(self.failures)
        return np.log(rate[:, :won]) @ self.successes + np.log(1 - rate[:, won : won + lost]) @ self.failures

    def __call__(self, coefficients: Array) -> Array:
        return self.of_rates(self.form.rate(coefficients, self.points))

    def best(self) -> tuple[Array, float]:
        """The coefficients at the posterior's peak, and the greatest log-likelihood."""
        prior = self.form.prior

        def likelihood(theta: Array) -> Array:
            return self(self.form.coefficients(theta[0]))[None]

        peak = maximize(prior.in_logits(likelihood), prior.to_logit(prior.start))[0]
        best = maximize(prior.in_logits(likelihood, jacobian=False), peak)[1]
        return self.form.coefficients(prior.from_logit(peak)[None])[0], best


def fit_surfaces(
    trials: dict[str, Trials], given: pd.DataFrame, constant: bool | None, rng: np.random.Generator
) -> xr.Dataset:
    """The posteriors of V, E and F: fitted where `trials` has them, and otherwise fixed at the rows of `given`."""
    fits = {}
    if COMPLETENESS in trials:
        fits[COMPLETENESS] = fit_completeness(trials[COMPLETENESS], rng)
    if EFFECTIVENESS in trials:
        fits["false_alarms"] = fit_false_alarms(trials[EFFECTIVENESS], trials[OBSERVED_RATE], constant, rng)
    posterior = xr.merge(fits.values(), combine_attrs="drop_conflicts")
    posterior.attrs = {f"{fit}_{name}": value for fit in fits for name, value in fits[fit].attrs.items()}
    for row in given.itertuples():
        stated = {"given": [row.median, row.plus, row.minus]}
        draws = np.full((1, posterior.sizes.get("draw", 1)), row.median)
        posterior[f"{row.surface}_{row.parameter}"] = ("chain", "draw"), draws, stated
    return posterior.assign_coords({name: np.arange(size) for name, size in posterior.sizes.items()})


def fit_completeness(trials: Trials, rng: np.random.Generator) -> xr.Dataset:
    """The posterior of V."""
    likelihood = _Binomial.of(COMPLETENESS_FORM, trials)
    return _sample(likelihood, likelihood.points.shape[1], {COMPLETENESS: likelihood.form}, likelihood.best()[0], rng)


def fit_false_alarms(rejected: Trials, observed: Trials, constant: bool | None, rng: np.random.Generator) -> xr.Dataset:
    """The joint posterior of E and F, with F <= E, which is 0 <= R_FA <= 1, at every point of both.

    E is a constant or a logistic. If `constant` is None the lower Bayesian information criterion decides.
    """
    flat, sloped = (_Binomial.of(form_of(EFFECTIVENESS, each), rejected) for each in (True, False))
    (flat_peak, flat_best), (sloped_peak, sloped_best) = flat.best(), sloped.best()
    extra = len(sloped.form.parameters) - len(flat.form.parameters)
    if constant is None:
        constant = sloped_best - flat_best <= extra / 2 * np.log(rejected.total.sum())
    effectiveness, peak = (flat, flat_peak) if constant else (sloped, sloped_peak)
    # Much of the logistic's prior is flat across the events. That is the other form, and a second mode, so it is cut.
    floor = -np.inf if constant else min(flat_best + extra, sloped_best - _FAR_BELOW_PEAK)
    rate = _Binomial.of(OBSERVED_RATE_FORM, observed)
    points = np.hstack([effectiveness.points, rate.points])
    size, split = len(effectiveness.form.parameters), effectiveness.points.shape[1]

    def joint(coefficients: Array) -> Array:
        e, f = effectiveness.form.rate(coefficients[:, :size], points), rate.form.rate(coefficients[:, size:], points)
        of_e = effectiveness.of_rates(e)
        return np.where((f <= e).all(axis=1) & (of_e > floor), of_e + rate.of_rates(f[:, split:]), -np.inf)

    # Start from the separate best fits, with F's amplitude lowered until the constraint holds.
    rate_peak = rate.best()[0]
    ratio = rate.form.rate(rate_peak[None], points) / effectiveness.form.rate(peak[None], points)
    rate_peak[-1] /= max(1, 1.001 * ratio.max())
    forms = {EFFECTIVENESS: effectiveness.form, OBSERVED_RATE: rate.form}
    return _sample(joint, 2 * points.shape[1], forms, np.concatenate([peak, rate_peak]), rng)


def _sample(
    log_likelihood: Callable[[Array], Array],
    points: int,
    forms: dict[str, Form],
    start: Array,
    rng: np.random.Generator,
) -> xr.Dataset:
    splits = np.cumsum([len(form.parameters) for form in forms.values()])[:-1]
    # A few walkers at a time, so that their rates stay in cache.
    at_once = max(1, _CACHE_SIZED // points)

    def log_posterior(vectors: Array) -> Array:
        coefficients = vectors[0]
        with np.errstate(all="ignore"):
            total = np.sum(
                [f.log_prior(c) for f, c in zip(forms.values(), np.hsplit(coefficients, splits), strict=True)], 0
            )
            allowed = np.flatnonzero(np.isfinite(total))
            for first in range(0, len(allowed), at_once):
                rows = allowed[first : first + at_once]
                total[rows] += log_likelihood(coefficients[rows])
        return np.where(np.isfinite(total), total, -np.inf)[None]

    chains = sample_ensembles(
        log_posterior,
        [f"a coefficient of {surface}" for surface, form in forms.items() for _ in form.parameters],
        start,
        ensembles=1,
        walkers=_WALKERS,
        effective_samples=1000,
        keep_steps=_KEPT_STEPS,
        max_steps=_MAX_STEPS,
        rng=rng,
    )
    # Shuffled, so that any run of draws is a fair sample.
    draws = np.hsplit(rng.permutation(chains.draws.reshape(-1, len(start))), splits)
    return xr.Dataset(
        {
            f"{surface}_{parameter.name}": (("chain", "draw"), values[None], {"units": parameter.unit})
            for (surface, form), coefficients in zip(forms.items(), draws, strict=True)
            for parameter, values in zip(form.parameters, form.theta(coefficients)[0].T, strict=True)
        },
        attrs={"steps": chains.steps, "walkers": _WALKERS, "autocorrelation_time": float(chains.time[0])},
    )
