"""The forms of V, E and F in Bryson et al. 2020, with their priors and starting values.

Each is an amplitude over factors 1 + exp(a + b x + c y), where x and y run from -1/2 to 1/2 over the paper's periods
and MES. The paper's parameters (x0, k, phi) bend the posterior into long curved ridges, so fits move in the
coefficients (a, b, c), with the Jacobian that keeps the paper's flat prior.
"""

from abc import ABC, abstractmethod

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import Parameter, Prior
from clusterrates.vetting.paper import COMPLETENESS_CELLS, FALSE_ALARM_CELLS, Cells

# The amplitude's coefficient is this multiple of it, which makes its posterior about as wide as the others'.
_STRETCH = 100.0


class Form(ABC):
    """A surface on the paper's `cells`. Vectors of parameters or of coefficients have shape (draws, parameters)."""

    def __init__(self, cells: Cells, *parameters: Parameter) -> None:
        self.cells = cells
        self.parameters = parameters
        self.prior = Prior(parameters)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each parameter, by name. An angle has none."""
        return {p.name: (-np.inf, np.inf) if p.unit == "deg" else (p.low, p.high) for p in self.parameters}

    @abstractmethod
    def coefficients(self, theta: Array) -> Array:
        """The coefficients for these parameters. The amplitude's comes last."""

    @abstractmethod
    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """The parameters for these coefficients, and ln |d parameters / d coefficients| up to a constant."""

    @abstractmethod
    def exponents(self, coefficients: Array) -> list[Array]:
        """Each factor's (a, b, c), shape (draws, 3)."""

    def points(self, period: Array, mes: Array) -> Array:
        """The rows 1, x and y at these periods (d) and MES, shape (3, points)."""
        x = (period - self.cells.periods[0]) / np.ptp(self.cells.periods)
        y = (mes - self.cells.mes[0]) / np.ptp(self.cells.mes)
        return np.stack([np.ones_like(x), x - 0.5, y - 0.5])

    def rate(self, coefficients: Array, points: Array) -> Array:
        """Probabilities, shape (draws, points)."""
        amplitude = coefficients[:, -1:] / _STRETCH
        rate = amplitude * points[0]
        # In place, since a fit spends most of its time here.
        for exponent in self.exponents(coefficients):
            factor = exponent @ points
            with np.errstate(over="ignore"):
                np.exp(factor, out=factor)
            factor += 1
            rate /= factor
        return rate


class Constant(Form):
    """The same probability everywhere."""

    def coefficients(self, theta: Array) -> Array:
        """The probability, stretched."""
        return _STRETCH * theta

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """The probability. The Jacobian is constant."""
        return coefficients / _STRETCH, np.zeros(len(coefficients))

    def exponents(self, coefficients: Array) -> list[Array]:
        """There are no factors."""
        return []


class RotatedLogistic(Form):
    """A / (1 + exp(k (x' - x0))), where x' = x cos(phi) - y sin(phi) + 1/2. Fits set out from the given values."""

    def __init__(self, x0: float, k: float, amplitude: float, phi: float) -> None:
        super().__init__(
            FALSE_ALARM_CELLS, _midpoint("x0", x0), _slope("k", k), Parameter("A", 0, 1, amplitude), _angle(phi)
        )

    def coefficients(self, theta: Array) -> Array:
        """(a, b, c, amplitude) from (x0, k, A, phi)."""
        x0, k, amplitude, phi = theta.T
        a = k * (0.5 - x0)
        b = k * np.cos(np.radians(phi))
        c = -k * np.sin(np.radians(phi))
        return np.stack([a, b, c, _STRETCH * amplitude], axis=-1)

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """(x0, k, A, phi), whose Jacobian is 1 / k²."""
        a, b, c, amplitude = coefficients.T
        k = np.hypot(b, c)
        x0 = 0.5 - a / k
        phi = _wrapped(np.arctan2(-c, b), self.parameters[3])
        return np.stack([x0, k, amplitude / _STRETCH, phi], axis=-1), -2 * np.log(k)

    def exponents(self, coefficients: Array) -> list[Array]:
        """The one factor's."""
        return [coefficients[:, :3]]


class TwoLogistics(Form):
    """A / ((1 + exp(kx (x + 1/2 - x0))) (1 + exp(-ky (y' - y0)))), where y' = y cos(phi) - x sin(phi) + 1/2."""

    def coefficients(self, theta: Array) -> Array:
        """The period factor's (a, b), the MES factor's (a, b, c) and the amplitude, from (x0, y0, kx, ky, phi, A)."""
        x0, y0, kx, ky, phi, amplitude = theta.T
        period_a = kx * (0.5 - x0)
        a = ky * (y0 - 0.5)
        b = ky * np.sin(np.radians(phi))
        c = -ky * np.cos(np.radians(phi))
        return np.stack([period_a, kx, a, b, c, _STRETCH * amplitude], axis=-1)

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """(x0, y0, kx, ky, phi, A), whose Jacobian is 1 / (kx ky²)."""
        period_a, kx, a, b, c, amplitude = coefficients.T
        x0 = 0.5 - period_a / kx
        ky = np.hypot(b, c)
        y0 = 0.5 + a / ky
        phi = _wrapped(np.arctan2(b, -c), self.parameters[4])
        return np.stack([x0, y0, kx, ky, phi, amplitude / _STRETCH], axis=-1), -np.log(np.abs(kx) * ky**2)

    def exponents(self, coefficients: Array) -> list[Array]:
        """The factor that falls with period, which has no term in y, and the rotated one that rises with MES."""
        return [coefficients[:, :3] * (1, 1, 0), coefficients[:, 2:5]]


def _midpoint(name: str, start: float) -> Parameter:
    return Parameter(name, -1, 2, start)


def _slope(name: str, start: float) -> Parameter:
    """The paper allows V slopes up to 10,000. Where few injections are weak, such steps would swamp the posterior."""
    return Parameter(name, 1e-4, 100, start)


def _angle(start: float) -> Parameter:
    """Flat on the circle, with the cut opposite the start so that no posterior is sliced by it."""
    return Parameter("phi_deg", start - 180, start + 180, start, "deg")


def _wrapped(radians: Array, angle: Parameter) -> Array:
    return (np.degrees(radians) - angle.low) % 360 + angle.low


COMPLETENESS_FORM = TwoLogistics(
    COMPLETENESS_CELLS,
    _midpoint("x0", 1.012),
    _midpoint("y0", 0.15),
    _slope("kx", 5.47),
    _slope("ky", 13.37),
    _angle(0),
    Parameter("A", 0, 1, 0.984),
)
LOGISTIC_EFFECTIVENESS = RotatedLogistic(x0=1.33, k=9.2, amplitude=0.999, phi=98)
CONSTANT_EFFECTIVENESS = Constant(FALSE_ALARM_CELLS, Parameter("E", 0, 1, 0.98))
OBSERVED_RATE_FORM = RotatedLogistic(x0=0.644, k=11.1, amplitude=0.957, phi=-152)
