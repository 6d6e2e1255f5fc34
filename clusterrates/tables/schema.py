"""What a table must hold: column names, kinds, units and allowed ranges."""

from dataclasses import dataclass
from math import inf
from typing import Literal

Kind = Literal["number", "integer", "flag", "text", "id"]


@dataclass(frozen=True)
class Column:
    """One column. Numbers (NaN) and text ("") may be blank; integers, flags and ids may not.

    An id is text. One of the form STAR-PLANET is padded as Kepler pads it, so 757450-1 is 000757450-01.
    """

    name: str
    kind: Kind = "number"
    unit: str = ""
    required: bool = True
    low: float = -inf
    high: float = inf
    positive: bool = False


@dataclass(frozen=True)
class Schema:
    """A kind of table. No two rows share the columns named in `key`."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()

    @property
    def required(self) -> list[str]:
        return [column.name for column in self.columns if column.required]
