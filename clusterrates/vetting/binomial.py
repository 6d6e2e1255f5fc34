"""The binomial likelihood of a surface, and the sampling of its posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.special import chdtri

from clusterrates.arrays import Array
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.optimize import maximize
from clusterrates.vetting.forms import Form
from clusterrates.vetting.trials import Trials

_WALKERS = 32
_KEPT_STEPS = 64
_MAX_STEPS = 150_000
_CACHE_SIZED = 32_768  # rates evaluated at once


@dataclass(frozen=True)
class Binomial:
    """One form's likelihood. Points are ordered: those with successes, then those with failures, then the empty."""

    form: Form
    points: Array
    successes: Array
    failures: Array

    @classmethod
    def of(cls, form: Form, trials: Trials) -> "Binomial":
        failures = trials.total - trials.successes
        won, lost = trials.successes > 0, failures > 0
        order = np.concatenate([np.flatnonzero(kind) for kind in (won, lost, trials.total == 0)])
        return cls(form, form.points(trials.period[order], trials.mes[order]), trials.successes[won], failures[lost])

    def of_rates(self, rate: Array) -> Array:
        won, lost = len(self.successes), len(self.failures)
        return np.log(rate[:, :won]) @ self.successes + np.log(1 - rate[:, won : won + lost]) @ self.failures

    def __call__(self, coefficients: Array) -> Array:
        return self.of_rates(self.form.rate(coefficients, self.points))

    @cached_property
    def probes(self) -> Array:
        """Six points that span the events."""
        counted = self.points[:, : len(self.successes) + len(self.failures)]
        x, y = np.meshgrid(np.quantile(counted[1], [0.1, 0.9]), np.quantile(counted[2], [0.1, 0.5, 0.9]))
        return np.stack([np.ones(x.size), x.ravel(), y.ravel()])

    def point_estimate(self, theta: Array) -> Array:
        """The parameters' medians. On a curved ridge those can miss the posterior, and then its most typical draw."""
        median = np.median(theta, axis=0)
        rates = self.form.rate(self.form.coefficients(np.vstack([median, theta])), self.probes)
        distance = np.abs((rates - np.median(rates[1:], axis=0)) / rates[1:].std(axis=0)).max(axis=1)
        return median if distance[0] < 1 else theta[distance[1:].argmin()]

    def floor(self, best: float) -> float:
        """The log-likelihood above which 99.9% of a regular posterior lies. Fits stay above it, because most of the
        prior is a plateau of surfaces that are flat across the events, and its sheer volume makes a second mode."""
        return best - chdtri(len(self.form.parameters), 0.001) / 2

    def best(self) -> tuple[Array, float]:
        """The coefficients at the posterior's peak, and the greatest log-likelihood."""
        prior = self.form.prior

        def likelihood(theta: Array) -> Array:
            return self(self.form.coefficients(theta[0]))[None]

        peak = maximize(prior.in_logits(likelihood), prior.to_logit(prior.start))[0]
        best = maximize(prior.in_logits(likelihood, jacobian=False), peak)[1]
        return self.form.coefficients(prior.from_logit(peak)[None])[0], best


def sample_surfaces(
    log_likelihood: Callable[[Array], Array], parts: dict[str, Binomial], start: Array, rng: np.random.Generator
) -> xr.Dataset:
    """The posterior of surfaces whose coefficients lie side by side in one vector."""
    splits = np.cumsum([len(part.form.parameters) for part in parts.values()])[:-1]
    # A few walkers at a time, so that their rates stay in cache.
    at_once = max(1, _CACHE_SIZED // sum(part.points.shape[1] for part in parts.values()))

    def pieces(coefficients: Array) -> Iterator[tuple[Binomial, Array]]:
        return zip(parts.values(), np.hsplit(coefficients, splits), strict=True)

    def log_posterior(vectors: Array) -> Array:
        with np.errstate(all="ignore"):
            total = np.sum([part.form.log_prior(piece) for part, piece in pieces(vectors[0])], axis=0)
            allowed = np.flatnonzero(np.isfinite(total))
            for first in range(0, len(allowed), at_once):
                rows = allowed[first : first + at_once]
                total[rows] += log_likelihood(vectors[0, rows])
        return np.where(np.isfinite(total), total, -np.inf)[None]

    def rates(chain: Array) -> Array:
        # The surface is what must converge. Coefficients that leave it unchanged may wander as slowly as they like.
        flat = chain.reshape(-1, len(start))
        values = np.hstack([part.form.rate(piece, part.probes) for part, piece in pieces(flat)])
        return values.reshape(*chain.shape[:3], -1)

    chains = sample_ensembles(
        log_posterior,
        [surface for surface, part in parts.items() for _ in part.probes.T],
        start,
        ensembles=1,
        walkers=_WALKERS,
        effective_samples=1000,
        keep_steps=_KEPT_STEPS,
        max_steps=_MAX_STEPS,
        rng=rng,
        watched=rates,
    )
    # Shuffled, so that any run of draws is a fair sample.
    draws = rng.permutation(chains.draws.reshape(-1, len(start)))
    posterior = xr.Dataset(
        attrs={"steps": chains.steps, "walkers": _WALKERS, "autocorrelation_time": float(chains.time[0])}
    )
    for surface, (part, piece) in zip(parts, pieces(draws), strict=True):
        theta = part.form.theta(piece)[0]
        for parameter, values, point in zip(part.form.parameters, theta.T, part.point_estimate(theta), strict=True):
            attrs = {"units": parameter.unit, "point_estimate": float(point)}
            posterior[f"{surface}_{parameter.name}"] = ("chain", "draw"), values[None], attrs
    return posterior
