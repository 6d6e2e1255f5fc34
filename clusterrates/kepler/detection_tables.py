"""The three detection-efficiency files of KeplerPORTs (Burke & Catanzarite 2017)."""

from pathlib import Path

import numpy as np

from clusterrates.errors import InputError
from clusterrates.transit.efficiency import MES_NODES, PerStarEfficiency, linear_weights

FILES = (
    "detectEffData_alpha_base_02272017.txt",
    "detectEffData_alpha12_SlopeLongShort_02272017.txt",
    "detectEffData_alpha12_02272017.h5",
)


def read_detection_tables(folder: Path) -> PerStarEfficiency:
    import h5py

    path = folder / FILES[0]
    try:
        base = np.loadtxt(path).reshape(27, 11, 3)
        slopes = np.loadtxt(path := folder / FILES[1]).reshape(27, 10, 13, 4)
        with h5py.File(path := folder / FILES[2]) as fits:
            breaks, periods, coefficients = (fits[name][:] for name in ("lowPers", "midPers", "fitCoeffs"))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is missing or is not the KeplerPORTs file of that name ({error}). Put that file there, "
            "or remove inputs.detection_tables to use the DR25 gamma efficiency."
        ) from None
    to_nodes = linear_weights(base[:, 0, 0], MES_NODES[1:])
    return PerStarEfficiency(
        star_radii=base[0, :, 1],
        base=(to_nodes @ base[..., 2]).T,
        long_slopes=slopes[0, :, 0, 1],
        short_slopes=slopes[0, 0, :, 2],
        slope_correction=np.einsum("nm,mls->lsn", to_nodes, slopes[..., 3]),
        period_breaks=breaks[1:],
        bin_periods=periods,
        coefficients=coefficients,
    )
