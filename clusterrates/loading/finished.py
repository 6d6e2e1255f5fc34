"""A catalog of any survey, given as candidates with reliabilities and a grid of summed completeness."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

from clusterrates.config.settings import Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.populations.base import Points
from clusterrates.tables.candidates import CANDIDATES, read_candidates
from clusterrates.tables.grids import read_grid


@dataclass(frozen=True)
class FinishedCatalog:
    candidates: pd.DataFrame
    grid: pd.DataFrame
    source: str

    def completeness(self, nodes: Points) -> xr.DataArray:
        """The grid at these nodes, interpolated in the logarithms of period and radius."""
        known = [axis.to_numpy() for axis in self.grid.axes]
        for (axis, wanted), given in zip(nodes.items(), known, strict=True):
            if wanted[0] < given[0] * (1 - 1e-4) or wanted[-1] > given[-1] * (1 + 1e-4):
                raise InputError(
                    f"{self.source} covers {axis} {given[0]:g} to {given[-1]:g}, and the fit needs {wanted[0]:.4g} to "
                    f"{wanted[-1]:.4g}. Extend the grid, or narrow domain.{axis}."
                )
        # Completeness falls as a steep power towards small radii, where a straight line would overstate it.
        values = self.grid.to_numpy()
        at = tuple(np.ix_(*(np.log(n).clip(*np.log(k[[0, -1]])) for n, k in zip(nodes.values(), known, strict=True))))
        linear, logarithmic, zeros = (
            RegularGridInterpolator([np.log(axis) for axis in known], grid)(at)
            for grid in (values, np.log(np.where(values > 0, values, 1)), 1.0 * (values == 0))
        )
        return xr.DataArray(np.where(zeros > 0, linear, np.exp(logarithmic)), dict(nodes), list(nodes))


def read_finished(name: str, listed: TableFile, gridded: TableFile, config: Config, ledger: Ledger) -> FinishedCatalog:
    needs_stars = {
        "subsamples": config.subsamples,
        "habitable_zone": config.habitable_zone,
        "star_cuts": config.star_cuts,
    }
    for key in [key for key, value in needs_stars.items() if value]:
        raise InputError(f"{key} needs each star, and catalogs.{name} has only a summed grid. Remove one of them.")
    if config.score_cuts != (0.0,):
        raise InputError(
            f"catalogs.{name} has one completeness grid, which a score cut would change. Remove score_cuts."
        )
    candidates = read_candidates(ledger.path(listed.path), listed.columns)
    candidates = ledger.complete(candidates, CANDIDATES.required, listed.path)
    grid = read_grid(ledger.path(gridded.path), candidates, gridded.columns).to_pandas()
    return FinishedCatalog(candidates.sort_values("event_id", ignore_index=True), grid, gridded.path)
