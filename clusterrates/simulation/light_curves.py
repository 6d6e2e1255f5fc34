"""What the telescope records of a signal: how deep and long its transits are, and which of them fall on data.

A table of *signals* has `star_row`, `period` (d), `radius` (Earth radii), `impact`, `ratio` (of the radii of planet and
host), `light` (the host's share) and `crossing` (the hours to cross the host's diameter).
"""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.simulation.orbits import EARTH_RADIUS, SUN_RADIUS, conjunction, mass_of
from clusterrates.simulation.world import FEWEST_TRANSITS, FIRST_CADENCE
from clusterrates.tables.standard import CDPP, DURATIONS, LIMB_DARKENING

# In days: the spacecraft's year, the time between downlinks, and the data lost to each.
_YEAR, _MONTH, _DOWNLINK = 372.5, 31.0, 1.5
# Safe modes and the like: how many, and their mean length (d).
_OUTAGES, _OUTAGE = 12, 6.0
# A star with a lower duty cycle lies on a dead detector for a quarter of every year.
_DEAD_DETECTOR = 0.75
# A planet with more transits than this samples the gaps evenly, so they are counted and not placed.
_MOST_PLACED = 24
# Impact parameters that stand for all.
_IMPACTS = (np.arange(24) + 0.5) / 24


def on_circular_orbits(stars: pd.DataFrame, rows: Array, period: Array, rng: np.random.Generator) -> pd.DataFrame:
    """Signals of Earth's size at random impact parameters, on single stars that are as the catalog says."""
    hosts = stars[["radius", "logg"]].iloc[rows]
    star_radius = hosts["radius"].to_numpy(float)
    columns = {"star_row": rows, "period": period, "radius": 1.0, "impact": rng.random(len(rows)), "light": 1.0}
    crossing = conjunction(mass_of(hosts), star_radius, period).crossing
    return pd.DataFrame(columns | {"ratio": EARTH_RADIUS / (star_radius * SUN_RADIUS), "crossing": crossing})


def observe(stars: pd.DataFrame, signals: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The signals with a random `epoch` (BKJD), their `duration` (h), `depth` (ppm), `transits` and `expected_mes`.

    `limb` is how much deeper a transit is than a typical one of its size, in the logarithm, and `limb_scatter` its σ.
    """
    hosts = stars.iloc[signals["star_row"].to_numpy()]
    period, impact = signals["period"].to_numpy(), signals["impact"].to_numpy()
    ratio = np.minimum(signals["ratio"].to_numpy(), 1)
    everywhere = _log_brightness(hosts, _IMPACTS[None])
    behind = _log_brightness(hosts, impact[:, None])[:, 0]
    depth = 1e6 * signals["light"].to_numpy() * np.minimum(ratio**2 * np.exp(behind), 1)
    duration = signals["crossing"].to_numpy() * np.sqrt(np.maximum(1 - impact**2, np.minimum(ratio, 0.5)))
    first = period * rng.random(len(signals))
    transits = _transits_on_data(hosts, period, first, rng)
    # A transit that is briefer than the search's shortest pulse is spread over that.
    depth_in_pulse = depth * np.minimum(1, duration / DURATIONS[0])
    return signals.assign(
        epoch=FIRST_CADENCE + first,
        duration=duration,
        depth=depth,
        limb=behind - everywhere.mean(axis=1),
        limb_scatter=everywhere.std(axis=1),
        transits=transits,
        expected_mes=depth_in_pulse / noise_of(hosts, duration) * np.sqrt(np.maximum(transits, FEWEST_TRANSITS)),
    )


def noise_of(hosts: pd.DataFrame, duration: Array) -> Array:
    """Each host's noise (ppm) over a duration (h): a power law between the pulses, and held beyond them."""
    log_noise = np.log(hosts[list(CDPP)].to_numpy(float))
    position = np.interp(np.log(duration), np.log(DURATIONS), np.arange(len(DURATIONS)))
    nearness = np.maximum(0, 1 - np.abs(position[:, None] - np.arange(len(DURATIONS))))
    return np.exp((nearness * log_noise).sum(axis=1))


def _log_brightness(hosts: pd.DataFrame, from_centre: Array) -> Array:
    """ln of the disc's brightness over its mean, at distances (hosts or 1, n) in stellar radii. Claret 2000's law."""

    def brightness(distance: Array) -> Array:
        root_mu = np.maximum(1 - distance**2, 0) ** 0.25
        losses = (hosts[[name]].to_numpy(float) * (1 - root_mu**n) for n, name in enumerate(LIMB_DARKENING, 1))
        return np.maximum(1 - sum(losses, np.zeros(1)), 0.01)

    # Rings of equal area.
    mean = brightness(np.sqrt(_IMPACTS)[None]).mean(axis=1, keepdims=True)
    return np.log(brightness(from_centre) / mean)


def _transits_on_data(hosts: pd.DataFrame, period: Array, first: Array, rng: np.random.Generator) -> Array:
    """How many transits miss every gap, if the first comes so many days after a star's first observation."""
    span, duty_cycle = hosts["data_span"].to_numpy(float), hosts["duty_cycle"].to_numpy(float)
    in_span = np.ceil((span - first) / period).astype(int)
    transits = rng.binomial(in_span, duty_cycle)

    few = np.flatnonzero(in_span <= _MOST_PLACED)
    times = first[few, None] + period[few, None] * np.arange(_MOST_PLACED)
    days = np.arange(0, span.max(initial=1), 0.1)
    is_gap = (days + rng.uniform(0, _MONTH)) % _MONTH < _DOWNLINK
    for start, length in zip(rng.choice(days, _OUTAGES), rng.exponential(_OUTAGE, _OUTAGES), strict=True):
        is_gap |= (days >= start) & (days < start + length)
    # A star that has more data than this calendar leaves, which none of Kepler's has, loses only its own share.
    has_shared_gaps = duty_cycle[few] < 1 - is_gap.mean()
    is_lost = has_shared_gaps[:, None] & is_gap[np.searchsorted(days, times).clip(max=len(days) - 1)]
    left = np.where(has_shared_gaps, 1 - is_gap.mean(), 1)

    has_dead_season = duty_cycle[few] < _DEAD_DETECTOR
    season = (4 * times / _YEAR + rng.integers(4, size=(len(few), 1))).astype(int) % 4
    is_lost |= has_dead_season[:, None] & (season == 0)
    left *= np.where(has_dead_season, 0.75, 1)

    on_data = (times < span[few, None]) & ~is_lost
    transits[few] = rng.binomial(on_data.sum(axis=1), np.minimum(1, duty_cycle[few] / left))
    return transits
