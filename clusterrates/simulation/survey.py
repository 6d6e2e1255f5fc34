"""The tables of a simulated survey, as a search pipeline would publish them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.constants import EARTH_RADII_PER_SOLAR_RADIUS
from clusterrates.kepler.robovetter import METRICS
from clusterrates.simulation.impostors import FPP_SHAPE, false_alarms, obvious_binaries
from clusterrates.simulation.metrics import measure
from clusterrates.simulation.planets import Rate, transiting_planets
from clusterrates.simulation.search import search, signals_of_strength
from clusterrates.tables.standard import EVENTS

# The relative error of the radius ratio that an unknown impact parameter leaves.
_IMPACT_SCATTER = 0.06

# Events per star, as in DR25 on the 57,015 stars of Bryson et al. 2020.
INJECTIONS = 24_800 / 57_015
OBVIOUS_BINARIES = 300 / 57_015
OBSERVED_FALSE_ALARMS = 1_620 / 57_015
VETTING_FALSE_ALARMS = {"inverted": 1_015 / 57_015} | {f"scrambled_{number}": 1_080 / 57_015 for number in (1, 2, 3)}


class Observed(NamedTuple):
    """Three tables with one row for each observed event, in the same order."""

    events: pd.DataFrame
    planets: pd.DataFrame
    truth: pd.DataFrame


def simulate_observed(stars: pd.DataFrame, rate: Rate, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The observed events (EVENTS and METRICS columns) and their transit fits (PLANETS). Neither holds any truth.

    `rate(stars, period, radius)` is d²f/(dP dr), in planets per star, per day and per Earth radius, for paired rows of
    stars, periods and radii. Where it is NaN, a fixed Kepler-like population takes its place.
    """
    observed = simulate_labelled(stars, rate, rng)
    return observed.events, observed.planets


def simulate_labelled(stars: pd.DataFrame, rate: Rate, rng: np.random.Generator) -> Observed:
    """The same survey with its truth: `event_id`, `kind`, and the true `radius` and `expected_mes`.

    The kinds are planet, mimic (a binary that only its FPP tells from a planet), binary, secondary_eclipse and
    false_alarm.
    """
    # Each transit is a mimic with the chance that its FPP states, which leaves planets at exactly the true rate.
    transits_per_planet = sum(FPP_SHAPE) / FPP_SHAPE[1]  # 1 / (1 - mean FPP)
    transits = search(stars, transiting_planets(stars, rate, rng, boost=transits_per_planet), rng)
    fpp = rng.beta(*FPP_SHAPE, len(transits))
    is_mimic = rng.random(len(fpp)) < fpp
    transits = transits.assign(fpp=fpp, kind=np.where(is_mimic, "mimic", "planet"))
    alarms = false_alarms(stars, OBSERVED_FALSE_ALARMS * len(stars), rng)
    alarms["fpp"] = rng.beta(*FPP_SHAPE, len(alarms))
    binaries = obvious_binaries(stars, OBVIOUS_BINARIES * len(stars), rng).assign(fpp=1.0)

    found = _in_search_order(pd.concat([transits, alarms, binaries], ignore_index=True))
    events = _events(stars, found, rng).assign(expected_mes=np.nan)
    ratio_error = events["radius_ratio"] * np.hypot(_IMPACT_SCATTER, _noise_scatter(found))
    planets = events[["event_id", "star_id", "period", "mes", "radius_ratio"]].assign(
        name="SIM " + events["event_id"],
        radius_ratio_plus=ratio_error,
        radius_ratio_minus=ratio_error,
        fpp=found["fpp"],
    )
    truth = events[["event_id"]].join(found[["kind", "radius", "expected_mes"]])
    return Observed(events, planets, truth)


def simulate_vetting_sets(stars: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """The recovered injections, and the false alarms of one inverted and three scrambled searches.

    The keys are injected, inverted and scrambled_1 to scrambled_3. Each table has the EVENTS and METRICS columns.
    """
    recovered = _in_search_order(_recovered_injections(stars, rng))
    sets = {"injected": _events(stars, recovered, rng)}
    for name, per_star in VETTING_FALSE_ALARMS.items():
        found = _in_search_order(false_alarms(stars, per_star * len(stars), rng))
        sets[name] = _events(stars, found, rng).assign(expected_mes=np.nan)
    return sets


def _recovered_injections(stars: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """At most one injection a star, most of them near the threshold."""
    count = round(INJECTIONS * len(stars))
    strong = rng.random(count) < 0.1
    median_mes = np.where(strong, 50, 10.2)
    mes = rng.lognormal(np.log(median_mes), np.where(strong, 0.7, 0.26))
    rows = rng.choice(len(stars), count, replace=False)
    period = rng.uniform(0.5, 500, count)
    injected = signals_of_strength(stars, rows, period, mes, rng)
    return search(stars, injected, rng).assign(kind="injection")


def _in_search_order(found: pd.DataFrame) -> pd.DataFrame:
    """The search finds a star's strongest signal first."""
    return found.sort_values(["star_row", "mes"], ascending=[True, False], ignore_index=True)


def _noise_scatter(found: pd.DataFrame) -> pd.Series:
    """The relative error that photometric noise gives the radius ratio: half that of the depth."""
    return 0.5 / found["mes"]


def _events(stars: pd.DataFrame, found: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The found signals as an event table, with measured radii and Robovetter metrics."""
    hosts = stars.iloc[found["star_row"].to_numpy()].reset_index(drop=True)
    numbers = found.groupby("star_row").cumcount() + 1
    star_errors = hosts.reindex(columns=["radius_plus", "radius_minus"]).abs()
    star_scatter = star_errors.mean(axis=1).fillna(0) / hosts["radius"]
    from_noise = _noise_scatter(found) * found["depth_noise"]
    radius = found["radius"] * rng.lognormal(from_noise, np.hypot(_IMPACT_SCATTER, star_scatter))
    ids = [f"{star:09}-{number:02}" for star, number in zip(hosts["star_id"].tolist(), numbers.tolist(), strict=True)]
    columns = measure(hosts, found, rng) | {
        "event_id": pd.Series(ids, dtype=str),
        "star_id": hosts["star_id"],
        "planet_number": numbers,
        "expected_mes": found["expected_mes"],
        "radius": radius,
        "radius_ratio": radius / (EARTH_RADII_PER_SOLAR_RADIUS * hosts["radius"]),
    }
    return pd.DataFrame({column.name: columns[column.name] for column in (*EVENTS.columns, *METRICS.columns)})
