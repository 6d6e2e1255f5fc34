"""Vetting completeness V, false-alarm effectiveness E and observed false-alarm rate F, from their posteriors.

A posterior has a variable SURFACE_PARAMETER of shape (chain, draw) for each parameter of a logistic form. A smooth
surface is one variable, SURFACE_nodes, of shape (chain, draw, node): the log-odds of V, of E, or of the share F / E.
Each variable has the attribute `point_estimate`, and `given` (medians, pluses, minuses) if it was not fitted.
"""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import expit

from clusterrates.arrays import Array
from clusterrates.vetting.forms import (
    COMPLETENESS_FORM,
    CONSTANT_EFFECTIVENESS,
    LOGISTIC_EFFECTIVENESS,
    OBSERVED_RATE_FORM,
    Form,
)
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.offsets import OFFSET, shifted_share

COMPLETENESS = "vetting_completeness"
EFFECTIVENESS = "effectiveness"
OBSERVED_RATE = "observed_rate"
SURFACES = (COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE)
PARAMETER_COLUMNS = ["surface", "parameter", "median", "plus", "minus"]


def form_of(surface: str, constant: bool) -> Form:
    """The paper's form for a surface. Only E can be `constant`."""
    if surface == EFFECTIVENESS:
        return CONSTANT_EFFECTIVENESS if constant else LOGISTIC_EFFECTIVENESS
    return COMPLETENESS_FORM if surface == COMPLETENESS else OBSERVED_RATE_FORM


def form_in(posterior: xr.Dataset, surface: str) -> Form:
    """The paper's form that a posterior's parameters belong to."""
    return form_of(surface, constant=f"{EFFECTIVENESS}_E" in posterior)


def is_smooth(posterior: xr.Dataset, surface: str) -> bool:
    """Whether a surface is tabulated at nodes, rather than one of the paper's forms."""
    return f"{surface}_nodes" in posterior


def nodes_variable(
    surface: str, nodes: Nodes, point_estimate: Array, draws: Array, **attrs: list[float]
) -> dict[str, xr.Variable]:
    """A smooth surface's variable, by name, from log-odds of shape (nodes,) and (draws, nodes)."""
    attrs |= {"period": nodes.period.tolist(), "mes": nodes.mes.tolist(), "point_estimate": point_estimate.tolist()}
    # Single precision halves the store, and is far finer than the posterior.
    return {f"{surface}_nodes": xr.Variable(("chain", "draw", f"{surface}_node"), draws[None].astype("f4"), attrs)}


def evaluate(
    posterior: xr.Dataset, surface: str, period: ArrayLike, mes: ArrayLike, draws: Array | None = None
) -> Array:
    """A surface at broadcast periods (d) and MES, with one more leading axis: these draws, or the point estimate.

    Draws' numbers wrap around, so given parameters are a posterior of one draw.
    """
    if surface == OBSERVED_RATE:
        effectiveness, share = effectiveness_and_share(posterior, period, mes, draws)
        return effectiveness * share
    return _fitted(posterior, surface, period, mes, draws)


def false_alarm_reliability(
    posterior: xr.Dataset, period: ArrayLike, mes: ArrayLike, draws: Array | None = None
) -> Array:
    """R_FA = (E - F) / (E (1 - F)), shaped as `evaluate` shapes it."""
    effectiveness, share = effectiveness_and_share(posterior, period, mes, draws)
    real = 1 - share
    passing = 1 - effectiveness * share
    return np.divide(real, passing, out=np.zeros_like(real), where=passing > 0)


