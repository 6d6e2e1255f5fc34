"""The reading of a finished survey's tables, for a notebook and a config alike, and the checks that they match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from clusterrates.axes import KNOWN_AXES
from clusterrates.completeness.injected import InjectedCompleteness
from clusterrates.completeness.source import CompletenessSource
from clusterrates.completeness.tabulated import TabulatedCompleteness
from clusterrates.errors import InputError
from clusterrates.tables import units
from clusterrates.tables.candidates import read_candidates
from clusterrates.tables.given import Given
from clusterrates.tables.grids import read_grid
from clusterrates.tables.injections import read_injections
from clusterrates.tables.stars import check_ranges, ids_as_text, read_star_properties
from clusterrates.transit.completeness import TransitCompleteness
from clusterrates.transit.mission import Mission
from clusterrates.transit.stars import filled_in, needed_columns

# keep(table, wanted, the table's name, reason) gives the wanted rows, and tells the user of the others.
Keep = Callable[[pd.DataFrame, pd.Series, str, str], pd.DataFrame]

_EARTHS_IN_JUPITER = 317.83
# In Earth masses. Hardly any survey's typical planet is lighter, and hardly any is heavier in Jupiter masses.
_LIGHTEST_TYPICAL_MASS = 3


class Parts(NamedTuple):
    """What a Survey is made of."""

    candidates: pd.DataFrame
    source: CompletenessSource
    stars: pd.DataFrame | None


@dataclass(frozen=True)
class Tables:
    """A survey as it is given. It has one of `completeness`, `injections` and `mission`. See `Survey`."""

    candidates: Given | None
    stars: Given | None
    completeness: Given | None
    star_count: int | None
    injections: Given | None
    mission: Mission | None


def read_parts(tables: Tables, axes: Sequence[str], keep: Keep) -> Parts:
    """The survey's parts on these axes. Rows that lack a needed value are left out, through `keep`."""
    listed = tables.candidates or Given(pd.DataFrame(columns=list(axes), dtype=float), "The candidates")
    their_units: dict[str, str] = {}
    candidates = read_candidates(
        listed.source, listed.columns, axes=axes, header=listed.header, declared_units=their_units
    )
    candidates = _complete(candidates, [*axes[:2], "reliability"], listed.name, keep)
    if tables.mission:
        return _transit_search(candidates, listed.name, tables.stars, tables.mission, keep)

    search_units: dict[str, str] = {}
    source = _measured_search(tables, candidates, axes, search_units)
    for axis in set(axes) - KNOWN_AXES.keys():
        _check_same_unit(axis, {listed.name: their_units.get(axis), source.name: search_units.get(axis)})
    if "mass" in axes and "mass" not in their_units:
        _check_earth_masses(candidates["mass"], source.coverage["mass"], listed.name)

    given = tables.stars
    stars = read_star_properties(given.source, given.columns, header=given.header) if given else None
    if source.star_ids is not None:
        if stars is None:
            stars = pd.DataFrame({"star_id": _plainest(source.star_ids)})
        _check_same_stars(stars, given.name if given else "", source)
        _check_hosts(candidates, listed.name, stars, source.name)
    if stars is not None and tables.star_count not in (None, len(stars)):
        raise InputError(f"star_count is {tables.star_count:,}, and the table of stars has {len(stars):,} rows.")
    return Parts(candidates, source, stars)


def _measured_search(
    tables: Tables, candidates: pd.DataFrame, axes: Sequence[str], declared: dict[str, str]
) -> CompletenessSource:
    if given := tables.injections:
        table = read_injections(given.source, given.columns, axes=axes, header=given.header, declared_units=declared)
        return InjectedCompleteness.from_table(table, given.name)
    given = tables.completeness
    assert given
    grid = read_grid(
        given.source,
        candidates,
        given.columns,
        axes=axes[:2],
        star_count=tables.star_count,
        header=given.header,
        declared_units=declared,
    )
    return TabulatedCompleteness(grid, given.name)


