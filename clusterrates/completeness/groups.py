"""Groups of stars that are alike in some columns, so that one value of a model serves every star of a group."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.tables.stars import stellar_column

# The variance that may be left within the groups, as a share of a column's. A slope loses this share of its weight. If
# the rate changes by a factor e over one σ of the stars, it is off by half this share.
_LEFT_OVER = 0.012


class Groups(NamedTuple):
    """Each star's `group`, from 0, and by column each group's mean value.

    Each group fills a box of the columns that no other overlaps. `boxes` has by column their lowest, mean and highest
    values, as plain lists.
    """

    group: Array
    values: dict[str, Array]
    boxes: dict[str, list[list[float]]]

    @property
    def members(self) -> Array:
        """1 where a star is in a group, shape (groups, stars)."""
        return (np.arange(self.group.max() + 1)[:, None] == self.group).astype(float)

    @property
    def coordinates(self) -> dict[str, tuple]:
        """The values as xarray's coordinates along `group`."""
        return {column: ("group", values) for column, values in self.values.items()}


def stellar_values(stars: pd.DataFrame | None, columns: Sequence[str]) -> pd.DataFrame:
    """These columns, for a fit that needs a number in each for every star."""
    values = {}
    for column in columns:
        own = stellar_column(stars, column)
        if not pd.api.types.is_numeric_dtype(own):
            raise InputError(f"The model depends on the stars' {own.name}, which holds text. Use subsamples for that.")
        values[column] = own.to_numpy(float, na_value=np.nan)
        if lacking := (~np.isfinite(values[column])).sum():
            raise InputError(
                f"The model depends on {own.name}, which {lacking:,} of the {len(own):,} stars lack. Fill it in, or "
                f"keep the stars that have it, with star_cuts or select({own.name}=(low, high))."
            )
    return pd.DataFrame(values)


def stellar_ranges(values: pd.DataFrame) -> dict[str, list[float]]:
    """The least and greatest value of each column."""
    return {str(column): [float(own.min()), float(own.max())] for column, own in values.items()}


def group_stars(values: pd.DataFrame, most: int) -> Groups:
    """At most so many groups, made by halving whichever is the most scattered.

    A positive column must be resolved in its logarithm too, since a model may take a power of it.
    """
    both = [own for _, column in values.items() for own in (column, *([np.log(column)] if column.min() > 0 else []))]
    features = np.transpose([(own - own.mean()) / (own.std(ddof=0) or 1) for own in both])

    def entry(rows: Array) -> tuple[float, int, Array, Array]:
        scatter = features[rows].var(axis=0) * len(rows) / len(features)
        return -scatter.max(), int(rows[0]), rows, scatter

    groups = [entry(np.arange(len(values)))]
    left_over = groups[0][-1]
    while left_over.max() > _LEFT_OVER:
        if len(groups) == most:
            raise InputError(
                f"The stars differ in too many ways at once ({', '.join(values)}) to be summed in {most} groups. "
                "Fit fewer trends at a time."
            )
        _, _, rows, scatter = heapq.heappop(groups)
        widest = features[rows, scatter.argmax()]
        halves = entry(rows[widest <= widest.mean()]), entry(rows[widest > widest.mean()])
        left_over = left_over - scatter + halves[0][-1] + halves[1][-1]
        for half in halves:
            heapq.heappush(groups, half)

    group = np.empty(len(values), int)
    for number, (_, _, rows, _) in enumerate(groups):
        group[rows] = number
    boxes = {str(column): own.groupby(group).agg(["min", "mean", "max"]).to_numpy().T for column, own in values.items()}
    means = {column: own[1] for column, own in boxes.items()}
    return Groups(group, means, {column: own.tolist() for column, own in boxes.items()})


def group_means(boxes: Mapping[str, list[list[float]]], stars: Mapping[str, Array]) -> dict[str, Array]:
    """For some of the grouped stars, given their values: each column's mean in each one's group."""
    is_inside = [
        (stars[column][:, None] >= lowest) & (stars[column][:, None] <= highest)
        for column, (lowest, _, highest) in boxes.items()
    ]
    group = np.all(is_inside, axis=0).argmax(axis=1)
    return {column: np.take(means, group) for column, (_, means, _) in boxes.items()}
