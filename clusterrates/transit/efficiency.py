"""The chance that the search recovers a transit of a given expected MES."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import gammainc

from clusterrates.arrays import Array

# The efficiency is linear between these nodes and holds its last value above them.
FIRST_MES, MES_STEP = 19 / 6, 1 / 3
MES_NODES = np.concatenate([[0], FIRST_MES + MES_STEP * np.arange(81)])


class Efficiency(Protocol):
    @property
    def period_breaks(self) -> Array:
        """The periods (d) at which one bin ends and the next begins."""

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        """Efficiency before smearing, with shape (stars, period bins, MES nodes)."""


def gamma_efficiency(mes: Array) -> Array:
    """DR25's efficiency for FGK dwarfs, without vetting (Christiansen 2017, KSCI-19110)."""
    return 0.940 * gammainc(30.87, mes / 0.271)


@dataclass(frozen=True)
class GammaEfficiency:
    """One curve for every star and period."""

    @property
    def period_breaks(self) -> Array:
        return np.empty(0)

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        return np.broadcast_to(gamma_efficiency(MES_NODES), (len(stars), 1, len(MES_NODES)))


@dataclass(frozen=True)
class PerStarEfficiency:
    """The model of Burke & Catanzarite 2017: a base curve by stellar radius, corrected for red noise and transit count.

    `base` has shape (star_radii, nodes), `slope_correction` (long_slopes, short_slopes, nodes) and `coefficients`
    (bins, nodes, 3), where the nodes are MES_NODES without the first.
    """

    star_radii: Array
    base: Array
    long_slopes: Array
    short_slopes: Array
    slope_correction: Array
    period_breaks: Array
    bin_periods: Array
    coefficients: Array

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        base = linear_weights(self.star_radii, stars["radius"].to_numpy().clip(0.1, 1.25)) @ self.base
        long = linear_weights(self.long_slopes, stars["cdpp_slope_long"].to_numpy().clip(-0.55, 0.4))
        short = linear_weights(self.short_slopes, stars["cdpp_slope_short"].to_numpy().clip(-0.8, 1.2))
        correction = np.tensordot(long[:, :, None] * short[:, None, :], self.slope_correction)
        transits = (stars["data_span"] * stars["duty_cycle"]).to_numpy()[:, None] / self.bin_periods
        per_transit, per_correction, constant = np.moveaxis(self.coefficients, -1, 0)
        efficiency = (
            base[:, None] + per_transit * transits[:, :, None] + per_correction * correction[:, None] + constant
        )
        # At high MES the sum is near 2, so it is clipped here, before any vetting loss multiplies it.
        return np.pad(efficiency.clip(0, 1), [(0, 0), (0, 0), (1, 0)])


def linear_weights(nodes: Array, values: Array) -> Array:
    """The (values, nodes) matrix that interpolates linearly between nodes and extrapolates beyond them."""
    below = np.clip(np.searchsorted(nodes, values) - 1, 0, len(nodes) - 2)
    fraction = (values - nodes[below]) / np.diff(nodes)[below]
    weights = np.zeros((len(values), len(nodes)))
    rows = np.arange(len(values))
    weights[rows, below], weights[rows, below + 1] = 1 - fraction, fraction
    return weights
