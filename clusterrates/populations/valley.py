"""The radius valley: the scarcity of planets between the super-Earths and the sub-Neptunes (Fulton et al. 2017)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, Region
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, Population, Quantity, Theta
from clusterrates.sampling.parameters import Parameter

PIVOT_PERIOD = 10.0  # d
_PIVOT_RADIUS = 2.0  # Earth radii
# The valley's slope is that between these two periods (d), which lie evenly about the pivot in the logarithm.
_SLOPE_PERIODS = (5.0, 20.0)
_PEAKS = {
    # The lowest, highest and starting radius (Earth radii), and the widest limits.
    "super_earth": ((0.6, 1.8, 1.3), (0.3, 1.8)),
    "sub_neptune": ((1.8, 3.5, 2.4), (1.8, 6.0)),
}
_DENSITY_UNIT = f"{RATE_UNIT} per ln period"
_SEARCH_NODES = 41


class SlopedValley(Population):
    """Two log-normal peaks in radius, and a power law in radius for the planets that lie outside both.

    Each peak has its own distribution in period, which turns over at short periods, and its centre moves as a power of
    the period. The other planets have the sub-Neptunes' distribution in period, times a power of their own. Each
    NAME_rate is per unit ln period at 10 d, and `other_rate` is also per unit ln radius, at 2 Earth radii.

    The valley is the minimum of λ per unit ln radius between the peaks. It is reported as `valley_radius` at 10 d and
    `valley_slope`, d ln r / d ln P, with `valley_depth`, which is 1 less the minimum over the lower peak.
    """

    def __init__(self, domain: Region) -> None:
        if tuple(domain) != USUAL_AXES:
            raise InputError(f"The sloped valley needs the axes period and radius, got {' and '.join(domain)}.")
        super().__init__(domain)
        parameters = []
        for peak, (radii, widest) in _PEAKS.items():
            parameters += [
                Parameter(f"{peak}_rate", 0, 2, 0.08, _DENSITY_UNIT, widest=(0, 1e3)),
                Parameter(f"{peak}_radius", *radii, "R_earth", widest=widest),
                Parameter(f"{peak}_drift", -0.5, 0.5, -0.05),
                Parameter(f"{peak}_width", 0.05, 0.8, 0.2),
                Parameter(f"{peak}_beta", -4, 1, -1.0),
                Parameter(f"{peak}_turnover", 1, 50, 8.0, "d"),
                Parameter(f"{peak}_gamma", 0, 6, 2.0),
            ]
        parameters += [
            Parameter("other_rate", 0, 1, 0.02, f"{_DENSITY_UNIT} per ln radius", widest=(0, 1e3)),
            Parameter("other_alpha", -5, 2, -2.0),
            Parameter("other_beta", -3, 3, -0.3),
        ]
        self.parameters = tuple(parameters)

    def density(self, theta: Theta, period: Array, radius: Array) -> Array:
        """The sum of the three."""
        log_period = np.log(period / PIVOT_PERIOD)
        log_radius = np.log(radius)
        in_period = {peak: _period_factor(theta, peak, period) / period for peak in _PEAKS}

        other_in_period = theta["other_rate"] * in_period["sub_neptune"] * np.exp(theta["other_beta"] * log_period)
        per_log_radius = other_in_period * (radius / _PIVOT_RADIUS) ** (theta["other_alpha"] + 1)
        for peak in _PEAKS:
            centre = np.log(theta[f"{peak}_radius"]) + theta[f"{peak}_drift"] * log_period
            width = theta[f"{peak}_width"]
            height = theta[f"{peak}_rate"] * in_period[peak] / (np.sqrt(2 * np.pi) * width)
            per_log_radius = per_log_radius + height * np.exp((log_radius - centre) ** 2 * (-0.5 / width**2))
        return per_log_radius / radius

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The valley, and then the parameters and rates."""
        radius, depth = self.valley(vectors, PIVOT_PERIOD)
        shorter, longer = (self.valley(vectors, period)[0] for period in _SLOPE_PERIODS)
        slope = np.log(longer / shorter) / np.log(_SLOPE_PERIODS[1] / _SLOPE_PERIODS[0])
        at_pivot = {"period": (PIVOT_PERIOD, PIVOT_PERIOD)}
        valley = {
            "valley_radius": Quantity(radius, "R_earth", at_pivot),
            "valley_slope": Quantity(slope, "", {"period": _SLOPE_PERIODS}),
            "valley_depth": Quantity(depth, "", at_pivot),
        }
        headlines = {name: replace(quantity, is_headline=True) for name, quantity in valley.items()}
        return headlines | super().quantities(vectors, boxes)

    def parameters_in(self, region: Region) -> set[str]:
        """Only the peaks' places and widths. A limit on another parameter changes little where there are data."""
        is_extrapolated = any(
            low < self.domain[axis][0] or high > self.domain[axis][1]
            for axis, (low, high) in region.items()
            if axis in self.domain
        )
        names = super().parameters_in(region)
        return names if is_extrapolated else {name for name in names if name.endswith(("_radius", "_width", "_drift"))}

    def valley(self, vectors: Array, period: float) -> tuple[Array, Array]:
        """The valley's radius (Earth radii) and depth at a period (d), each of shape vectors.shape[:-1].

        Where the peaks merge and leave no minimum, the depth is 0, and the radius is where the density is flattest.
        """
        theta = self.named(vectors, 1)
        first, last = (
            np.log(theta[f"{peak}_radius"]) + theta[f"{peak}_drift"] * np.log(period / PIVOT_PERIOD) for peak in _PEAKS
        )
        log_radius = first + (last - first) * np.linspace(0, 1, _SEARCH_NODES)
        per_log = self.density(theta, np.asarray(period), np.exp(log_radius)) * np.exp(log_radius)
        rise = np.diff(np.log(per_log))
        between = (log_radius[..., 1:] + log_radius[..., :-1]) / 2
        # The slope rises through zero at a minimum. Where it does not, take the place where it comes nearest.
        before, after = rise[..., :-1], rise[..., 1:]
        share = np.clip(before / (before - after), 0, 1)
        remoteness = np.where(after > before, np.abs(before + share * (after - before)), np.inf)
        best = np.where(np.isfinite(remoteness).any(axis=-1), remoteness.argmin(axis=-1), _SEARCH_NODES // 2)[..., None]
        place = between[..., :-1] + share * np.diff(between)

        highest_before = np.maximum.accumulate(per_log, axis=-1)
        highest_after = np.maximum.accumulate(per_log[..., ::-1], axis=-1)[..., ::-1]
        depth = 1 - (per_log / np.minimum(highest_before, highest_after)).min(axis=-1)
        return np.exp(np.take_along_axis(place, best, -1)[..., 0]), depth


def _period_factor(theta: Theta, peak: str, period: Array) -> Array:
    """P^(beta + 1) (1 − exp(−(P / turnover)^gamma)), the distribution per unit ln P, scaled to 1 at 10 d."""

    def turnover(at: Array | float) -> Array:
        return -np.expm1(-((at / theta[f"{peak}_turnover"]) ** theta[f"{peak}_gamma"]))

    return (period / PIVOT_PERIOD) ** (theta[f"{peak}_beta"] + 1) * turnover(period) / turnover(PIVOT_PERIOD)
