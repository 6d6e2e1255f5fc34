"""A figure of a journal page's width. Margins are fixed in inches, since automatic layout costs more than drawing."""

import textwrap
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrates.report.digest import Style

WIDTH = 7.1
_CHARACTER = 0.072  # inches
Key = Sequence[tuple[str, Mapping[str, Any]]]


class Sheet:
    TRUTH: Mapping[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": (0, (3, 2))}
    PERIOD, RADIUS = "Period (d)", "Radius (R⊕)"

    def __init__(self, styles: Mapping[str, Style], caveat: str, dpi: int) -> None:
        self.styles, self.caveat, self.figure = styles, caveat, Figure(dpi=dpi)
        self._font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))

    def catalog_key(self, catalogs: Any, *, lines: bool = False, points: bool = False) -> list[Any]:
        styles = [style for name, style in self.styles.items() if name in set(catalogs)]
        return [(style.label, (style.point if points else {}) | (style.line if lines else {})) for style in styles]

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
        """Axes (rows, columns), each `height` inches tall and `gap` apart, under a legend of labelled line styles."""
        labels = [self.legible(label) for label, _ in key]
        across = max(1, min(len(key), int(WIDTH / (0.62 + _CHARACTER * max(map(len, labels), default=0)))))
        if sum(0.55 + _CHARACTER * len(label) for label in labels) < WIDTH:
            across = max(1, len(key))
        legend_rows = ceil(len(key) / across)
        caveat = self.legible(textwrap.shorten(self.caveat, 400, placeholder="…"), 135)
        top, bottom = above + 0.19 * legend_rows + 0.05, below + 0.12 * len(caveat.splitlines())
        total = top + rows * height + (rows - 1) * gap[0] + bottom
        width = (WIDTH - left - right - (columns - 1) * gap[1]) / columns
        self.figure.set_size_inches(WIDTH, total)
        self.figure.text(0.995, 0.04 / total, caveat, ha="right", va="bottom", size=6.5, color="0.35")
        if key:
            handles = [Line2D([], [], **look) for _, look in key]
            columns_needed = ceil(len(key) / legend_rows)
            self.figure.legend(
                handles, labels, loc="upper center", ncols=columns_needed, handlelength=2.6, columnspacing=1.2
            )
        spacing = {"left": left / WIDTH, "right": 1 - right / WIDTH, "top": 1 - top / total, "bottom": bottom / total}
        spacing |= {"hspace": gap[0] / height, "wspace": gap[1] / width}
        axes = self.figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)
        for panel in axes.flat:
            panel.locator_params("x", nbins=5 if columns > 1 else 10)
            panel.locator_params("y", nbins=5)
            panel.set_ymargin(0.08)
        return axes

    def panels(self, count: int, columns: int, height: float, key: Key = (), **margins: Any) -> list[Axes]:
        """Just `count` axes, in reading order."""
        axes = list(self.grid(ceil(count / columns), min(count, columns), height, key, **margins).flat)
        for unused in axes[count:]:
            unused.remove()
        return axes[:count]

    def legible(self, text: str, width: int = 1000) -> str:
        """Wrapped text. A character that the font lacks is given by its code point, so that names stay distinct."""
        known = "".join(c if c.isspace() or self._font.get_char_index(ord(c)) else f"[U+{ord(c):04X}]" for c in text)
        return textwrap.fill(known, width)

    def label(self, axis: Axis, text: str, width: int = 1000) -> None:
        text = self.legible(text, width)
        as_math = "⊕" in text and not {"$", "\\"} & set(text)
        axis.set_label_text(text.replace("⊕", r"$_\oplus$") if as_math else text, parse_math=as_math)

    def title(self, axes: Axes, text: str) -> None:
        """At most two lines over the axes, in smaller type if need be."""
        room = int(axes.get_position().width * WIDTH / _CHARACTER)
        text = self.legible(text)
        shrink = min(1.0, 1.7 * room / max(1, len(text)))
        axes.set_title(textwrap.fill(text, int(room / shrink)), size=9 * shrink, pad=4)

    def logarithmic(self, axes: Axes, which: str, limits: Sequence[float]) -> None:
        """A logarithmic axis whose ticks are plain numbers."""
        axes.set(**{f"{which}scale": "log"})
        axes.set(**{f"{which}lim": limits})
        axis, decades = getattr(axes, f"{which}axis"), np.log10(limits[1] / limits[0])
        if decades < 0.7:
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        else:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=8))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())

    def colorbar(self, image: ScalarMappable, label: str, beside: Axes, offset: float = 0.12, **options: Any) -> None:
        """A bar as tall as these axes, `offset` inches to their right."""
        box = beside.get_position()
        axes = self.figure.add_axes((box.x1 + offset / WIDTH, box.y0, 0.11 / WIDTH, box.height))
        bar = self.figure.colorbar(image, cax=axes, label=label, format="{x:g}", **options)
        bar.minorticks_off()
        if bar.solids:
            bar.solids.set_rasterized(False)
            bar.solids.set_edgecolor("face")
