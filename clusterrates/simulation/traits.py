"""How real transits and false alarms look in a light curve: the hidden traits behind their Robovetter metrics.

Each trait is normal on a log or logit scale. Its mean depends on the event's period and MES alone, so a planet and an
injection with the same two are vetted alike. The numbers were fitted so that the four threshold sets pass injections
and reject false alarms as they do in DR25.
"""

from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array


class Trait(NamedTuple):
    mean: float  # at 365 d and MES 8
    per_year: float  # of period
    when_strong: float  # the change from MES 8 to an infinite one
    spread: float  # negative for a trait that is higher in a cleaner event


TRANSIT = {
    "bad_transit_odds": Trait(-3.6, 0.5, -0.3, 0.8),
    "loudest_transit": Trait(0.2, 0.0, -0.15, 0.1),
    "chases_odds": Trait(-1.5, 1.0, -3.0, 1.5),
    "lpp": Trait(0.1, 0.1, -0.6, 0.35),
    "primary_dv": Trait(0.1, 0.0, 0.0, -0.15),
    "primary_alt": Trait(0.35, 0.0, -0.1, -0.15),
    "red_noise": Trait(0.1, 0.05, 0.0, 0.2),
    "next_signal": Trait(1.4, 0.1, 0.1, 0.3),
}

FALSE_ALARM = {
    "bad_transit_odds": Trait(0.5, 0.0, 2.0, 1.0),
    "loudest_transit": Trait(0.42, 0.0, 0.3, 0.18),
    "chases_odds": Trait(1.8, 0.5, 0.5, 2.0),
    "lpp": Trait(0.65, 0.1, 0.3, 0.45),
    "primary_dv": Trait(0.05, 0.0, 0.0, -0.25),
    "primary_alt": Trait(0.35, 0.0, 0.0, -0.25),
    "red_noise": Trait(0.2, 0.0, 0.5, 0.3),
    "next_signal": Trait(1.7, 0.0, 0.8, 0.35),
}

# An event that looks bad in one way tends to look bad in the others.
CORRELATION = 0.3


def draw_traits(period: Array, mes: Array, false_alarm: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Each trait of each event, as a positive number."""
    years, strength = period / 365 - 1, 1 - 8 / mes
    shared = np.sqrt(CORRELATION) * rng.standard_normal(len(period))
    traits = {}
    for name in TRANSIT:
        mean, per_year, when_strong, spread = np.array([TRANSIT[name], FALSE_ALARM[name]])[false_alarm.astype(int)].T
        deviate = rng.normal(shared, np.sqrt(1 - CORRELATION))
        traits[name] = np.exp(mean + per_year * years + when_strong * strength + spread * deviate)
    return traits
