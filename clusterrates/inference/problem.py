"""What a population is fitted to: candidates and completeness, for one or many draws of the vetting fits."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.populations.base import Points, Region
from clusterrates.vetting.surfaces import COMPLETENESS, evaluate, false_alarm_reliability

RadiusErrors = Literal["from_light_curve", "independent"]


@dataclass(frozen=True)
class Problem:
    """`completeness` has shape (draws, *grid) and `reliability` (draws, planets). One draw stands for all."""

    window: Region
    nodes: Points
    completeness: Array
    planets: pd.DataFrame
    reliability: Array
    radius_errors: RadiusErrors | None = None

    @property
    def points(self) -> Points:
        return {axis: self.planets[axis].to_numpy() for axis in self.nodes}

    def averaged(self) -> "Problem":
        return replace(self, completeness=self.completeness.mean(0)[None], reliability=self.reliability.mean(0)[None])


@dataclass(frozen=True)
class Case:
    """One catalog at one score cut, on one sample of stars.

    `detections` is a sum over stars that still has its MES axis, with `vetting` the posteriors of V, E and F; or it
    is a finished grid, with no `vetting`. Candidates count if their measured values lie in `window`.
    """

    candidates: pd.DataFrame
    detections: xr.DataArray
    vetting: xr.Dataset | None
    window: Region
    radius_errors: RadiusErrors | None = None

    def problem(self, draws: Array | None = None) -> Problem:
        """The data under these draws of the vetting posteriors, or under their medians."""
        planets = self.candidates[in_region(self.candidates, self.window)]
        nodes = {str(axis): self.detections[axis].to_numpy() for axis in self.detections.dims if axis != "mes"}
        reliability = planets["reliability"].to_numpy()[None]
        if self.vetting is not None and draws is not None:
            period, mes, fpp = (planets[name].to_numpy() for name in ("period", "mes", "fpp"))
            reliability = false_alarm_reliability(self.vetting, period, mes, draws) * (1 - fpp)
        return Problem(self.window, nodes, self.completeness(draws), planets, reliability, self.radius_errors)

    def completeness(self, draws: Array | None = None) -> Array:
        """Summed completeness, shape (draws, *grid)."""
        detections = self.detections
        if self.vetting is None:
            return detections.to_numpy()[None]
        # On a grid of instellation, the period at which V applies also depends on the group of stars.
        period = detections["period"]
        vetted = evaluate(self.vetting, COMPLETENESS, period.to_numpy()[..., None], detections["mes"].to_numpy(), draws)
        by_radius = detections.transpose(*period.dims, "mes", "radius").to_numpy()
        summed = np.moveaxis(np.moveaxis(vetted, 0, -2) @ by_radius, -2, 0)
        return np.ascontiguousarray(np.moveaxis(summed, -1, 2))


def in_region(planets: pd.DataFrame, region: Region) -> pd.Series:
    """Whether each planet lies in the region, ends included."""
    inside = [planets[axis].between(*limits) for axis, limits in region.items()]
    return pd.concat(inside, axis=1).all(axis=1)
