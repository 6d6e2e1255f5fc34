"""The fits of the paper's logistic forms: V, and E and F together."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logit

from clusterrates.arrays import Array
from clusterrates.sampling.optimize import maximize
from clusterrates.vetting.binomial import Binomial
from clusterrates.vetting.forms import (
    COMPLETENESS_FORM,
    CONSTANT_EFFECTIVENESS,
    LOGISTIC_EFFECTIVENESS,
    OBSERVED_RATE_FORM,
)
from clusterrates.vetting.given import with_given
from clusterrates.vetting.joint import Joint
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE
from clusterrates.vetting.trials import FEWEST_EVENTS, Trials

_ROOM_BELOW_START = 2  # in log-likelihood, so that the first walkers are above the floor
# To find the best fit with F < E: a penalty that grows in stages, on F coming within this many log-odds of E.
_PENALTY_STRENGTHS = (0.1, 10, 1000)
_CLEARANCE = 0.05
_SAFETY_MARGIN = 1.001


@dataclass(frozen=True)
class _Effectiveness:
    """E's likelihood, the coefficients at its peak, and the log-likelihood that its fit must stay above."""

    likelihood: Binomial
    peak: Array
    floor: float


def fit_surfaces(
    trials: dict[str, Trials], given: pd.DataFrame, constant: bool | None, capped: bool, rng: np.random.Generator
) -> xr.Dataset:
    """The posteriors of V, E and F: fitted where `trials` has them, and otherwise fixed at the rows of `given`."""
    fits = {}
    if COMPLETENESS in trials:
        fits[COMPLETENESS] = fit_completeness(trials[COMPLETENESS], rng)
    if EFFECTIVENESS in trials:
        fits["false_alarms"] = fit_false_alarms(trials[EFFECTIVENESS], trials[OBSERVED_RATE], constant, capped, rng)
    posterior = xr.Dataset()
    for fit, draws in fits.items():
        posterior.update(draws)
        posterior.attrs |= {f"{fit}_{name}": value for name, value in draws.attrs.items()}
    return with_given(posterior, given)


def fit_completeness(trials: Trials, rng: np.random.Generator) -> xr.Dataset:
    """The posterior of V."""
    likelihood = Binomial.of(COMPLETENESS_FORM, trials)
    peak, best = likelihood.best()
    floor = likelihood.floor(best)

    def near_peak(coefficients: Array) -> Array:
        value = likelihood(coefficients)
        return np.where(value > floor, value, -np.inf)

    return Joint({COMPLETENESS: likelihood}).sample(near_peak, peak, rng)


def fit_false_alarms(
    rejected: Trials, observed: Trials, constant: bool | None, capped: bool, rng: np.random.Generator
) -> xr.Dataset:
    """The joint posterior of E and F, with F <= E, which is 0 <= R_FA <= 1, at every point of both.

    If `capped`, F is the lesser of its logistic and E; otherwise the prior forbids the logistic to pass E. E is a
    constant or a logistic, and if `constant` is None the lower Bayesian information criterion decides.
    """
    chosen = _choose_effectiveness(rejected, constant)
    of_e = chosen.likelihood
    of_f = Binomial.of(OBSERVED_RATE_FORM, observed)
    joint = Joint({EFFECTIVENESS: of_e, OBSERVED_RATE: of_f})
    every_point = np.hstack([of_e.points, of_f.points])
    points_of_f = slice(of_e.points.shape[1], None)

    start = np.concatenate([chosen.peak, of_f.best()[0]])
    if not capped:
        start = _constrained_peak(joint, every_point, start)
    start_of_e, _ = joint.split(start[None])
    floor = min(chosen.floor, float(of_e(start_of_e)[0]) - _ROOM_BELOW_START)

    def log_likelihood(coefficients: Array) -> Array:
        e_coefficients, f_coefficients = joint.split(coefficients)
        e = of_e.form.rate(e_coefficients, every_point)
        e_term = of_e.of_rates(e)
        allowed = e_term > floor
        if capped:
            f = np.minimum(of_f.form.rate(f_coefficients, of_f.points), e[:, points_of_f])
        else:
            f = of_f.form.rate(f_coefficients, every_point)
            allowed &= (f <= e).all(axis=1)
            f = f[:, points_of_f]
        return np.where(allowed, e_term + of_f.of_rates(f), -np.inf)

    return joint.sample(log_likelihood, start, rng)


def _constrained_peak(joint: Joint, points: Array, start: Array) -> Array:
    """The best fit with F < E at the points, which can lie far from the separate ones. Walkers would creep there."""
    of_e = joint.parts[EFFECTIVENESS]
    of_f = joint.parts[OBSERVED_RATE]

    def penalised(theta: Array, strength: float) -> Array:
        e, f = joint.split(joint.coefficients(theta[0]))
        excess = logit(of_f.form.rate(f, points)) - logit(of_e.form.rate(e, points)) + _CLEARANCE
        penalty = strength * (excess.clip(min=0) ** 2).sum(axis=1)
        return (of_e(e) + of_f(f) - penalty)[None]

    start_theta, _ = joint.theta(start[None])
    logits = joint.prior.to_logit(start_theta[0])
    for strength in _PENALTY_STRENGTHS:
        logits, _ = maximize(joint.prior.in_logits(partial(penalised, strength=strength)), logits)

    # A penalty only discourages. Lowering F's amplitude, its last coefficient, makes sure.
    peak = joint.coefficients(joint.prior.from_logit(logits)[None])
    e, f = joint.split(peak)
    worst_excess = (of_f.form.rate(f, points) / of_e.form.rate(e, points)).max()
    peak[0, -1] /= max(1, _SAFETY_MARGIN * worst_excess)
    return peak[0]


def _choose_effectiveness(rejected: Trials, forced_constant: bool | None) -> _Effectiveness:
    constant = Binomial.of(CONSTANT_EFFECTIVENESS, rejected)
    logistic = Binomial.of(LOGISTIC_EFFECTIVENESS, rejected)
    constant_peak, constant_best = constant.best()
    logistic_peak, logistic_best = logistic.best()

    # A binary fit learns from its rarer outcome, so that outcome's count is the sample size in the BIC.
    sample_size = max(FEWEST_EVENTS, min(rejected.successes.sum(), rejected.failures.sum()))
    extra_parameters = len(logistic_peak) - len(constant_peak)
    slope_preferred = logistic_best - constant_best > extra_parameters / 2 * np.log(sample_size)
    use_constant = not slope_preferred if forced_constant is None else forced_constant
    if use_constant:
        return _Effectiveness(constant, constant_peak, floor=-np.inf)
    if slope_preferred:
        # A logistic that the data prefer to the constant must not drift back into being one.
        return _Effectiveness(logistic, logistic_peak, floor=(constant_best + logistic_best) / 2)
    return _Effectiveness(logistic, logistic_peak, logistic.floor(logistic_best))
