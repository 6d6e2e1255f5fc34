"""The transit search, one signal at a time. No curve of efficiency is used: each has its own draw of the noise.

To a table of observed signals the search adds the measured `mes`, and the `fitted_ratio` with its `ratio_error`.
"""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.simulation.light_curves import observe, on_circular_orbits
from clusterrates.simulation.world import FEWEST_TRANSITS, MES_THRESHOLD, PLAIN, Conditions, World

# Once a stronger signal's transits are cut out, the search vetoes more. For periods up to this (d) and for longer ones:
# the share that it loses outright, and the median and scatter of the share of the MES that the vetoes then credit.
# They were fitted to the loss that Zink, Christiansen & Hansen 2019 found in Kepler's injections.
_LONG_PERIOD = 200
_LATER_LOST = (0.056, 0.176)
_LATER_CREDIT = (1.12, 1.06)
_LATER_SCATTER = (0.29, 0.43)


def search(stars: pd.DataFrame, signals: pd.DataFrame, rng: np.random.Generator, world: World = PLAIN) -> pd.DataFrame:
    """The signals that the search finds, with what it measures."""
    conditions = world.conditions
    signals = observe(stars, signals, rng)
    count = len(signals)
    noise = rng.standard_normal(count)
    match = rng.lognormal(np.log(conditions.template_match), conditions.match_scatter, count)
    signals["mes"] = signals["expected_mes"] * match + noise
    weaker_statistic = signals["mes"] + np.minimum(0, rng.normal(0, conditions.second_opinion, count))
    is_found = (weaker_statistic > MES_THRESHOLD) & (signals["transits"] >= FEWEST_TRANSITS)
    is_found &= rng.random(count) > conditions.vetoed
    if world.effects.detection_order:
        strongest = signals["mes"].where(is_found).groupby(signals["star_row"]).transform("max")
        is_later = signals["mes"] < strongest
        is_found &= ~is_later | _outlasts_the_cuts(signals["period"].to_numpy(), weaker_statistic.to_numpy(), rng)
    found = signals[is_found].reset_index(drop=True)
    if not world.blind_fits:
        found["limb"] = rng.normal(0, found["limb_scatter"])
    return with_transit_fits(found, noise[is_found], conditions)


def with_transit_fits(found: pd.DataFrame, noise: Array, conditions: Conditions) -> pd.DataFrame:
    """The noise (in σ) that makes a signal seem strong makes it seem deep too. No fit knows of a companion."""
    from_limb = conditions.impact_left * found["limb"] / 2
    noise_error = 0.5 / found["mes"]
    apparent = found["ratio"] * np.sqrt(found["light"])
    deeper = found["mes"] / (found["mes"] - noise)
    return found.assign(
        fitted_ratio=apparent * np.exp(from_limb) * np.sqrt(deeper),
        ratio_error=np.hypot(conditions.impact_left * found["limb_scatter"] / 2, noise_error),
    )


def signals_of_strength(
    stars: pd.DataFrame, rows: Array, period: Array, mes: Array, rng: np.random.Generator
) -> pd.DataFrame:
    """Signals on circular orbits at random impact parameters, with the radii that give about this expected MES.

    `rows` (positions in `stars`), `period` (d) and `mes` have one value for each signal.
    """
    earths = on_circular_orbits(stars, rows, period, rng)
    radius = np.sqrt(mes / observe(stars, earths, rng)["expected_mes"])
    return earths.assign(radius=radius, ratio=earths["ratio"] * radius)


def _outlasts_the_cuts(period: Array, statistic: Array, rng: np.random.Generator) -> Array:
    """Whether each signal is still found if a stronger one was found before it."""
    kind = (period > _LONG_PERIOD).astype(int)
    credit = rng.lognormal(np.log(_LATER_CREDIT)[kind], np.take(_LATER_SCATTER, kind))
    return (credit * statistic > MES_THRESHOLD) & (rng.random(len(period)) > np.take(_LATER_LOST, kind))
