"""The population that a simulated survey is drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.config.zone import ZoneRates
from clusterrates.inference.setup import reported
from clusterrates.populations.base import RATE_UNIT, Population
from clusterrates.simulation.orbits import flux_on
from clusterrates.tables.stars import stellar_column

# The model holds this factor beyond the domain's radii, so that planets scatter in as they scatter out.
_RADIUS_MARGIN = 1.35
SCALE = "true_rate_scale"


@dataclass(frozen=True)
class Truth:
    """A model and its parameter vector. The star table's column SCALE multiplies each star's rate."""

    model: Population
    vector: Array

    def rate(self, stars: pd.DataFrame, period: Array, radius: Array) -> Array:
        """d²f / (dP dr) for paired rows of stars, periods (d) and radii, and NaN where the model makes no claim."""
        flux = flux_on(stars, period)
        points = {"period": period, "radius": radius, "instellation": flux}
        points |= {column: stellar_column(stars, column).to_numpy() for column in self.model.stellar_columns}
        orbit = self.model.axes[0]
        least, most = self.model.domain[orbit]
        smallest, largest = self.model.domain["radius"]
        claimed = (points[orbit] >= least) & (points[orbit] <= most)
        claimed &= (radius >= smallest / _RADIUS_MARGIN) & (radius <= largest * _RADIUS_MARGIN)
        rate = np.full(len(period), np.nan)
        rate[claimed] = self.model.at_points(self.vector, {axis: values[claimed] for axis, values in points.items()})
        if orbit == "instellation":
            # |dI / dP|, since I falls as P to the power 4/3.
            rate *= 4 / 3 * flux / period
        return rate * stars[SCALE].to_numpy()

    def values(self, boxes: Mapping[str, Region], zone: ZoneRates, stars: pd.DataFrame) -> dict[str, float]:
        """Each quantity for these stars. If their scales differ, no one rate is true, and only shapes are given."""
        scales = stars[SCALE].unique()
        values = {}
        exact = zone.model_copy(update={"stellar_scale": None})
        for name, quantity in reported(self.model, self.vector[None], boxes, exact).items():
            if not quantity.unit.startswith(RATE_UNIT):
                values[name] = float(quantity.values[0])
            elif len(scales) == 1:
                values[name] = float(quantity.values[0] * scales[0])
        return values
