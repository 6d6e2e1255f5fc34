"""The radius valley: the scarcity of planets between the super-Earths and the sub-Neptunes (Fulton et al. 2017)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, Region, reaches_beyond
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, Population, Quantity, Theta
from clusterrates.sampling.parameters import Parameter

PIVOT_PERIOD = 10.0  # d
_POPULATIONS = ("super_earth", "sub_neptune")
# All in ln r: the median and scatter of the prior on the valley's width; how far below the valley the small planets'
# power law begins, and its rounding there; and the width of the cliff.
_USUAL_WIDTH, _WIDTH_SCATTER = 0.12, 0.25
_SMALL_FROM, _ROUNDING = 0.4, 0.1
_CLIFF_WIDTH = 0.09
_HALF_AT_ONE_WIDTH = 0.835
# In Earth radii: where the giants' share is given, and what a domain must pass for their own slopes to be fitted.
_GIANTS_PIVOT, _GIANTS_RESOLVED = 4.0, 6.0
_DENSITY_UNIT = f"{RATE_UNIT} per ln period per ln radius"


class SlopedValley(Population):
    """Two populations in radius, each with its own distribution in period, divided by a valley.

    The valley lies at `valley_radius` × (P / 10 d)^`valley_slope`. There λ per unit ln r has its minimum, which is
    1 − `valley_depth` of the two populations' geometric mean. On either side ln λ climbs to that population's height,
    half of the way within `valley_width` in ln r.

    A height is NAME_height at 10 d, per unit ln P and ln r. Per unit period it goes as
    P^NAME_beta × (1 − exp(−(P / NAME_turnover)^NAME_gamma)).

    Below two thirds of the valley's radius, λ per unit radius goes as r^`small_alpha`. At `cliff_radius` ×
    (P / 10 d)^`cliff_slope` the sub-Neptunes give way to the giants, at `giant_share` of their height. A domain that
    reaches far enough gives the giants further powers of radius and period, `giant_alpha` and `giant_beta`.
    """

    # Its many parameters make each draw dear, and 2,500 of them give a median to 0.025σ.
    share_of_samples = 0.25

    def __init__(self, domain: Region) -> None:
        if tuple(domain) != USUAL_AXES:
            raise InputError(f"The sloped valley needs the axes period and radius, got {' and '.join(domain)}.")
        super().__init__(domain)
        parameters = [
            Parameter("valley_radius", 1.2, 2.6, 1.8, "R_earth", widest=(0.6, 5)),
            Parameter("valley_slope", -0.4, 0.4, -0.05, widest=(-1, 1)),
            Parameter("valley_depth", 0, 1, 0.5),
            Parameter("valley_width", 0.02, 0.7, _USUAL_WIDTH),
        ]
        for population in _POPULATIONS:
            parameters += [
                Parameter(f"{population}_height", 0, 3, 0.2, _DENSITY_UNIT, widest=(0, 1e3)),
                Parameter(f"{population}_beta", -4, 1, -1.0),
                Parameter(f"{population}_turnover", 1, 50, 7.0, "d"),
                Parameter(f"{population}_gamma", 0, 6, 2.0),
            ]
        parameters += [
            Parameter("small_alpha", -6, 12, 0.0),
            Parameter("cliff_radius", 2, 6, 3.1, "R_earth"),
            Parameter("cliff_slope", -0.4, 0.4, 0.0),
            Parameter("giant_share", 0, 1, 0.08),
        ]
        if self.domain["radius"][1] > _GIANTS_RESOLVED:
            parameters += [Parameter("giant_alpha", -8, 3, -2.0), Parameter("giant_beta", -3, 3, -1.0)]
        self.parameters = tuple(parameters)

    def density(self, theta: Theta, period: Array, radius: Array) -> Array:
        """d²f / (dP dr)."""
        log_period, log_radius = np.log(period / PIVOT_PERIOD), np.log(radius)
        below, above = (_log_height(theta, population, period) for population in _POPULATIONS)
        log_valley = np.log(theta["valley_radius"]) + theta["valley_slope"] * log_period
        from_valley = log_radius - log_valley
        widths_away = from_valley * (_HALF_AT_ONE_WIDTH / theta["valley_width"])
        # From 1 in the valley to 0 far from it, much as a Gaussian is.
        squared = widths_away * widths_away
        nearness = 1 / (1 + squared * (1 + squared * (0.5 + squared / 6)))
        # From −1 far below the valley to 1 far above it. Like the nearness, it is level in the valley.
        side = widths_away / np.sqrt(squared + 0.1) * (1 - nearness)
        # 0 near the valley, and below that the distance in ln r past the super-Earths' peak.
        past_peak = -_SMALL_FROM - from_valley
        smallness = (past_peak + np.sqrt(past_peak * past_peak + _ROUNDING**2)) / 2
        log_per_log = side * ((above - below) / 2) + (above + below) / 2 + nearness * np.log1p(-theta["valley_depth"])
        log_per_log -= (theta["small_alpha"] + 1) * smallness

        log_cliff = np.log(theta["cliff_radius"]) + theta["cliff_slope"] * log_period
        # The odds of being beyond the cliff, as a product so that each axis has its own exponentials.
        beyond = np.exp(log_radius / _CLIFF_WIDTH) * np.exp(-log_cliff / _CLIFF_WIDTH)
        giants = theta["giant_share"]
        if "giant_alpha" in theta:
            in_period = giants * np.exp((theta["giant_beta"] + 1) * log_period)
            giants = in_period * (radius / _GIANTS_PIVOT) ** (theta["giant_alpha"] + 1)
        return np.exp(log_per_log) * (1 + giants * beyond) / ((1 + beyond) * (period * radius))

    def log_prior(self, vectors: Array) -> Array:
        """The valley's width is log-normal. Errors in radius leave a narrow, deep valley much like a wide one."""
        width = self.named(vectors)["valley_width"]
        return -0.5 * (np.log(width / _USUAL_WIDTH) / _WIDTH_SCATTER) ** 2 - np.log(width)

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The parameters and the rates, led by the valley's place."""
        reported = super().quantities(vectors, boxes)
        for name in reported.keys() & {"valley_radius", "valley_slope"}:
            reported[name] = replace(reported[name], region={"period": (PIVOT_PERIOD,) * 2}, is_headline=True)
        return reported

    def parameters_in(self, region: Region) -> set[str]:
        """All, outside the domain. Inside it the data fix the rate, whatever a limit does to another parameter."""
        names = super().parameters_in(region)
        is_extrapolated = reaches_beyond({axis: region[axis] for axis in self.domain if axis in region}, self.domain)
        return names if is_extrapolated else {name for name in names if name.endswith("_height")}


def _log_height(theta: Theta, population: str, period: Array) -> Array:
    """ln of a population's height, per unit ln P and ln r."""

    def turnover(at: Array | float) -> Array:
        return -np.expm1(-((at / theta[f"{population}_turnover"]) ** theta[f"{population}_gamma"]))

    power_law = (theta[f"{population}_beta"] + 1) * np.log(period / PIVOT_PERIOD)
    return power_law + np.log(theta[f"{population}_height"] * turnover(period) / turnover(PIVOT_PERIOD))
