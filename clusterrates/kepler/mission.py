"""Kepler's DR25 transit search, as a Mission."""

from pathlib import Path

import numpy as np

from clusterrates.arrays import Array
from clusterrates.kepler.detection_tables import MES_GRID, read_detection_tables
from clusterrates.tables.standard import CDPP, DURATIONS
from clusterrates.transit import curves
from clusterrates.transit.efficiency import Efficiency, EfficiencyCurve
from clusterrates.transit.mission import Mission
from clusterrates.transit.smearing import Smearing
from clusterrates.transit.window import binomial_window

# The offset in MES, plateau, shape and scale of a gamma efficiency: up to 200 d, and beyond.
_FIRST_FOUND = ((0.0102, 0.9825, 29.3363, 0.2856), (1.0984, 0.9051, 18.4119, 0.3959))
_LATER_FOUND = ((0.0093, 0.9276, 21.3265, 0.4203), (2.9774, 0.7456, 5.5213, 1.2307))
# Smearing is held beyond these CDPP slopes, as the fitted b reaches zero just above 1.
_SMEARING_SLOPES = tuple(np.linspace(-1, 1, 41).tolist())


def dr25(detection_tables: Path | None = None) -> Mission:
    """The DR25 search, as Burke & Catanzarite 2017 (KSCI-19111) model it.

    With `detection_tables`, a folder of KeplerPORTs' three efficiency files, each star has its own efficiency.
    Without it, all have `gamma_efficiency`.
    """
    efficiency: Efficiency
    if detection_tables is None:
        efficiency = EfficiencyCurve(gamma_efficiency, MES_GRID)
    else:
        efficiency = read_detection_tables(detection_tables)
    return Mission(
        name="Kepler DR25",
        noise_durations=DURATIONS,
        noise_columns=CDPP,
        searched_durations=(DURATIONS[0], DURATIONS[-1] - 0.01),
        fewest_transits=3,
        mes_correction=1.003,
        efficiency=efficiency,
        duty_cycle=None,
        limb_darkening=True,
        window=binomial_window,
        smearing=Smearing("cdpp_slope_long", _SMEARING_SLOPES, smearing_shape),
        later_efficiency=later_efficiency,
    )


def gamma_efficiency(mes: Array) -> Array:
    """The efficiency at an expected MES for FGK dwarfs, without vetting (Christiansen 2017, KSCI-19110)."""
    return curves.gamma(mes, plateau=0.940, shape=30.87, scale=0.271)


def later_efficiency(period: Array, mes: Array) -> Array:
    """The efficiency for a planet that is not its star's strongest signal, over that for one which is.

    Both are fits to the same injections as ours (Zink, Christiansen & Hansen 2019), so only their ratio is used.
    """
    # Far below the threshold the ratio is of two tails, and nothing is found.
    mes = np.maximum(mes, 6.0)
    short, long = (
        curves.gamma(mes - later[0], *later[1:]) / curves.gamma(mes - first[0], *first[1:])
        for first, later in zip(_FIRST_FOUND, _LATER_FOUND, strict=True)
    )
    return np.minimum(1, np.where(period <= 200, short, long))


def smearing_shape(cdpp_slope_long: Array) -> tuple[Array, Array]:
    """a and b of the Beta distribution of a transit's share of the central MES (Burke & Catanzarite 2017)."""
    slope = np.clip(cdpp_slope_long, _SMEARING_SLOPES[0], _SMEARING_SLOPES[-1])
    a = 5.32468744 * slope**2 + 3.62297627 * slope + 2.75368232
    b = -0.28824989 * slope**2 - 0.11846282 * slope + 0.45067858
    return a, b
