"""Binomial regression with Gaussian-process priors on the log-odds of one or more surfaces.

The posterior is approximated by a Gaussian, which is fitted variationally (Opper & Archambeau 2009): Newton's method,
with the score and the information averaged over the Gaussian itself. A Gaussian about the peak would overstate rare
outcomes, such as a false alarm that passes, as their log-odds have a lopsided posterior. The prior is a sum of broad
and fine components, whose variances are learnt from the data by MacKay's (1992) updates of the evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.vetting.nodes import Nodes, sparse_rows
from clusterrates.vetting.trials import Trials


@dataclass(frozen=True)
class _Component:
    """A part of the prior. Its correlation lengths are shares of the nodes' span, and its size is in log-odds."""

    period_length: float
    mes_length: float
    typical_size: float


_COMPONENTS = (
    _Component(period_length=0.4, mes_length=np.inf, typical_size=1.0),
    _Component(period_length=0.1, mes_length=np.inf, typical_size=0.2),
    _Component(period_length=np.inf, mes_length=1.0, typical_size=1.0),
    _Component(period_length=np.inf, mes_length=0.3, typical_size=0.2),
    _Component(period_length=0.4, mes_length=1.0, typical_size=0.5),
    _Component(period_length=0.1, mes_length=0.3, typical_size=0.1),
)
_TYPICAL_VARIANCES = np.array([component.typical_size**2 for component in _COMPONENTS])
_LEVEL_SIZE = 5.0  # the prior's standard deviation of a surface's overall log-odds
# A typical size counts as this many measurements, so that a component which few events cannot see keeps some doubt.
_TYPICAL_WEIGHT = 0.5

_MOST_ITERATIONS = 500
_TOLERANCE = 0.01  # on the change of each node's mean and standard deviation, in standard deviations
_LONGEST_STEP = 1.0  # in log-odds
_ABSCISSAE, _WEIGHTS = np.polynomial.hermite_e.hermegauss(3)


class Likelihood:
    """Trials whose chance of success is the product of the first few surfaces, which number `factors`."""

    def __init__(self, trials: Trials, nodes: Nodes, factors: int) -> None:
        self.trials = trials.at(trials.total > 0)
        self.factors = factors
        self.interpolation = nodes.interpolation(self.trials.period, self.trials.mes)
        points, self.size = self.interpolation.shape
        # Row by row, the outer product of the interpolation with itself. It takes covariances from nodes to points.
        node = self.interpolation.indices.reshape(points, -1)
        weight = self.interpolation.data.reshape(points, -1)
        pair = node[:, :, None] * self.size + node[:, None, :]
        pair_weight = weight[:, :, None] * weight[:, None, :]
        self.pairs = sparse_rows(pair_weight.reshape(points, -1), pair.reshape(points, -1), self.size**2)

    def add_derivatives(self, mean: Array, covariance: Array, score: Array, information: Array) -> None:
        """Add to the `score` and the Fisher `information` those of these trials, averaged over a Gaussian.

        Vectors have shape (surfaces * nodes,), and matrices that many rows and columns.
        """
        log_odds, weights = self._quadrature(mean, covariance)
        rate = expit(log_odds).prod(axis=0)
        log_slope = expit(-log_odds)  # of the rate, with respect to each surface's log-odds
        failing = np.maximum(1 - rate, 1e-12)
        residual = (self.trials.successes - self.trials.total * rate) / failing
        precision = self.trials.total * rate / failing
        for one in range(self.factors):
            score[self._block(one)] += (weights @ (residual * log_slope[one])) @ self.interpolation
            for other in range(self.factors):
                at_points = weights @ (precision * log_slope[one] * log_slope[other])
                information[self._block(one), self._block(other)] += (at_points @ self.pairs).reshape(self.size, -1)

    def _quadrature(self, mean: Array, covariance: Array) -> tuple[Array, Array]:
        """Gauss-Hermite log-odds (factors, abscissae, points) at each point, and their weights (abscissae,)."""
        blocks = [self._block(factor) for factor in range(self.factors)]
        centre = np.array([self.interpolation @ mean[block] for block in blocks])
        local = np.array([[self.pairs @ covariance[one, other].ravel() for other in blocks] for one in blocks])
        root = np.linalg.cholesky(local.T)
        abscissae = np.array(list(product(_ABSCISSAE, repeat=self.factors)))
        weights = np.prod(list(product(_WEIGHTS, repeat=self.factors)), axis=1)
        return centre[:, None] + np.einsum("pfg,ag->fap", root, abscissae, optimize=True), weights / weights.sum()

    def _block(self, surface: int) -> slice:
        return slice(surface * self.size, (surface + 1) * self.size)


