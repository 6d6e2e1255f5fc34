"""K2, as searched by Zink et al. 2020 (AJ 159, 154 and AJ 160, 94). The constants hold for their search alone."""

from functools import partial

from clusterrates.tables.standard import CDPP, DURATIONS
from clusterrates.transit.curves import logistic
from clusterrates.transit.efficiency import EfficiencyCurve
from clusterrates.transit.mission import Mission


def k2() -> Mission:
    """One campaign. The efficiency includes their vetting, and the noise columns are named as Kepler's are."""
    return Mission(
        name="K2",
        baseline=80.0,
        fewest_transits=3,
        noise_durations=DURATIONS,
        noise_columns=CDPP,
        mes_correction=0.9488,
        efficiency=EfficiencyCurve.of(partial(logistic, plateau=0.6619, steepness=0.6231, midpoint=10.9072)),
        longest_period=26.0,
    )
