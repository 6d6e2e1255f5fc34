"""The Poisson likelihood of a population (Youdin 2011; Burke et al. 2015), and its peak."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.inference.observations import Observations
from clusterrates.populations.base import Population
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import LogLikelihood, Prior


def log_likelihood(model: Population, observed: Observations, weights: Array) -> LogLikelihood:
    """ln L = Σ weight × ln λ - ∬ λ η, for weights of shape (data sets, planets).

    It takes each data set's own vectors or, with a first axis of length 1, the same vectors for all.
    """
    expected_count = model.expected_count(observed.nodes, observed.completeness)
    if observed.blurs:
        log_density_sum = model.blurred_log_sum(observed.planets, weights, observed.nodes, observed.blurs)
    else:
        log_density_sum = model.log_density_sum(observed.planets, weights)

    def total(vectors: Array) -> Array:
        expected = expected_count(vectors)
        # Far from the posterior, a model that is interpolated between a few nodes can give a negative count.
        return np.where(expected < 0, -np.inf, log_density_sum(vectors) - expected)

    return total


def log_posterior(model: Population, observed: Observations, weights: Array) -> LogLikelihood:
    """The log-density of the parameters' logits, up to a constant."""
    likelihood = log_likelihood(model, observed, weights)
    return Prior(model.parameters).in_logits(lambda vectors: likelihood(vectors) + model.log_prior(vectors))


def peak(model: Population, observed: Observations) -> Array:
    """The parameters at the posterior's peak in logits, for observations of one draw, with weighted candidates."""
    prior = Prior(model.parameters)
    return prior.from_logit(maximize(log_posterior(model, observed, observed.weights), prior.to_logit(prior.start))[0])


def greatest_log_likelihood(model: Population, observed: Observations, start: Array | None = None) -> float:
    """The maximum of ln L within the priors, sought from a parameter vector, or else from the model's own start."""
    prior = Prior(model.parameters)
    likelihood = prior.in_logits(log_likelihood(model, observed, observed.weights), jacobian=False)
    return maximize(likelihood, prior.to_logit(prior.start if start is None else start))[1]
