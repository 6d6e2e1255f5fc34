"""How well a fitted population describes its candidates."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.inference.binned_counts import counting
from clusterrates.inference.coarse import coarsened
from clusterrates.inference.forecast import COUNT_BINS
from clusterrates.inference.likelihood import greatest_log_likelihood, log_likelihood
from clusterrates.inference.observations import observe
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.survey import Survey

_STARTS = 4


def information_criteria(survey: Survey, setup: FitSetup, posterior: xr.Dataset) -> pd.DataFrame:
    """The greatest log-likelihood, with weighted candidates, and the AIC and BIC that follow."""
    setup = setup.as_fitted(posterior)
    model = setup.model.for_resamples(None)
    observed = coarsened(observe(survey, setup), setup.node_counts)
    vectors = vectors_of(posterior, 2000).reshape(-1, len(model.parameters))
    at_draws = log_likelihood(model, observed, observed.weights)(vectors[None])[0]
    # Several starts, since a break or a second peak can make more than one maximum.
    best = max(greatest_log_likelihood(model, observed, start) for start in vectors[np.argsort(at_draws)[-_STARTS:]])
    freedom = model.degrees_of_freedom
    row = {
        "parameters": freedom,
        "max_log_likelihood": best,
        "AIC": 2 * freedom - 2 * best,
        "BIC": freedom * np.log(max(1, observed.weights.sum())) - 2 * best,
    }
    return pd.DataFrame([row])


def predicted_counts(survey: Survey, setup: FitSetup, posterior: xr.Dataset) -> pd.DataFrame:
    """Observed candidates, and the posterior's 16, 50 and 84% expected counts, in bins along each axis.

    `setup` takes measured values as exact, so the prediction is not blurred by their errors.
    """
    setup = setup.as_fitted(posterior)
    model = setup.model
    observed = observe(survey, setup)
    bins = {axis: np.geomspace(*limits, COUNT_BINS + 1) for axis, limits in model.domain.items()}
    nodes, counts = counting(survey, setup, bins)
    cells = model.in_cells(vectors_of(posterior, 200), nodes)
    plane = counts(cells.reshape(-1, *cells.shape[2:])).plane

    tables = []
    for (axis, edges), expected in zip(bins.items(), (plane.sum(axis=2), plane.sum(axis=1)), strict=True):
        lower, median, upper = np.quantile(expected, [0.16, 0.5, 0.84], axis=0)
        columns = {
            "axis": axis,
            "low": edges[:-1],
            "high": edges[1:],
            "observed": np.histogram(observed.planets[axis], edges, weights=observed.weights[0])[0],
            "predicted": median,
            "predicted_lower": lower,
            "predicted_upper": upper,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
