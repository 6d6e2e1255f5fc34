"""Each star's own detection, as tables in which a simulation of whole systems can look up any planet."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.constants import YEAR
from clusterrates.transit.geometry import central_depth, central_duration, mean_depth, transit_probability
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource, noise_and_window

# A star takes about a kilobyte in every worker.
MOST_STARS = 400_000
# In ln P. The MES changes by about 3% across a cell.
_CELL_WIDTH = 0.1
# The noise's slope in duration is taken between this factor below a central transit's, and as much above.
_DURATION_FACTOR = 1.25
_IMPACTS = 256
# Depth goes as the radius squared. It is taken at this radius (Earth radii).
_TYPICAL_RADIUS = 2.0


def period_edges(domain: Region) -> Array:
    """The edges (d) of the tables' cells, which are even in the logarithm."""
    shortest, longest = domain["period"]
    return np.geomspace(shortest, longest, int(np.log(longest / shortest) / _CELL_WIDTH) + 2)


def star_tables(stars: pd.DataFrame, edges: Array, mission: Mission, noise: NoiseSource | None) -> xr.Dataset:
    """The tables that have a row for each star, for circular orbits at the centres of the cells of period.

    `signal` has three parts: ln MES of a central transit of one Earth radius, its slope in ln duration, and the window
    function. `efficiency` is by the mission's bins of period and nodes of MES. `reach` is R★ / a at one year, and
    `earth_ratio` Earth's radius over the star's. `smearing_row` is the star's row of `smearing`.
    """
    period = np.broadcast_to(_centres(edges), (len(stars), len(edges) - 1))
    one_sigma_depth, window = noise_and_window(stars, period, mission, noise)
    brief, long = (
        np.clip(factor * central_duration(stars, period), *mission.searched_durations)
        for factor in (1 / _DURATION_FACTOR, _DURATION_FACTOR)
    )
    if_brief, if_long = (noise_and_window(stars, period, mission, noise, duration)[0] for duration in (brief, long))
    slope = np.log(if_brief / if_long) / (2 * np.log(_DURATION_FACTOR))

    depth_of = central_depth if mission.limb_darkening else mean_depth
    earth_depth = depth_of(stars, np.full((1, 1), _TYPICAL_RADIUS)) / _TYPICAL_RADIUS**2
    log_mes = np.log(mission.mes_correction * earth_depth / one_sigma_depth)
    smearing_row = mission.smearing.position(stars) if mission.smearing else np.zeros(len(stars))
    return xr.Dataset(
        {
            "signal": (("star", "period_cell", "part"), np.stack([log_mes, slope, window], -1).astype(np.float16)),
            "efficiency": (("star", "period_bin", "mes"), mission.efficiency.at_nodes(stars).astype(np.float16)),
            "reach": ("star", transit_probability(stars, np.full(len(stars), YEAR))),
            "earth_ratio": ("star", np.sqrt(mean_depth(stars, np.ones(len(stars))) / 1e6)),
            "smearing_row": ("star", np.rint(smearing_row).astype(int)),
        }
    )


def shared_tables(edges: Array, mission: Mission) -> xr.Dataset:
    """The tables that serve every star.

    `smearing` is the share of the central MES at even steps of the impact parameter. It falls through the quantiles of
    the mission's distribution. `later_efficiency` is the mission's, or 1, and `bin_of_cell` indexes its efficiency.
    """
    period = _centres(edges)
    smearing = np.ones((1, _IMPACTS))
    if mission.smearing:
        impact = (np.arange(_IMPACTS) + 0.5) / _IMPACTS
        smearing = betaincinv(*mission.smearing.beta_shape(np.array(mission.smearing.nodes)[:, None]), 1 - impact)
    later = np.ones((len(period), len(mission.mes_nodes)))
    if mission.later_efficiency:
        later *= mission.later_efficiency(period[:, None], mission.mes_nodes)
    return xr.Dataset(
        {
            "smearing": (("smearing_node", "impact"), smearing),
            "later_efficiency": (("period_cell", "mes"), later),
            "bin_of_cell": ("period_cell", np.searchsorted(mission.efficiency.period_breaks, period, side="right")),
            "cell_period": ("period_cell", period),
        }
    )


def _centres(edges: Array) -> Array:
    return np.sqrt(edges[1:] * edges[:-1])
