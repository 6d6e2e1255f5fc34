"""Dispositions, flags and scores for a table of metrics."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.kepler.robovetter.metrics import checked_values
from clusterrates.kepler.robovetter.rules import TESTED_METRICS, judge, minor_flags
from clusterrates.kepler.robovetter.systems import Systems
from clusterrates.kepler.robovetter.trials import Measured, Perturbed

MAJOR_FLAGS = ("not_transit_like", "stellar_eclipse", "centroid_offset", "ephemeris_match")

# Events × draws scored at a time: enough to hide Python's overhead, and about 40 MB of outcomes.
_BATCH_DRAWS = 6_000_000
# With few draws it is the copy of the metrics that takes the memory.
_BATCH_EVENTS = 9375


def vet(metrics: pd.DataFrame, thresholds: Mapping[str, float], draws: int, seed: int) -> pd.DataFrame:
    """Judge each row of a METRICS table.

    The result has the rows' index and the columns `passed`, `score`, the four MAJOR_FLAGS, and `minor_flags`, in which
    bit i stands for MINOR_FLAGS[i]. The score is the share of `draws` random perturbations in which the event passes,
    or NaN if there are none. A star's scores depend only on the seed and on that star's rows.
    """
    _check_settings(thresholds, draws, seed)
    values = checked_values(metrics)
    order = _star_order(values)
    # The rules divide as IEEE does: NASA's files hold zeros for what was not measured.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        events = Measured(values)
        judgement = judge(events, Systems(events, order), thresholds)
        columns = {
            "passed": judgement.passed[:, 0],
            "score": _scores(values, order, thresholds, draws, seed) if draws else np.full(len(order), np.nan),
            **{name: getattr(judgement, name)[:, 0] for name in MAJOR_FLAGS},
            "minor_flags": minor_flags(events, judgement),
        }
    return pd.DataFrame(columns, index=metrics.index)


def _scores(values: Mapping[str, Array], order: Array, thresholds: Mapping[str, float], draws: int, seed: int) -> Array:
    """Each event's score. The events are taken in batches of whole stars."""
    stars = values["star_id"][order]
    batch_size = np.clip(_BATCH_DRAWS // draws, 1, _BATCH_EVENTS)
    batch_starts = np.unique(np.searchsorted(stars, stars[::batch_size]))
    scores = np.empty(len(order))
    for rows in np.split(order, batch_starts[1:]):
        events = Perturbed({name: column[rows] for name, column in values.items()}, draws, seed)
        systems = Systems(events, np.arange(len(rows)))
        scores[rows] = events.share(judge(events, systems, thresholds).passed)
    return scores


def _star_order(values: Mapping[str, Array]) -> Array:
    """The rows, sorted by star and then by planet number."""
    order = np.lexsort((values["planet_number"], values["star_id"]))
    stars = values["star_id"][order]
    numbers = values["planet_number"][order]
    repeats = np.flatnonzero((np.diff(stars) == 0) & (np.diff(numbers) == 0))
    if len(repeats):
        raise InputError(
            f"the Robovetter metrics have two rows for planet number {numbers[repeats[0]]} of star "
            f"{stars[repeats[0]]}; expected one. Vet each run of the search by itself"
        )
    return order


def _check_settings(thresholds: Mapping[str, float], draws: int, seed: int) -> None:
    unknown = thresholds.keys() - TESTED_METRICS.keys()
    if unknown:
        raise InputError(f"unknown threshold {min(unknown)!r}; expected one of {', '.join(TESTED_METRICS)}")
    for name in TESTED_METRICS:
        if not np.isfinite(thresholds.get(name, np.nan)):
            raise InputError(f"expected a finite number for the threshold {name}, got {thresholds.get(name)}")
    for name, number in {"draws": draws, "seed": seed}.items():
        if not isinstance(number, int | np.integer) or not 0 <= number < 2**64:
            raise InputError(f"expected a whole number from 0 to 2^64 - 1 for {name}, got {number!r}")