def effectiveness_and_share(
    posterior: xr.Dataset, period: ArrayLike, mes: ArrayLike, draws: Array | None = None
) -> tuple[Array, Array]:
    """E, and the share F / E of observed events that are false alarms, each shaped as `evaluate` shapes it."""
    effectiveness = _fitted(posterior, EFFECTIVENESS, period, mes, draws)
    if is_smooth(posterior, OBSERVED_RATE):
        share = _fitted(posterior, OBSERVED_RATE, period, mes, draws)
    else:
        # No more events can be rejected as false alarms than if every one were a false alarm.
        rate = np.minimum(_fitted(posterior, OBSERVED_RATE, period, mes, draws), effectiveness)
        # Far outside the fitted range both logistics can underflow.
        share = np.divide(rate, effectiveness, out=np.zeros_like(rate), where=rate > 0)
    if OFFSET in posterior:
        offset = _drawn(posterior.variables[OFFSET], draws)
        shifted = shifted_share(share.reshape(len(share), -1), offset, *_points(period, mes))
        share = shifted.reshape(share.shape)
    return effectiveness, share


def parameter_table(posterior: xr.Dataset) -> pd.DataFrame:
    """The rows of `vetting_fits.csv`: `surface`, `parameter`, `median`, and `plus` and `minus` to the 68% limits."""
    rows = []
    for name, variable in posterior.data_vars.items():
        surface = next((surface for surface in SURFACES if str(name).startswith(surface)), None)
        if surface is None:
            continue
        if is_smooth(posterior, surface):
            parameters = _nodes_of(variable.variable).names
        else:
            parameters = [str(name).removeprefix(f"{surface}_")]
        summary = _summary(variable.variable, by_point_estimate="format" in posterior.attrs)
        rows += [(surface, *row) for row in zip(parameters, *summary, strict=True)]
    return pd.DataFrame(rows, columns=PARAMETER_COLUMNS)


def _summary(variable: xr.Variable, by_point_estimate: bool) -> Array:
    """Medians, pluses and minuses, shape (3, values)."""
    if "given" in variable.attrs:
        return np.array(variable.attrs["given"], float).reshape(3, -1)
    point_estimate = _drawn(variable, None)[0]
    lower, median, upper = np.quantile(variable.values.reshape(-1, len(point_estimate)), [0.16, 0.5, 0.84], axis=0)
    # With the point estimate as its median, a table gives back the very surface that the run used. Posteriors of
    # format 1 keep the medians that they were published with.
    if by_point_estimate:
        median = point_estimate
    return np.array([median, (upper - median).clip(min=0), (median - lower).clip(min=0)])


def _fitted(posterior: xr.Dataset, surface: str, period: ArrayLike, mes: ArrayLike, draws: Array | None) -> Array:
    """What a surface's own parameters describe. For F that is a logistic with no cap, or a smooth share F / E."""
    points = _points(period, mes)
    if is_smooth(posterior, surface):
        variable = posterior.variables[f"{surface}_nodes"]
        log_odds = _nodes_of(variable).interpolation(*points) @ _drawn(variable, draws).T
        rate = expit(log_odds.T, order="C")
    else:
        form = form_in(posterior, surface)
        variables = [posterior.variables[f"{surface}_{parameter.name}"] for parameter in form.parameters]
        theta = np.hstack([_drawn(variable, draws) for variable in variables])
        rate = form.rate(form.coefficients(theta), form.points(*points))
    return rate.reshape(len(rate), *np.broadcast_shapes(np.shape(period), np.shape(mes)))


def _nodes_of(variable: xr.Variable) -> Nodes:
    return Nodes(np.array(variable.attrs["period"]), np.array(variable.attrs["mes"]))


def _points(period: ArrayLike, mes: ArrayLike) -> list[Array]:
    """Periods and MES broadcast together, each of shape (points,)."""
    return [np.ravel(values).astype(float) for values in np.broadcast_arrays(period, mes)]


def _drawn(variable: xr.Variable, draws: Array | None) -> Array:
    """A variable's values at these draws, or its point estimate, with shape (draws, values)."""
    point_estimate = np.reshape(variable.attrs["point_estimate"], (1, -1))
    if draws is None:
        return point_estimate
    return np.take(variable.values.reshape(-1, point_estimate.size), draws, axis=0, mode="wrap")
