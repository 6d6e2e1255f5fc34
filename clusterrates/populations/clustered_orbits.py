"""The compiled loops that give the planets of clustered systems their periods and radii.

A planet's *rank* is the share of all planets that have a shorter period. `sizes` has each system's number of planets.
Every other array has one value for each planet, and within a system the periods increase.
"""

import math

import numpy as np
from scipy.special import ndtr

from clusterrates.arrays import Array, compiled
from clusterrates.populations.clustered import SCORES, MapDraw
from clusterrates.populations.systems import Values

# A planet's mass is its radius to this power, in Earth's units (Lissauer et al. 2011). The star's is the Sun's.
_MASS_EXPONENT = 2.06
_EARTH_MASS = 3.003e-6
# The normal distribution function, on a finer grid over the same scores.
_SHARE_BELOW = ndtr(np.linspace(SCORES[0], SCORES[-1], 1025))
_LOWEST_SCORE, _SCORE_SPAN = SCORES[0], SCORES[-1] - SCORES[0]
_RANK_BINS = 256


def place_planets(
    sizes: Array, eccentricity: Array, theta: Values, shape: MapDraw, rng: np.random.Generator
) -> tuple[Array, Array]:
    """ln P and ln r of each planet."""
    rank = _clustered_ranks(sizes, theta["period_clustering"], rng)
    # Each gap is between none and twice the mean.
    gap = theta["period_gap"] * rng.random((2, len(rank)), np.float32).sum(axis=0)
    rank = _evened(_with_gaps(sizes, rank, gap, shape.log_periods))
    log_radius = _clustered_radii(sizes, rank, theta["radius_clustering"], shape.period_cells, shape.log_radii, rng)
    least_gap = stable_gaps(log_radius, eccentricity, theta["spacing"]) if theta["spacing"] else np.zeros_like(rank)
    return _pushed_apart(sizes, rank, least_gap, shape.log_periods), log_radius


def stable_gaps(log_radius: Array, eccentricity: Array, spacing: float) -> Array:
    """For each planet, the least ln of its period over that of the planet before it.

    Neighbours are stable if a₂ (1 − e₂) − a₁ (1 + e₁) ≥ spacing × ((m₁ + m₂) / 3M)^⅓ × (a₁ + a₂) / 2.
    """
    mass = _EARTH_MASS * np.exp(_MASS_EXPONENT * log_radius)
    half_gap = spacing / 2 * np.exp(np.log((mass[:-1] + mass[1:]) / 3) / 3)
    size_ratio = (1 + eccentricity[:-1] + half_gap) / np.maximum(1 - eccentricity[1:] - half_gap, 1e-3)
    # Kepler's third law.
    return np.concatenate([np.zeros(1, np.float32), 1.5 * np.log(size_ratio)])


@compiled(fastmath=True, inline="always")
def _at(table: Array, place: float) -> float:
    """A table's value at a place from 0, its first entry, to 1, its last. It is linear between, and held beyond."""
    position = min(max(place, 0.0), 0.9999999) * (len(table) - 1)
    below = int(position)
    return table[below] + (position - below) * (table[below + 1] - table[below])


@compiled(fastmath=True, inline="always")
def _step_of(rank: float, steps: int) -> int:
    return min(int(rank * steps), steps - 1)


@compiled(fastmath=True)
def _clustered_ranks(sizes: Array, correlation: float, rng: np.random.Generator) -> Array:
    """A Gaussian copula: a planet's normal score is its system's, plus its own."""
    rank = np.empty(sizes.sum(), np.float32)
    shared, own = math.sqrt(correlation), math.sqrt(1 - correlation)
    first = 0
    for size in sizes:
        centre = shared * rng.standard_normal()
        for planet in range(first, first + size):
            rank[planet] = _at(_SHARE_BELOW, (centre + own * rng.standard_normal() - _LOWEST_SCORE) / _SCORE_SPAN)
            # An insertion sort with no branch to mispredict.
            for outer in range(planet, first, -1):
                pair = rank[outer - 1], rank[outer]
                rank[outer - 1], rank[outer] = min(pair), max(pair)
        first += size
    return rank


@compiled(fastmath=True)
def _with_gaps(sizes: Array, rank: Array, gap: Array, log_periods: Array) -> Array:
    """The ranks with about this gap in ln P put in before each planet, and shrunk to fit between 0 and 1 again."""
    moved = np.empty_like(rank)
    steps = len(log_periods) - 1
    ranks_per_log_period = 1 / (steps * np.diff(log_periods))
    first = 0
    for size in sizes:
        inserted = 0.0
        moved[first] = rank[first]
        for planet in range(first + 1, first + size):
            inserted += gap[planet] * ranks_per_log_period[_step_of((rank[planet - 1] + rank[planet]) / 2, steps)]
            moved[planet] = rank[planet] + inserted
        for planet in range(first, first + size):
            moved[planet] /= 1 + inserted
        first += size
    return moved


@compiled(fastmath=True)
def _evened(moved: Array) -> Array:
    """True ranks again, in the same order, so that all the planets together keep the map's distribution of periods."""
    below = np.zeros(_RANK_BINS + 1)
    for value in moved:
        below[_step_of(value, _RANK_BINS) + 1] += 1 / len(moved)
    below = below.cumsum()
    rank = np.empty_like(moved)
    for planet, value in enumerate(moved):
        rank[planet] = _at(below, value)
    return rank


@compiled(fastmath=True)
def _clustered_radii(
    sizes: Array, rank: Array, correlation: float, period_cells: Array, log_radii: Array, rng: np.random.Generator
) -> Array:
    """ln r from the map's distribution at each planet's period, by another Gaussian copula."""
    log_radius = np.empty_like(rank)
    shared, own = math.sqrt(correlation), math.sqrt(1 - correlation)
    first = 0
    for size in sizes:
        centre = shared * rng.standard_normal()
        for planet in range(first, first + size):
            table = log_radii[period_cells[_step_of(rank[planet], len(period_cells))]]
            log_radius[planet] = _at(table, (centre + own * rng.standard_normal() - _LOWEST_SCORE) / _SCORE_SPAN)
        first += size
    return log_radius


@compiled(fastmath=True)
def _pushed_apart(sizes: Array, rank: Array, least_gap: Array, log_periods: Array) -> Array:
    """ln P at each rank. A planet that is too close is pushed outwards or, at the domain's end, the others inwards."""
    log_period = np.empty_like(rank)
    first = 0
    for size in sizes:
        last = first + size - 1
        log_period[first] = _at(log_periods, rank[first])
        for planet in range(first + 1, last + 1):
            log_period[planet] = max(_at(log_periods, rank[planet]), log_period[planet - 1] + least_gap[planet])
        if log_period[last] > log_periods[-1]:
            log_period[last] = log_periods[-1]
            for planet in range(last, first, -1):
                log_period[planet - 1] = min(log_period[planet - 1], log_period[planet] - least_gap[planet])
        first += size
    return log_period
