"""Completeness that is ready on a grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region
from clusterrates.completeness.grid import Grid, interpolate
from clusterrates.completeness.source import CompletenessSource, axis_coordinates, in_groups
from clusterrates.errors import InputError
from clusterrates.steps import Step
from clusterrates.tables.stars import ids_as_text

# Completeness is held at its last value beyond an edge if it has fallen to the first share of its greatest there, or
# changes by under the second share within this factor of the edge.
_VANISHED, _LEVEL = 0.03, 0.1
_EDGE = 1.6


@dataclass(frozen=True)
class TabulatedCompleteness(CompletenessSource):
    """A `table` that is summed over the stars, or has a first dimension `star_id`."""

    table: xr.DataArray
    name: str = "The completeness grid"

    @property
    def coverage(self) -> Region:
        """The first and last node on each axis."""
        axes = [str(name) for name in self.table.dims if name != "star_id"][:2]
        return {axis: (float(self.table[axis][0]), float(self.table[axis][-1])) for axis in axes}

    @property
    def star_ids(self) -> pd.Index | None:
        """The stars, if each has its own grid."""
        return ids_as_text(self.table.indexes["star_id"]) if "star_id" in self.table.dims else None

    @property
    def has_each_star(self) -> bool:
        """A sum cannot be taken apart."""
        return "star_id" in self.table.dims

    @property
    def has_sampling_error(self) -> bool:
        """It has if it was tabulated from injections."""
        return "relative_error" in self.table.coords

    def of_stars(self, star_ids: pd.Series) -> TabulatedCompleteness:
        """The grids of these stars."""
        if self.star_ids is None:
            raise InputError(f"{self.name} is summed over the stars, so stars cannot be selected. Give one a star.")
        return TabulatedCompleteness(self.table.isel(star_id=self.star_ids.isin(ids_as_text(star_ids))), self.name)

    def detections(self, stars: pd.DataFrame | None, grid: Grid) -> Step:
        """The step that sums the table over any stars, and interpolates it to the grid's nodes."""
        self.check_axes(grid.nodes)
        self.check_reaches({axis: self._needed(axis, grid) for axis in grid.nodes})
        if self.star_ids is not None and grid.stellar_columns:
            groups, attrs = in_groups(stars, self.star_ids, grid.stellar_columns)
            members = xr.DataArray(groups.members, groups.coordinates, ("group", "star_id"))
            summed = xr.dot(self.table, members, dim="star_id", optimize=True).assign_attrs(attrs)
        elif lacking := set(grid.stellar_columns) - set(self.table.coords):
            raise InputError(
                f"The model depends on the stars' {min(lacking)}, and {self.name} is summed over the stars. Give a "
                "grid for each star, or injections."
            )
        else:
            summed = self.table.sum("star_id") if "star_id" in self.table.dims else self.table
        return Step("grid", _at_nodes, summed.transpose(*grid.nodes, ...), dict(grid.nodes), stored=False)

    def _needed(self, axis: str, grid: Grid) -> Array:
        """The least and greatest value that the table must reach. Errors may reach past an edge where it is level."""
        (low, high), nodes = grid.window[axis], grid.nodes[axis]
        if nodes[0] >= low and nodes[-1] <= high:
            return nodes[[0, -1]]
        profile = self.table.sum([name for name in self.table.dims if name != axis])
        first, last = self.coverage[axis]
        at_edges = profile.to_numpy()[[0, -1]]
        inside = np.interp([first * _EDGE, last / _EDGE], profile[axis], profile)
        has_vanished = (at_edges < _VANISHED * float(profile.max())) & (at_edges <= inside)
        is_level = np.abs(at_edges - inside) <= _LEVEL * at_edges
        return np.where(has_vanished | is_level, [low, high], nodes[[0, -1]])


def _at_nodes(summed: xr.DataArray, nodes: Points) -> xr.Dataset:
    values = summed.to_numpy()
    for position, (axis, wanted) in enumerate(nodes.items()):
        values = interpolate(values, summed[axis].to_numpy(), wanted, position)
    at_nearest = summed.sel(dict(nodes), method="nearest")
    coords = {name: own.variable for name, own in at_nearest.coords.items()} | axis_coordinates(nodes)
    return xr.Dataset({"detections": (summed.dims, values, summed.attrs)}, coords)
