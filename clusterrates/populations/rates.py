"""The quantities that are reported for a model: its parameters, and the rates that follow from them."""

from collections.abc import Mapping

import numpy as np

from clusterrates.arrays import Array
from clusterrates.constants import YEAR
from clusterrates.populations.base import Population, Region
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.populations.separable import RATE_UNIT

EARTH = {"period": (YEAR, YEAR), "radius": (1.0, 1.0)}
PAPER_RATES: dict[str, Region] = {
    "F1": {"period": (50.0, 200.0), "radius": (1.0, 2.0)},
    "zeta_earth": {"period": (0.8 * YEAR, 1.2 * YEAR), "radius": (0.8, 1.2)},
    "eta_earth_sag13": {"period": (237.0, 860.0), "radius": (0.5, 1.5)},
}


def quantities(model: Population, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Array]:
    """Each parameter, Gamma_earth = d²f / (d ln P d ln r) at Earth, and the rate in each box."""
    values = dict(model.named(vectors))
    if isinstance(model, HabitableZonePowerLaw):
        return values | model.zone_rates(vectors)
    if model.has_derived_rates:
        if "F0" not in values:
            values["F0"] = model.integral(vectors, model.domain)
        values["Gamma_earth"] = YEAR * model.at_points(vectors, {axis: np.array(at) for axis, (at, _) in EARTH.items()})
        values |= {name: model.integral(vectors, region) for name, region in boxes.items()}
    return values


def unit(model: Population, quantity: str) -> str:
    declared = {parameter.name: parameter.unit for parameter in model.parameters}
    return declared.get(
        quantity, f"{RATE_UNIT} per ln period per ln radius" if quantity == "Gamma_earth" else RATE_UNIT
    )


def is_extrapolated(region: Region, domain: Region) -> bool:
    return any(low < domain[axis][0] or high > domain[axis][1] for axis, (low, high) in region.items())
