"""Whether the surveys of a joint fit could be samples of one population.

If they are, a planet that was found at x came from survey k with the chance η_k(x) / Σ η(x), whatever the population
is. So the test needs no model: it compares each survey's candidates with the share that is due to it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.display import Summarized
from clusterrates.inference.observations import completeness_at, split_candidates
from clusterrates.survey.survey import Survey

# In place of an axis, for the rows of the whole domain.
WHOLE = "all"
LEAST_P_VALUE = 0.01
_BINS = 4
_TRIALS = 2000
_COMPLETENESS_DRAWS = 50


@dataclass(frozen=True, repr=False, eq=False)
class Agreement(Summarized):
    """`table` has a row for each survey in the whole domain, and in each bin along each `axis`, from `low` to `high`.

    It gives the `observed` candidates, those `expected` from the survey's share, and their `scatter`. Every row has
    the test's one `p_value`.
    """

    table: pd.DataFrame

    @property
    def p_value(self) -> float:
        """How often surveys of one population would differ this much."""
        return float(self.table["p_value"].iloc[0])

    @property
    def surveys(self) -> list[str]:
        """The surveys' names."""
        return list(self.table["survey"].unique())

    @property
    def axes(self) -> list[str]:
        """The two axes."""
        return [axis for axis in self.table["axis"].unique() if axis != WHOLE]

    @property
    def verdict(self) -> str:
        """The finding in a few words."""
        if not self.table["scatter"].any():
            return "No candidate is where two surveys overlap"
        if self.p_value <= 1 / _TRIALS:
            return f"The surveys disagree (p < {2 / _TRIALS:g})"
        return f"The surveys {'disagree' if self.p_value < LEAST_P_VALUE else 'agree'} (p = {self.p_value:.2g})"

    def summary(self) -> tuple[str, pd.DataFrame]:
        """The verdict, and each survey's totals."""
        totals = self.table[self.table["axis"] == WHOLE].set_index("survey")[["observed", "expected", "scatter"]]
        return self.verdict, totals.round(1).rename_axis(None)


def agreement_table(survey: Survey, domain: Region, reliability: bool, rng: np.random.Generator) -> pd.DataFrame:
    """The table of an `Agreement`, for a tabulated joint survey."""
    candidates, _ = split_candidates(survey, domain)
    names = list(survey.parts)
    found_by = candidates["survey"].to_numpy()[:, None] == np.array(names, object)
    weights = candidates["reliability"].to_numpy(float) if reliability else np.ones(len(candidates))
    shares = _shares(survey, candidates, None)[0]
    cells, is_in_cell = _cells(candidates, domain)

    observed = (is_in_cell * weights) @ found_by
    expected = (is_in_cell * weights) @ shares
    variance = (is_in_cell * weights) @ (shares * (1 - shares))
    drawn_shares = _shares(survey, candidates, np.arange(_COMPLETENESS_DRAWS))

    def misfit(is_planet: Array, owner: Array) -> float:
        surplus = (is_in_cell * is_planet) @ (owner - shares)
        # The added quarter keeps a cell where almost nothing is due from deciding the test.
        chi_squared = (surplus**2 / (variance + 0.25)).sum(axis=1)
        # The totals have few degrees of freedom, and would drown among the bins.
        return float(_BINS * chi_squared[0] + chi_squared[1:].sum())

    # Each trial keeps the candidates by their reliability, and deals them out under one draw of the completeness.
    as_bad = 0
    for trial in range(_TRIALS):
        is_planet = rng.random(len(weights)) < weights
        running = drawn_shares[trial % len(drawn_shares)].cumsum(axis=1)
        dealt_to = (rng.random((len(weights), 1)) > running[:, :-1]).sum(axis=1)
        as_bad += misfit(is_planet, np.eye(len(names))[dealt_to]) >= misfit(is_planet, found_by)

    scatter = np.sqrt(variance + ((is_in_cell * weights) @ drawn_shares).var(axis=0))
    tables = [
        cells.assign(survey=name, observed=observed[:, k], expected=expected[:, k], scatter=scatter[:, k])
        for k, name in enumerate(names)
    ]
    table = pd.concat(tables, ignore_index=True).assign(p_value=(as_bad + 1) / (_TRIALS + 1))
    return table[["survey", *table.columns.drop("survey")]]


def _shares(survey: Survey, candidates: pd.DataFrame, draws: Array | None) -> Array:
    """Each part's share of the completeness at each candidate, shape (draws, candidates, parts)."""
    by_part = np.broadcast_arrays(*(completeness_at(part, candidates, draws) for part in survey.parts.values()))
    return np.stack(by_part, axis=-1) / np.maximum(np.sum(by_part, axis=0), 1e-300)[..., None]


def _cells(candidates: pd.DataFrame, domain: Region) -> tuple[pd.DataFrame, Array]:
    """The whole domain and then the bins along each axis, and whether each holds each candidate."""
    rows = [(WHOLE, np.nan, np.nan)]
    is_in_cell = [np.ones(len(candidates), bool)]
    for axis, limits in domain.items():
        edges = np.geomspace(*limits, _BINS + 1)
        position = np.searchsorted(edges[1:-1], candidates[axis], side="right")
        rows += [(axis, edges[index], edges[index + 1]) for index in range(_BINS)]
        is_in_cell += [position == index for index in range(_BINS)]
    return pd.DataFrame(rows, columns=["axis", "low", "high"]), np.array(is_in_cell)
