"""Planets drawn star by star from any occurrence rate, by thinning a Poisson process (Lewis & Shedler 1979)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter
from scipy.special import expit

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.simulation.hosts import Hosts, draw_hosts, true_stars
from clusterrates.simulation.orbits import EARTH_RADIUS, SUN_RADIUS, conjunction, cos_inclinations, eccentricities
from clusterrates.simulation.world import PLAIN, World

# d²f/(dP dr) for one star, at paired star rows, periods (d) and radii (Earth radii). NaN where it makes no claim.
Rate = Callable[[pd.DataFrame, Array, Array], Array]

# Planets are drawn within these ranges.
PERIODS = (0.5, 1500.0)  # d
RADII = (0.3, 15.0)  # Earth radii

# The envelope is constant in each of these cells of log period and log radius.
_CELLS = (48, 24)
_CORNER = np.log([PERIODS[0], RADII[0]])
_CELL_SIZE = (np.log([PERIODS[1], RADII[1]]) - _CORNER) / _CELLS
_PROBES_PER_CELL = 16
_HEADROOM = 1.5
_LEAST_ENVELOPE = 0.02
_MOST_PROPOSALS_PER_STAR = 5000
_PROPOSALS_PER_BATCH = 1_000_000


def background_rate(period: Array, radius: Array) -> Array:
    """d²f/(dP dr) of a fixed Kepler-like population: super-Earths, sub-Neptunes and giants.

    `period` (d) and `radius` (Earth radii) broadcast together.
    """

    def peak(centre: float, width: float) -> Array:
        return np.exp(-0.5 * (np.log(radius / centre) / width) ** 2)

    def beyond(turnover: float, steepness: float) -> Array:
        return expit(steepness * np.log(period / turnover))

    super_earths = 0.3 * peak(1.08, 0.5) * beyond(5.2, 2.2) / (1 + period / 60)
    sub_neptunes = 0.41 * peak(2.5, 0.17) * beyond(10, 2.6) / (1 + period / 300)
    giants = np.where(radius > 3.2, 0.04 * (period / 100) ** 0.7 * beyond(2.5, 4) / (1 + period / 700), 0)
    per_log_area = super_earths + sub_neptunes + giants
    return per_log_area / (period * radius)


def transiting_planets(
    stars: pd.DataFrame, rate: Rate, rng: np.random.Generator, world: World = PLAIN, boost: float = 1.0
) -> pd.DataFrame:
    """The planets that transit, at `boost` times the rate, as a table of signals.

    The rate is asked of the true stars. A companion's planets follow its primary's rate in period and radius.
    """
    stars = true_stars(stars, rng)
    hosts = draw_hosts(stars, world, rng)
    envelope = _find_envelope(stars, rate, rng)
    while True:
        proposed, cells = _propose(hosts, boost * envelope, world, rng)
        rows = proposed["star_row"].to_numpy()
        density = _density(stars, rate, rows, proposed["period"].to_numpy(), proposed["radius"].to_numpy())
        if (density <= envelope[cells]).all():
            kept = rng.random(len(cells)) * envelope[cells] < density
            return proposed[kept].reset_index(drop=True)
        # The probes missed a peak, so this draw would hold too few planets there.
        envelope = _raised(envelope, cells, density)


def _find_envelope(stars: pd.DataFrame, rate: Rate, rng: np.random.Generator) -> Array:
    """A density in each cell that no star's should exceed."""
    envelope = np.full(np.prod(_CELLS), _LEAST_ENVELOPE)
    cells = np.repeat(np.arange(len(envelope)), _PROBES_PER_CELL)

    def probe(rows: Array, cells: Array) -> Array:
        period, radius = _points(cells, rng)
        return _density(stars, rate, rows, period, radius)

    random_stars = rng.integers(len(stars), size=len(cells))
    envelope = _raised(envelope, cells, probe(random_stars, cells))
    # A few stars may have far more planets than the rest. Try every star once, then the richest ones everywhere.
    tried = rng.choice(len(envelope), len(stars), p=envelope / envelope.sum())
    richness = probe(np.arange(len(stars)), tried) / envelope[tried]
    richest_stars = np.argsort(richness)[-_PROBES_PER_CELL:]
    return _raised(envelope, cells, probe(np.resize(richest_stars, len(cells)), cells))


