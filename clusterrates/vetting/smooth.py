"""The default fits: V, E and the share of false alarms F / E as smooth surfaces over all periods and MES."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from clusterrates.vetting.gaussian_process import Likelihood, fit_log_odds
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, nodes_variable
from clusterrates.vetting.trials import Trials

_DRAWS = 1000
# The numbers of nodes in period and in MES. V changes most with MES, and the false alarms with period.
_COMPLETENESS_NODES = (14, 12)
_FALSE_ALARM_NODES = (24, 7)


def fit_smooth(trials: dict[str, Trials], rng: np.random.Generator) -> xr.Dataset:
    """The posteriors of the surfaces that have `trials`. E and F are fitted together, and F <= E by construction."""
    variables: dict[str, xr.Variable] = {}
    if COMPLETENESS in trials:
        variables |= _fit_together([COMPLETENESS], trials, _COMPLETENESS_NODES, rng)
    if EFFECTIVENESS in trials:
        variables |= _fit_together([EFFECTIVENESS, OBSERVED_RATE], trials, _FALSE_ALARM_NODES, rng)
    return xr.Dataset(variables)


def _fit_together(
    surfaces: Sequence[str], trials: dict[str, Trials], shape: tuple[int, int], rng: np.random.Generator
) -> dict[str, xr.Variable]:
    """Fit surfaces of which each is the one before it times a smooth factor."""
    nodes = Nodes.among([trials[surface] for surface in surfaces], *shape)
    likelihoods = [Likelihood(trials[surface], nodes, factors) for factors, surface in enumerate(surfaces, start=1)]
    posterior = fit_log_odds(likelihoods, nodes)
    draws = rng.multivariate_normal(posterior.mean, posterior.covariance, _DRAWS, method="cholesky")
    means = np.split(posterior.mean, len(surfaces))
    variables: dict[str, xr.Variable] = {}
    for surface, mean, own_draws in zip(surfaces, means, np.hsplit(draws, len(surfaces)), strict=True):
        variables |= nodes_variable(surface, nodes, mean, own_draws)
    return variables
