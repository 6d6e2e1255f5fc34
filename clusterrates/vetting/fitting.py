"""The fits of V, and of E and F together."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logit

from clusterrates.arrays import Array
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import Prior
from clusterrates.vetting.binomial import Binomial, sample_surfaces
from clusterrates.vetting.forms import COMPLETENESS_FORM, OBSERVED_RATE_FORM
from clusterrates.vetting.given import with_given
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, form_of
from clusterrates.vetting.trials import Trials


def fit_surfaces(
    trials: dict[str, Trials], given: pd.DataFrame, constant: bool | None, capped: bool, rng: np.random.Generator
) -> xr.Dataset:
    """The posteriors of V, E and F: fitted where `trials` has them, and otherwise fixed at the rows of `given`."""
    fits = {}
    if COMPLETENESS in trials:
        fits[COMPLETENESS] = fit_completeness(trials[COMPLETENESS], rng)
    if EFFECTIVENESS in trials:
        fits["false_alarms"] = fit_false_alarms(trials[EFFECTIVENESS], trials[OBSERVED_RATE], constant, capped, rng)
    posterior = xr.merge(fits.values(), combine_attrs="drop_conflicts")
    posterior.attrs = {f"{fit}_{name}": value for fit in fits for name, value in fits[fit].attrs.items()}
    return with_given(posterior, given)


def fit_completeness(trials: Trials, rng: np.random.Generator) -> xr.Dataset:
    """The posterior of V."""
    likelihood = Binomial.of(COMPLETENESS_FORM, trials)
    peak, best = likelihood.best()
    floor = likelihood.floor(best)

    def near_peak(coefficients: Array) -> Array:
        value = likelihood(coefficients)
        return np.where(value > floor, value, -np.inf)

    return sample_surfaces(near_peak, {COMPLETENESS: likelihood}, peak, rng)


def fit_false_alarms(
    rejected: Trials, observed: Trials, constant: bool | None, capped: bool, rng: np.random.Generator
) -> xr.Dataset:
    """The joint posterior of E and F, with F <= E, which is 0 <= R_FA <= 1, at every point of both.

    If `capped`, F is the lesser of its logistic and E; otherwise the prior forbids the logistic to pass E. E is a
    constant or a logistic, and if `constant` is None the lower Bayesian information criterion decides.
    """
    effectiveness, peak, floor = _choose_effectiveness(rejected, constant)
    rate = Binomial.of(OBSERVED_RATE_FORM, observed)
    points = np.hstack([effectiveness.points, rate.points])
    size, split = len(peak), effectiveness.points.shape[1]

    def joint(coefficients: Array) -> Array:
        e = effectiveness.form.rate(coefficients[:, :size], points)
        f = rate.form.rate(coefficients[:, size:], rate.points if capped else points)
        of_e, of_f = effectiveness.of_rates(e), rate.of_rates(np.minimum(f, e[:, split:]) if capped else f[:, split:])
        return np.where((of_e > floor) & (capped or (f <= e).all(axis=1)), of_e + of_f, -np.inf)

    start = np.concatenate([peak, rate.best()[0]])
    if not capped:
        start = _constrained_peak(effectiveness, rate, points, start)
    floor = min(floor, float(effectiveness(start[None, :size])[0]) - 2)
    return sample_surfaces(joint, {EFFECTIVENESS: effectiveness, OBSERVED_RATE: rate}, start, rng)


def _constrained_peak(effectiveness: Binomial, rate: Binomial, points: Array, start: Array) -> Array:
    """The best fit with F < E at the points, which can lie far from the separate ones. Walkers would creep there."""
    forms, size = (effectiveness.form, rate.form), len(effectiveness.form.parameters)
    prior = Prior([*forms[0].parameters, *forms[1].parameters])

    def coefficients(theta: Array) -> list[Array]:
        return [form.coefficients(part) for form, part in zip(forms, np.hsplit(theta, [size]), strict=True)]

    def penalised(theta: Array, strength: float) -> Array:
        e, f = coefficients(theta[0])
        excess = np.maximum(0, logit(forms[1].rate(f, points)) - logit(forms[0].rate(e, points)) + 0.05)
        return (effectiveness(e) + rate(f) - strength * (excess**2).sum(axis=1))[None]

    theta = [form.theta(part)[0] for form, part in zip(forms, np.hsplit(start[None], [size]), strict=True)]
    logits = prior.to_logit(np.hstack(theta)[0])
    for strength in (0.1, 10, 1000):
        logits = maximize(prior.in_logits(partial(penalised, strength=strength)), logits)[0]
    e, f = coefficients(prior.from_logit(logits)[None])
    f[0, -1] /= max(1, 1.001 * (forms[1].rate(f, points) / forms[0].rate(e, points)).max())
    return np.concatenate([e[0], f[0]])


def _choose_effectiveness(rejected: Trials, constant: bool | None) -> tuple[Binomial, Array, float]:
    """E's likelihood, its peak, and the log-likelihood that its fit must stay above."""
    flat, sloped = (Binomial.of(form_of(EFFECTIVENESS, each), rejected) for each in (True, False))
    (flat_peak, flat_best), (sloped_peak, sloped_best) = flat.best(), sloped.best()
    # A binary fit learns from its rarer outcome, so that outcome's count is the sample size in the BIC.
    rarer = max(20, min(flat.successes.sum(), flat.failures.sum()))
    preferred = sloped_best - flat_best > (len(sloped_peak) - len(flat_peak)) / 2 * np.log(rarer)
    if not preferred if constant is None else constant:
        return flat, flat_peak, -np.inf
    # A logistic that the data prefer to the constant must not drift back into being one.
    floor = (flat_best + sloped_best) / 2 if preferred else sloped.floor(sloped_best)
    return sloped, sloped_peak, floor
