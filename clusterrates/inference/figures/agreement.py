"""Panels that show whether the surveys of a joint fit agree."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterrates.inference.agreement import WHOLE, Agreement
from clusterrates.inference.figures.axes import logarithmic

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_agreement(
    panels: Sequence[Axes], agreement: Agreement, looks: Mapping[str, Mapping[str, Any]], labels: Mapping[str, str]
) -> None:
    """On three axes: each survey's candidates over its due share of them, in all and then along each axis."""
    total, *along = panels
    for position, name in enumerate(agreement.surveys):
        own = agreement.table[(agreement.table["survey"] == name) & (agreement.table["expected"] > 0)]
        points = {"linestyle": "none", "linewidth": 1, **looks[name]}
        whole = own[own["axis"] == WHOLE]
        total.errorbar(np.full(len(whole), position), *_over_expected(whole), **points)
        for axes, axis in zip(along, agreement.axes, strict=True):
            cells = own[own["axis"] == axis]
            # The surveys' points stand side by side in a bin.
            share = 0.3 + 0.4 * position / (len(looks) - 1)
            axes.errorbar(cells["low"] * (cells["high"] / cells["low"]) ** share, *_over_expected(cells), **points)
    total.set_xticks(range(len(looks)), [labels[name] for name in agreement.surveys], parse_math=False)
    total.set(xlim=(-0.5, len(looks) - 0.5), ylabel="Candidates found / due")
    total.set_title(agreement.verdict, size="medium")
    for axes, axis in zip(along, agreement.axes, strict=True):
        cells = agreement.table[agreement.table["axis"] == axis]
        logarithmic(axes, "x", axis, [cells["low"].min(), cells["high"].max()])
    for axes in panels:
        axes.axhline(1, color="0.5", linewidth=0.8, linestyle="--")
        axes.set_ylim(0, min(4, max(2, axes.get_ylim()[1])))


def _over_expected(cells: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return cells["observed"] / cells["expected"], cells["scatter"] / cells["expected"]
