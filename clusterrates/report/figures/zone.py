"""The habitable zone: its error budget, and its candidates."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterrates.axes import ZONE_AXES, Region
from clusterrates.constants import SOLAR_TEFF
from clusterrates.report.digest import Loader
from clusterrates.report.figures.candidates import populations
from clusterrates.zone_edges import zone_edges

if TYPE_CHECKING:
    from clusterrates.report.figures.sheet import Sheet


def budget(sheet: Sheet, sources: pd.DataFrame, name: str) -> None:
    """Bars of each source's shift, and beside them of its σ."""
    from matplotlib import ticker

    places = np.arange(len(sources))
    of_shift, of_sigma = sheet.panels(2, 2, 0.24 * len(sources), gap=(0, 0.3), left=2.0)
    shifts = of_shift.barh(places, np.log2(1 + sources["shift"].fillna(0)), color="#1b6ca8")
    labels = [f"{shift:+.0%}".replace("-", "−") if np.isfinite(shift) else "" for shift in sources["shift"]]
    of_shift.bar_label(shifts, labels, padding=3, size=8)
    of_shift.axvline(0, color="black", linewidth=0.6)
    of_shift.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, min_n_ticks=1))
    of_shift.xaxis.set_major_formatter(lambda doublings, _: f"×{2**doublings:.3g}")
    of_shift.set_xmargin(0.3)
    of_shift.use_sticky_edges = False

    colours = np.where(sources["source"] == "total", "0.2", "0.6")
    sigmas = of_sigma.barh(places, np.sqrt(sources["variance"].fillna(0)), color=colours)
    shares = [f"{share:.0%}" if np.isfinite(share) else "" for share in sources["share"]]
    of_sigma.bar_label(sigmas, shares, padding=3, size=8)
    of_sigma.set_xmargin(0.2)
    for axes in (of_shift, of_sigma):
        axes.set_yticks(places, sources["label"])
        axes.set_ylim(len(sources) - 0.5, -0.5)
    of_sigma.tick_params(labelleft=False)
    sheet.label(of_shift.xaxis, "Shift of η⊕, as a factor")
    sheet.label(of_sigma.xaxis, "σ of ln η⊕, and share of the variance")
    sheet.title(of_shift, name)


def candidates_in_zone(
    sheet: Sheet,
    candidates: pd.DataFrame,
    numbered: pd.DataFrame,
    completeness: Loader,
    domain: Region,
    zone: str,
    radii: tuple[float, float],
) -> None:
    """The candidates over the completeness, with the Sun's zone. Those that are `numbered` are, in their order."""
    outer, inner = zone_edges(zone, np.array(SOLAR_TEFF))
    box = {"instellation": (float(outer), float(inner)), "radius": radii}
    plotted = candidates.assign(radius_plus=np.nan, radius_minus=np.nan)
    populations(sheet, [("", plotted, completeness)], domain, {f"{zone} zone": box}, logarithmic=True)
    axes = sheet.figure.axes[0]
    # Candidates in the margin for errors count too.
    axes.set(xlim=np.multiply(domain["instellation"], (0.88, 1.13)), ylim=np.multiply(domain["radius"], (0.88, 1.13)))
    for number, place in enumerate(numbered[list(ZONE_AXES)].to_numpy(), 1):
        axes.annotate(str(number), place, (3, 3), textcoords="offset points", size=9, weight="bold", color="#b3261e")
