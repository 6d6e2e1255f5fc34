"""The axes that planets are counted on, and regions of them.

A survey has two axes. The first describes the orbit, such as period, and the second the planet's size.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# Limits by axis, ends included, such as {"period": (50, 400), "radius": (0.75, 2.5)}.
Region = Mapping[str, tuple[float, float]]
# Coordinates by axis: the nodes of a grid, or one value for each planet.
Points = Mapping[str, Array]


class Axis(NamedTuple):
    """`unit` is written in datasets, and `label` on figures."""

    unit: str
    label: str
    is_size: bool = False


_KNOWN_AXES = {
    "period": Axis("d", "Period (d)"),
    "instellation": Axis("S_earth", "Instellation (S⊕)"),
    "radius": Axis("R_earth", "Radius (R⊕)", is_size=True),
}


def axis_named(name: str) -> Axis:
    """The unit and label of an axis. An unknown name is taken as it is, with no unit."""
    return _KNOWN_AXES.get(name, Axis("", name))


def checked_region(limits: Mapping[str, Any], what: str) -> dict[str, tuple[float, float]]:
    """A user's limits as a Region, with the size axis last. `what` names them in an error."""
    region = {}
    for axis, pair in limits.items():
        try:
            # A Quantity with a unit is refused here, by astropy.
            low, high = (float(value) for value in pair)
        except (TypeError, ValueError):
            raise InputError(f"{what}: expected {axis} as two plain numbers, (low, high), got {pair!r}.") from None
        if not 0 < low < high < np.inf:
            raise InputError(f"{what}: expected {axis} as (low, high) with 0 < low < high, got {pair!r}.")
        region[axis] = (low, high)
    return dict(sorted(region.items(), key=lambda item: axis_named(item[0]).is_size))


def in_region(planets: pd.DataFrame, region: Region) -> pd.Series:
    """Whether each planet lies in the region, ends included."""
    inside = pd.Series(True, planets.index)
    for axis, (low, high) in region.items():
        inside &= planets[axis].between(low, high)
    return inside


def reaches_beyond(region: Region, covered: Region) -> bool:
    """Whether any part of `region` lies outside `covered`."""
    return any(low < covered[axis][0] or high > covered[axis][1] for axis, (low, high) in region.items())


def describe(region: Region) -> str:
    """The region in words, such as "period 50 to 400 d, radius 1 to 2 R_earth"."""
    spans = (f"{axis} {low:.4g} to {high:.4g} {axis_named(axis).unit}" for axis, (low, high) in region.items())
    return ", ".join(span.strip() for span in spans)
