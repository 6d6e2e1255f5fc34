"""The grid on which a smooth surface is tabulated.

A smooth surface is its log-odds at the nodes. It is bilinear in ln P and ln MES between them, and level beyond them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from clusterrates.arrays import Array
from clusterrates.vetting.trials import Trials

# Stronger signals than this are all vetted alike, and share the last node.
_GREATEST_MES = 100.0
_DIGITS = 4
_NUMBER = r"(\d+(?:\.\d*)?(?:e[+-]?\d+)?)"
_NAME = re.compile(rf"logit\(P={_NUMBER};MES={_NUMBER}\)")


@dataclass(frozen=True)
class Nodes:
    """Increasing periods (d) and MES, at least two of each. A list of nodes runs through the MES of each period."""

    period: Array
    mes: Array

    @classmethod
    def among(cls, trials: Sequence[Trials], periods: int, strengths: int) -> Nodes:
        """At most this many periods and MES, which span the events and lie closer where the events crowd.

        That resolves a pile-up of false alarms, as at Kepler's orbital period, without being told where it is.
        """
        period = np.concatenate([each.period for each in trials])
        mes = np.concatenate([each.mes for each in trials]).clip(max=_GREATEST_MES)
        weight = np.concatenate([each.total / each.total.sum() for each in trials])
        return cls(_spread(period, weight, periods), _spread(mes, weight, strengths))

    @classmethod
    def named(cls, names: Iterable[str]) -> Nodes | None:
        """The grid whose nodes have exactly these `names`, in any order, or None if there is no such grid."""
        names = set(names)
        positions = [match.groups() for match in map(_NAME.fullmatch, names) if match]
        period, mes = np.array(positions, float).reshape(-1, 2).T
        nodes = cls(np.unique(period[period > 0]), np.unique(mes[mes > 0]))
        is_grid = min(nodes.shape) >= 2 and set(nodes.names) == names
        return nodes if is_grid else None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of periods and of MES."""
        return len(self.period), len(self.mes)

    @property
    def names(self) -> list[str]:
        """Each node's name as a parameter in `vetting_fits.csv`."""
        return [f"logit(P={period:g};MES={mes:g})" for period in self.period for mes in self.mes]

    def interpolation(self, period: Array, mes: Array) -> sparse.csr_array:
        """The matrix (points, nodes) that takes values at the nodes to these periods (d) and MES (points,)."""
        period_index, period_weight = _neighbours(self.period, period)
        mes_index, mes_weight = _neighbours(self.mes, mes)
        node = period_index[:, :, None] * len(self.mes) + mes_index[:, None, :]
        weight = period_weight[:, :, None] * mes_weight[:, None, :]
        return sparse_rows(weight.reshape(-1, 4), node.reshape(-1, 4), len(self.period) * len(self.mes))


def sparse_rows(values: Array, columns: Array, width: int) -> sparse.csr_array:
    """A matrix (rows, width) that has `values` in `columns`, both of shape (rows, entries)."""
    row_starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), row_starts), shape=(len(values), width))


def _spread(values: Array, weight: Array, count: int) -> Array:
    """Equal steps in the mean of two scales that each run from 0 to 1: the logarithm, and the values' rank."""
    counted = (weight > 0) & (values > 0)
    distinct, index = np.unique(values[counted], return_inverse=True)
    if distinct[-1] < 1.01 * distinct[0]:
        return _rounded(distinct[0] * np.array([1, 2]))
    logarithm = np.log(distinct)
    weight = np.bincount(index, weight[counted])
    rank = np.cumsum(weight) - weight / 2
    position = ((logarithm - logarithm[0]) / np.ptp(logarithm) + (rank - rank[0]) / np.ptp(rank)) / 2
    return _rounded(np.exp(np.interp(np.linspace(0, 1, count), position, logarithm)))


def _rounded(nodes: Array) -> Array:
    """Few digits, so that a node's name gives its position exactly."""
    return np.unique([float(f"{node:.{_DIGITS}g}") for node in nodes])


def _neighbours(nodes: Array, values: Array) -> tuple[Array, Array]:
    """The indices of the nodes on either side of each value, and their weights, each of shape (values, 2)."""
    position = np.interp(np.log(values.clip(min=nodes[0])), np.log(nodes), np.arange(len(nodes)))
    below = np.searchsorted(nodes[1:-1], values)
    fraction = position - below
    return np.stack([below, below + 1], axis=-1), np.stack([1 - fraction, fraction], axis=-1)
