"""The tables of a simulated survey, as a search pipeline would publish them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.constants import EARTH_RADII_PER_SOLAR_RADIUS
from clusterrates.kepler.robovetter import METRICS
from clusterrates.simulation.impostors import false_alarms, obvious_binaries
from clusterrates.simulation.metrics import measure
from clusterrates.simulation.planets import Rate, transiting_planets
from clusterrates.simulation.search import search, signals_of_strength
from clusterrates.simulation.world import PLAIN, Conditions, World
from clusterrates.tables.standard import EVENTS

# Injections a star, as in DR25 on the 57,015 stars of Bryson et al. 2020.
INJECTIONS = 24_800 / 57_015
# The false alarms of each search over the observed one's, as in DR25.
VETTING_FALSE_ALARMS = {"inverted": 1_015 / 1_620} | {f"scrambled_{number}": 1_080 / 1_620 for number in (1, 2, 3)}


class Observed(NamedTuple):
    """Three tables with one row for each observed event, in the same order."""

    events: pd.DataFrame
    planets: pd.DataFrame
    truth: pd.DataFrame


def simulate_observed(
    stars: pd.DataFrame, rate: Rate, rng: np.random.Generator, world: World = PLAIN
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The observed events (EVENTS and METRICS columns) and their transit fits (PLANETS). Neither holds any truth.

    `rate(stars, period, radius)` is d²f/(dP dr), in planets per star, per day and per Earth radius, for paired rows of
    stars, periods and radii. Where it is NaN, a fixed Kepler-like population takes its place.
    """
    observed = simulate_labelled(stars, rate, rng, world)
    return observed.events, observed.planets


def simulate_labelled(stars: pd.DataFrame, rate: Rate, rng: np.random.Generator, world: World = PLAIN) -> Observed:
    """The same survey with its truth: `event_id`, `kind`, and the true `radius` and `expected_mes`.

    The kinds are planet, mimic (a binary that only its FPP tells from a planet), binary, secondary_eclipse and
    false_alarm.
    """
    conditions = world.conditions
    # Each transit is a mimic with the chance that its FPP states, which leaves planets at exactly the true rate.
    transits_per_planet = sum(conditions.fpp_shape) / conditions.fpp_shape[1]  # 1 / (1 - mean FPP)
    transits = search(stars, transiting_planets(stars, rate, rng, world, transits_per_planet), rng, world)
    fpp = rng.beta(*conditions.fpp_shape, len(transits))
    is_mimic = rng.random(len(fpp)) < fpp
    transits = transits.assign(fpp=fpp, kind=np.where(is_mimic, "mimic", "planet"))
    alarms = false_alarms(stars, conditions.alarms_per_star * len(stars), conditions, rng)
    alarms["fpp"] = rng.beta(*conditions.fpp_shape, len(alarms))
    binaries = obvious_binaries(stars, conditions, rng).assign(fpp=1.0)

    found = _in_search_order(pd.concat([transits, alarms, binaries], ignore_index=True))
    events = _events(stars, found, conditions, rng).assign(expected_mes=np.nan)
    ratio_error = events["radius_ratio"] * found["ratio_error"]
    planets = events[["event_id", "star_id", "period", "mes", "radius_ratio"]].assign(
        name="SIM " + events["event_id"],
        radius_ratio_plus=ratio_error,
        radius_ratio_minus=ratio_error,
        fpp=found["fpp"],
        duration=found["duration"] * rng.lognormal(0, conditions.duration_error / found["mes"]),
    )
    truth = events[["event_id"]].join(found[["kind", "radius", "expected_mes"]])
    return Observed(events, planets, truth)


def simulate_vetting_sets(
    stars: pd.DataFrame, rng: np.random.Generator, world: World = PLAIN
) -> dict[str, pd.DataFrame]:
    """The recovered injections, and the false alarms of one inverted and three scrambled searches.

    The keys are injected, inverted and scrambled_1 to scrambled_3. Each table has the EVENTS and METRICS columns.
    """
    conditions = world.conditions
    recovered = _in_search_order(_recovered_injections(stars, conditions, rng))
    sets = {"injected": _events(stars, recovered, conditions, rng)}
    for name, share in VETTING_FALSE_ALARMS.items():
        found = false_alarms(stars, share * conditions.alarms_per_star * len(stars), conditions, rng)
        sets[name] = _events(stars, _in_search_order(found), conditions, rng).assign(expected_mes=np.nan)
    return sets


def _recovered_injections(stars: pd.DataFrame, conditions: Conditions, rng: np.random.Generator) -> pd.DataFrame:
    """At most one injection a star, most of them near the threshold."""
    count = round(INJECTIONS * len(stars))
    strong = rng.random(count) < 0.1
    median_mes = np.where(strong, 50, 10.2)
    mes = rng.lognormal(np.log(median_mes), np.where(strong, 0.7, 0.26))
    rows = rng.choice(len(stars), count, replace=False)
    period = rng.uniform(0.5, 500, count)
    injected = signals_of_strength(stars, rows, period, mes, rng)
    return search(stars, injected, rng, World(conditions=conditions)).assign(kind="injection")


def _in_search_order(found: pd.DataFrame) -> pd.DataFrame:
    """The search finds a star's strongest signal first."""
    return found.sort_values(["star_row", "mes"], ascending=[True, False], ignore_index=True)


def _events(stars: pd.DataFrame, found: pd.DataFrame, conditions: Conditions, rng: np.random.Generator) -> pd.DataFrame:
    """The found signals as an event table, with measured radii and Robovetter metrics."""
    hosts = stars.iloc[found["star_row"].to_numpy()].reset_index(drop=True)
    numbers = found.groupby("star_row").cumcount() + 1
    ids = [f"{star:09}-{number:02}" for star, number in zip(hosts["star_id"].tolist(), numbers.tolist(), strict=True)]
    columns = measure(hosts, found, conditions, rng) | {
        "event_id": pd.Series(ids, dtype=str),
        "star_id": hosts["star_id"],
        "planet_number": numbers,
        "expected_mes": found["expected_mes"],
        "radius": EARTH_RADII_PER_SOLAR_RADIUS * found["fitted_ratio"] * hosts["radius"],
        "radius_ratio": found["fitted_ratio"],
    }
    return pd.DataFrame({column.name: columns[column.name] for column in (*EVENTS.columns, *METRICS.columns)})
