"""Numbers and lists in words."""

import re
from collections.abc import Iterable, Sequence
from math import floor, isfinite, isnan, log10

from clusterrates.report.blocks import Estimate

ABSENT = "–"
CORRECTIONS = {False: "Without reliability correction", True: "With reliability correction"}
ONE_FIT = {True: "With every candidate a planet"}
METHODS = {"poisson": "Poisson", "abc": "ABC"}
# Beyond these, a number is written with a power of ten.
_MOST_DECIMALS = 6
_LARGEST_PLAIN = 1e7
_MOST_DIGITS = 10
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = {raised: plain for plain, raised in _RAISED.items()}


def fixed(value: float, decimals: int = 2) -> str:
    """To this many decimals. A huge number has three digits and a power of ten, and NaN is a dash."""
    if isnan(value):
        return ABSENT
    if isfinite(value) and abs(value) >= _LARGEST_PLAIN:
        return _with_power_of_ten(value, 3)
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def significant(value: float, digits: int = 3) -> str:
    """To this many significant digits, however small or large."""
    decimals = _decimals(value, digits)
    if decimals > _MOST_DECIMALS or (isfinite(value) and abs(value) >= _LARGEST_PLAIN):
        return _with_power_of_ten(value, digits)
    return fixed(value, decimals)


def estimate(median: float, plus: float, minus: float, mark: str = "") -> Estimate:
    """Rounded to two digits of the smaller error, and to the paper's three decimals if that error is under 1."""
    precision = min((error for error in (plus, minus) if error > 0), default=abs(median))
    decimals = _decimals(precision, 2)
    if precision < 1:
        decimals = max(decimals, 3)
    if decimals <= _MOST_DECIMALS and max(abs(median), plus, minus) < _LARGEST_PLAIN:
        return Estimate(fixed(median, decimals), fixed(plus, decimals), fixed(minus, decimals), mark)
    digits = _power_of_ten(median) - _power_of_ten(precision) + 2
    digits = min(max(digits, 2), _MOST_DIGITS)
    return Estimate(significant(median, digits), significant(plus, 2), significant(minus, 2), mark)


def quoted(median: float, plus: float, minus: float) -> Estimate:
    """Someone else's numbers, with no more digits than they gave."""
    values = (median, plus, minus)
    for decimals in range(_MOST_DECIMALS + 1):
        if all(round(value, decimals) == value for value in values):
            return Estimate(fixed(median, decimals), fixed(plus, decimals), fixed(minus, decimals))
    return estimate(*values)


def as_typed(number: str) -> str:
    """One of these numbers as a program would read it: "−1.2×10⁻⁷" becomes "-1.2e-7"."""
    plain = number.replace("×10", "e").translate(_LOWERED).replace(",", "").replace("∞", "inf")
    return re.sub("[−–]", "-", plain)


def _power_of_ten(value: float) -> int:
    return floor(log10(abs(value))) if value != 0 and isfinite(value) else 0


def _decimals(value: float, digits: int) -> int:
    """How many decimals show this many significant digits of the value."""
    return max(0, digits - 1 - _power_of_ten(value)) if value != 0 else 0


def _with_power_of_ten(value: float, digits: int) -> str:
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa.replace('-', '−')}×10{str(int(power)).translate(_RAISED)}"


def span(limits: Sequence[float]) -> str:
    """A range, such as "0.75–2.5"."""
    return "–".join(f"{float(f'{limit:.4g}'):g}" for limit in limits)


def score_cut(cut: float) -> str:
    """A score cut in words, to follow "with"."""
    return f"score cut {cut:g}" if cut else "no score cut"


def method(name: str) -> str:
    """A built-in method in words. A user's estimator keeps its name."""
    return METHODS.get(name, name)


def yes_or_no(answer: bool) -> str:
    """A flag in words."""
    return "yes" if answer else "no"


def listed(names: Iterable[str]) -> str:
    """One or more names, as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*parts: str) -> str:
    """The parts that are not empty, as one paragraph."""
    return " ".join(part for part in parts if part)
