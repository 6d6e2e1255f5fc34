"""Binomial fits of V, and of E and F together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import LogLikelihood, Prior
from clusterrates.vetting import surfaces
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, Form
from clusterrates.vetting.trials import Trials

_WALKERS = 32
_KEPT_STEPS = 64
_MAX_STEPS = 60_000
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

    def __call__(self, theta: Array) -> Array:
        return self.of_rates(self.form.rate(theta, self.points))

    def best(self, *, jacobian: bool = True) -> tuple[Array, float]:
        prior = Prior(self.form.parameters)
        log_density = prior.in_logits(_in_pieces(self, self.points.shape[1]), jacobian=jacobian)
        return maximize(log_density, prior.to_logit(prior.start))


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
    likelihood = _Binomial.of(surfaces.COMPLETENESS_FORM, trials)
    log_likelihood = _in_pieces(likelihood, likelihood.points.shape[1])
    return _sample(log_likelihood, {COMPLETENESS: likelihood.form}, likelihood.best()[0], rng)


def fit_false_alarms(rejected: Trials, observed: Trials, constant: bool | None, rng: np.random.Generator) -> xr.Dataset:
    """The joint posterior of E and F, with F <= E, which is 0 <= R_FA <= 1, at every point of both.

    E is a constant or a logistic. If `constant` is None the lower Bayesian information criterion decides.
    """
    if constant is None:
        constant = _criterion(surfaces.CONSTANT_EFFECTIVENESS, rejected) <= _criterion(
            surfaces.LOGISTIC_EFFECTIVENESS, rejected
        )
    effectiveness = _Binomial.of(surfaces.form_of(EFFECTIVENESS, constant), rejected)
    rate = _Binomial.of(surfaces.OBSERVED_RATE_FORM, observed)
    points = np.hstack([effectiveness.points, rate.points])
    size, split = len(effectiveness.form.parameters), effectiveness.points.shape[1]

    def joint(theta: Array) -> Array:
        e, f = effectiveness.form.rate(theta[:, :size], points), rate.form.rate(theta[:, size:], points)
        return np.where((f <= e).all(axis=1), effectiveness.of_rates(e) + rate.of_rates(f[:, split:]), -np.inf)

    # Start from the separate best fits, with F's amplitude lowered until the constraint holds.
    priors = Prior(effectiveness.form.parameters), Prior(rate.form.parameters)
    best_e, best_f = priors[0].from_logit(effectiveness.best()[0]), priors[1].from_logit(rate.best()[0])
    ratio = rate.form.rate(best_f[None], points) / effectiveness.form.rate(best_e[None], points)
    best_f[priors[1].names.index("A")] /= max(1, 1.001 * ratio.max())
    start = np.concatenate([priors[0].to_logit(best_e), priors[1].to_logit(best_f)])
    forms = {EFFECTIVENESS: effectiveness.form, OBSERVED_RATE: rate.form}
    return _sample(_in_pieces(joint, 2 * points.shape[1]), forms, start, rng)


def _criterion(form: Form, trials: Trials) -> float:
    """The BIC. A binary fit learns from its rarer outcome, so that outcome's count is the sample size."""
    rarer = min(trials.successes.sum(), (trials.total - trials.successes).sum())
    return len(form.parameters) * np.log(max(rarer, 8)) - 2 * _Binomial.of(form, trials).best(jacobian=False)[1]


def _in_pieces(log_likelihood: LogLikelihood, points: int) -> LogLikelihood:
    """Evaluate a few walkers at a time, so that their rates stay in cache."""
    size = max(1, _CACHE_SIZED // points)
    return lambda theta: np.concatenate(
        [log_likelihood(theta[0, first : first + size]) for first in range(0, theta.shape[1], size)]
    )[None]


def _sample(
    log_likelihood: LogLikelihood, forms: dict[str, Form], start: Array, rng: np.random.Generator
) -> xr.Dataset:
    named = [(surface, parameter) for surface, form in forms.items() for parameter in form.parameters]
    chains = sample_ensembles(
        log_likelihood,
        [parameter for _, parameter in named],
        start,
        ensembles=1,
        walkers=_WALKERS,
        effective_samples=1000,
        keep_steps=_KEPT_STEPS,
        max_steps=_MAX_STEPS,
        rng=rng,
    )
    # Shuffled, so that any run of draws is a fair sample.
    draws = rng.permutation(chains.draws.reshape(-1, len(named)))
    return xr.Dataset(
        {
            f"{surface}_{parameter.name}": (("chain", "draw"), values[None], {"units": parameter.unit})
            for (surface, parameter), values in zip(named, draws.T, strict=True)
        },
        attrs={"steps": chains.steps, "walkers": _WALKERS, "autocorrelation_time": float(chains.time[0])},
    )
