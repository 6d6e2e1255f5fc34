"""What a report is made of. All text is plain: the page, LaTeX and the figures each escape it their own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Estimate:
    """A median and the distances to its 68% limits, already rounded, with any footnote mark."""

    median: str
    plus: str
    minus: str
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.median} (+{self.plus}, −{self.minus}){self.mark}"


Cell = str | Estimate


@dataclass(frozen=True)
class Row:
    """A heading has one cell, which spans the table. A published row holds other people's numbers."""

    cells: Sequence[Cell]
    kind: Literal["own", "heading", "published"] = "own"


@dataclass(frozen=True)
class Table:
    """Shown on the page and written as tables/NAME.tex. The first `text_columns` columns are not numbers."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    number: int | None = None
    text_columns: int = 1
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """Written as figures/NAME.pdf and .png. `draw(sheet)` travels to a worker, so it holds only what it plots."""

    name: str
    title: str
    caption: str
    draw: Callable[..., None]
    number: int | None = None


@dataclass(frozen=True)
class Omitted:
    """Stands where the paper has a table or figure that this run cannot give."""

    what: str
    why: str

    @property
    def is_the_papers(self) -> bool:
        """Whether it goes by the paper's numbers."""
        return self.what.startswith(("Figure", "Table"))


@dataclass(frozen=True)
class Paragraph:
    """Running text, after a bold `lead_in`. A prominent one is in larger type."""

    text: str
    lead_in: str = ""
    prominent: bool = False


@dataclass(frozen=True)
class Listing:
    """Text that keeps its lines, folded away under its title."""

    title: str
    text: str


Block = Table | Figure | Omitted | Paragraph | Listing


@dataclass(frozen=True)
class Section:
    """A heading of the page, and what stands under it."""

    title: str
    blocks: Sequence[Block]
