"""A table as its source has it, before any column is named or converted."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pandas as pd

from clusterrates.tables.schema import Kind

_BRACKETED_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")


@dataclass(frozen=True)
class RawTable:
    """`cells` has the source's own headers, and an index named "line" or "row" that places each row in messages."""

    cells: pd.DataFrame
    units: Mapping[str, str] = field(default_factory=dict)

    def unit(self, header: str) -> str:
        """The unit that the source declares for a column, or else the one in its header."""
        return self.units.get(header) or _split_unit(header)[1]


@dataclass(frozen=True)
class Wanted:
    """The kind of each column that is looked for, by the spelling of its header, and whether the rest are kept too.

    `header` names the columns of a text file that has no header line.
    """

    kinds: Mapping[str, Kind]
    others: bool = False
    header: tuple[str, ...] = ()

    def is_number(self, header: str) -> bool:
        """Whether a column is looked for, and holds numbers."""
        return self.kinds.get(spelling(header)) == "number"

    def needs(self, header: str) -> bool:
        """Whether a column's cells are worth reading. A quantity's errors have headers that start with its own."""
        return self.others or spelling(header).startswith(tuple(self.kinds))


def from_pandas(frame: pd.DataFrame, units: Mapping[str, str] | None = None) -> RawTable:
    """A DataFrame's columns, with its index among them if that has a name."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    rows = pd.RangeIndex(1, len(frame) + 1, name="row")
    return RawTable(frame.set_axis(rows).rename(columns=str), units or {})


def from_astropy(table: Any) -> RawTable:
    """The columns of a Table or QTable that hold one value a row, with their units."""
    from astropy.table import Table

    table = Table([column for column in table.itercols() if len(column.shape) == 1])
    table.convert_bytestring_to_unicode()
    units = {name: str(getattr(table[name], "unit", None) or "") for name in table.colnames}
    return from_pandas(table.to_pandas(index=False), units)


@lru_cache(maxsize=10_000)
def spelling(header: str) -> str:
    """What two headers share if they differ only in case, spaces, underscores or a unit in brackets."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", _split_unit(header)[0]).casefold()


def _split_unit(header: str) -> tuple[str, str]:
    match = _BRACKETED_UNIT.fullmatch(header.strip())
    return (match[1], match[2] or match[3] or "") if match else (header, "")
