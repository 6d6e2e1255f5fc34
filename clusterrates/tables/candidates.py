"""The candidates of a finished catalog, of any survey."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.tables.headers import matching
from clusterrates.tables.raw import spelling
from clusterrates.tables.reader import TableSource, is_path, read_table, source_name
from clusterrates.tables.schema import RATIO, Column, Schema
from clusterrates.tables.standard import AXES, EVENT_ID, SCORE, STAR_ID_ALIASES
from clusterrates.tables.twins import refuse_twins

_ORBIT, _SIZE = AXES
_ERRORS = tuple(Column(f"{_SIZE.name}_{side}", unit=_SIZE.unit, required=False) for side in ("plus", "minus"))
_WHOLE = "(tot(al)?|combined|overall|final|full|net)"
_RELIABILITY = Column(
    "reliability",
    unit=RATIO,
    low=0,
    high=1,
    meaning="the chance of being a planet, with both false alarms and astrophysical false positives allowed for",
    rivals=f"{_WHOLE}rel(iability)?|rel(iability)?{_WHOLE}",
)
CANDIDATES = Schema(
    "candidates",
    (EVENT_ID, *AXES, *_ERRORS, _RELIABILITY, SCORE, Column("star_id", "any", required=False)),
    key=("event_id",),
)
_IN_MEMORY = replace(
    CANDIDATES, columns=tuple(replace(column, required=column in AXES) for column in CANDIDATES.columns)
)
_ALIASES = {"event_id": ("TCE_ID",), **STAR_ID_ALIASES}
# In memory, where no id is needed, these may as well be blank or the star's.
_LOOSE_IDS = ("id", "name")
_LARGEST_TYPICAL_RADIUS = 40  # Earth radii; the largest planets have about 25
# Headers that say that not every candidate is a planet for certain.
_LIKE_RELIABILITY = r".*(reliab|relaib|relib|fpp|falsepos|falsealarm).*|rel|rfa|(p|prob)(planet|real)|planetprob.*"


def read_candidates(source: TableSource, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A new table of candidates, in the source's order. `columns` gives the source's header for any of ours.

    It has event_id (text), period (d), radius (Earth radii) and reliability, which are NaN where they were blank, and
    if the source has them radius_plus and radius_minus (both positive), score and star_id.

    A table in memory keeps its other columns. If it has no column of ids its row labels serve, and if it has no
    reliability every candidate is a planet.
    """
    name = source_name(source, CANDIDATES.name)
    if is_path(source):
        aliases = _ALIASES | {"event_id": (*_ALIASES["event_id"], *_LOOSE_IDS)}
        candidates = read_table(source, CANDIDATES, columns=columns, aliases=aliases)
    else:
        candidates = read_table(source, _IN_MEMORY, columns=columns, aliases=_ALIASES, keep_others=True)
    if "event_id" not in candidates:
        candidates.insert(0, "event_id", _labels(source, candidates))
    if "reliability" not in candidates:
        alike = [header for header in candidates if re.fullmatch(_LIKE_RELIABILITY, spelling(header))]
        if alike:
            raise InputError(
                f"{name} has no column 'reliability', but has {' and '.join(map(repr, alike))}. Add the column: "
                f"{_RELIABILITY.meaning}. Set it to 1 if every candidate is a planet."
            )
        candidates["reliability"] = 1.0
    for error in _ERRORS:
        if error.name in candidates:
            candidates[error.name] = candidates[error.name].abs()
    if "radius" in candidates and candidates["radius"].dropna().median() > _LARGEST_TYPICAL_RADIUS:
        raise InputError(
            f"{name}: the median radius is {candidates['radius'].median():.0f} Earth radii, which is a star's. "
            "Give the planet's radius, or correct the unit."
        )
    refuse_twins(candidates, (_ORBIT.name, _SIZE.name), name)
    return candidates


def _labels(source: TableSource, candidates: pd.DataFrame) -> pd.Index:
    """The first of these that tells the rows apart: a column id or name, the row labels, the rows' numbers from 0."""
    options = [pd.Index(candidates[header]) for header in matching(list(candidates), _LOOSE_IDS)]
    if isinstance(source, pd.DataFrame):
        options.append(source.index.to_flat_index())
    for labels in options:
        if labels.is_unique and not labels.hasnans and "" not in labels:
            return labels.map(str)
    return candidates.index.map(str)
