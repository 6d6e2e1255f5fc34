"""What a fit of systems predicts beside what is observed, and whether the two agree."""

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.display import Summarized
from clusterrates.inference.check import LEAST_P_VALUE, rows_of_tests, stated
from clusterrates.inference.summaries import LEVELS
from clusterrates.inference.systems.statistics import MULTIPLICITY, Observed, bin_edges, positions
from clusterrates.populations.systems import Systems

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The attribute of a posterior that holds its Architectures.
SYSTEMS = "systems"
_GALLERY_SYSTEMS = 24
# A generator's systems may be empty, and may come in any order. One for the gallery is picked from so many.
_PICKED_FROM = 200


@dataclass(frozen=True, repr=False, eq=False)
class Architectures(Summarized):
    """`histograms` has a row for each bin of each `statistic`: its `low` and `high` edge, and its counts.

    `observed` is weighted by reliability, and NaN for what was not measured. `predicted`, `plus` and `minus` are the
    median and the distances to the 68% limits in simulated surveys, and so include the scatter by chance. `p_values`
    has the share of those surveys that are further off than the real one. `gallery` has the planets of a few systems.
    """

    histograms: pd.DataFrame
    p_values: dict[str, float]
    gallery: pd.DataFrame

    @property
    def multiplicities(self) -> pd.DataFrame:
        """The stars with 1, 2, 3, 4, and 5 or more candidates."""
        rows = self.histograms[self.histograms["statistic"] == MULTIPLICITY]
        counts = rows[["observed", "predicted", "plus", "minus"]]
        return counts.set_axis(pd.RangeIndex(1, len(rows) + 1, name="candidates_per_star"))

    @property
    def p_value(self) -> float:
        """For all the statistics together, by Bonferroni's bound."""
        return min(1.0, len(self.p_values) * min(self.p_values.values()))

    @property
    def passed(self) -> bool:
        """Whether the candidates are like those that the model would give."""
        return self.p_value > LEAST_P_VALUE

    @property
    def verdict(self) -> str:
        """One or two sentences, in ASCII."""
        if self.passed:
            return f"The systems pass their check ({stated(self.p_value)})."
        failed = [name for name, own in self.p_values.items() if own * len(self.p_values) <= LEAST_P_VALUE]
        rows = self.histograms[self.histograms["statistic"].isin(failed)]
        off = (rows["observed"] - rows["predicted"]).abs() / np.sqrt(rows["predicted"] + 1)
        worst = rows.loc[off.idxmax()]
        return (
            f"The systems do not fit ({stated(self.p_value)}; they fail in {', '.join(failed)}). They are furthest off "
            f"at a {worst['statistic'].replace('_', ' ')} of {worst['low']:.3g} to {worst['high']:.3g}, where "
            f"{worst['predicted']:,.0f} are expected and {worst['observed']:,.1f} observed."
        )

    @property
    def tests(self) -> list[dict[str, Any]]:
        """For all the statistics together and for each: the `test`, its `p_value` and whether it `passed`."""
        return rows_of_tests(self.p_value, self.p_values)

    def summary(self) -> tuple[str, pd.DataFrame]:
        """The verdict, and the multiplicities."""
        return self.verdict, self.multiplicities.round(1)

    def plot(self) -> Figure:
        """A figure of each statistic's observed against its predicted counts."""
        from clusterrates.inference.figures.layouts import architectures_figure

        return architectures_figure(self)

    def to_json(self) -> str:
        """As text, which a posterior keeps among its attributes."""
        tables = {"histograms": self.histograms.to_dict("list"), "gallery": self.gallery.to_dict("list")}
        return json.dumps({**tables, "p_values": self.p_values})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of `to_json`."""
        parts = json.loads(text)
        return cls(pd.DataFrame(parts["histograms"]), parts["p_values"], pd.DataFrame(parts["gallery"]))


def compare_architectures(
    model: Systems, vectors: Array, observed: Observed, predicted: Array, rng: np.random.Generator
) -> Architectures:
    """The comparison, given a simulation's counts (draws, bins) for each of the posterior's vectors."""
    edges = bin_edges(model.domain)
    lower, median, upper = np.quantile(predicted, [LEVELS[name] for name in ("lower_68", "median", "upper_68")], axis=0)
    bins = [(name, low, high) for name, own in edges.items() for low, high in pairwise(own)]
    table = pd.DataFrame(bins, columns=["statistic", "low", "high"])
    table = table.assign(observed=observed.mean, predicted=median, plus=upper - median, minus=median - lower)

    # Anscombe's transform gives every count a scatter of about 1/2 by chance, however small it is.
    simulated, real = (
        np.sqrt(counts + 3 / 8) for counts in (predicted, rng.choice(observed.resamples, len(predicted)))
    )
    centre, variance = simulated.mean(axis=0), np.maximum(simulated.var(axis=0), 0.01)
    simulated_off, real_off = ((own - centre) ** 2 / variance for own in (simulated, real))
    p_values = {
        name: float(np.mean(simulated_off[:, place].sum(axis=1) >= real_off[:, place].sum(axis=1)))
        for name, place in positions(edges).items()
        if not np.isnan(observed.mean[place]).any()
    }
    return Architectures(table, p_values, _gallery(model, vectors[:_GALLERY_SYSTEMS], rng))


def _gallery(model: Systems, vectors: Array, rng: np.random.Generator) -> pd.DataFrame:
    """One host's planets for each vector, in the columns of `Planets`."""
    systems = []
    for number, vector in enumerate(vectors):
        planets = model.planets(model.values(vector), _PICKED_FROM, rng)
        if planets is not None and len(planets.system):
            table = pd.DataFrame(planets._asdict(), dtype=float)
            systems.append(table[planets.system == rng.choice(np.unique(planets.system))].assign(system=number))
    return pd.concat(systems, ignore_index=True).round(4)
