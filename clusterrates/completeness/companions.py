"""Unresolved companions (Bouma, Masuda & Winn 2018).

A companion has q times its primary's mass and radius, and f times its light. Nobody knows of it, so every planet's
radius is worked out with the primary's. A planet's true radius is then its *apparent* one times

    √(1 + f) if it orbits the primary,   and   q √((1 + f) / f) if it orbits the companion.

Detection goes by the depth, and so by the apparent radius. A companion's planets transit q^(2/3) as often at a given
period, and as much more briefly. Rates stay those of planets per primary.
"""

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.config.effects import Companions

# Hidden planets are counted up to this factor above the domain. Further out, a model says nothing that can be trusted.
REACH = 1.35
_MASS_RATIOS = 24
# Noise falls about as the duration to this power, and MES goes as the radius squared.
_NOISE_EXPONENT = 0.35
_STEEPEST = 10


def dilution(companions: Companions, radii: Array, largest: float, completeness: Array) -> Array:
    """D (orbit, apparent, true), such that D λ is the density of apparent radii that is as if all stars were single.

    Both are at the nodes `radii`. `largest` is the domain's upper limit, and `completeness` has shape (orbit, radii).
    """
    mass_ratio = (np.arange(_MASS_RATIOS) + 0.5) / _MASS_RATIOS
    flux_ratio = mass_ratio**companions.light_exponent
    each = companions.share / _MASS_RATIOS
    on_primaries = each * _apparent_densities(radii, np.sqrt(1 + flux_ratio), REACH * largest).sum(axis=0)

    as_often = mass_ratio ** (2 / 3)
    # A briefer transit is found as often as a smaller planet's would be.
    as_if_smaller = np.log(as_often) * _NOISE_EXPONENT / 2
    found = np.exp(as_if_smaller[:, None, None] * _slopes(completeness, radii, as_if_smaller / 2))
    weights = each * companions.planets * as_often[:, None, None] * found
    densities = _apparent_densities(radii, mass_ratio * np.sqrt(1 + 1 / flux_ratio), REACH * largest)
    on_companions = (weights.transpose(2, 1, 0) @ densities.swapaxes(0, 1)).swapaxes(0, 1)
    return (1 - companions.share) * np.eye(len(radii)) + on_primaries + on_companions


def _apparent_densities(radii: Array, factors: Array, most: float) -> Array:
    """For n factors of true over apparent radius: from true densities to apparent ones, (n, radii, radii)."""
    edges = cell_edges(radii)
    true_edges = np.minimum(factors[:, None] * edges, most)
    shared = np.diff(true_edges[..., None].clip(edges[:-1], edges[1:]), axis=1)
    return shared / np.diff(edges)[:, None]


def _slopes(completeness: Array, radii: Array, shifts: Array) -> Array:
    """d ln η / d ln r at the nodes moved by each shift in ln r, (shifts, orbit, radii). Where η is 0, the nearest."""
    log_radii = np.log(radii)
    between = (log_radii[1:] + log_radii[:-1]) / 2
    slopes = np.zeros((len(shifts), *completeness.shape))
    for orbit, values in enumerate(completeness):
        known = (values[1:] > 0) & (values[:-1] > 0)
        if known.any():
            rises = np.log(values[1:][known] / values[:-1][known]) / np.diff(log_radii)[known]
            slopes[:, orbit] = np.interp(log_radii + shifts[:, None], between[known], rises)
    return slopes.clip(0, _STEEPEST)
