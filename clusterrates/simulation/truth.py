"""The population that a simulated survey is drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.populations.base import Population, Region
from clusterrates.populations.rates import quantities, unit
from clusterrates.populations.separable import RATE_UNIT
from clusterrates.transit.geometry import instellation

# The model holds this factor beyond the domain's radii, so that planets scatter in as they scatter out.
_RADIUS_MARGIN = 1.35
SCALE = "true_rate_scale"


@dataclass(frozen=True)
class Truth:
    """A model and its parameter vector. The star table's column SCALE multiplies each star's rate."""

    model: Population
    vector: Array

    def rate(self, stars: pd.DataFrame, period: Array, radius: Array) -> Array:
        """d²f / (dP dr) for paired rows, and NaN where the model makes no claim."""
        flux = instellation(stars, period)
        points = {"period": period, "radius": radius, "instellation": flux, "teff": stars["teff"].to_numpy()}
        orbit = self.model.axes[0]
        (least, most), (small, large) = self.model.domain[orbit], self.model.domain["radius"]
        claimed = (points[orbit] >= least) & (points[orbit] <= most)
        claimed &= (radius >= small / _RADIUS_MARGIN) & (radius <= large * _RADIUS_MARGIN)
        rate = np.full(len(period), np.nan)
        rate[claimed] = self.model.at_points(self.vector, {axis: values[claimed] for axis, values in points.items()})
        per_day = 4 / 3 * flux / period if orbit == "instellation" else 1
        return rate * per_day * stars[SCALE].to_numpy()

    def values(self, boxes: Mapping[str, Region], stars: pd.DataFrame) -> dict[str, float]:
        """Each quantity for these stars. If their scales differ, no one rate is true, and only shapes are given."""
        scale = stars[SCALE].to_numpy()
        values = {name: float(value[0]) for name, value in quantities(self.model, self.vector[None], boxes).items()}
        is_rate = {name: unit(self.model, name).startswith(RATE_UNIT) for name in values}
        return {
            name: value * scale[0] if is_rate[name] else value
            for name, value in values.items()
            if not (is_rate[name] and np.ptp(scale))
        }
