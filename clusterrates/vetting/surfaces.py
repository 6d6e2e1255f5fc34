"""Vetting completeness V, false-alarm effectiveness E and observed false-alarm rate F, from their posteriors."""

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.vetting.forms import (
    COMPLETENESS_FORM,
    CONSTANT_EFFECTIVENESS,
    LOGISTIC_EFFECTIVENESS,
    OBSERVED_RATE_FORM,
    Form,
)

COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE = SURFACES = ("vetting_completeness", "effectiveness", "observed_rate")


def form_of(surface: str, constant: bool) -> Form:
    if surface == EFFECTIVENESS:
        return CONSTANT_EFFECTIVENESS if constant else LOGISTIC_EFFECTIVENESS
    return COMPLETENESS_FORM if surface == COMPLETENESS else OBSERVED_RATE_FORM


def evaluate(posterior: xr.Dataset, surface: str, period: Array, mes: Array, draws: Array | None = None) -> Array:
    """A surface at broadcast periods (d) and MES, with one more leading axis: these draws, or the point estimate.

    `posterior` has a variable SURFACE_PARAMETER for each parameter. Given parameters are a posterior of one draw.
    """
    form = form_of(surface, f"{EFFECTIVENESS}_E" in posterior)
    variables = [posterior.variables[f"{surface}_{parameter.name}"] for parameter in form.parameters]
    if draws is None:
        theta = np.array([[variable.attrs["point_estimate"] for variable in variables]])
    else:
        theta = np.stack([np.take(variable.values, draws, mode="wrap") for variable in variables], axis=-1)
    period, mes = np.broadcast_arrays(np.asarray(period, float), np.asarray(mes, float))
    rate = form.rate(form.coefficients(theta), form.points(period.ravel(), mes.ravel()))
    rate = rate.reshape(len(theta), *period.shape)
    # No more events can be rejected as false alarms than if every one were a false alarm.
    return (
        np.minimum(rate, evaluate(posterior, EFFECTIVENESS, period, mes, draws)) if surface == OBSERVED_RATE else rate
    )


def false_alarm_reliability(posterior: xr.Dataset, period: Array, mes: Array, draws: Array | None = None) -> Array:
    """R_FA = (E - F) / (E (1 - F)), shaped as `evaluate` shapes it."""
    effectiveness, observed = (evaluate(posterior, name, period, mes, draws) for name in (EFFECTIVENESS, OBSERVED_RATE))
    # Far outside the fitted range both surfaces can underflow; with no false alarms there, R_FA is 1.
    reliable = (effectiveness - observed) / np.maximum(effectiveness * (1 - observed), 1e-300)
    return np.where(observed > 0, np.minimum(reliable, 1), 1)
