"""The grid that a fit integrates over, and interpolation between grids."""

from dataclasses import dataclass

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region
from clusterrates.config.domain import Domain
from clusterrates.errors import InputError

# In the logarithms of the two axes. The paper has 57 periods over a factor of 8, and 61 radii over 10/3.
_STEPS = (np.log(8) / 56, np.log(10 / 3) / 60)
# With stars in groups, each node costs a hundred times as much.
_GROUPED_STEPS = (0.1, 0.05)
_FEWEST_NODES = 25
_MOST_NODES = (200, 120)
_COARSEST_STEP = 0.25


@dataclass(frozen=True)
class Grid:
    """Candidates count if they are measured in `window`, and completeness is tabulated at `nodes`.

    Stars are kept in groups that are alike in `stellar_columns`, for a model whose rate depends on those.
    If it `keeps_stars`, a transit search also tabulates each star's own detection.
    A batch run stores the sum over stars under `name`.
    """

    name: str
    window: Region
    nodes: Points
    stellar_columns: tuple[str, ...] = ()
    keeps_stars: bool = False


def domain_grid(domain: Region, settings: Domain, stellar_columns: tuple[str, ...] = ()) -> Grid:
    """The grid over a domain. The settings' spacing holds for their own domain alone."""
    is_own = list(domain.items()) == list(settings.region.items())
    if not is_own or stellar_columns:
        # Several models may have other limits on the settings' axes.
        is_one_of_several = not is_own and domain.keys() == settings.region.keys()
        limits = [f"{limit:.12g}" for pair in domain.values() for limit in pair] if is_one_of_several else []
        name = "_".join([next(iter(domain)), *limits, *stellar_columns])
        return Grid(name, domain, log_nodes(domain, settings, grouped=bool(stellar_columns)), stellar_columns)
    space = np.geomspace if settings.spacing == "log" else np.linspace
    nodes = {}
    for axis, usual in log_nodes(domain).items():
        nodes[axis] = space(*domain[axis], settings.by_axis("_nodes").get(axis, len(usual)))
        first, second = nodes[axis][:2]
        if np.log(second / first) > _COARSEST_STEP:
            raise InputError(
                f"domain: the first two {axis} nodes, {first:.3g} and {second:.3g}, are too far apart to "
                f'integrate over. Use spacing = "log", or raise {axis}_nodes.'
            )
    return Grid("domain", domain, nodes)


def log_nodes(region: Region, settings: Domain | None = None, *, grouped: bool = False) -> dict[str, Array]:
    """Nodes that are even in the logarithms, and as dense as the paper's where that is affordable.

    They are no denser than those of any `settings` that give a number of nodes.
    """
    given = settings.by_axis("_nodes") if settings else {}
    steps = _GROUPED_STEPS if grouped else _STEPS
    nodes = {}
    for (axis, (low, high)), step, most in zip(region.items(), steps, _MOST_NODES, strict=True):
        if settings and axis in given:
            first, last = settings.region[axis]
            step = max(step, np.log(last / first) / (given[axis] - 1))
        count = round(np.log(high / low) / step) + 1
        nodes[axis] = np.geomspace(low, high, np.clip(count, _FEWEST_NODES, most))
    return nodes


def continued_nodes(nodes: Array, low: float, high: float) -> Array:
    """Nodes from low to high, even in the logarithm, and about as dense as these where that is affordable."""
    step = np.log(nodes[-1] / nodes[0]) / (len(nodes) - 1)
    return np.geomspace(low, high, min(round(np.log(high / low) / step) + 1, max(len(nodes), _MOST_NODES[1])))


def interpolate(completeness: Array, known: Array, wanted: Array, axis: int) -> Array:
    """Completeness at other nodes along one axis. Beyond the known nodes it keeps its last value.

    It falls as a steep power towards small planets, where a straight line would overstate it. So it is interpolated
    in its logarithm, except beside a zero.
    """
    if np.array_equal(known, wanted):
        return completeness
    position = np.interp(np.log(wanted), np.log(known), np.arange(len(known)))
    index = np.minimum(position.astype(int), len(known) - 2)
    fraction = position - index
    along = np.moveaxis(completeness, axis, -1)
    below, above = along[..., index], along[..., index + 1]
    linear = (1 - fraction) * below + fraction * above
    logarithmic = below ** (1 - fraction) * above**fraction
    return np.moveaxis(np.where(logarithmic > 0, logarithmic, linear), -1, axis)
