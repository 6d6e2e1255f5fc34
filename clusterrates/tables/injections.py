"""A table of injections: made-up planets that were added to each star's data, and whether the search found them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.tables.reader import TableSource, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import STAR_ID_ALIASES, axis_column


def read_injections(
    source: TableSource,
    columns: Mapping[str, str] | None = None,
    *,
    axes: Sequence[str],
    header: Sequence[str] = (),
    declared_units: dict[str, str] | None = None,
) -> pd.DataFrame:
    """A new table of star_id, each axis in its unit, and `recovered`. The other arguments are `read_table`'s."""
    name = source_name(source, "injections")
    # Here a second mass or radius is the recovered value, and no rival to the injected one.
    values = [replace(axis_column(axis), rivals="") for axis in axes]
    schema = Schema("injections", (Column("star_id", "any"), *values, Column("recovered", "flag")))
    injections = read_table(
        source, schema, columns=columns, header=header, aliases=STAR_ID_ALIASES, declared_units=declared_units
    )
    for column in ("star_id", *axes):
        is_blank = injections[column].isna() | (injections[column] == "")
        if is_blank.any():
            raise InputError(
                f"{name} has no {column} in {is_blank.sum():,} rows, the first of which is row {is_blank.argmax() + 1}."
                " Give the injected value, whether or not the planet was recovered."
            )
    if not injections["recovered"].any():
        raise InputError(f"{name} has no recovered injection, so no planet could have been found. Check that column.")
    return injections
