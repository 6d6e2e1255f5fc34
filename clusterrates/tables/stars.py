"""A user's table of stars, with any properties."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from clusterrates.axes import STAR
from clusterrates.errors import InputError
from clusterrates.tables.reader import TableSource, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import CDPP, LIMB_DARKENING, STAR_ID_ALIASES, STARS

_WITH_UNITS = [replace(column, required=False, rivals="") for column in STARS.columns if column.unit]
_MASS = Column("mass", unit="M_sun", required=False)
# Columns that describe a star's light curve, and not the star.
_OF_THE_SEARCH = {"star_id", "data_span", "duty_cycle", "cdpp_slope_long", "cdpp_slope_short", *CDPP, *LIMB_DARKENING}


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


def error_names(column: str) -> tuple[str, ...]:
    """The names that the column of a stellar column's errors may have."""
    return (*(f"{column}_{end}" for end in ("plus", "err1", "err", "error")), f"e_{column}")


def source_names(column: str) -> tuple[str, ...]:
    """The names of a column that says where each star's value comes from."""
    return tuple(f"{column}_{end}" for end in ("source", "prov", "provenance"))


def stellar_column(stars: pd.DataFrame | None, column: str) -> pd.Series:
    """The column that a model knows by this name, which may have "star_" before it."""
    if stars is None:
        raise InputError(f"The model depends on the stars' {column}, and the survey has no table of stars. Give one.")
    name = column if column in stars else column.removeprefix(STAR)
    if name not in stars:
        listed = ", ".join(str(own) for own in stars if own not in _OF_THE_SEARCH)
        raise InputError(f"The stars have no column {name!r}. They have {listed or 'only ids'}.")
    return stars[name]


def host_name(column: str) -> str:
    """What a stellar column is called among the candidates' own."""
    return STAR + column.removeprefix(STAR)


def with_hosts_columns(
    candidates: pd.DataFrame, stars: pd.DataFrame | None, needed: Sequence[str] = ()
) -> pd.DataFrame:
    """The candidates with their hosts' properties and any `needed` columns, each under its `host_name`."""
    if needed and len(candidates) and "star_id" not in candidates:
        raise InputError("The model depends on the stars, and the candidates have no column star_id. Add it.")
    if stars is None or (len(candidates) and "star_id" not in candidates):
        return candidates
    columns = [*(str(name) for name in stars if name not in _OF_THE_SEARCH), *needed]
    hosts = pd.DataFrame(
        {host_name(name): stellar_column(stars, name).array for name in columns}, ids_as_text(stars["star_id"])
    )
    own = hosts.reindex(ids_as_text(candidates["star_id"]) if len(candidates) else []).set_axis(candidates.index)
    return candidates.assign(**dict(own.items()))


def ids_as_text(ids: pd.Series | pd.Index) -> pd.Index:
    """Star ids in one spelling, so that 10002, 10002.0 and "10002" are one star. A blank is ""."""
    position, distinct = pd.factorize(ids)
    words = [f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value) for value in distinct]
    # A blank has the position -1.
    return pd.Index([*words, ""], dtype=object).str.strip()[position]
