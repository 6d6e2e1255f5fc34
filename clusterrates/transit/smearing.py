"""MES smearing: a transit off the star's centre has only a share u of the central MES, with u ~ Beta(a, b)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc

from clusterrates.arrays import Array


@dataclass(frozen=True)
class Smearing:
    """The distribution of u, as a function of one column of the star table.

    Attributes:
        star_column: The column that sets a and b.
        nodes: Two or more increasing values of it. A star's smearing is interpolated between them, and held beyond.
        beta_shape: Gives a and b for an array of the column's values. It must pickle.
    """

    star_column: str
    nodes: tuple[float, ...]
    beta_shape: Callable[[Array], tuple[Array, Array]]

    def position(self, stars: pd.DataFrame) -> Array:
        """Each star's fractional index among `nodes`, with shape (stars,)."""
        return np.interp(stars[self.star_column], self.nodes, np.arange(len(self.nodes)))

    def matrices(self, mes: Array) -> Array:
        """S, with shape (nodes, MES nodes, MES nodes), for MES nodes that start at 0.

        For any G that is linear between MES nodes, the mean of G(u × mes[j]) is exactly S[node, j] @ G(mes).
        """
        a, b = self.beta_shape(np.array(self.nodes)[:, None])
        row, column = np.tril_indices(len(mes), -1)
        central_mes = mes[row]
        knot = mes[column]

        # G is a sum of ramps max(0, u × central_mes - knot), and the mean of a ramp has a closed form.
        least_share = knot / central_mes
        chance_past_knot = betainc(b, a, 1 - least_share)
        mean_mes_past_knot = central_mes * a / (a + b) * betainc(b, a + 1, 1 - least_share)
        mean_ramp = np.zeros((len(self.nodes), len(mes), len(mes)))
        mean_ramp[:, row, column] = mean_mes_past_knot - knot * chance_past_knot

        # The weight of a node is the mean of its hat function, which is a second difference of ramps.
        weight_above_node = -np.diff(mean_ramp) / np.diff(mes)
        return -np.diff(weight_above_node, prepend=1, append=0)
