"""Completeness from a table of injections."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.axes import Points, Region, describe, in_region
from clusterrates.completeness.grid import Grid
from clusterrates.completeness.groups import Groups
from clusterrates.completeness.recovery import Recovery, estimate_recovery
from clusterrates.completeness.source import CompletenessSource, axis_coordinates, in_groups
from clusterrates.errors import InputError
from clusterrates.steps import Step
from clusterrates.tables.stars import ids_as_text

# Random injections never quite reach the limits that they were drawn within. This is a share of the logarithmic range.
_BEYOND_THE_LAST = 0.02
# A window is covered if hardly any of its cells are empty. There are up to 8 by 8, with 20 injections each on average.
_MOST_EMPTY = 0.08
_MOST_CELLS_AN_AXIS = 8
_INJECTIONS_A_CELL = 20


@dataclass(frozen=True)
class InjectedCompleteness(CompletenessSource):
    """`injections` has each one's `star`, as a position among the `ids` of the stars, its axes, and `recovered`."""

    injections: pd.DataFrame
    ids: pd.Index
    name: str = "The table of injections"

    @classmethod
    def from_table(cls, table: pd.DataFrame, name: str) -> InjectedCompleteness:
        """The source for a table of star_id, two or more axes, and `recovered`."""
        position, written = pd.factorize(table["star_id"])
        ids, star_of_written = np.unique(ids_as_text(written), return_inverse=True)
        injections = table.drop(columns="star_id").assign(star=star_of_written[position])
        source = cls(injections, pd.Index(ids), name)
        for axis, (low, high) in source.extent.items():
            if low == high:
                raise InputError(f"{name} has only one {axis}, {low:g}. Inject planets over a range of it.")
        return source

    @cached_property
    def extent(self) -> Region:
        """The least and greatest injected value on each axis."""
        axes = self.injections.drop(columns=["star", "recovered"])
        return {axis: (float(values.min()), float(values.max())) for axis, values in axes.items()}

    @property
    def coverage(self) -> Region:
        """A little more than the extent."""
        slack = {axis: (high / low) ** _BEYOND_THE_LAST for axis, (low, high) in self.extent.items()}
        return {axis: (low / slack[axis], high * slack[axis]) for axis, (low, high) in self.extent.items()}

    @property
    def star_ids(self) -> pd.Index:
        """The stars that have injections."""
        return self.ids

    @property
    def has_sampling_error(self) -> bool:
        """Injections are a sample."""
        return True

    def of_stars(self, star_ids: pd.Series) -> InjectedCompleteness:
        """The injections of these stars."""
        is_kept = self.ids.isin(ids_as_text(star_ids))
        kept = self.injections[is_kept[self.injections["star"]]]
        new_position = np.cumsum(is_kept) - 1
        return InjectedCompleteness(kept.assign(star=new_position[kept["star"]]), self.ids[is_kept], self.name)

    def check_covers(self, window: Region) -> None:
        """Raise InputError if the injections leave part of the window empty."""
        self.check_reaches({axis: np.array(limits) for axis, limits in window.items()})
        inside = self.injections.loc[in_region(self.injections, window), list(window)]
        cells = int(np.clip(np.sqrt(len(inside) / _INJECTIONS_A_CELL), 2, _MOST_CELLS_AN_AXIS))
        # Injections on a lattice leave gaps between its few values.
        edges = [np.geomspace(*window[axis], np.clip(inside[axis].nunique(), 1, cells) + 1) for axis in window]
        is_empty = np.histogramdd(inside.to_numpy(), edges)[0] == 0
        if is_empty.mean() > _MOST_EMPTY:
            places = zip(window, edges, np.nonzero(is_empty), strict=True)
            gap = {axis: (own[index.min()], own[index.max() + 1]) for axis, own, index in places}
            raise InputError(
                f"{self.name} does not cover the domain: {is_empty.mean():.0%} of it has no injection, within "
                f"{describe(gap)}. Narrow the domain, or inject planets there."
            )

    def detections(self, stars: pd.DataFrame | None, grid: Grid) -> Step:
        """The step that estimates completeness from the injections, and sums it over the stars."""
        self.check_reaches(grid.nodes)
        groups, attrs = in_groups(stars, self.ids, grid.stellar_columns) if grid.stellar_columns else (None, {})
        return Step("injections", _summed, self, dict(grid.nodes), groups, attrs, stored=False)

    def recovery(self, orbit: str, size: str) -> Recovery:
        """The estimate on these axes, which is the same whatever region is asked for."""
        if (orbit, size) not in self._estimates:
            columns = (self.injections[name].to_numpy() for name in ("star", orbit, size, "recovered"))
            self._estimates[orbit, size] = estimate_recovery(*columns)
        return self._estimates[orbit, size]

    @cached_property
    def _estimates(self) -> dict[tuple[str, str], Recovery]:
        return {}


def _summed(source: InjectedCompleteness, nodes: Points, groups: Groups | None, attrs: dict[str, Any]) -> xr.Dataset:
    axes = tuple(nodes)
    recovery = source.recovery(*axes)
    patch = recovery.patch(*nodes.values())
    coords = axis_coordinates(nodes) | {
        "patch": (axes, patch),
        "relative_error": (axes, recovery.relative_error[patch]),
    }
    if groups is None:
        (detections,) = recovery.summed(np.ones((1, len(source.ids))), *nodes.values())
        return xr.Dataset({"detections": (axes, detections)}, coords)
    by_group = np.moveaxis(recovery.summed(groups.members, *nodes.values()), 0, -1)
    return xr.Dataset({"detections": ((*axes, "group"), by_group, attrs)}, coords | groups.coordinates)
