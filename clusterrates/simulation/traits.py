"""How real transits and false alarms look in a light curve: the hidden traits behind their Robovetter metrics.

Each trait is normal on a log or logit scale. Its mean depends on the event's period and MES alone, so a planet and an
injection with the same two are vetted alike. The numbers were fitted so that the four threshold sets pass injections
and reject false alarms as they do in DR25.
"""

from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array
from clusterrates.simulation.world import Conditions


class Trait(NamedTuple):
    """The normal distribution of a trait's logarithm."""

    mean: float  # at 365 d and MES 8
    per_year: float  # of period
    when_strong: float  # the change from MES 8 to an infinite one
    spread: float  # negative for a trait that is higher in a cleaner event


TRANSIT = {
    "bad_transit_odds": Trait(-3.07, 1.88, -0.57, 0.68),
    "loudest_transit": Trait(0.16, -0.2, -0.03, 0.07),
    "chases_odds": Trait(-3.61, 1.58, 1.39, 2.0),
    "lpp": Trait(0.11, 0.13, 0.04, 0.35),
    "primary_dv": Trait(0.12, -0.08, 0.41, -0.03),
    "primary_alt": Trait(0.41, 0.12, -0.47, -0.13),
    "red_noise": Trait(0.07, 0.15, -0.41, 0.03),
    "next_signal": Trait(1.13, 0.32, 0.73, 0.44),
}

FALSE_ALARM = {
    "bad_transit_odds": Trait(0.08, 2.73, 6.29, 1.51),
    "loudest_transit": Trait(0.69, -0.45, 0.29, 0.23),
    "chases_odds": Trait(2.07, 1.25, 1.83, 1.07),
    "lpp": Trait(0.89, -0.32, 1.43, 0.44),
    "primary_dv": Trait(0.19, 0.07, 0.05, -0.21),
    "primary_alt": Trait(0.21, 0.08, -0.16, -0.24),
    "red_noise": Trait(0.19, -0.2, 0.53, 0.23),
    "next_signal": Trait(1.99, 0.56, 1.26, 0.08),
}

# An event that looks bad in one way tends to look bad in the others.
CORRELATION = 0.3

# The share of false alarms that look just like transits. No threshold set rejects all of DR25's.
DISGUISED = 0.0015


def draw_traits(
    period: Array, mes: Array, false_alarm: Array, conditions: Conditions, rng: np.random.Generator
) -> dict[str, Array]:
    """Each trait of each event, as a positive number.

    `period` (d), the measured `mes`, the flag `false_alarm` and each trait have shape (events,).
    """
    years = period / 365 - 1
    strength = 1 - 8 / mes
    shared = np.sqrt(CORRELATION) * rng.standard_normal(len(period))
    disguised = rng.random(len(period)) < DISGUISED
    looks_false = false_alarm & ~disguised
    shared += np.where(looks_false, conditions.alarm_looks, conditions.transit_looks)
    traits = {}
    for name in TRANSIT:
        mean, per_year, when_strong, spread = np.where(looks_false[:, None], FALSE_ALARM[name], TRANSIT[name]).T
        deviate = rng.normal(shared, np.sqrt(1 - CORRELATION))
        traits[name] = np.exp(mean + per_year * years + when_strong * strength + spread * deviate)
    return traits
