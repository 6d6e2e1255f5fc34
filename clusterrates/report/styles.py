"""How each catalog looks, the same in every figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

# Okabe and Ito's colours, the first four in the paper's order, then Tol's.
_COLOURS = (
    *("#CC79A7", "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#44AA99", "#661100", "#777777"),
)
_MARKERS = "oDs^vPX<>ph*"
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (4, 1, 1, 1, 1, 1), (2, 2.5))


@dataclass(frozen=True)
class Style:
    """One catalog's label and look. `dashes` are lengths on and off, in line widths."""

    label: str
    color: str
    marker: str
    dashes: tuple[float, ...]

    @property
    def line(self) -> dict[str, Any]:
        """matplotlib's keywords for a curve."""
        return {"color": self.color, "linestyle": (0, self.dashes) if self.dashes else "-"}

    @property
    def point(self) -> dict[str, Any]:
        """matplotlib's keywords for markers with no line."""
        return {"color": self.color, "marker": self.marker, "linestyle": "none"}


def catalog_styles(labels: Mapping[str, str]) -> dict[str, Style]:
    """A style for each catalog, by its place among `labels`."""
    looks = zip(cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    return {catalog: Style(label, *next(looks)) for catalog, label in labels.items()}