def _density(stars: pd.DataFrame, rate: Rate, rows: Array, period: Array, radius: Array) -> Array:
    """Planets per star and per unit of log period and log radius."""
    claimed = np.asarray(rate(stars.iloc[rows], period, radius), dtype=float)
    if claimed.shape != period.shape:
        raise InputError(f"expected the true rate to have shape {period.shape}, one value a row, got {claimed.shape}")
    wrong = np.flatnonzero((claimed < 0) | np.isinf(claimed))
    if len(wrong) > 0:
        raise InputError(
            f"expected a finite true rate of 0 or more, got {claimed[wrong[0]]} at "
            f"{period[wrong[0]]:.4g} d and {radius[wrong[0]]:.3g} Earth radii"
        )
    return np.where(np.isnan(claimed), background_rate(period, radius), claimed) * period * radius


def _raised(envelope: Array, cells: Array, density: Array) -> Array:
    """The envelope, lifted above the densities seen in each cell and its neighbours."""
    seen = np.zeros_like(envelope)
    np.maximum.at(seen, cells, density)
    seen_nearby = maximum_filter(seen.reshape(_CELLS), size=3).ravel()
    return np.maximum(envelope, _HEADROOM * seen_nearby)


def _points(cells: Array, rng: np.random.Generator) -> Array:
    """A random period and radius in each cell, shape (2, points)."""
    position = np.array(np.unravel_index(cells, _CELLS)) + rng.random((2, len(cells)))
    return np.exp(_CORNER[:, None] + _CELL_SIZE[:, None] * position)


def _propose(hosts: Hosts, envelope: Array, world: World, rng: np.random.Generator) -> tuple[pd.DataFrame, Array]:
    """Give every host planets at the envelope's rate, put each on an orbit, and keep those that transit.

    Returns their table, and the cell of each.
    """
    per_star = envelope * _CELL_SIZE.prod()
    if per_star.sum() > _MOST_PROPOSALS_PER_STAR:
        raise InputError(
            f"the true rate peaks too high to simulate: it would take {per_star.sum():.3g} trial planets a star. "
            "Choose less extreme true parameters"
        )
    running_richness = hosts.richness.cumsum()
    batches = int(per_star.sum() * running_richness[-1] // _PROPOSALS_PER_BATCH) + 1
    parts = []
    for _ in range(batches):
        in_each_cell = rng.poisson(per_star * running_richness[-1] / batches)
        cells = rng.permutation(np.repeat(np.arange(len(per_star)), in_each_cell))
        host = np.searchsorted(running_richness, np.sort(rng.uniform(0, running_richness[-1], len(cells))))
        period, radius = _points(cells, rng)
        eccentricity = eccentricities(world.effects.orbits.eccentricity, len(cells), rng)
        true_anomaly = rng.uniform(0, 2 * np.pi, len(cells))
        passing = conjunction(hosts.mass[host], hosts.radius[host], period, eccentricity, true_anomaly)
        impact = passing.distance * cos_inclinations(hosts.plane[host], world.mutual_inclination, rng)
        columns = {
            "star_row": hosts.star_row[host],
            "period": period,
            "radius": radius,
            "impact": impact,
            "ratio": radius * EARTH_RADIUS / (hosts.radius[host] * SUN_RADIUS),
            "light": hosts.light[host],
            "crossing": passing.crossing,
            "cell": cells,
        }
        parts.append(pd.DataFrame({name: values[impact < 1] for name, values in columns.items()}))
    proposed = pd.concat(parts, ignore_index=True)
    return proposed.drop(columns="cell"), proposed["cell"].to_numpy()
