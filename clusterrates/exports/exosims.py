"""The table that EXOSIMS's population DulzPlavchan takes as `occDataPath`."""

import numpy as np
import pandas as pd

from clusterrates.axes import Region
from clusterrates.errors import InputError
from clusterrates.exports.cells import rates_in_cells
from clusterrates.inference.fit import Fit

# EXOSIMS draws planets from only these two pairs of axes, whose columns start with these letters.
_LETTERS = {("period", "radius"): ("P", "R"), ("semi_major_axis", "mass"): ("a", "M")}
# It spreads planets evenly in the logarithms inside a cell, so cells are about this narrow in those.
_STEPS = (0.25, 0.1)
_MOST_CELLS_AN_AXIS = 30


def table(fit: Fit, region: Region) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table to write, and `rates_in_cells`. `Occ` is each cell's mean rate, scaled to sum to the median total."""
    if tuple(region) not in _LETTERS:
        raise InputError(
            f"EXOSIMS takes period and radius, or semi_major_axis and mass, and this fit has {' and '.join(region)}."
        )
    edges = {}
    for (axis, (low, high)), step in zip(region.items(), _STEPS, strict=True):
        count = int(np.clip(np.ceil(np.log(high / low) / step), 2, _MOST_CELLS_AN_AXIS))
        edges[axis] = np.geomspace(low, high, count + 1)
    cells, draws = rates_in_cells(fit, edges)
    if cells["is_upper_limit"].any():
        first = cells[cells["is_upper_limit"]].iloc[0]
        place = " and ".join(f"{axis} {first[f'{axis}_low']:.3g}" for axis in region)
        raise InputError(
            f"The fit gives only an upper limit at {place}, which EXOSIMS would take for planets. Export a narrower "
            "region, or a model without empty bins."
        )

    columns: dict[str, pd.Series] = {}
    for axis, letter in zip(region, _LETTERS[tuple(region)], strict=True):  # type: ignore[index]
        columns |= {f"{letter}_min": cells[f"{axis}_low"], f"{letter}_max": cells[f"{axis}_high"]}
    median_total = np.median(draws.sum(axis=0))
    return pd.DataFrame(columns).assign(Occ=cells["mean"] / cells["mean"].sum() * median_total), cells
