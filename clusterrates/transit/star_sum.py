"""The sum over stars, with an axis of MES kept so that any vetting completeness can be applied afterwards."""

from functools import cache

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.effects import Eccentricity
from clusterrates.transit.eccentricity import eccentric_orbits
from clusterrates.transit.efficiency import MesGrid
from clusterrates.transit.geometry import central_depth, mean_depth, transit_probability
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource, noise_and_window
from clusterrates.transit.smearing import Smearing

# Smaller terms would give subnormal products, which are slow and add nothing.
_NEGLIGIBLE = 1e-9


def sum_stars(
    stars: pd.DataFrame,
    period: Array,
    radius: Array,
    mission: Mission,
    noise: NoiseSource | None = None,
    *,
    group: Array | None = None,
    groups: int = 1,
    held_beyond: float = np.inf,
    zero_beyond: float = np.inf,
    eccentricity: Eccentricity | None = None,
) -> Array:
    """The number of stars on which a planet would transit and be detected, split by its expected MES.

    Args:
        stars: A table with `mission.star_columns`.
        period: In days, with shape (periods,), or (stars, periods) to take each star at its own.
        radius: In Earth radii, with shape (radii,).
        mission: The search.
        noise: Measured noise, for the stars that have it. The others take theirs from CDPP.
        group: Each star's group, from 0 to `groups` - 1. By default all are in group 0.
        groups: The number of groups, each of which is summed apart.
        held_beyond: Past this period (d), a star keeps the completeness that it has there.
        zero_beyond: Past this period (d), a star has none.
        eccentricity: That of the orbits. By default they are circular.

    Returns:
        K, with shape (groups, periods, radii, MES nodes). With the vetting completeness V taken at `mission.mes_nodes`,
        the sum of K × V(period, MES) over the last axis is the summed completeness.
    """
    # Importing numba takes time and memory that only a transit search should spend.
    from clusterrates.transit.kernel import padded_width, star_kernel

    mes_grid = mission.efficiency.mes_grid
    width = padded_width(mes_grid)

    period = np.broadcast_to(period, (len(stars), period.shape[-1]))
    searched = period <= zero_beyond
    period = np.minimum(period, held_beyond)
    one_sigma_depth, window = noise_and_window(stars, period, mission, noise)

    depth_of = central_depth if mission.limb_darkening else mean_depth
    depth = _single(depth_of(stars, radius[None]))
    mes_per_ppm = _single(mission.mes_correction / one_sigma_depth)[..., None]
    chance_seen = _single(window * transit_probability(stars, period))[..., None]
    chance_seen[~searched] = 0
    if eccentricity:
        orbits = eccentric_orbits(stars, period, mission, noise, eccentricity)
        mes_per_ppm, chance_seen = mes_per_ppm * orbits.mes, _single(chance_seen * orbits.chance)
    period_bin = np.searchsorted(mission.efficiency.period_breaks, period, side="right")
    efficiency = _single(mission.efficiency.at_nodes(stars), width)
    smearing = _smearing_matrices(mission.smearing, mes_grid, width)
    smearing_position = _single(mission.smearing.position(stars) if mission.smearing else np.zeros(len(stars)))

    add_stars = star_kernel(mes_grid, orbits=mes_per_ppm.shape[-1])
    if group is None:
        group = np.zeros(len(stars), int)
    total = np.zeros((groups, period.shape[1], len(radius), width), np.float32)
    for index in np.unique(group):
        members = group == index
        add_stars(
            total[index],
            depth[members],
            mes_per_ppm[members],
            chance_seen[members],
            period_bin[members],
            efficiency[members],
            smearing_position[members],
            smearing,
        )
    return total[..., : len(mes_grid.nodes)].astype(float)


@cache
def _smearing_matrices(smearing: Smearing | None, mes_grid: MesGrid, width: int) -> Array:
    """The matrices as the kernel takes them. It interpolates between two, so no smearing is the identity twice."""
    if smearing is None:
        identity = np.eye(len(mes_grid.nodes))
        return _single(np.stack([identity, identity]), width)
    return _single(smearing.matrices(mes_grid.nodes), width)


def _single(values: Array, width: int | None = None) -> Array:
    """A single-precision copy with negligible values set to 0, and its last axis padded with zeros to `width`."""
    length = values.shape[-1]
    single = np.zeros((*values.shape[:-1], width or length), np.float32)
    negligible = values < _NEGLIGIBLE
    np.copyto(single[..., :length], values, where=~negligible)
    return single
