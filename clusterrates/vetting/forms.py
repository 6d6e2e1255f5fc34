"""The forms of V, E and F (Bryson et al. 2020).

Each is an amplitude over factors 1 + exp(a + b x + c y). The paper's parameters (x0, k, phi) bend the posterior into
long curved ridges, so fits move in the coefficients (a, b, c), with the Jacobian that keeps the paper's flat prior.
"""

from abc import ABC, abstractmethod

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import Parameter, Prior

# The amplitude's coefficient is this multiple of it, which makes its posterior about as wide as the others'.
_STRETCH = 100.0


class Form(ABC):
    """Vectors of parameters or of coefficients have shape (draws, k)."""

    period_span, mes_span = (50, 600), (7, 30)

    def __init__(self, *parameters: Parameter) -> None:
        self.parameters, self.prior = parameters, Prior(parameters)

    @abstractmethod
    def coefficients(self, theta: Array) -> Array:
        """The amplitude's coefficient comes last."""

    @abstractmethod
    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """The parameters, and the log of the Jacobian."""

    def exponents(self, coefficients: Array) -> list[Array]:
        """Each factor's (a, b, c)."""
        return []

    def points(self, period: Array, mes: Array) -> Array:
        """Rows 1, x - 1/2 and y - 1/2, where x and y run from 0 to 1 over the paper's periods and MES."""
        (period_low, period_high), (mes_low, mes_high) = self.period_span, self.mes_span
        x, y = (period - period_low) / (period_high - period_low), (mes - mes_low) / (mes_high - mes_low)
        return np.stack([np.ones_like(x), x - 0.5, y - 0.5])

    def rate(self, coefficients: Array, points: Array) -> Array:
        """Probabilities, shape (draws, points)."""
        rate = coefficients[:, -1:] / _STRETCH * points[0]
        for exponent in self.exponents(coefficients):
            factor = exponent @ points
            with np.errstate(over="ignore"):
                np.exp(factor, out=factor)
            factor += 1
            rate /= factor
        return rate

    def log_prior(self, coefficients: Array) -> Array:
        theta, log_jacobian = self.theta(coefficients)
        return np.where(self.prior.contains(theta), log_jacobian, -np.inf)


class Constant(Form):
    def coefficients(self, theta: Array) -> Array:
        return _STRETCH * theta

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        return coefficients / _STRETCH, np.zeros(len(coefficients))


class RotatedLogistic(Form):
    def __init__(self, x0: float, k: float, amplitude: float, angle: float) -> None:
        shape = Parameter("x0", -1, 2, x0), Parameter("k", 1e-4, 100, k)
        super().__init__(*shape, Parameter("A", 0, 1, amplitude), _angle(angle))

    def coefficients(self, theta: Array) -> Array:
        x0, k, amplitude, angle = theta.T
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        return np.stack([k * (0.5 - x0), k * cos, -k * sin, _STRETCH * amplitude], axis=-1)

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        a, b, c, amplitude = coefficients.T
        k, angle = np.hypot(b, c), _wrapped(np.arctan2(-c, b), self.parameters[3])
        return np.stack([0.5 - a / k, k, amplitude / _STRETCH, angle], axis=-1), -2 * np.log(k)

    def exponents(self, coefficients: Array) -> list[Array]:
        return [coefficients[:, :3]]


class TwoLogistics(Form):
    """One falls with period, and the other, rotated, rises with MES."""

    period_span, mes_span = (0, 500), (0, 30)

    def coefficients(self, theta: Array) -> Array:
        x0, y0, kx, ky, angle, amplitude = theta.T
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        return np.stack([kx * (0.5 - x0), kx, ky * (y0 - 0.5), ky * sin, -ky * cos, _STRETCH * amplitude], axis=-1)

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        falling, kx, a, b, c, amplitude = coefficients.T
        ky, angle = np.hypot(b, c), _wrapped(np.arctan2(b, -c), self.parameters[4])
        theta = np.stack([0.5 - falling / kx, 0.5 + a / ky, kx, ky, angle, amplitude / _STRETCH], axis=-1)
        return theta, -np.log(np.abs(kx) * ky**2)

    def exponents(self, coefficients: Array) -> list[Array]:
        return [coefficients[:, :3] * (1, 1, 0), coefficients[:, 2:5]]


def _angle(start: float) -> Parameter:
    """Flat on the circle, with the cut opposite the start so that no posterior is sliced by it."""
    return Parameter("phi_deg", start - 180, start + 180, start, "deg")


def _wrapped(radians: Array, angle: Parameter) -> Array:
    return (np.degrees(radians) - angle.low) % 360 + angle.low


COMPLETENESS_FORM = TwoLogistics(
    Parameter("x0", -1, 2, 1.012),
    Parameter("y0", -1, 2, 0.15),
    # The paper allows slopes up to 10,000. Where few injections are weak, such steps would swamp the posterior.
    Parameter("kx", 1e-4, 100, 5.47),
    Parameter("ky", 1e-4, 100, 13.37),
    _angle(0),
    Parameter("A", 0, 1, 0.984),
)
LOGISTIC_EFFECTIVENESS = RotatedLogistic(1.33, 9.2, 0.999, 98)
CONSTANT_EFFECTIVENESS = Constant(Parameter("E", 0, 1, 0.98))
OBSERVED_RATE_FORM = RotatedLogistic(0.644, 11.1, 0.957, -152)
