"""The interface of every source of completeness."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from clusterrates.axes import Points, Region, axis_named
from clusterrates.completeness.grid import Grid
from clusterrates.completeness.groups import Groups, group_stars, stellar_ranges, stellar_values
from clusterrates.completeness.order import OrderLoss
from clusterrates.config.effects import Companions
from clusterrates.errors import InputError
from clusterrates.steps import Step
from clusterrates.tables.stars import ids_as_text

# Grids are often written with a few digits only.
ROUNDING = 1e-4
_MOST_GROUPS = 1000


class Corrections(NamedTuple):
    """What is still to be done to a sum over stars, once its candidates are known."""

    order_loss: OrderLoss | None = None
    companions: Companions | None = None


class CompletenessSource(ABC):
    """Gives *detections*: the chance of finding a planet, summed over the stars, at the nodes of a grid.

    Their dimensions are the grid's two axes; then `group`, if stars are kept in groups; and then `mes`, the signal's
    strength, in a transit search. If they were measured with noise, the coordinate `relative_error` gives its standard
    deviation at each node, and nodes of the same `patch` share one error.
    """

    # What errors call it.
    name: str

    @property
    @abstractmethod
    def coverage(self) -> Region:
        """Where completeness is known, on every axis that it can be had on."""

    @property
    def extent(self) -> Region:
        """The region that is fitted if none is asked for."""
        return self.coverage

    @property
    def star_ids(self) -> pd.Index | None:
        """The searched stars' ids as text, if the source itself lists them."""
        return None

    @property
    def has_each_star(self) -> bool:
        """Whether stars can be left out of it."""
        return True

    @property
    def has_sampling_error(self) -> bool:
        """Whether its detections have a `relative_error`."""
        return False

    @property
    def corrections(self) -> Corrections:
        """None, unless it is a transit search's own."""
        return Corrections()

    @abstractmethod
    def detections(self, stars: pd.DataFrame | None, grid: Grid) -> Step:
        """The step that gives a Dataset with the variable `detections`, for these stars."""

    def of_stars(self, star_ids: pd.Series) -> CompletenessSource:
        """The search of these stars alone."""
        return self

    def extrapolated(self, how: str, beyond: float | None) -> CompletenessSource:
        """The search with completeness "modelled", held "constant", or "zero" beyond a period (d)."""
        raise InputError("This survey's completeness was given, and cannot be extrapolated.")

    def with_effects(self, changes: Mapping[str, Any]) -> CompletenessSource:
        """The search with these sections of `Effects` replaced."""
        raise InputError(f"{self.name} is ready-made, so {' and '.join(changes)} cannot be added. Give a mission.")

    def periods(self, stars: pd.DataFrame | None, grid: Grid) -> tuple[float, float]:
        """The shortest and longest period (d) at which the grid needs the survey's vetting."""
        return grid.window["period"]

    def check_covers(self, window: Region) -> None:
        """Raise InputError if a fit over this window would rest on completeness that was not measured."""
        self.check_axes(window)

    def check_keeps_stars(self, stars: pd.DataFrame | None) -> None:
        """Raise InputError unless it can serve a grid that `keeps_stars`."""
        raise InputError(
            f"{self.name} does not say which of a star's planets transit together, so systems cannot be fitted. Give "
            "the stars of a transit search, with their mission."
        )

    def check_axes(self, wanted: Region | Points) -> None:
        """Raise InputError if completeness is not known on one of these axes."""
        if not wanted.keys() <= self.coverage.keys():
            raise InputError(
                f"{self.name} has the axes {', '.join(self.coverage)}, and the fit needs {' and '.join(wanted)}. "
                "Give a domain on the survey's axes."
            )

    def check_reaches(self, nodes: Points) -> None:
        """Raise InputError if these nodes reach beyond `coverage`."""
        self.check_axes(nodes)
        for axis, values in nodes.items():
            low, high = self.coverage[axis]
            if values[0] < low * (1 - ROUNDING) or values[-1] > high * (1 + ROUNDING):
                unit = f" {axis_named(axis).unit}".rstrip()
                raise InputError(
                    f"{self.name} covers {axis} {low:.6g} to {high:.6g}{unit}, and the fit needs {values[0]:.4g} to "
                    f"{values[-1]:.4g}. Extend it, or narrow domain.{axis}."
                )


def in_groups(stars: pd.DataFrame | None, ids: pd.Index, columns: Sequence[str]) -> tuple[Groups, dict[str, Any]]:
    """The groups of the stars with these ids, in that order, and the attributes of their detections."""
    values = stellar_values(stars, columns)
    assert stars is not None
    values = values.set_axis(ids_as_text(stars["star_id"])).loc[ids].reset_index(drop=True)
    groups = group_stars(values, _MOST_GROUPS)
    return groups, {"stellar_ranges": stellar_ranges(values), "group_boxes": groups.boxes}


def axis_coordinates(nodes: Points) -> dict[str, tuple]:
    """The nodes as the coordinates of an xarray object, with their units."""
    return {axis: (axis, values, {"units": axis_named(axis).unit}) for axis, values in nodes.items()}
