"""The star-by-star detection efficiency of Burke & Catanzarite 2017, from the three files of KeplerPORTs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.transit.efficiency import MesGrid, linear_weights

FILES = (
    "detectEffData_alpha_base_02272017.txt",
    "detectEffData_alpha12_SlopeLongShort_02272017.txt",
    "detectEffData_alpha12_02272017.h5",
)

# The third file has a fit at each of these MES, from 3.17 to 29.83.
MES_GRID = MesGrid(first=19 / 6, step=1 / 3, count=81)

# A star outside these ranges takes the efficiency at the nearer end.
_STAR_RADIUS_RANGE = (0.1, 1.25)
_LONG_SLOPE_RANGE = (-0.55, 0.4)
_SHORT_SLOPE_RANGE = (-0.8, 1.2)


@dataclass(frozen=True, eq=False)
class PerStarEfficiency:
    """A base curve by stellar radius, corrected for the star's red noise and number of transits.

    The nodes below are those of MES_GRID without the one at 0.

    Attributes:
        star_radii: In solar radii.
        base: The base curves, with shape (star_radii, nodes).
        long_slopes: Values of the slope of log CDPP against log duration, at long durations.
        short_slopes: The same at short durations.
        slope_correction: The correction for red noise, with shape (long_slopes, short_slopes, nodes).
        period_breaks: The periods (d) at which one bin ends and the next begins.
        bin_periods: The period (d) at which each bin's transits are counted.
        coefficients: Of the number of transits, of the slope correction and of 1, with shape (bins, nodes, 3).
    """

    star_radii: Array
    base: Array
    long_slopes: Array
    short_slopes: Array
    slope_correction: Array
    period_breaks: Array
    bin_periods: Array
    coefficients: Array

    mes_grid = MES_GRID
    star_columns = ("radius", "cdpp_slope_long", "cdpp_slope_short", "data_span", "duty_cycle")

    def at_nodes(self, stars: pd.DataFrame) -> Array:
        """The efficiency before smearing, with shape (stars, period bins, MES nodes)."""
        star_radius = stars["radius"].to_numpy().clip(*_STAR_RADIUS_RANGE)
        base = linear_weights(self.star_radii, star_radius) @ self.base

        long = linear_weights(self.long_slopes, stars["cdpp_slope_long"].to_numpy().clip(*_LONG_SLOPE_RANGE))
        short = linear_weights(self.short_slopes, stars["cdpp_slope_short"].to_numpy().clip(*_SHORT_SLOPE_RANGE))
        correction = np.tensordot(long[:, :, None] * short[:, None, :], self.slope_correction)

        days_observed = (stars["data_span"] * stars["duty_cycle"]).to_numpy()
        transits = days_observed[:, None] / self.bin_periods

        per_transit, per_correction, constant = np.moveaxis(self.coefficients, -1, 0)
        efficiency = (
            base[:, None] + per_transit * transits[:, :, None] + per_correction * correction[:, None] + constant
        )
        # At high MES the sum is near 2, so it is clipped here, before any vetting loss multiplies it.
        efficiency = efficiency.clip(0, 1)
        # Nothing is detected at the node at MES 0.
        return np.pad(efficiency, [(0, 0), (0, 0), (1, 0)])


def read_detection_tables(folder: Path) -> PerStarEfficiency:
    """The efficiency from FILES in this folder. An InputError names any that is missing or wrong."""
    import h5py

    base_file, slope_file, fit_file = (folder / name for name in FILES)
    # Each row of a text file is a point of a grid: its coordinates, and then its value.
    with _blaming(base_file):
        mes, star_radius, base = np.loadtxt(base_file, unpack=True).reshape(3, 27, 11)
    with _blaming(slope_file):
        _, long_slope, short_slope, correction = np.loadtxt(slope_file, unpack=True).reshape(4, 27, 10, 13)
    # Lustre and some NFS mounts refuse HDF5's lock, and nothing writes this file.
    with _blaming(fit_file), h5py.File(fit_file, "r", locking=False) as fits:
        bin_starts = fits["lowPers"][:]
        bin_periods = fits["midPers"][:]
        coefficients = fits["fitCoeffs"][:]

    to_nodes = linear_weights(mes[:, 0], MES_GRID.nodes[1:])
    return PerStarEfficiency(
        star_radii=star_radius[0],
        base=(to_nodes @ base).T,
        long_slopes=long_slope[0, :, 0],
        short_slopes=short_slope[0, 0, :],
        slope_correction=np.einsum("nm,mls->lsn", to_nodes, correction),
        period_breaks=bin_starts[1:],
        bin_periods=bin_periods,
        coefficients=coefficients,
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Turn a failure to read this file into an error that names it."""
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is missing or is not the KeplerPORTs file of that name ({error}). Put that file there, "
            "or remove inputs.detection_tables to use the DR25 gamma efficiency."
        ) from None
