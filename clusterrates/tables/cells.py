"""A table as its file has it, before any column is named or converted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

_BRACKETED_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")


@dataclass(frozen=True)
class Cells:
    """`read` gives the columns at some positions, so that the others are never converted."""

    headers: Sequence[str]
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    units: Sequence[str] = ()
    line_numbers: Sequence[int] = ()

    def unit(self, position: int) -> str:
        return (self.units[position] if self.units else "") or split_unit(self.headers[position])[1]

    def place(self, row: int, rows: int) -> str:
        # Rows and lines differ in number when a quoted cell spans lines.
        return f"line {self.line_numbers[row]}" if len(self.line_numbers) == rows else f"row {row + 1}"


def split_unit(header: str) -> tuple[str, str]:
    """The two parts of a header such as "Period (days)"."""
    match = _BRACKETED_UNIT.fullmatch(header.strip())
    return (match[1], match[2] or match[3] or "") if match else (header, "")


def spelling(header: str) -> str:
    """What two headers share if they differ only in case, spaces, underscores or a unit in brackets."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", split_unit(header)[0]).casefold()
