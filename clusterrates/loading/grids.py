"""The grids that completeness is computed on, and the ranges that the vetting fits must cover."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.inference.radii import REACH
from clusterrates.loading.catalogs import VettedCatalog
from clusterrates.loading.events import Search
from clusterrates.populations.base import Points, Region
from clusterrates.transit.geometry import period_at_instellation
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS
from clusterrates.vetting.trials import Ranges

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


def vetting_ranges(
    config: Config, stars: pd.DataFrame, catalog: VettedCatalog, searches: dict[str, Search], name: str
) -> Ranges:
    """The paper's ranges, widened to cover every fit. Stated ranges, given parameters and data that fall short of
    that stop the run: outside its range a surface can be wrong by a factor of two."""
    periods, radii = config.domain.period, config.domain.radius
    if zone := config.habitable_zone:
        shortest = float(np.quantile(period_at_instellation(stars, np.full(len(stars), zone.instellation[1])), 0.001))
        periods = min(periods[0], np.floor(shortest)), max(periods[1], zone.longest_period)
        radii = min(radii[0], zone.radius[0]), max(radii[1], zone.radius[1])
    given = {surface for rows in catalog.given.values() for surface in rows["surface"]}
    ranges = {}
    for key, needed, is_given in (
        ("injection_periods", periods, COMPLETENESS in given),
        ("false_alarm_periods", periods, EFFECTIVENESS in given),
        ("event_radii", radii, bool(given)),
    ):
        paper = getattr(Ranges(), key)
        widened = min(paper[0], needed[0]), max(paper[1], needed[1])
        low, high = ranges[key] = getattr(config.method, key) or (paper if is_given else widened)
        if needed[0] < low or needed[1] > high:
            raise InputError(
                f"catalogs.{name}: the vetting fits cover {low:g} to {high:g} (method.{key}), and the analysis needs "
                f"{needed[0]:g} to {needed[1]:g}. Narrow the domain, or fit the surfaces to events over a wider range."
            )
    reach = {key: search.events["period"] for key, search in searches.items() if search.kind != "observed"}
    if (counts := catalog.injection_counts) is not None:
        reach["injection_counts"] = counts.loc[counts["recovered"] > 0, ["period_lo", "period_hi"]].stack()
    for key, found in reach.items():
        if len(found) > 100 and (found.max() < 0.9 * periods[1] or found.min() > periods[0] + 20):
            raise InputError(
                f"catalogs.{name}: the periods of {key} run from {found.min():.4g} to {found.max():.4g} d, and the "
                f"analysis needs {periods[0]:g} to {periods[1]:g} d. Narrow the domain."
            )
    return Ranges(**ranges)
