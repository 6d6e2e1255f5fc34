"""A user's table of stars, with any properties."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.tables.reader import TableSource, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import STAR_ID_ALIASES, STARS

_WITH_UNITS = [replace(column, required=False, rivals="") for column in STARS.columns if column.unit]
_MASS = Column("mass", unit="M_sun", required=False)


def read_star_properties(
    source: TableSource,
    columns: Mapping[str, str] | None = None,
    *,
    header: Sequence[str] = (),
    numbers: Sequence[Column] = (),
) -> pd.DataFrame:
    """A new table of every column of the source, one row a star. Only `star_id` is needed: integers or text.

    The star table's documented columns are converted to their units (teff in K, radius and mass in the Sun's), and so
    are any further `numbers`. `columns` may give any name to a header. Ranges are not checked here.
    """
    known = {column.name: column for column in (Column("star_id", "any"), *_WITH_UNITS, _MASS, *numbers)}
    schema = Schema("stars", tuple(known.values()), key=("star_id",))
    renamed = [name for name in columns or {} if name not in known]
    stars = read_table(
        source,
        schema,
        columns=columns,
        header=header,
        aliases=STAR_ID_ALIASES,
        extra=renamed,
        keep_others=True,
        check_ranges=False,
    )
    unnamed = stars["star_id"].isna() | (stars["star_id"] == "")
    if unnamed.any():
        raise InputError(f"{source_name(source, 'stars')} has no star_id in row {unnamed.argmax() + 1}. Fill it in.")
    return stars


def check_ranges(stars: pd.DataFrame, source: str, columns: Sequence[Column] = STARS.columns) -> None:
    """Refuse a table in which some star has an impossible value in one of these columns."""
    for column in columns:
        if column.name in stars:
            wrong = stars[column.out_of_range(stars[column.name].to_numpy())]
            if len(wrong):
                raise InputError(
                    f"{source}, star {wrong['star_id'].iloc[0]}, column {column.name!r}: expected {column.allowed}, "
                    f"got {wrong[column.name].iloc[0]:g} ({len(wrong):,} such stars pass the cuts). "
                    "Correct the values or their unit, leave them empty if they are unknown, or cut those stars."
                )


def ids_as_text(ids: pd.Series | pd.Index) -> pd.Index:
    """Star ids in one spelling, so that 10002, 10002.0 and "10002" are one star. A blank is ""."""
    position, distinct = pd.factorize(ids)
    words = [f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value) for value in distinct]
    # A blank has the position -1.
    return pd.Index([*words, ""], dtype=object).str.strip()[position]
