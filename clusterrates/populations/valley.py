"""The radius valley: the scarcity of planets between the super-Earths and the sub-Neptunes (Fulton et al. 2017)."""

from collections.abc import Mapping

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, Region, reaches_beyond
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, Population, Quantity, Theta
from clusterrates.sampling.parameters import Parameter

PIVOT_PERIOD = 10.0  # d
# The valley's slope is that between these periods (d), which lie evenly about the pivot in the logarithm.
_SLOPE_PERIODS = (5.0, 20.0)
_POPULATIONS = ("super_earth", "sub_neptune")
# The medians of the log-normal priors, and the σ of their logarithms.
_LOG_NORMALS = {
    "dip_width": (0.15, 0.25),
    "cliff_over_dip": (1.55, 0.08),
    "super_earth_turnover": (7.0, 0.5),
    "sub_neptune_turnover": (7.0, 0.5),
}
# In ln r: how far below the dip the small planets' power law begins, and its rounding there.
_SMALL_FROM, _ROUNDING = 0.4, 0.1
# In ln r: the width of the cliff, and how far above the dip the sub-Neptunes' height is taken.
_CLIFF_WIDTH, _PEAK_ABOVE = 0.09, 0.28
# In Earth radii: where the giants' share is given, and what a domain must pass for their own slopes to be fitted.
_GIANTS_PIVOT, _GIANTS_RESOLVED = 4.0, 6.0
# The minimum is sought at this many places, within this many of the dip's widths.
_SEARCH_NODES, _SEARCH_REACH = 33, 1.6
_DENSITY_UNIT = f"{RATE_UNIT} per ln period per ln radius"


