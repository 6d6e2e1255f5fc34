"""What a table must hold: column names, kinds, units and allowed ranges."""

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from clusterrates.arrays import Array

Kind = Literal["number", "integer", "flag", "text", "id", "any"]

# The unit of a probability or a ratio. A column with no unit at all, "", takes whatever its file declares.
RATIO = "1"


@dataclass(frozen=True)
class Column:
    """One column. Numbers (NaN) and text ("") may be blank; integers, flags and ids may not.

    An id is text, kept as it is written. A column of kind "any" is integers, numbers or text, as its cells allow.
    `meaning` says in messages what the column must hold. `rivals` is a regular expression for headers, in lower case
    and without separators, that may hold this quantity: beside one of them, our own name for it is in doubt.
    """

    name: str
    kind: Kind = "number"
    unit: str = ""
    required: bool = True
    low: float = -inf
    high: float = inf
    positive: bool = False
    meaning: str = ""
    rivals: str = ""

    def out_of_range(self, values: Array) -> Array:
        """Whether each value is infinite or outside the column's limits. A blank is neither."""
        too_low = values <= 0 if self.positive else values < self.low
        return np.isinf(values) | too_low | (values > self.high)

    @property
    def allowed(self) -> str:
        """The column's range in words."""
        unit = "" if self.unit in ("", RATIO) else f" {self.unit}"
        if self.positive:
            return "a finite number above 0"
        if self.high < inf:
            return f"a number from {self.low:g} to {self.high:g}{unit}"
        if self.low > -inf:
            return f"a finite number of at least {self.low:g}{unit}"
        return "a finite number"


@dataclass(frozen=True)
class Schema:
    """A kind of table. No two rows share the columns named in `key`."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()

    @property
    def required(self) -> list[str]:
        """The names of the columns that every such table has."""
        return [column.name for column in self.columns if column.required]
