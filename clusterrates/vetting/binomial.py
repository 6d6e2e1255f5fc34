"""The binomial likelihood of one of the paper's forms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from clusterrates.arrays import Array
from clusterrates.sampling.optimize import maximize
from clusterrates.vetting.forms import Form
from clusterrates.vetting.trials import Trials


@dataclass(frozen=True)
class Binomial:
    """One form's likelihood. Its `points` are those with successes, then those with failures, then the empty ones.

    That order lets each point take one logarithm, not two.
    """

    form: Form
    points: Array
    successes: Array
    failures: Array

    @classmethod
    def of(cls, form: Form, trials: Trials) -> Binomial:
        """The likelihood of these trials."""
        won = np.flatnonzero(trials.successes > 0)
        lost = np.flatnonzero(trials.failures > 0)
        empty = np.flatnonzero(trials.total == 0)
        ordered = trials.at(np.concatenate([won, lost, empty]))
        return cls(form, form.points(ordered.period, ordered.mes), trials.successes[won], trials.failures[lost])

    def of_rates(self, rate: Array) -> Array:
        """Log-likelihoods (draws,) of rates (draws, points). Any further points are ignored."""
        won = len(self.successes)
        lost = len(self.failures)
        return np.log(rate[:, :won]) @ self.successes + np.log(1 - rate[:, won : won + lost]) @ self.failures

    def __call__(self, coefficients: Array) -> Array:
        """Log-likelihoods (draws,) of coefficients (draws, parameters)."""
        return self.of_rates(self.form.rate(coefficients, self.points))

    @cached_property
    def probes(self) -> Array:
        """Six points that span the events."""
        _, x, y = self.points[:, : len(self.successes) + len(self.failures)]
        x, y = np.meshgrid(np.quantile(x, [0.1, 0.9]), np.quantile(y, [0.1, 0.5, 0.9]))
        return np.stack([np.ones(x.size), x.ravel(), y.ravel()])

    def point_estimate(self, theta: Array) -> Array:
        """The parameters' medians. On a curved ridge those can miss the posterior, and then its most typical draw."""
        median = np.median(theta, axis=0)
        rates = self.form.rate(self.form.coefficients(theta), self.probes)
        median_rates = self.form.rate(self.form.coefficients(median[None]), self.probes)

        def sigmas_from_typical(values: Array) -> Array:
            return np.abs((values - np.median(rates, axis=0)) / rates.std(axis=0)).max(axis=1)

        if sigmas_from_typical(median_rates)[0] < 1:
            return median
        return theta[sigmas_from_typical(rates).argmin()]

    def floor(self, best: float) -> float:
        """The log-likelihood above which 99.9% of a regular posterior lies, given the greatest.

        Fits stay above it, because most of the prior is a plateau of surfaces that are flat across the events, and
        its sheer volume makes a second mode.
        """
        return best - chdtri(len(self.form.parameters), 0.001) / 2

    def best(self) -> tuple[Array, float]:
        """The coefficients at the posterior's peak, and the greatest log-likelihood."""
        prior = self.form.prior

        def likelihood(theta: Array) -> Array:
            return self(self.form.coefficients(theta[0]))[None]

        peak, _ = maximize(prior.in_logits(likelihood), prior.to_logit(prior.start))
        _, greatest = maximize(prior.in_logits(likelihood, jacobian=False), peak)
        return self.form.coefficients(prior.from_logit(peak)[None])[0], greatest
