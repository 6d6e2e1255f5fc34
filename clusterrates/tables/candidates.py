"""The candidates of a finished catalog, of any survey."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from clusterrates.axes import USUAL_AXES
from clusterrates.errors import InputError
from clusterrates.tables import units
from clusterrates.tables.headers import matching
from clusterrates.tables.raw import spelling
from clusterrates.tables.reader import TableSource, is_path, read_table, source_name
from clusterrates.tables.schema import RATIO, Column, Schema
from clusterrates.tables.standard import DURATION, SCORE, STAR_ID_ALIASES, axis_column
from clusterrates.tables.twins import refuse_twins

_WHOLE = "(tot(al)?|combined|overall|final|full|net)"
_RELIABILITY = Column(
    "reliability",
    unit=RATIO,
    required=False,
    low=0,
    high=1,
    meaning="the chance of being a planet, with both false alarms and astrophysical false positives allowed for",
    rivals=f"{_WHOLE}rel(iability)?|rel(iability)?{_WHOLE}",
)
# An axis's whole error, and its two parts.
_ERRORS = [f"{part}{side}" for part in ("", "stellar_", "light_curve_") for side in ("plus", "minus")]
_ALIASES = {"event_id": ("TCE_ID",), **STAR_ID_ALIASES}
# In memory, where no id is needed, these may as well be blank or the star's.
_LOOSE_IDS = ("id", "name")
_LARGEST_TYPICAL_RADIUS = 40  # Earth radii; the largest planets have about 25
# Headers that say that not every candidate is a planet for certain.
_LIKE_RELIABILITY = r".*(reliab|relaib|relib|fpp|falsepos|falsealarm).*|rel|rfa|(p|prob)(planet|real)|planetprob.*"


def read_candidates(
    source: TableSource,
    columns: Mapping[str, str] | None = None,
    *,
    axes: Sequence[str] = USUAL_AXES,
    header: Sequence[str] = (),
    declared_units: dict[str, str] | None = None,
) -> pd.DataFrame:
    """A new table of candidates, in the source's order. The arguments after `axes` are those of `read_table`.

    It has event_id (text), each axis in its unit, and reliability, which are NaN where they were blank. If the source
    has them, it also has AXIS_plus and AXIS_minus (both positive), score, star_id and duration. With no column of
    reliability, every candidate is a planet.

    A table in memory keeps its other columns. If it has no column of ids, its row labels serve.
    """
    name = source_name(source, "candidates")
    columns = columns or {}
    declared = {} if declared_units is None else declared_units
    schema = _schema(axes, needs_ids=is_path(source))
    aliases = _aliases(axes, columns, has_loose_ids=is_path(source))
    candidates = read_table(
        source, schema, columns=columns, header=header, aliases=aliases, keep_others=True, declared_units=declared
    )
    if "event_id" not in candidates:
        candidates.insert(0, "event_id", _labels(source, candidates))
    if "reliability" not in candidates:
        _refuse_other_reliability(candidates, name)
        candidates["reliability"] = 1.0
    if is_path(source):
        candidates = candidates[[column.name for column in schema.columns if column.name in candidates]]

    for axis in axes:
        unit = axis_column(axis).unit
        for error in candidates.columns.intersection([f"{axis}_{ending}" for ending in _ERRORS]):
            # An error with no unit of its own is in that of its value.
            inherited = "" if error in declared else declared.get(axis, "")
            candidates[error] = candidates[error].abs() * units.column_scale(name, error, inherited, unit)
    if "radius" in axes and candidates["radius"].dropna().median() > _LARGEST_TYPICAL_RADIUS:
        raise InputError(
            f"{name}: the median radius is {candidates['radius'].median():.0f} Earth radii, which is a star's. "
            "Give the planet's radius, or correct the unit."
        )
    refuse_twins(candidates, (axes[0], axes[1]), name)
    return candidates


def _schema(axes: Sequence[str], needs_ids: bool) -> Schema:
    event_id = Column("event_id", "id", required=needs_ids)
    values = [axis_column(axis) for axis in axes]
    errors = [Column(f"{axis.name}_{ending}", unit=axis.unit, required=False) for axis in values for ending in _ERRORS]
    host = Column("star_id", "any", required=False)
    return Schema("candidates", (event_id, *values, *errors, _RELIABILITY, SCORE, host, DURATION), key=("event_id",))


def _aliases(axes: Sequence[str], columns: Mapping[str, str], has_loose_ids: bool) -> dict[str, tuple[str, ...]]:
    """Other headers of our columns. The errors of an axis that is mapped to `msini` may be `msini_plus` and so on."""
    aliases = dict(_ALIASES)
    if has_loose_ids:
        aliases["event_id"] += _LOOSE_IDS
    for axis in set(axes) & columns.keys():
        stem = spelling(columns[axis])
        aliases[f"{axis}_plus"] = (f"{stem}_plus", f"{stem}_err1")
        aliases[f"{axis}_minus"] = (f"{stem}_minus", f"{stem}_err2")
    return aliases


def _refuse_other_reliability(candidates: pd.DataFrame, name: str) -> None:
    alike = [header for header in candidates if re.fullmatch(_LIKE_RELIABILITY, spelling(header))]
    if alike:
        raise InputError(
            f"{name} has no column 'reliability', but has {' and '.join(map(repr, alike))}. Add the column: "
            f"{_RELIABILITY.meaning}. Set it to 1 if every candidate is a planet."
        )


def _labels(source: TableSource, candidates: pd.DataFrame) -> pd.Index:
    """The first of these that tells the rows apart: a column id or name, the row labels, the rows' numbers from 0."""
    options = [pd.Index(candidates[header]) for header in matching(list(candidates), _LOOSE_IDS)]
    if isinstance(source, pd.DataFrame):
        options.append(source.index.to_flat_index())
    for labels in options:
        if labels.is_unique and not labels.hasnans and "" not in labels:
            return labels.map(str)
    return candidates.index.map(str)
