"""A fit's rate in every cell of a grid."""

from itertools import pairwise, product

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Points
from clusterrates.inference.fit import Fit
from clusterrates.inference.summaries import LEVELS

MARKS = ["extrapolated", "at_prior_limit", "is_upper_limit"]
# These put a median within 0.03σ of that of all the draws.
_DRAWS = 2000


def rates_in_cells(fit: Fit, edges: Points) -> tuple[pd.DataFrame, Array]:
    """A row for each cell, with the size running fastest, and draws (cells, draws) of its planets per star.

    A row has AXIS_low and AXIS_high, the `mean`, each of the summaries' LEVELS, and MARKS.
    """
    thinned = fit.thinned(_DRAWS)
    rows, draws = [], []
    for limits in product(*(pairwise(own) for own in edges.values())):
        box = dict(zip(edges, limits, strict=True))
        rate = thinned.rate(**box)
        values = rate.to_numpy().ravel()
        row = {f"{axis}_{end}": edge for axis in box for end, edge in zip(("low", "high"), box[axis], strict=True)}
        row |= {"mean": values.mean(), **dict(zip(LEVELS, np.quantile(values, list(LEVELS.values())), strict=True))}
        rows.append(row | {mark: bool(rate.attrs[mark]) for mark in MARKS})
        draws.append(values)
    return pd.DataFrame(rows), np.array(draws)