def _transit_search(candidates: pd.DataFrame, name: str, given: Given | None, mission: Mission, keep: Keep) -> Parts:
    if given is None:
        raise InputError(f"{mission.name} needs the table of the stars that it searched. Give `stars`.")
    columns = needed_columns(mission)
    stars = read_star_properties(given.source, given.columns, header=given.header, numbers=columns)
    _check_hosts(candidates, name, stars, given.name)
    stars = _complete(filled_in(stars, mission, given.name), mission.star_columns, given.name, keep)
    check_ranges(stars, given.name, columns)
    if "star_id" in candidates:
        is_searched = ids_as_text(candidates["star_id"]).isin(ids_as_text(stars["star_id"]))
        candidates = keep(candidates, pd.Series(is_searched), name, "on a star that was left out")
    longest_with_enough_transits = stars["data_span"].max() / max(1, mission.fewest_transits - 1)
    longest = float(min(mission.longest_period, longest_with_enough_transits))
    return Parts(candidates, TransitCompleteness(mission, None, longest), stars)


def _complete(table: pd.DataFrame, columns: Sequence[str], name: str, keep: Keep) -> pd.DataFrame:
    for column in columns:
        if len(table) and table[column].isna().all():
            raise InputError(f"{name} has no values of {column}, which this run needs. Add that column.")
        table = keep(table, table[column].notna(), name, f"missing {column}")
    return table


def _check_same_unit(axis: str, by_table: dict[str, str | None]) -> None:
    """An axis that we do not know is taken as it is, so its two tables must not state different units."""
    (name, unit), (other_name, other_unit) = by_table.items()
    if unit and other_unit and not units.are_alike(unit, other_unit):
        raise InputError(f"{name} gives {axis} in {unit}, and {other_name} in {other_unit}. Convert one of them.")


def _check_earth_masses(masses: pd.Series, searched: tuple[float, float], name: str) -> None:
    """Refuse masses with no stated unit that fit the search only as Jupiter's."""
    as_earths = masses.between(*searched).mean()
    as_jupiters = (masses * _EARTHS_IN_JUPITER).between(*searched).mean()
    if len(masses) >= 5 and as_jupiters > 0.5 and (as_earths < 0.25 or masses.median() < _LIGHTEST_TYPICAL_MASS):
        raise InputError(
            f"{name}: the median mass is {masses.median():.3g}, and the search covers {searched[0]:.3g} to "
            f"{searched[1]:.3g} Earth masses, so these look like Jupiter masses. State the unit in the header, as "
            "'mass (M_jup)' or 'mass (M_earth)'."
        )


def _check_same_stars(stars: pd.DataFrame, name: str, source: CompletenessSource) -> None:
    """A star in only one of the two would be counted in one place and not in the other."""
    assert source.star_ids is not None
    listed = ids_as_text(stars["star_id"])
    for one, one_name, other, other_name in (
        (listed, name, source.star_ids, source.name),
        (source.star_ids, source.name, listed, name),
    ):
        if len(lacking := one.difference(other)):
            raise InputError(
                f"{one_name} has {len(lacking):,} star ids, such as {', '.join(map(repr, lacking[:3]))}, that are not "
                f"in {_in_a_sentence(other_name)}, whose ids are like {other[0]!r}. Give both for the same stars."
            )


def _check_hosts(candidates: pd.DataFrame, name: str, stars: pd.DataFrame, stars_name: str) -> None:
    if "star_id" not in candidates:
        return
    searched = ids_as_text(stars["star_id"])
    if len(strangers := ids_as_text(candidates["star_id"]).difference(searched)):
        raise InputError(
            f"{name} has {len(strangers):,} hosts, such as {', '.join(map(repr, strangers[:3]))}, that are not in "
            f"{_in_a_sentence(stars_name)}, whose star ids are like {searched[0]!r}. Add those stars, or remove their "
            "candidates."
        )


def _plainest(ids: pd.Index) -> pd.Index:
    """Ids as integers, if they all are."""
    return ids.astype("int64") if ids.str.fullmatch(r"0|[1-9]\d{0,17}").all() else ids


def _in_a_sentence(name: str) -> str:
    return name.replace("The ", "the ", 1) if name.startswith("The ") else name
