"""What the report calls each axis of a survey, and in which unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clusterrates.report import text

# A range for each axis: first the orbit's, then the size's.
Region = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Axis:
    """An axis in words, as a symbol in formulas, and its unit."""

    words: str
    symbol: str
    unit: str = ""

    @property
    def label(self) -> str:
        """For a figure's axis or a table's column, such as "Period (d)"."""
        name = self.words[0].upper() + self.words[1:]
        return f"{name} ({self.unit})" if self.unit else name

    def span(self, limits: Sequence[float]) -> str:
        """A range with its unit, such as "50–400 d"."""
        return f"{text.span(limits)}\N{NO-BREAK SPACE}{self.unit}".strip()


_KNOWN = {
    "period": Axis("period", "P", "d"),
    "radius": Axis("radius", "r", "R⊕"),
    "instellation": Axis("instellation", "I", "I⊕"),
    "teff": Axis("temperature", "T", "K"),
}


def axis(name: str) -> Axis:
    """The axis of this name. One that is not known is called by its name, and has no unit."""
    return _KNOWN.get(name, Axis(name, name))


def describe(region: Region) -> str:
    """A region in words, such as "50–400 d, 0.75–2.5 R⊕"."""
    return ", ".join(axis(name).span(limits) for name, limits in region.items())
