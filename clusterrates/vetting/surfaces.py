"""The forms of V, E and F (Bryson et al. 2020), and a fitted surface."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import Parameter

COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE = SURFACES = ("vetting_completeness", "effectiveness", "observed_rate")


@dataclass(frozen=True)
class Form:
    """`rate` maps parameters (draws, k) and `points(period, mes)` to probabilities (draws, points)."""

    parameters: tuple[Parameter, ...]
    rate: Callable[[Array, Array], Array]
    period_span: tuple[float, float]
    mes_span: tuple[float, float]

    def points(self, period: Array, mes: Array) -> Array:
        """Rows 1, x - 1/2 and y - 1/2, where x and y run from 0 to 1 over the paper's periods and MES."""
        (period_low, period_high), (mes_low, mes_high) = self.period_span, self.mes_span
        x, y = (period - period_low) / (period_high - period_low), (mes - mes_low) / (mes_high - mes_low)
        return np.stack([np.ones_like(x), x - 0.5, y - 0.5])


def _one_plus_exp(constant: Array, per_x: Array, per_y: Array, points: Array) -> Array:
    exponent = np.stack([constant, per_x, per_y], axis=-1) @ points
    with np.errstate(over="ignore"):
        np.exp(exponent, out=exponent)
    exponent += 1
    return exponent


def _two_logistics(theta: Array, points: Array) -> Array:
    x0, y0, kx, ky, angle, amplitude = theta.T
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    falloff = _one_plus_exp(kx * (0.5 - x0), kx, 0 * kx, points)
    falloff *= _one_plus_exp(ky * (y0 - 0.5), ky * sin, -ky * cos, points)
    return np.divide(amplitude[:, None], falloff, out=falloff)


def _rotated_logistic(theta: Array, points: Array) -> Array:
    x0, k, amplitude, angle = theta.T
    falloff = _one_plus_exp(k * (0.5 - x0), k * np.cos(np.radians(angle)), -k * np.sin(np.radians(angle)), points)
    return np.divide(amplitude[:, None], falloff, out=falloff)


def _constant(theta: Array, points: Array) -> Array:
    return theta * points[0]


def _angle(start: float) -> Parameter:
    """Flat on the circle, with the cut opposite the start so that no posterior is sliced by it."""
    return Parameter("phi_deg", start - 180, start + 180, start, "deg")


def _logistic(x0: float, k: float, amplitude: float, angle: float) -> Form:
    parameters = (Parameter("x0", -1, 2, x0), Parameter("k", 1e-4, 100, k), Parameter("A", 0, 1, amplitude))
    return Form((*parameters, _angle(angle)), _rotated_logistic, (50, 600), (7, 30))


COMPLETENESS_FORM = Form(
    (
        Parameter("x0", -1, 2, 1.012),
        Parameter("y0", -1, 2, 0.15),
        Parameter("kx", 1e-4, 1e4, 5.47),
        Parameter("ky", 1e-4, 1e4, 13.37),
        _angle(0),
        Parameter("A", 0, 1, 0.984),
    ),
    _two_logistics,
    (0, 500),
    (0, 30),
)
LOGISTIC_EFFECTIVENESS = _logistic(1.33, 9.2, 0.999, 98)
CONSTANT_EFFECTIVENESS = Form((Parameter("E", 0, 1, 0.98),), _constant, (50, 600), (7, 30))
OBSERVED_RATE_FORM = _logistic(0.644, 11.1, 0.957, -152)


def form_of(surface: str, constant: bool) -> Form:
    if surface == EFFECTIVENESS:
        return CONSTANT_EFFECTIVENESS if constant else LOGISTIC_EFFECTIVENESS
    return COMPLETENESS_FORM if surface == COMPLETENESS else OBSERVED_RATE_FORM


def evaluate(posterior: xr.Dataset, surface: str, period: Array, mes: Array, draws: Array | None = None) -> Array:
    """A surface at broadcast periods (d) and MES, with one more leading axis: these posterior draws, or the medians.

    `posterior` has a variable SURFACE_PARAMETER for each parameter. Given parameters are a posterior of one draw.
    """
    form = form_of(surface, f"{EFFECTIVENESS}_E" in posterior)
    theta = np.stack([posterior[f"{surface}_{p.name}"].to_numpy().ravel() for p in form.parameters], axis=-1)
    theta = np.median(theta, axis=0, keepdims=True) if draws is None else theta[draws % len(theta)]
    period, mes = np.broadcast_arrays(np.asarray(period, float), np.asarray(mes, float))
    with np.errstate(over="ignore"):
        return form.rate(theta, form.points(period.ravel(), mes.ravel())).reshape(len(theta), *period.shape)


def false_alarm_reliability(posterior: xr.Dataset, period: Array, mes: Array, draws: Array | None = None) -> Array:
    """R_FA = (E - F) / (E (1 - F)), shaped as `evaluate` shapes it."""
    effectiveness, observed = (evaluate(posterior, name, period, mes, draws) for name in (EFFECTIVENESS, OBSERVED_RATE))
    # Far outside the fitted range both surfaces can underflow; with no false alarms there, R_FA is 1.
    reliable = (effectiveness - observed) / np.maximum(effectiveness * (1 - observed), 1e-300)
    return np.where(observed > 0, reliable.clip(0, 1), 1)
