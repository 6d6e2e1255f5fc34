"""What the search finds besides planets: false alarms, and eclipsing binaries."""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.kepler.mission import MES_THRESHOLD
from clusterrates.simulation.search import MISSION, observe, search, signals_of_strength

# The Beta distribution of false-positive probabilities: most are tiny, and the mean is 0.075.
FPP_SHAPE = (0.11, 1.35)

# A transit fitted to one of DR25's false alarms is deeper than its MES suggests.
_FITTED_OVER_MEASURED = 1.17

# What gives an obvious binary away, and how often.
GIVEAWAYS = {"secondary": 0.36, "grazing": 0.12, "odd_even": 0.07, "halo": 0.08, "offset": 0.14, "ephemeris": 0.23}


def false_alarms(stars: pd.DataFrame, expected: float, rng: np.random.Generator) -> pd.DataFrame:
    """Instrumental and stellar noise that reached the threshold: a table of found signals, `expected` rows on average.

    As in DR25, it slightly favours noisy, large stars.
    """
    count = rng.poisson(expected)
    weight = stars["cdpp_06p0"].to_numpy() ** 0.4 * stars["radius"].to_numpy() ** 0.8
    rows = rng.choice(len(stars), count, p=weight / weight.sum())
    period = _false_alarm_periods(count, rng)
    mes = MES_THRESHOLD + 5.5 * rng.pareto(3.4, count)
    fitted = signals_of_strength(stars, rows, period, _FITTED_OVER_MEASURED * mes, rng)
    signals = observe(stars, fitted, rng)
    transits = np.maximum(signals["transits"], MISSION.fewest_transits)
    return signals.assign(mes=mes, transits=transits, depth_noise=rng.standard_normal(count), kind="false_alarm")


def _false_alarm_periods(count: int, rng: np.random.Generator) -> Array:
    """Periods (d) from a mixture of four sources."""
    aligned_glitches = 740 * rng.beta(4.2, 3.4, count)
    spacecraft_orbit = rng.normal(372, 14, count)
    fast_variables = 0.5 + rng.exponential(1, count)
    slow_variables = np.exp(rng.uniform(np.log(2), np.log(150), count))
    source = rng.choice(4, count, p=[0.735, 0.22, 0.025, 0.02])
    return np.choose(source, [aligned_glitches, spacecraft_orbit, fast_variables, slow_variables])


def obvious_binaries(stars: pd.DataFrame, expected: float, rng: np.random.Generator) -> pd.DataFrame:
    """Eclipsing binaries that the Robovetter can recognise, and the secondary eclipses that the search finds too.

    The result is a table of found signals, out of `expected` binaries on average. `giveaway` is one of GIVEAWAYS.
    """
    count = rng.poisson(expected)
    giveaway = rng.choice(list(GIVEAWAYS), count, p=list(GIVEAWAYS.values()))
    # Light from a binary on another star makes a weak signal.
    blended = np.isin(giveaway, ["halo", "offset", "ephemeris"])
    weak = MES_THRESHOLD + rng.lognormal(2, 1, count)
    strong = 30 + rng.lognormal(4.5, 1.5, count)
    mes = np.where(blended, weak, strong)
    period = 0.5 + rng.lognormal(np.log(5), 1.6, count)
    rows = rng.integers(len(stars), size=count)
    signals = signals_of_strength(stars, rows, period, mes, rng)
    primaries = search(stars, signals.assign(kind="binary", giveaway=giveaway), rng)

    twins = primaries[primaries["giveaway"] == "secondary"]
    dimming = rng.uniform(0.02, 0.6, len(twins))
    secondaries = twins.assign(
        epoch=twins["epoch"] + twins["period"] / 2,
        radius=twins["radius"] * np.sqrt(dimming),
        depth=twins["depth"] * dimming,
        mes=twins["mes"] * dimming,
        kind="secondary_eclipse",
    )
    found_secondaries = secondaries[secondaries["mes"] > MES_THRESHOLD]
    return pd.concat([primaries, found_secondaries], ignore_index=True)
