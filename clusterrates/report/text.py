"""Numbers and names in words."""

from collections.abc import Iterable, Mapping, Sequence
from math import floor, isfinite, isnan, log10

from clusterrates.report.blocks import Estimate

ABSENT = "–"
EXTRAPOLATED, PRIOR_LIMITED = "†", "‡"
CORRECTIONS = {False: "Without reliability correction", True: "With reliability correction"}
METHODS = {"poisson": "Poisson", "abc": "ABC"}
SYMBOLS = {
    "F0": "F₀",
    "F1": "F₁",
    "alpha": "α",
    "beta": "β",
    "gamma": "γ",
    "alpha_1": "α₁",
    "alpha_2": "α₂",
    "beta_1": "β₁",
    "beta_2": "β₂",
    "Gamma_earth": "Γ⊕",
    "zeta_earth": "ζ⊕",
    "eta_earth_sag13": "SAG13 η⊕",
}
_UNITS = {"period": "d", "radius": "R⊕"}


def fixed(value: float, decimals: int = 2) -> str:
    if isnan(value):
        return ABSENT
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def significant(value: float, digits: int = 3) -> str:
    return fixed(value, _decimals(value, digits))


def estimate(median: float, plus: float, minus: float, mark: str = "") -> Estimate:
    """Rounded to two digits of the smaller error, and to the paper's three decimals if that error is under 1."""
    error = min(plus, minus) or max(plus, minus) or median
    decimals = max(_decimals(error, 2), 3 * (abs(error) < 1))
    return Estimate(fixed(median, decimals), fixed(plus, decimals), fixed(minus, decimals), mark)


def quoted(median: float, plus: float, minus: float) -> Estimate:
    """Someone else's numbers, with no more digits than they gave."""
    values = median, plus, minus
    decimals = next((n for n in range(8) if all(round(value, n) == value for value in values)), None)
    if decimals is None:
        return estimate(*values)
    return Estimate(*(fixed(value, decimals) for value in values))


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - floor(log10(abs(value)))) if value and isfinite(value) else 0


def span(limits: Sequence[float], unit: str) -> str:
    return f"{limits[0]:.4g}–{limits[1]:.4g}\N{NO-BREAK SPACE}{unit}"


def region(limits: Mapping[str, Sequence[float]]) -> str:
    return ", ".join(span(limits[axis], unit) for axis, unit in _UNITS.items())


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*parts: object) -> str:
    """The parts that are not empty or false, so that each can carry its own condition."""
    return " ".join(str(part) for part in parts if part)
