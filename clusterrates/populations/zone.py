"""η⊕: the planets per star in the habitable zone, under any model on the axes instellation and radius.

It is the rate in a box whose edges depend on the star's temperature, averaged evenly over a range of temperatures.
"""

import numpy as np
from scipy.special import ndtri

from clusterrates.arrays import Array
from clusterrates.axes import ZONE_AXES, Region, overlap
from clusterrates.config.zone import StellarScale, ZoneRates
from clusterrates.populations.base import RATE_UNIT, Population, Quantity
from clusterrates.zone_edges import EDGES, zone_edges

_TEFF_NODES, _TEFF_WEIGHTS = np.polynomial.legendre.leggauss(8)
# The chains take these draws of the two scales in turn, in σ. Each has unit variance, and they are not correlated.
_NORMAL = ndtri((np.arange(8) + 0.5) / 8)
_SCALE_DRAWS = np.transpose([_NORMAL, _NORMAL[[1, 7, 3, 5, 2, 4, 0, 6]]]) / _NORMAL.std()


def zone_rates(model: Population, vectors: Array, settings: ZoneRates) -> dict[str, Quantity]:
    """eta_ZONE for vectors (chain, draw, parameter), in each zone that the model's domain reaches into."""
    rates = {}
    for zone in EDGES if tuple(model.domain) == ZONE_AXES else ():
        outer, inner = zone_edges(zone, np.array(settings.rate_teff))
        region: Region = {"instellation": (outer.min(), inner.max()), "radius": settings.rate_radius}
        if overlap(region, model.domain) and model.reference_star.keys() == set(model.stellar_columns):
            values = _with_scales(model, vectors, zone, settings)
            rates[f"eta_{zone}"] = Quantity(values, RATE_UNIT, {**region, "teff": settings.rate_teff}, is_headline=True)
    return rates


def _with_scales(model: Population, vectors: Array, zone: str, settings: ZoneRates) -> Array:
    """η⊕, with one draw of any common error of the stars' radii and temperatures for each chain."""
    if settings.stellar_scale is None:
        return _in_zone(model, vectors, zone, settings)
    scale: StellarScale = settings.stellar_scale
    values = np.empty(vectors.shape[:-1])
    chains = np.arange(len(vectors))
    for turn, draw in enumerate(_SCALE_DRAWS[: len(vectors)]):
        own = chains[turn :: len(_SCALE_DRAWS)]
        larger, hotter = np.exp(draw * [scale.radius, scale.teff])
        values[own] = _in_zone(model.for_resamples(own), vectors[own], zone, settings, larger, hotter)
    return values


def _in_zone(
    model: Population, vectors: Array, zone: str, settings: ZoneRates, larger: float = 1, hotter: float = 1
) -> Array:
    """η⊕, if all stars are truly `larger` and `hotter` by these factors than the catalog that was fitted says."""
    coolest, hottest = settings.rate_teff
    true_teff = coolest + (hottest - coolest) * (_TEFF_NODES + 1) / 2
    brighter = larger**2 * hotter**4
    radii = (settings.rate_radius[0] / larger, settings.rate_radius[1] / larger)
    total = np.zeros(vectors.shape[:-1])
    for teff, weight, outer, inner in zip(true_teff, _TEFF_WEIGHTS, *zone_edges(zone, true_teff), strict=True):
        star = {column: teff / hotter if column == "teff" else own for column, own in model.reference_star.items()}
        box = {"instellation": (outer / brighter, inner / brighter), "radius": radii}
        total += weight / 2 * model.integral(vectors, box, star)
    # Planets transit larger stars more often, so fewer are needed to give the candidates.
    return total / larger
