"""Rates in the standard bins of NASA's Study Analysis Group 13, with edges at 10 × 2^j d and 1.5^i Earth radii."""

import numpy as np
import pandas as pd

from clusterrates.axes import USUAL_AXES, Region
from clusterrates.errors import InputError
from clusterrates.exports.cells import MARKS, rates_in_cells
from clusterrates.inference.fit import Fit

# For each axis: one edge, and the ratio of neighbouring ones.
_BINS = {"period": (10.0, 2.0), "radius": (1.0, 1.5)}
# In bins. Published edges are rounded, such as 0.67 for 1 / 1.5.
_ROUNDING = 0.02


def table(fit: Fit, region: Region) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table to write, of every bin that overlaps the region, and `rates_in_cells`. `Occ` is the median."""
    if tuple(region) != USUAL_AXES:
        raise InputError(f"SAG13's bins are in period and radius, and this fit has {' and '.join(region)}.")
    edges = {}
    for axis, (origin, ratio) in _BINS.items():
        first, last = np.log(np.array(region[axis]) / origin) / np.log(ratio)
        first = np.floor(first + _ROUNDING)
        last = max(first + 1, np.ceil(last - _ROUNDING))
        edges[axis] = origin * ratio ** np.arange(first, last + 1)
    cells, _ = rates_in_cells(fit, edges)

    names = {"period_low": "P_min", "period_high": "P_max", "radius_low": "R_min", "radius_high": "R_max"}
    # As in rates.csv, an upper limit has no median.
    median = cells["median"].mask(cells["is_upper_limit"])
    rates = {"Occ": median, "plus": cells["upper_68"] - median, "minus": median - cells["lower_68"]}
    return cells[list(names)].rename(columns=names).assign(**rates).join(cells[["upper_limit", *MARKS]]), cells
