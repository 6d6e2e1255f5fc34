"""The programs and plain methods that the benchmarks compare against."""

import contextlib
import importlib.util
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from clusterrates.arrays import Array

EXAMPLE_STAR = 3429335  # the star whose FITS files come with KeplerPORTs


def cpu_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def time_keplerports(checkout: Path, period: Array, radius: Array, stars: int = 10) -> float:
    """CPU seconds that NASA's KeplerPORTs takes for one star and one case on this grid."""
    spec = importlib.util.spec_from_file_location("KeplerPORTs", checkout / "KeplerPORTs.py")
    assert spec and spec.loader
    ports = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(ports)
    star = ports.kepler_single_comp_data()
    vars(star).update(
        id=EXAMPLE_STAR,
        rstar=0.798,
        logg=4.578,
        dataspan=1458.93,
        dutycycle=0.874,
        limbcoeffs=np.array([0.4869, 0.0534, 0.5129, -0.3007]),
        cdppSlopeLong=-0.4564,
        cdppSlopeShort=-0.7051,
        period_want=period,
        rp_want=radius,
    )
    with contextlib.chdir(checkout):
        ports.kepler_single_comp_dr25(star)
        return float(np.mean([cpu_seconds(ports.kepler_single_comp_dr25, star) for _ in range(stars)]))
