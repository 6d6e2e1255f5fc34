"""How well a fitted population describes its candidates."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array, cell_edges
from clusterrates.inference.poisson import log_likelihood
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.problem import Case
from clusterrates.populations.base import Population
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import Prior


def information_criteria(model: Population, case: Case, posterior: xr.Dataset) -> pd.DataFrame:
    """The greatest log-likelihood, with candidates weighted by reliability, and the AIC and BIC that follow."""
    problem, prior, vectors = case.problem(), Prior(model.parameters), _some_draws(posterior, 2000)
    likelihood = prior.in_logits(log_likelihood(model, problem, problem.reliability), jacobian=False)
    logits = prior.to_logit(vectors)
    # Several starts, since a break or a second peak can make more than one maximum.
    best = max(maximize(likelihood, logits[index])[1] for index in np.argsort(likelihood(logits[None])[0])[-4:])
    size = len(model.parameters)
    row = {
        "parameters": size,
        "max_log_likelihood": best,
        "AIC": 2 * size - 2 * best,
        "BIC": size * np.log(max(1, problem.reliability.sum())) - 2 * best,
    }
    return pd.DataFrame([row])


def predicted_counts(model: Population, case: Case, posterior: xr.Dataset, corrected: bool) -> pd.DataFrame:
    """Observed candidates, and the posterior's 16, 50 and 84% expected counts, in 8 bins of period and of radius."""
    problem = case.problem()
    weights = problem.reliability[0] if corrected else np.ones(len(problem.planets))
    cells = model.on_grid(_some_draws(posterior, 200), problem.nodes) * model.exposure(
        problem.nodes, problem.completeness
    )
    tables = []
    for axis, marginal in (("period", cells.sum(axis=2)), ("radius", cells.sum(axis=1))):
        edges = np.geomspace(*problem.window[axis], 9)
        running = np.cumulative_sum(marginal, axis=1, include_initial=True)
        expected = np.diff([np.interp(edges, cell_edges(problem.nodes[axis]), row) for row in running])
        lower, median, upper = np.quantile(expected, [0.16, 0.5, 0.84], axis=0)
        observed = np.histogram(problem.points[axis], edges, weights=weights)[0]
        columns = {"observed": observed, "predicted": median, "predicted_lower": lower, "predicted_upper": upper}
        tables.append(pd.DataFrame({"axis": axis, "low": edges[:-1], "high": edges[1:], **columns}))
    return pd.concat(tables, ignore_index=True)


def _some_draws(posterior: xr.Dataset, count: int) -> Array:
    vectors = vectors_of(posterior)
    return vectors[np.linspace(0, len(vectors) - 1, count).astype(int)]
