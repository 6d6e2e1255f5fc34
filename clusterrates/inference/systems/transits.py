"""Which planets transit, when each host's system is seen from a random direction."""

import math
from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.constants import YEAR
from clusterrates.populations.systems import Planets

# The cosines of evenly spread angles. One of them at random is far quicker than the cosine of a random angle.
_COSINES = np.cos(np.pi * (np.arange(2048) + 0.5) / 2048).astype(np.float32)


class Transits(NamedTuple):
    """One value for each transiting planet, in the order of `star`. `planet` is its position among those drawn.

    `slowness` is the duration of a central transit, over that on a circular orbit.
    """

    star: Array
    planet: Array
    impact: Array
    slowness: Array


def find_transits(
    planets: Planets, systems: int, star: Array, system: Array, plane: Array, reach: Array, rng: np.random.Generator
) -> Transits:
    """The transits of hosts that are these `star`s, have these `system`s, and whose planes have these cos i.

    `reach` is every star's R★ / a at a period of one year. Each orbit's node and periastron lie at random.
    """
    # Kepler's third law.
    closeness = np.exp(-2 / 3 * np.log(planets.period / YEAR))
    tilt = planets.inclination * (math.pi / 180)
    cos_tilt, sin_tilt = np.abs(np.cos(tilt)), np.abs(np.sin(tilt))
    # A planet can transit only if cos i of its system's plane is below tan(tilt) + R★ / (periastron × cos(tilt)).
    bounds = sin_tilt / cos_tilt, closeness / ((1 - planets.eccentricity) * cos_tilt)
    starts, steepest, closest = _by_system(planets.system, systems, *bounds)
    may_transit = np.flatnonzero(plane < steepest[system] + reach[star] * closest[system])

    star, system, plane = star[may_transit], system[may_transit], plane[may_transit]
    first, last = starts[system], starts[system + 1]
    # Quick, since each 32-bit random number serves for both of a planet's angles.
    angles = rng.integers(len(_COSINES) ** 2, size=(last - first).sum(), dtype=np.uint32)
    orbits = closeness, planets.eccentricity, cos_tilt, sin_tilt
    return Transits(*_transits(star, first, last, plane, reach[star], angles, *orbits))


@compiled()
def _by_system(system: Array, systems: int, first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Where each system's planets start, shape (systems + 1,), and its greatest of each of two positive values."""
    sizes = np.zeros(systems + 1, np.intp)
    greatest_first, greatest_second = np.zeros(systems, np.float32), np.zeros(systems, np.float32)
    for planet, own in enumerate(system):
        sizes[own + 1] += 1
        greatest_first[own] = max(greatest_first[own], first[planet])
        greatest_second[own] = max(greatest_second[own], second[planet])
    return sizes.cumsum(), greatest_first, greatest_second


@compiled(fastmath=True)
def _transits(
    stars: Array,
    first: Array,
    last: Array,
    planes: Array,
    reach: Array,
    angles: Array,
    closeness: Array,
    eccentricity: Array,
    cos_tilt: Array,
    sin_tilt: Array,
) -> tuple[Array, Array, Array, Array]:
    """The fields of `Transits`, for hosts whose planets are those from `first` up to `last`."""
    star, planet = np.empty(len(angles) + 1, np.int32), np.empty(len(angles) + 1, np.int32)
    impact, speed = np.empty(len(angles) + 1, np.float32), np.empty(len(angles) + 1, np.float32)
    tried, found = 0, 0
    for host, cos_plane in enumerate(planes):
        sin_plane = math.sqrt(1 - cos_plane**2)
        for own in range(first[host], last[host]):
            node, periastron = divmod(angles[tried], len(_COSINES))
            cos_i = abs(cos_plane * cos_tilt[own] + sin_plane * sin_tilt[own] * _COSINES[node])
            e = eccentricity[own]
            # 1 + e sin ω, and the planet's distance in stellar radii as it passes.
            speed[found] = 1 + e * _COSINES[periastron]
            distance = (1 - e * e) / (speed[found] * reach[host] * closeness[own])
            # Each is written, and kept only if it transits, which saves a branch that could not be predicted.
            star[found], planet[found], impact[found] = stars[host], own, distance * cos_i
            found += impact[found] < 1
            tried += 1
    slowness = np.sqrt(1 - eccentricity[planet[:found]] ** 2) / speed[:found]
    return star[:found], planet[:found], impact[:found], slowness
