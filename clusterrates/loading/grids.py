"""The grids that completeness is computed on, and the ranges that the vetting fits must cover."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.inference.radii import REACH
from clusterrates.populations.base import Points, Region
from clusterrates.transit.geometry import period_at_instellation

# The paper's grid has 57 periods over a factor of 8 and 61 radii over a factor of 10/3.
_STEPS = {"period": np.log(8) / 56, "radius": np.log(10 / 3) / 60}
_MOST_NODES = {"period": 200, "radius": 120}
_COARSEST_STEP = 0.25


@dataclass(frozen=True)
class Grid:
    """Candidates count if they are measured in `window`. Completeness is computed at `nodes`."""

    window: Region
    nodes: Points


def domain_grid(config: Config) -> Grid:
    domain = config.domain
    window = {"period": domain.period, "radius": domain.radius}
    space = np.geomspace if domain.spacing == "log" else np.linspace
    counts = {"period": domain.period_nodes, "radius": domain.radius_nodes}
    nodes = {axis: space(*limits, counts[axis] or _node_count(axis, limits)) for axis, limits in window.items()}
    for axis, values in nodes.items():
        if np.log(values[1] / values[0]) > _COARSEST_STEP:
            raise InputError(
                f"domain: the first two {axis} nodes, {values[0]:.3g} and {values[1]:.3g}, are too far apart to "
                f'integrate over. Use spacing = "log", or raise {axis}_nodes.'
            )
    return Grid(window, nodes)


def margin_grid(config: Config, *, blurred: bool) -> Grid:
    """The domain with its margin in measured radius. If radii are blurred, the nodes reach further still."""
    domain, stretch = domain_grid(config), 1 + config.poisson.radius_margin
    low, high = config.domain.radius[0] / stretch, config.domain.radius[1] * stretch
    limits = (low / REACH, high * REACH) if blurred else (low, high)
    nodes = np.geomspace(*limits, _node_count("radius", limits))
    return Grid({**domain.window, "radius": (low, high)}, {**domain.nodes, "radius": nodes})


def _node_count(axis: str, limits: tuple[float, float]) -> int:
    return int(np.clip(round(np.log(limits[1] / limits[0]) / _STEPS[axis]) + 1, 25, _MOST_NODES[axis]))


def needed_ranges(config: Config, stars: pd.DataFrame) -> tuple[tuple[float, float], tuple[float, float]]:
    """The periods and radii that the vetting fits must cover."""
    periods, radii = config.domain.period, config.domain.radius
    if zone := config.habitable_zone:
        shortest = float(np.quantile(period_at_instellation(stars, np.full(len(stars), zone.instellation[1])), 0.001))
        periods = min(periods[0], np.floor(shortest)), max(periods[1], zone.longest_period)
        radii = min(radii[0], zone.radius[0]), max(radii[1], zone.radius[1])
    return periods, radii
