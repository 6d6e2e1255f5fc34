"""The transit search, one signal at a time: which transits are seen, how strong they are, and whether they are found.

A table of *signals* has `star_row`, `period` (d), `radius` (Earth radii) and `impact`. The search adds `epoch` (BKJD),
`duration` (h), `depth` (ppm), `transits`, `expected_mes`, `mes` and `depth_noise` (in sigma).
"""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri

from clusterrates.arrays import Array
from clusterrates.kepler.mission import FIRST_CADENCE, MES_THRESHOLD, dr25, gamma_efficiency, smearing_shape
from clusterrates.transit.geometry import central_depth
from clusterrates.transit.noise import cdpp_noise, searched_duration

MISSION = dr25()
_MES_GRID = np.linspace(2, 20, 901)


def search(stars: pd.DataFrame, signals: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The signals that the search finds, with what it measures."""
    signals = observe(stars, signals, rng)
    # One draw decides both whether a signal is found and how strong it seems: the expected MES that it would need in
    # its own noise, of which the detection efficiency is the distribution function. A few are missed at any strength.
    efficiency = gamma_efficiency(_MES_GRID)
    draw = rng.random(len(signals))
    needed = np.interp(draw, efficiency, _MES_GRID, right=np.inf)
    signals["mes"] = MES_THRESHOLD * signals["expected_mes"] / needed
    # The noise that makes a signal seem strong makes it seem deep too.
    signals["depth_noise"] = -ndtri(np.minimum(draw / efficiency[-1], 1))
    found = (signals["transits"] >= MISSION.fewest_transits) & (signals["mes"] > MES_THRESHOLD)
    return signals[found].reset_index(drop=True)


def observe(stars: pd.DataFrame, signals: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Give each signal a random phase, count the transits that fall on data, and work out its expected MES."""
    hosts = stars.iloc[signals["star_row"].to_numpy()]
    period = signals["period"].to_numpy()
    impact = signals["impact"].to_numpy()
    first = period * rng.random(len(signals))
    in_span = np.ceil((hosts["data_span"].to_numpy() - first) / period).astype(int)
    duration = searched_duration(hosts, period, MISSION)
    depth = central_depth(hosts, signals["radius"].to_numpy())
    one_sigma_depth, _ = cdpp_noise(hosts, period, duration, MISSION)
    # The further from the centre a transit is, the smaller its share of the central MES.
    a, b = smearing_shape(hosts["cdpp_slope_long"].to_numpy())
    share = betaincinv(a, b, 1 - impact)
    return signals.assign(
        epoch=FIRST_CADENCE + first,
        duration=duration * np.sqrt(1 - 0.95 * impact**2),
        depth=depth,
        transits=rng.binomial(in_span, hosts["duty_cycle"].to_numpy()),
        expected_mes=MISSION.mes_correction * share * depth / one_sigma_depth,
    )


def signals_of_strength(
    stars: pd.DataFrame, rows: Array, period: Array, mes: Array, rng: np.random.Generator
) -> pd.DataFrame:
    """Signals at random impact parameters, with the radii that give about this expected MES.

    `rows` (positions in `stars`), `period` (d) and `mes` have one value for each signal.
    """
    signals = pd.DataFrame({"star_row": rows, "period": period, "radius": 1.0, "impact": rng.random(len(rows))})
    mes_of_an_earth = observe(stars, signals, rng)["expected_mes"]
    return signals.assign(radius=np.sqrt(mes / mes_of_an_earth))
