"""The axes that planets are counted on, and regions of them.

A survey has two axes. The first describes the orbit, such as period, and the second the planet's size.
"""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from math import inf, isclose
from operator import and_
from typing import TYPE_CHECKING, Any, NamedTuple

from clusterrates.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from clusterrates.arrays import Array

# Limits by axis, ends included, such as {"period": (50, 400), "radius": (0.75, 2.5)}.
Region = Mapping[str, tuple[float, float]]
# Coordinates by axis: the nodes of a grid, or one value for each planet.
Points = Mapping[str, "Array"]

ORBIT, EITHER, SIZE = range(3)


class Axis(NamedTuple):
    """`unit` is that of its values and `label` stands on figures. `role` says whether it comes first or second."""

    unit: str
    label: str
    role: int = EITHER


KNOWN_AXES = {
    "period": Axis("d", "Period (d)", ORBIT),
    "semi_major_axis": Axis("au", "Semi-major axis (au)", ORBIT),
    "instellation": Axis("S_earth", "Instellation (S⊕)", ORBIT),
    "radius": Axis("R_earth", "Radius (R⊕)", SIZE),
    "mass": Axis("M_earth", "Mass (M⊕)", SIZE),
}
# The paper's, which a config has unless it names others.
USUAL_AXES = ("period", "radius")
ZONE_AXES = ("instellation", "radius")
# Columns and dimensions that mean something else wherever an axis stands.
NOT_AXES = (
    *("event_id", "star_id", "name", "reliability", "score", "recovered", "survey", "catalog", "score_cut"),
    *("chain", "draw", "group", "mes", "sample", "spacing", "low", "high"),
)


# A stellar column goes by this before its name wherever it could be taken for the planet's, as in star_radius.
STAR = "star_"


def axis_named(name: str) -> Axis:
    """The unit and label of an axis. An unknown name is taken as it is, with no unit."""
    return KNOWN_AXES.get(name, Axis("", name))


def can_name_an_axis(name: str) -> bool:
    """Whether a name is a plain word that means nothing else."""
    return bool(re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII)) and name not in NOT_AXES


def in_order(axes: Iterable[str]) -> list[str]:
    """The axes with the orbit first and the size last. Where their names do not tell, they stay as they came."""
    return sorted(axes, key=lambda name: axis_named(name).role)


def checked_region(limits: Mapping[str, Any], what: str) -> dict[str, tuple[float, float]]:
    """A user's limits as a Region, with its axes in order. `what` names them in an error."""
    region = {}
    for axis in in_order(limits):
        pair = limits[axis]
        try:
            # A Quantity with a unit is refused here, by astropy.
            low, high = (float(value) for value in pair)
        except TypeError, ValueError:
            raise InputError(f"{what}: expected {axis} as two plain numbers, (low, high), got {pair!r}.") from None
        if not 0 < low < high < inf:
            raise InputError(f"{what}: expected {axis} as (low, high) with 0 < low < high, got {pair!r}.")
        region[axis] = (low, high)
    return region


def in_region(planets: pd.DataFrame, region: Region) -> pd.Series:
    """Whether each planet lies in the region, ends included."""
    return reduce(and_, (planets[axis].between(low, high) for axis, (low, high) in region.items()))


def reaches_beyond(region: Region, covered: Region) -> bool:
    """Whether any part of `region` lies outside `covered`. On an axis that `covered` lacks, nothing is known."""
    return any(
        axis not in covered or _is_below(low, covered[axis][0]) or _is_below(covered[axis][1], high)
        for axis, (low, high) in region.items()
    )


def _is_below(value: float, limit: float) -> bool:
    """By more than rounding. Stars that were cut at 6000 K may end at 5999.9."""
    return value < limit and not isclose(value, limit, rel_tol=1e-4)


def overlap(region: Region, other: Region) -> Region | None:
    """The part of a region that lies in another, or None if there is none. An axis that `other` lacks is unlimited."""
    shared = {}
    for axis, (low, high) in region.items():
        other_low, other_high = other.get(axis, (low, high))
        shared[axis] = (max(low, other_low), min(high, other_high))
    return shared if all(low < high for low, high in shared.values()) else None


def describe(region: Region) -> str:
    """The region in words, such as "period 50 to 400 d, radius 1 to 2 R_earth"."""
    spans = (f"{axis} {low:.5g} to {high:.5g} {axis_named(axis).unit}" for axis, (low, high) in region.items())
    return ", ".join(span.strip() for span in spans)