class SlopedValley(Population):
    """Two populations in radius, each with its own distribution in period, divided by a valley.

    Per unit ln P and ln r, a population has the rate NAME_height at 10 d. Per unit period it goes as
    P^NAME_beta × (1 − exp(−(P / NAME_turnover)^NAME_gamma)). One gives way to the other along the line
    `dip_radius` × (P / 10 d)^`dip_slope`. There λ dips to 1 − `dip_depth` of their geometric mean, over about
    `dip_width` in ln r to either side.

    Below two thirds of that radius, λ per unit radius goes as r^`small_alpha`. At `cliff_radius` ×
    (P / 10 d)^`cliff_slope` the sub-Neptunes give way to the giants, at `giant_share` of their height. A domain that
    reaches far enough gives the giants further powers of radius and period, `giant_alpha` and `giant_beta`.

    The valley is the minimum of λ per unit ln r, which lies off the dip's centre towards the rarer population. It is
    reported as `valley_radius` at 10 d, and `valley_slope`, which is d ln r / d ln P between 5 and 20 d.
    """

    # Its many parameters make each draw dear, and 2,500 of them give a median to 0.025σ.
    share_of_samples = 0.25
    finest_detail = 0.02

    def __init__(self, domain: Region) -> None:
        if tuple(domain) != USUAL_AXES:
            raise InputError(f"The sloped valley needs the axes period and radius, got {' and '.join(domain)}.")
        super().__init__(domain)
        parameters = [
            Parameter("dip_radius", 1.2, 2.6, 1.8, "R_earth", widest=(0.6, 5)),
            Parameter("dip_slope", -0.4, 0.4, -0.05, widest=(-1, 1)),
            Parameter("dip_depth", 0, 1, 0.5),
            Parameter("dip_width", 0.02, 0.9, 0.15),
        ]
        for population in _POPULATIONS:
            parameters += [
                Parameter(f"{population}_height", 0, 3, 0.2, _DENSITY_UNIT, widest=(0, 1e3)),
                Parameter(f"{population}_beta", -4, 1, -1.0),
                Parameter(f"{population}_turnover", 0.3, 100, 7.0, "d"),
                Parameter(f"{population}_gamma", 0, 6, 2.0),
            ]
        parameters += [
            Parameter("small_alpha", -8, 20, 0.0),
            Parameter("cliff_radius", 0.5, 10, 2.8, "R_earth"),
            Parameter("cliff_slope", -0.4, 0.4, 0.0),
            Parameter("giant_share", 0, 1, 0.08),
        ]
        if self.domain["radius"][1] > _GIANTS_RESOLVED:
            parameters += [Parameter("giant_alpha", -8, 3, -2.0), Parameter("giant_beta", -3, 3, -1.0)]
        self.parameters = tuple(parameters)

    def density(self, theta: Theta, period: Array, radius: Array) -> Array:
        """d²f / (dP dr)."""
        log_period, log_radius = np.log(period / PIVOT_PERIOD), np.log(radius)
        log_dip = np.log(theta["dip_radius"]) + theta["dip_slope"] * log_period
        log_cliff = np.log(theta["cliff_radius"]) + theta["cliff_slope"] * log_period
        below, at_peak = (_log_height(theta, population, period) for population in _POPULATIONS)
        # The sub-Neptunes' height is their rate at their peak, which the cliff has begun to cut into.
        above = at_peak + np.logaddexp(0, (log_dip + _PEAK_ABOVE - log_cliff) / _CLIFF_WIDTH)
        middle = (below + above) / 2
        log_floor = np.log1p(-theta["dip_depth"]) + (below + at_peak) / 2

        from_dip = log_radius - log_dip
        widths_away = from_dip / theta["dip_width"]
        squared = widths_away * widths_away
        # From 1 in the dip to 0 far from it, much as exp(−squared) is, and several times as fast.
        nearness = 1 / (1 + squared * (1 + squared * (0.5 + squared / 6)))
        # From −1 far below the dip to 1 far above it.
        side = widths_away / np.sqrt(squared + 0.5)
        # 0 near the dip, and below that the distance in ln r past the super-Earths' peak.
        past_peak = -_SMALL_FROM - from_dip
        smallness = (past_peak + np.sqrt(past_peak * past_peak + _ROUNDING**2)) / 2
        log_per_log = middle + side * (above - middle) + nearness * (log_floor - middle)
        log_per_log -= (theta["small_alpha"] + 1) * smallness

        # The odds of being beyond the cliff, as a product so that each axis has its own exponentials.
        beyond = np.exp(log_radius / _CLIFF_WIDTH) * np.exp(-log_cliff / _CLIFF_WIDTH)
        giants = theta["giant_share"] * np.exp(at_peak - above)
        if "giant_alpha" in theta:
            in_period = giants * np.exp((theta["giant_beta"] + 1) * log_period)
            giants = in_period * (radius / _GIANTS_PIVOT) ** (theta["giant_alpha"] + 1)
        return np.exp(log_per_log) * (1 + giants * beyond) / ((1 + beyond) * (period * radius))

    def log_prior(self, vectors: Array) -> Array:
        """Log-normal factors for what the data fix poorly, such as a narrow, deep dip against a wide one."""
        theta = self.named(vectors)
        values = {**theta, "cliff_over_dip": theta["cliff_radius"] / theta["dip_radius"]}
        terms = [
            -0.5 * (np.log(values[name] / median) / scatter) ** 2 - np.log(values[name])
            for name, (median, scatter) in _LOG_NORMALS.items()
        ]
        # The Jacobian keeps the dip's own prior flat, since the cliff's is relative to it.
        return np.sum(terms, axis=0) - np.log(theta["dip_radius"])

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """The valley, and then the parameters and the rates."""
        shorter, longer = (self.valley(vectors, period) for period in _SLOPE_PERIODS)
        slope = np.log(longer / shorter) / np.log(_SLOPE_PERIODS[1] / _SLOPE_PERIODS[0])
        at_pivot = {"period": (PIVOT_PERIOD, PIVOT_PERIOD)}
        valley = {
            "valley_radius": Quantity(self.valley(vectors, PIVOT_PERIOD), "R_earth", at_pivot, is_headline=True),
            "valley_slope": Quantity(slope, "", {"period": _SLOPE_PERIODS}, is_headline=True),
        }
        return valley | super().quantities(vectors, boxes)

    def valley(self, vectors: Array, period: float) -> Array:
        """The valley's radius (Earth radii) at a period (d), shape vectors.shape[:-1].

        Where one population swamps the other and leaves no minimum, it is where the density is flattest.
        """
        theta = self.named(vectors, 1)
        log_dip = np.log(theta["dip_radius"]) + theta["dip_slope"] * np.log(period / PIVOT_PERIOD)
        log_radius = log_dip + theta["dip_width"] * np.linspace(-_SEARCH_REACH, _SEARCH_REACH, _SEARCH_NODES)
        rise = np.diff(np.log(self.density(theta, np.asarray(period), np.exp(log_radius))) + log_radius)
        between = (log_radius[..., 1:] + log_radius[..., :-1]) / 2
        # The slope rises through zero at a minimum. Where it never does, take the place where it comes nearest.
        before, after = rise[..., :-1], rise[..., 1:]
        share = np.clip(before / (before - after), 0, 1)
        remoteness = np.abs(before + share * (after - before)) + (after <= before)
        place = between[..., :-1] + share * np.diff(between)
        return np.exp(np.take_along_axis(place, remoteness.argmin(axis=-1, keepdims=True), -1)[..., 0])

    def parameters_in(self, region: Region) -> set[str]:
        """All, outside the domain. Inside it the data fix the rate, whatever a limit does to the shape far off."""
        names = super().parameters_in(region)
        is_extrapolated = reaches_beyond({axis: region[axis] for axis in self.domain if axis in region}, self.domain)
        return names if is_extrapolated else {name for name in names if name.startswith("dip_") or "height" in name}


def _log_height(theta: Theta, population: str, period: Array) -> Array:
    """ln of a population's height, per unit ln P and ln r."""

    def turnover(at: Array | float) -> Array:
        return -np.expm1(-((at / theta[f"{population}_turnover"]) ** theta[f"{population}_gamma"]))

    power_law = (theta[f"{population}_beta"] + 1) * np.log(period / PIVOT_PERIOD)
    return power_law + np.log(theta[f"{population}_height"] * turnover(period) / turnover(PIVOT_PERIOD))
