"""The outcome of a fit's predictive tests: whether the model could have given these candidates, and if not, where."""

import json
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region, describe
from clusterrates.display import Summarized

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The attribute of a posterior that holds its check.
CHECK = "check"
COUNTS, PLANE = "counts", "plane"
# A true model fails this often.
LEAST_P_VALUE = 0.05
# No smaller p-value can be told from the replicas.
_RESOLVED = 0.007


class StellarBins(NamedTuple):
    """In a few ranges of a stellar column: the mean of its `values`, and the `observed` and `expected` candidates."""

    values: Array
    observed: Array
    expected: Array


@dataclass(frozen=True, repr=False, eq=False)
class Check(Summarized):
    """`p_value` is for all the tests together, and `p_values` for each. If the model is true, each is uniform.

    "counts" tests the number in the box that is furthest off, an axis or a stellar column the distribution along it,
    and "plane" that over both axes. `observed` (orbit bins, size bins) holds the candidates between the `edges`,
    weighted as in the fit, and `expected` the fit's mean. `worst` has that box's limits, as positions among the edges.
    """

    p_value: float
    p_values: dict[str, float]
    edges: Points
    observed: Array
    expected: Array
    worst: list[list[int]]
    stellar: dict[str, StellarBins]

    @property
    def passed(self) -> bool:
        """Whether the candidates are like those that the model would give."""
        return self.p_value > LEAST_P_VALUE

    @property
    def worst_box(self) -> Region:
        """The box in which the count is furthest off."""
        ends = zip(self.edges.items(), self.worst, strict=True)
        return {axis: (float(edges[first]), float(edges[last])) for (axis, edges), (first, last) in ends}

    @property
    def worst_counts(self) -> tuple[float, float]:
        """The observed and the expected number in `worst_box`."""
        box = tuple(slice(*ends) for ends in self.worst)
        return float(self.observed[box].sum()), float(self.expected[box].sum())

    @property
    def verdict(self) -> str:
        """One or two sentences, in ASCII."""
        if self.passed:
            return f"The model passes its check ({stated(self.p_value)})."
        failed = [test for test, p_value in self.p_values.items() if p_value <= LEAST_P_VALUE]
        column = min(self.p_values, key=self.p_values.__getitem__)
        if column in self.stellar:
            bins = self.stellar[column]
            worst = (np.abs(bins.observed - bins.expected) / np.sqrt(bins.expected + 1)).argmax()
            place = f"for stars with {column} near {bins.values[worst]:.4g}"
            observed, expected = bins.observed[worst], bins.expected[worst]
        else:
            box = {axis: (float(f"{low:.3g}"), float(f"{high:.3g}")) for axis, (low, high) in self.worst_box.items()}
            place = f"at {describe(box)}"
            observed, expected = self.worst_counts
        return (
            f"The model does not fit ({stated(self.p_value)}; it fails in {', '.join(failed)}). It is furthest off "
            f"{place}, where it expects {expected:,.1f} candidates and {observed:,.1f} are observed."
        )

    @property
    def tests(self) -> list[dict[str, Any]]:
        """For all the tests together and for each: the `test`, its `p_value` and whether it `passed`."""
        return rows_of_tests(self.p_value, self.p_values)

    @property
    def table(self) -> pd.DataFrame:
        """The tests as a table."""
        return pd.DataFrame(self.tests).set_index("test")

    def summary(self) -> tuple[str, pd.DataFrame]:
        """The verdict, and the tests."""
        return self.verdict, self.table.round(3).rename_axis(None)

    def plot(self) -> Figure:
        """A figure of the observed against the expected counts, along each axis and in the plane."""
        from clusterrates.inference.figures.layouts import check_figure

        return check_figure(self)

    def to_json(self) -> str:
        """As text, which a posterior keeps among its attributes."""
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return json.dumps(parts, default=lambda values: [float(f"{value:.6g}") for value in values.ravel()])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of `to_json`."""
        parts = json.loads(text)
        parts["edges"] = {axis: np.array(own) for axis, own in parts["edges"].items()}
        shape = [len(own) - 1 for own in parts["edges"].values()]
        parts |= {name: np.reshape(parts[name], shape) for name in ("observed", "expected")}
        parts["stellar"] = {column: StellarBins(*np.array(own)) for column, own in parts["stellar"].items()}
        return cls(**parts)


def rows_of_tests(p_value: float, p_values: dict[str, float]) -> list[dict[str, Any]]:
    """A row for all the tests together, and one for each."""
    every = {"all": p_value, **p_values}
    return [{"test": test, "p_value": own, "passed": own > LEAST_P_VALUE} for test, own in every.items()]


def stated(p_value: float) -> str:
    """A p-value as text."""
    return f"p < {_RESOLVED:g}" if p_value < _RESOLVED else f"p = {p_value:.2g}"
