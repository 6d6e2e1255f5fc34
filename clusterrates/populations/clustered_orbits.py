"""The compiled loop that gives the planets of clustered systems their periods and radii."""

import math

import numpy as np
from scipy.special import ndtr

from clusterrates.arrays import Array, compiled
from clusterrates.populations.clustered import SCORES

# A planet's mass is its radius to this power, in Earth's units (Lissauer et al. 2011). The star's is the Sun's.
_MASS_EXPONENT = 2.06
_EARTH_MASS = 3.003e-6
# The normal distribution function, on a finer grid over the same scores.
_SHARE_BELOW = ndtr(np.linspace(SCORES[0], SCORES[-1], 1025))
_LOWEST_SCORE, _SCORE_SPAN = SCORES[0], SCORES[-1] - SCORES[0]


def place_planets(
    sizes: Array,
    eccentricity: Array,
    period_clustering: float,
    radius_clustering: float,
    spacing: float,
    log_periods: Array,
    period_cells: Array,
    log_radii: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """ln P and ln r of each planet, for systems of these sizes. Within a system, the periods increase.

    The three tables are those of a `MapDraw`. A planet's *rank* is the share of all planets that
    have a shorter period.
    """
    rank, log_radius = _clustered(sizes, period_clustering, radius_clustering, period_cells, log_radii, rng)
    gap = least_log_period_ratios(log_radius, eccentricity, spacing) if spacing else np.zeros_like(rank)
    return _spaced(sizes, rank, gap, log_periods), log_radius


def least_log_period_ratios(log_radius: Array, eccentricity: Array, spacing: float) -> Array:
    """For each planet, the least ln of its period over that of the planet before it, shape (planets,).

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


@compiled(fastmath=True)
def _clustered(
    sizes: Array,
    period_clustering: float,
    radius_clustering: float,
    period_cells: Array,
    log_radii: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Each planet's rank and ln r, by a Gaussian copula: its normal scores are its system's, plus its own."""
    rank = np.empty(sizes.sum(), np.float32)
    log_radius = np.empty(sizes.sum(), np.float32)
    period_scatter, radius_scatter = math.sqrt(1 - period_clustering), math.sqrt(1 - radius_clustering)
    first = 0
    for size in sizes:
        period_centre = math.sqrt(period_clustering) * rng.standard_normal()
        radius_centre = math.sqrt(radius_clustering) * rng.standard_normal()
        for planet in range(first, first + size):
            score = period_centre + period_scatter * rng.standard_normal()
            rank[planet] = _at(_SHARE_BELOW, (score - _LOWEST_SCORE) / _SCORE_SPAN)
            # An insertion sort with no branch to mispredict.
            for outer in range(planet, first, -1):
                pair = rank[outer - 1], rank[outer]
                rank[outer - 1], rank[outer] = min(pair), max(pair)
        for planet in range(first, first + size):
            score = radius_centre + radius_scatter * rng.standard_normal()
            cell = period_cells[int(rank[planet] * len(period_cells))]
            log_radius[planet] = _at(log_radii[cell], (score - _LOWEST_SCORE) / _SCORE_SPAN)
        first += size
    return rank, log_radius


@compiled(fastmath=True)
def _spaced(sizes: Array, rank: Array, gap: Array, log_periods: Array) -> Array:
    """ln P, with at least `gap` between each planet and the one before it. `gap` is changed in place.

    The ranks are drawn together, and the gaps are put in between. For independent planets that is the same as drawing
    systems until one is stable, and it keeps their distribution of periods.
    """
    log_period = np.empty(len(rank), np.float32)
    steps = len(log_periods) - 1
    ranks_per_log_period = 1 / (steps * np.diff(log_periods))
    rank_gaps_inside = np.zeros(sizes.max())
    first = 0
    for size in sizes:
        last = first + size - 1
        gap[first] = 0
        for planet in range(first + 1, last + 1):
            step = int(steps * (rank[planet - 1] + rank[planet]) / 2)
            rank_gap = gap[planet] * ranks_per_log_period[step]
            rank_gaps_inside[planet - first] = rank_gaps_inside[planet - first - 1] + rank_gap
        taken = rank_gaps_inside[size - 1]
        room = max(0.0, 1 - taken)

        # Ranks only approximate the gaps, so a planet that is still too close is pushed outwards, or else inwards.
        inner = log_periods[0]
        for planet in range(first, last + 1):
            moved = _at(log_periods, room * rank[planet] + rank_gaps_inside[planet - first] / max(1.0, taken))
            inner = max(moved, inner + gap[planet])
            log_period[planet] = inner
        outer = log_periods[-1]
        for planet in range(last, first - 1, -1):
            log_period[planet] = min(log_period[planet], outer)
            outer = log_period[planet] - gap[planet]
        first += size
    return log_period
