"""A figure of a journal page's width. Margins are fixed in inches, since automatic layout costs more than drawing."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrates.inference.figures.corner import TRUTH
from clusterrates.report.styles import Style

# In inches.
WIDTH = 7.1
_CHARACTER = 0.072
_LEGEND_HANDLE = 0.6
_LEGEND_ROW = 0.19
_CAVEAT_LINE = 0.12
_UNWRAPPED = 1000
# The entries of a legend: each a label, and the keywords of its line.
Key = Sequence[tuple[str, Mapping[str, Any]]]


class Sheet:
    """What a figure is drawn on. `styles` are the catalogs', and `caveat` is printed at the foot.

    `corrections` has the title of each column that sets fits without and with the correction side by side.
    """

    TRUTH = TRUTH

    def __init__(self, styles: Mapping[str, Style], caveat: str, corrections: Mapping[bool, str], dpi: int) -> None:
        self.styles = styles
        self.caveat = caveat
        self.corrections = corrections
        self.figure = Figure(dpi=dpi)
        self._font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))

    def catalog_key(self, catalogs: Iterable[str], *, lines: bool = False, points: bool = False) -> list[Any]:
        """A legend's entries for these catalogs, in the config's order."""
        wanted = set(catalogs)
        return [
            (style.label, (style.point if points else {}) | (style.line if lines else {}))
            for catalog, style in self.styles.items()
            if catalog in wanted
        ]

    def grid(
        self,
        rows: int,
        columns: int,
        height: float,
        key: Key = (),
        *,
        gap: tuple[float, float] = (0.5, 0.65),
        above: float = 0.3,
        below: float = 0.5,
        left: float = 0.75,
        right: float = 0.15,
    ) -> Any:
        """Axes (rows, columns) under a legend. Each one's `height`, the `gap` (down, across) and margins are inches."""
        gap_down, gap_across = gap
        caveat = self.legible(textwrap.shorten(self.caveat, 400, placeholder="…"), 135)
        top = above + self._legend(key) + 0.05
        bottom = below + _CAVEAT_LINE * len(caveat.splitlines())
        total_height = top + rows * height + (rows - 1) * gap_down + bottom
        width = (WIDTH - left - right - (columns - 1) * gap_across) / columns
        self.figure.set_size_inches(WIDTH, total_height)
        self.figure.text(0.995, 0.04 / total_height, caveat, ha="right", va="bottom", size=6.5, color="0.35")
        spacing = {
            "left": left / WIDTH,
            "right": 1 - right / WIDTH,
            "top": 1 - top / total_height,
            "bottom": bottom / total_height,
            "hspace": gap_down / height,
            "wspace": gap_across / width,
        }
        axes = self.figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)
        for panel in axes.flat:
            panel.locator_params("x", nbins=5 if columns > 1 else 10)
            panel.locator_params("y", nbins=5)
            panel.set_ymargin(0.08)
        return axes

    def _legend(self, key: Key) -> float:
        """Draw the legend in as few rows as fit, and return its height in inches."""
        if not key:
            return 0
        labels = [self.legible(label) for label, _ in key]
        widths = [_LEGEND_HANDLE + _CHARACTER * len(label) for label in labels]
        most_across = len(key) if sum(widths) < WIDTH else max(1, int(WIDTH / max(widths)))
        rows = ceil(len(key) / most_across)
        handles = [Line2D([], [], **look) for _, look in key]
        self.figure.legend(
            handles, labels, loc="upper center", ncols=ceil(len(key) / rows), handlelength=2.6, columnspacing=1.2
        )
        return _LEGEND_ROW * rows

    def panels(self, count: int, columns: int, height: float, key: Key = (), **margins: Any) -> list[Axes]:
        """Just `count` axes of a `grid`, in reading order."""
        axes = list(self.grid(ceil(count / columns), min(count, columns), height, key, **margins).flat)
        for unused in axes[count:]:
            unused.remove()
        return axes[:count]

    def legible(self, text: str, width: int = _UNWRAPPED) -> str:
        """Wrapped text. A character that the font lacks is given by its code point, so that names stay distinct."""
        return textwrap.fill("".join(map(self._in_font, text)), width)

    def _in_font(self, character: str) -> str:
        has_glyph = character.isspace() or self._font.get_char_index(ord(character))
        return character if has_glyph else f"[U+{ord(character):04X}]"

    def label(self, axis: Axis, text: str, width: int = _UNWRAPPED) -> None:
        """Label an axis. ⊕ is set as a subscript, unless the text has characters that math would then act on."""
        text = self.legible(text, width)
        as_math = "⊕" in text and "$" not in text and "\\" not in text
        axis.set_label_text(text.replace("⊕", r"$_\oplus$") if as_math else text, parse_math=as_math)

    def title(self, axes: Axes, text: str) -> None:
        """At most two lines over the axes, in smaller type if need be."""
        characters_across = int(axes.get_position().width * WIDTH / _CHARACTER)
        text = self.legible(text)
        shrink = min(1.0, 1.7 * characters_across / max(1, len(text)))
        axes.set_title(textwrap.fill(text, int(characters_across / shrink)), size=9 * shrink, pad=4)

    def logarithmic(self, axes: Axes, which: str, limits: Sequence[float]) -> None:
        """Make the "x" or "y" axis logarithmic between positive limits, with plain numbers at its ticks."""
        # The limits come first, since with no positive data there would be none to take the logarithm of.
        axes.set(**{f"{which}lim": limits})
        axes.set(**{f"{which}scale": "log"})
        axis = getattr(axes, f"{which}axis")
        decades = np.log10(limits[1]) - np.log10(limits[0])
        if decades < 0.7:
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        else:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=8))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())

    def logarithmic_around(self, axes: Axes, which: str, values: Iterable[float]) -> None:
        """A logarithmic axis with room around the positive values. With none, the axis stays linear."""
        positive = [value for value in values if 0 < value < np.inf]
        if positive:
            self.logarithmic(axes, which, (min(positive) / 2, max(positive) * 1.5))

    def colorbar(self, image: ScalarMappable, label: str, beside: Axes, offset: float = 0.12, **options: Any) -> None:
        """A bar as tall as these axes, `offset` inches to their right."""
        box = beside.get_position()
        axes = self.figure.add_axes((box.x1 + offset / WIDTH, box.y0, 0.11 / WIDTH, box.height))
        bar = self.figure.colorbar(image, cax=axes, label=label, format="{x:g}", **options)
        bar.minorticks_off()
        if bar.solids:
            # As vectors, with edges that hide the seams between the colours.
            bar.solids.set_rasterized(False)
            bar.solids.set_edgecolor("face")
