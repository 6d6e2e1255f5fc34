"""All that a simulated survey depends on, other than its stars and its planets' rate."""

from dataclasses import dataclass, field, replace

import numpy as np

from clusterrates.config.effects import Effects

# Kepler's search.
MES_THRESHOLD = 7.1
FEWEST_TRANSITS = 3
FIRST_CADENCE = 131.5  # BKJD
MISSION_SPAN = 1458.93  # d


@dataclass(frozen=True)
class Conditions:
    """How the search and its impostors behave. docs/simulation.md says which real events each number comes from."""

    # The measured MES of a strong signal over the expected one: its median, and the scatter of its logarithm.
    template_match: float = 0.885
    match_scatter: float = 0.10
    # A second statistic, which differs from the MES by this much, must reach the threshold too.
    second_opinion: float = 0.7
    # The share of signals that are lost at any strength.
    vetoed: float = 0.06
    # The share of the error from an unknown impact parameter that a transit fit leaves in the radius.
    impact_left: float = 0.65
    # The scatter of the logarithm of a fitted duration, times the MES.
    duration_error: float = 0.75
    # The MES that a false alarm's fitted radius implies, over its own: the median, and the scatter of its logarithm.
    alarm_depth: float = 1.02
    alarm_depth_scatter: float = 0.3
    # False alarms a star in the observed search, and the scale and index of their Pareto tail in MES.
    alarms_per_star: float = 1_620 / 57_015
    alarm_mes_scale: float = 5.5
    alarm_mes_index: float = 3.4
    # The share of them that the spacecraft's 372-day orbit causes, and the longest period (d) of aligned glitches.
    orbit_alarms: float = 0.22
    longest_alarm: float = 740.0
    # The Beta distribution of false-positive probabilities: most are tiny, and the mean is 0.075.
    fpp_shape: tuple[float, float] = (0.11, 1.35)
    binaries_per_star: float = 300 / 57_015
    # In σ of the traits behind the metrics: how much worse than usual transits look, and false alarms.
    transit_looks: float = 0.0
    alarm_looks: float = 0.0

    def varied(self, rng: np.random.Generator) -> Conditions:
        """The conditions of another mission like this one, so that a calibration rests on no one choice of them."""
        changes = {name: getattr(self, name) * rng.uniform(1 - share, 1 + share) for name, share in _VARIED.items()}
        looks = {name: getattr(self, name) + rng.uniform(-0.15, 0.15) for name in ("transit_looks", "alarm_looks")}
        fpp_shape = (self.fpp_shape[0] * rng.uniform(0.7, 1.3), self.fpp_shape[1])
        return replace(self, **changes, **looks, fpp_shape=fpp_shape)


# By how much of itself each condition varies to either side.
_VARIED = {
    "template_match": 0.015,
    "match_scatter": 0.2,
    "second_opinion": 0.2,
    "vetoed": 0.2,
    "impact_left": 0.2,
    "alarm_depth": 0.12,
    "alarm_depth_scatter": 0.4,
    "alarms_per_star": 0.3,
    "alarm_mes_scale": 0.2,
    "alarm_mes_index": 0.1,
    "orbit_alarms": 0.4,
    "longest_alarm": 0.05,
    "binaries_per_star": 0.5,
}


@dataclass(frozen=True)
class World:
    """`effects` are the true orbits, companions and loss by detection order.

    Only `host_share` of the stars have planets. A star's orbits are tilted from one plane by Rayleigh angles of the
    scale `mutual_inclination` (degrees), or with None lie each in a plane of its own. With `blind_fits`, a fitted
    radius is off according to the true impact parameter, as a real one is. Otherwise it is off by as much at random.
    """

    effects: Effects = field(default_factory=Effects)
    host_share: float = 1.0
    mutual_inclination: float | None = None
    blind_fits: bool = False
    conditions: Conditions = field(default_factory=Conditions)


PLAIN = World()
