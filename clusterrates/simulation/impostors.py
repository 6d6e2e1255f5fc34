"""What the search finds besides planets: false alarms, and eclipsing binaries."""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.simulation.light_curves import noise_of, observe, on_circular_orbits
from clusterrates.simulation.search import search, signals_of_strength, with_transit_fits
from clusterrates.simulation.world import FEWEST_TRANSITS, MES_THRESHOLD, Conditions, World

# The shares of the false alarms that are fast and slow variable stars.
_VARIABLES = (0.025, 0.02)

# What gives an obvious binary away, and how often.
GIVEAWAYS = {"secondary": 0.36, "grazing": 0.12, "odd_even": 0.07, "halo": 0.08, "offset": 0.14, "ephemeris": 0.23}


def false_alarms(
    stars: pd.DataFrame, expected: float, conditions: Conditions, rng: np.random.Generator
) -> pd.DataFrame:
    """Instrumental and stellar noise that reached the threshold: a table of found signals, `expected` rows on average.

    As in DR25, it slightly favours noisy, large stars.
    """
    count = rng.poisson(expected)
    weight = stars["cdpp_06p0"].to_numpy() ** 0.4 * stars["radius"].to_numpy() ** 0.8
    rows = rng.choice(len(stars), count, p=weight / weight.sum())
    period = _false_alarm_periods(count, conditions, rng)
    mes = MES_THRESHOLD + conditions.alarm_mes_scale * rng.pareto(conditions.alarm_mes_index, count)

    # The fit is of a transit whose radius would give about this MES.
    hosts = stars.iloc[rows]
    earths = on_circular_orbits(stars, rows, period, rng)
    usual_transits = np.maximum(FEWEST_TRANSITS, (hosts["data_span"] * hosts["duty_cycle"]).to_numpy() / period)
    one_sigma_depth = 1e-6 * noise_of(hosts, earths["crossing"].to_numpy()) / np.sqrt(usual_transits)
    implied_mes = mes * rng.lognormal(np.log(conditions.alarm_depth), conditions.alarm_depth_scatter, count)
    ratio = np.sqrt(implied_mes * one_sigma_depth)
    signals = observe(stars, earths.assign(radius=ratio / earths["ratio"], ratio=ratio), rng)
    signals = signals.assign(mes=mes, transits=np.maximum(signals["transits"], FEWEST_TRANSITS), limb=0.0)
    return with_transit_fits(signals, np.zeros(count), conditions).assign(kind="false_alarm")


def _false_alarm_periods(count: int, conditions: Conditions, rng: np.random.Generator) -> Array:
    """Periods (d) from a mixture of four sources."""
    aligned_glitches = conditions.longest_alarm * rng.beta(4.2, 3.4, count)
    spacecraft_orbit = rng.normal(372, 14, count)
    fast_variables = 0.5 + rng.exponential(1, count)
    slow_variables = np.exp(rng.uniform(np.log(2), np.log(150), count))
    others = [conditions.orbit_alarms, *_VARIABLES]
    source = rng.choice(4, count, p=[1 - sum(others), *others])
    return np.choose(source, [aligned_glitches, spacecraft_orbit, fast_variables, slow_variables])


def obvious_binaries(stars: pd.DataFrame, conditions: Conditions, rng: np.random.Generator) -> pd.DataFrame:
    """Eclipsing binaries that the Robovetter can recognise, and the secondary eclipses that the search finds too.

    The result is a table of found signals. `giveaway` is one of GIVEAWAYS.
    """
    count = rng.poisson(conditions.binaries_per_star * len(stars))
    giveaway = rng.choice(list(GIVEAWAYS), count, p=list(GIVEAWAYS.values()))
    # Light from a binary on another star makes a weak signal.
    blended = np.isin(giveaway, ["halo", "offset", "ephemeris"])
    weak = MES_THRESHOLD + rng.lognormal(2, 1, count)
    strong = 30 + rng.lognormal(4.5, 1.5, count)
    mes = np.where(blended, weak, strong)
    period = 0.5 + rng.lognormal(np.log(5), 1.6, count)
    rows = rng.integers(len(stars), size=count)
    signals = signals_of_strength(stars, rows, period, mes, rng)
    primaries = search(stars, signals.assign(kind="binary", giveaway=giveaway), rng, World(conditions=conditions))

    twins = primaries[primaries["giveaway"] == "secondary"]
    dimming = rng.uniform(0.02, 0.6, len(twins))
    secondaries = twins.assign(
        epoch=twins["epoch"] + twins["period"] / 2,
        radius=twins["radius"] * np.sqrt(dimming),
        fitted_ratio=twins["fitted_ratio"] * np.sqrt(dimming),
        depth=twins["depth"] * dimming,
        mes=twins["mes"] * dimming,
        kind="secondary_eclipse",
    )
    found_secondaries = secondaries[secondaries["mes"] > MES_THRESHOLD]
    return pd.concat([primaries, found_secondaries], ignore_index=True)