@dataclass(frozen=True)
class Gaussian:
    """The posterior of the log-odds at the nodes, one surface after another, and the prior's covariance."""

    mean: Array
    covariance: Array
    prior_covariance: Array


def fit_log_odds(likelihoods: Sequence[Likelihood], nodes: Nodes) -> Gaussian:
    """The joint posterior of the surfaces that these likelihoods depend on."""
    surfaces = max(likelihood.factors for likelihood in likelihoods)
    correlations = np.array([_correlation(component, nodes) for component in _COMPONENTS])
    variances = np.tile(_TYPICAL_VARIANCES, (surfaces, 1))
    size = surfaces * correlations.shape[1]
    mean = np.zeros(size)
    covariance = 0.01 * np.eye(size)
    last_change = np.zeros(2 * size)
    pace = 1.0

    for _ in range(_MOST_ITERATIONS):
        score = np.zeros(size)
        information = np.zeros((size, size))
        for likelihood in likelihoods:
            likelihood.add_derivatives(mean, covariance, score, information)

        # Newton's step, in a form that needs no inverse of the prior's nearly singular covariance.
        prior = block_diag(*(_LEVEL_SIZE**2 + np.tensordot(variances, correlations, axes=1)))
        shrinkage = np.linalg.inv(np.eye(size) + information @ prior)
        pull = shrinkage @ (information @ mean + score)
        step = prior @ pull - mean
        new_covariance = prior @ shrinkage

        deviation = np.sqrt(new_covariance.diagonal())
        widening = deviation - np.sqrt(covariance.diagonal())
        change = np.concatenate([step / deviation, widening / deviation])
        if np.abs(change).max() < _TOLERANCE:
            return Gaussian(mean + step, (new_covariance + new_covariance.T) / 2, prior)

        # The Fisher information is only the expected curvature, so whole steps can swing to and fro for ever.
        swung_back = change @ last_change < 0
        pace = pace / 2 if swung_back else min(1, 1.2 * pace)
        last_change = change
        fraction = pace / max(1, np.abs(step).max() / _LONGEST_STEP)
        mean = mean + fraction * step
        covariance = covariance + fraction * (new_covariance - covariance)
        variances = _learnt_variances(variances, correlations, pull, shrinkage @ information)
    raise ConvergenceError(f"the fit of a smooth vetting surface did not settle in {_MOST_ITERATIONS} iterations")


def _learnt_variances(variances: Array, correlations: Array, pull: Array, constraint: Array) -> Array:
    """Each component's squared size over the number of parameters that the data fix in it (surfaces, components).

    For a prior covariance K and an information H, `pull` is K⁻¹ times the mean, and `constraint` is (K + H⁻¹)⁻¹.
    """
    surfaces = len(variances)
    nodes = correlations.shape[1]
    pull = pull.reshape(surfaces, nodes)
    constraint = constraint.reshape(surfaces, nodes, surfaces, nodes)
    squared_size = variances**2 * np.einsum("si,cij,sj->sc", pull, correlations, pull, optimize=True)
    parameters = variances * np.einsum("sisj,cij->sc", constraint, correlations, optimize=True)
    return (squared_size + _TYPICAL_WEIGHT * _TYPICAL_VARIANCES) / (parameters + _TYPICAL_WEIGHT)


def _correlation(component: _Component, nodes: Nodes) -> Array:
    """Between every two nodes, shape (nodes, nodes)."""
    periods, strengths = nodes.shape
    return np.kron(_matern(periods, component.period_length), _matern(strengths, component.mes_length))


def _matern(count: int, length: float) -> Array:
    """The Matérn 3/2 correlation between evenly spaced points from 0 to 1."""
    position = np.linspace(0, 1, count)
    distance = np.sqrt(3) * np.abs(position[:, None] - position) / length
    return (1 + distance) * np.exp(-distance)
