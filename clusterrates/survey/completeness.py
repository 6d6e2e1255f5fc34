"""What a survey could have found: the interface of every source of completeness, and a ready grid of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from clusterrates.errors import InputError
from clusterrates.steps import Step
from clusterrates.survey.axes import Region, axis_named
from clusterrates.survey.grid import Grid, interpolate

# Grids are often written with a few digits only.
_ROUNDING = 1e-4


class CompletenessSource(ABC):
    """Gives *detections*: the chance of finding a planet, summed over the stars, at the nodes of a grid.

    Their dimensions are the grid's two axes; then `group`, if stars are kept in groups; and then `mes`, the signal's
    strength, if the survey's vetting is still to be applied.
    """

    @property
    @abstractmethod
    def coverage(self) -> Region:
        """Where completeness is known."""

    @abstractmethod
    def detections(self, stars: pd.DataFrame | None, grid: Grid) -> Step:
        """The step that gives a Dataset with the variable `detections`, for these stars."""

    def of_stars(self, star_ids: pd.Series) -> "CompletenessSource":
        """The search of these stars alone."""
        return self

    def extrapolated(self, how: str, beyond: float | None) -> "CompletenessSource":
        """The search with completeness held "constant", or "zero", beyond a period (d)."""
        raise InputError("This survey's completeness is a finished grid, which cannot be extrapolated.")

    def periods(self, stars: pd.DataFrame | None, grid: Grid) -> tuple[float, float]:
        """The shortest and longest period (d) at which the grid needs the survey's vetting."""
        return grid.window["period"]


@dataclass(frozen=True)
class TabulatedCompleteness(CompletenessSource):
    """Completeness on a grid, summed over the stars or with a first dimension `star_id`. `name` names it in errors."""

    table: xr.DataArray
    name: str = "The completeness grid"

    @property
    def axes(self) -> list[str]:
        """The orbit and size axes."""
        return [str(name) for name in self.table.dims if name != "star_id"][:2]

    @property
    def coverage(self) -> Region:
        """The first and last node on each axis."""
        return {axis: (float(self.table[axis][0]), float(self.table[axis][-1])) for axis in self.axes}

    def of_stars(self, star_ids: pd.Series) -> "TabulatedCompleteness":
        """The grids of these stars."""
        if "star_id" not in self.table.dims:
            raise InputError(f"{self.name} is summed over the stars, so stars cannot be selected. Give one a star.")
        return TabulatedCompleteness(self.table.sel(star_id=star_ids.to_numpy()), self.name)

    def detections(self, stars: pd.DataFrame | None, grid: Grid) -> Step:
        """The step that sums the table over any stars, and interpolates it to the grid's nodes."""
        self._check_covers(grid)
        summed = self.table.sum("star_id") if "star_id" in self.table.dims else self.table
        return Step("grid", _at_nodes, summed.to_dataset(name="detections"), dict(grid.nodes), stored=False)

    def _check_covers(self, grid: Grid) -> None:
        if list(grid.nodes) != self.axes:
            raise InputError(f"{self.name} has the axes {self.axes}, and the fit needs {list(grid.nodes)}.")
        if lacking := set(grid.stellar_columns) - set(self.table.coords):
            raise InputError(f"The model depends on the stars' {min(lacking)}, which {self.name} does not resolve.")
        for axis, (low, high) in self.coverage.items():
            first, last = grid.nodes[axis][[0, -1]]
            if first < low * (1 - _ROUNDING) or last > high * (1 + _ROUNDING):
                raise InputError(
                    f"{self.name} covers {axis} {low:g} to {high:g}, and the fit needs {first:.4g} to {last:.4g}. "
                    f"Extend the grid, or narrow domain.{axis}."
                )


def _at_nodes(summed: xr.Dataset, nodes: dict) -> xr.Dataset:
    table = summed["detections"]
    values = table.to_numpy()
    for position, (axis, wanted) in enumerate(nodes.items()):
        values = interpolate(values, table[axis].to_numpy(), wanted, position)
    coords = dict(table.coords) | {axis: (axis, nodes[axis], {"units": axis_named(axis).unit}) for axis in nodes}
    return xr.Dataset({"detections": (table.dims, values, table.attrs)}, coords)
