"""The candidates of a finished catalog, of any survey."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from clusterrates.errors import InputError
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
_ALIASES = {"event_id": ("TCE_ID", "id", "name"), **STAR_ID_ALIASES}
# Headers that say that not every candidate is a planet for certain.
_LIKE_RELIABILITY = r".*(reliab|relaib|relib|fpp|falsepos|falsealarm).*|rel|rfa|(p|prob)(planet|real)|planetprob.*"


def read_candidates(source: TableSource, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A new table of candidates, in the source's order. `columns` gives the source's header for any of ours.

    It has event_id (text), period (d), radius (Earth radii) and reliability, which are NaN where they were blank, and
    if the source has them radius_plus and radius_minus (both positive), score and star_id.

    A table in memory keeps its other columns. If it has no event_id its row labels serve, and if it has no
    reliability every candidate is a planet.
    """
    name = source_name(source, CANDIDATES.name)
    columns = dict(columns or {})
    schema = CANDIDATES if is_path(source) else _IN_MEMORY
    candidates = read_table(source, schema, columns=columns, aliases=_ALIASES, keep_others=not is_path(source))
    if "event_id" not in candidates:
        candidates.insert(0, "event_id", _row_labels(source))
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
    refuse_twins(candidates, (_ORBIT.name, _SIZE.name), name)
    return candidates


def _row_labels(table: TableSource) -> pd.Index:
    """A DataFrame's labels if they tell its rows apart, and otherwise the rows' numbers from 0."""
    labels = table.index.map(str) if isinstance(table, pd.DataFrame) else None
    return labels if labels is not None and labels.is_unique else pd.RangeIndex(len(table)).map(str)
