"""Detection efficiency: the chance that a search recovers a transit of a given expected MES."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# A curve of any other mission is tabulated at this many values of MES, up to where it has levelled off.
_CURVE_NODES = 127
_LEVEL = 1e-3


@dataclass(frozen=True)
class MesGrid:
    """The MES at which an efficiency is tabulated: 0, and then `count` values `step` apart, starting at `first`.

    Nothing is detected at or below `first`. The efficiency is linear between nodes and holds its last value above them.
    """

    first: float
    step: float
    count: int

    @property
    def nodes(self) -> Array:
        """The values of MES, with shape (count + 1,)."""
        return np.concatenate([[0], self.first + self.step * np.arange(self.count)])


class Efficiency(Protocol):
    """A detection efficiency, which may differ from star to star and between bins of period."""

    @property
    def mes_grid(self) -> MesGrid:
        """Where it is tabulated."""

    @property
    def period_breaks(self) -> Array:
        """The periods (d) at which one bin ends and the next begins, with shape (period bins - 1,)."""

    @property
    def star_columns(self) -> tuple[str, ...]:
        """The columns of the star table that `at_nodes` reads."""

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        """The efficiency before smearing, from 0 to 1, with shape (stars, period bins, MES nodes)."""


@dataclass(frozen=True)
class EfficiencyCurve:
    """One efficiency for every star and period. `curve` takes an array of expected MES, and must pickle."""

    curve: Callable[[Array], Array]
    mes_grid: MesGrid

    @classmethod
    def of(cls, curve: Callable[[Array], Array]) -> EfficiencyCurve:
        """The efficiency of a function that rises from 0, and levels off at an MES under 1,000."""
        mes = np.arange(1.0, 2001.0)
        chance = np.asarray(curve(mes), float)
        if chance.shape != mes.shape or not ((chance >= 0) & (chance <= 1)).all() or not chance.any():
            raise InputError("expected an efficiency that gives a chance from 0 to 1 for each of an array of MES")
        last_change = mes[np.abs(chance - chance[-1]) > _LEVEL * chance.max()].max(initial=0)
        if last_change > 1000:
            raise InputError("expected an efficiency that levels off at an MES under 1,000")
        # In powers of two, since each grid has its own compiled sum.
        step = 2 ** np.ceil(np.log2(max(last_change + 2, 16) / _CURVE_NODES))
        return cls(curve, MesGrid(float(step), float(step), _CURVE_NODES))

    @property
    def period_breaks(self) -> Array:
        """Empty, as all periods share one bin."""
        return np.empty(0)

    @property
    def star_columns(self) -> tuple[str, ...]:
        """Empty, as all stars share one curve."""
        return ()

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        """The curve, with shape (stars, 1, MES nodes)."""
        efficiency = self.curve(self.mes_grid.nodes)
        return np.broadcast_to(efficiency, (len(stars), 1, len(efficiency)))


def linear_weights(nodes: Array, values: Array) -> Array:
    """The (values, nodes) matrix that interpolates linearly between increasing nodes, and extrapolates beyond them."""
    below = np.clip(np.searchsorted(nodes, values) - 1, 0, len(nodes) - 2)
    fraction = (values - nodes[below]) / np.diff(nodes)[below]
    weights = np.zeros((len(values), len(nodes)))
    rows = np.arange(len(values))
    weights[rows, below] = 1 - fraction
    weights[rows, below + 1] = fraction
    return weights
