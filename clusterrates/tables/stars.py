"""A user's table of stars, with any properties."""

from dataclasses import replace

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.tables.reader import TableSource, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import STAR_ID_ALIASES, STARS

_WITH_UNITS = [replace(column, required=False, rivals="") for column in STARS.columns if column.unit]
_PROPERTIES = Schema(
    "stars",
    (Column("star_id", "any"), *_WITH_UNITS, Column("mass", unit="M_sun", required=False)),
    key=("star_id",),
)


def read_star_properties(source: TableSource) -> pd.DataFrame:
    """A new table of every column of the source, one row a star. Only `star_id` is needed: integers or text.

    The star table's documented columns are converted to their units (teff in K, radius and mass in the Sun's).
    Ranges are not checked, since these values only select stars.
    """
    stars = read_table(source, _PROPERTIES, aliases=STAR_ID_ALIASES, keep_others=True, check_ranges=False)
    unnamed = stars["star_id"].isna() | (stars["star_id"] == "")
    if unnamed.any():
        raise InputError(f"{source_name(source, 'stars')} has no star_id in row {unnamed.argmax() + 1}. Fill it in.")
    return stars


def check_ranges(stars: pd.DataFrame, source: str) -> None:
    """Refuse a STARS table in which some star has an impossible value."""
    for column in STARS.columns:
        if column.name in stars:
            wrong = stars[column.out_of_range(stars[column.name].to_numpy())]
            if len(wrong):
                raise InputError(
                    f"{source}, star {wrong['star_id'].iloc[0]}, column {column.name!r}: expected {column.allowed}, "
                    f"got {wrong[column.name].iloc[0]:g} ({len(wrong):,} such stars pass the cuts). "
                    "Correct the values or their unit, leave them empty if they are unknown, or cut those stars."
                )
