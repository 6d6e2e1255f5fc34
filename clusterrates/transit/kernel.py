"""The compiled loop over stars, periods and radii."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.transit.efficiency import MesGrid

# The MES axis is padded to a multiple of this, so that the innermost loops run on whole vectors with no scalar tail.
LANES = 32


def padded_width(mes_grid: MesGrid) -> int:
    """The length of the MES axis with its padding."""
    return LANES * int(np.ceil(len(mes_grid.nodes) / LANES))


@compiled(fastmath=True, inline="always")
def _between_nodes(mes: Any, weight: Any, grid: tuple[Any, Any, Any]) -> tuple[int, Any, Any]:
    """The node below a MES, and the weight's parts for it and the next. `grid` is (first MES, 1 / step, last node)."""
    first_mes, nodes_per_mes, last_node = grid
    position = min((mes - first_mes) * nodes_per_mes + np.float32(1), last_node) if mes > first_mes else np.float32(0)
    node = min(int(position), int(last_node) - 1)
    above = weight * (position - np.float32(node))
    return node, weight - above, above


@cache
def star_kernel(mes_grid: MesGrid, orbits: int) -> Callable[..., None]:
    """A function that adds each star's smeared efficiency to `total`, split by the MES node that it is smeared to.

    It is compiled for one grid, as knowing the sizes makes it a tenth faster. Its floats are single precision:

        total: (periods, radii, padded width), changed in place.
        depth: (stars, radii), in ppm.
        mes_per_ppm: (stars, periods, orbits), the expected MES of a central transit 1 ppm deep.
        weight: (stars, periods, orbits), the chance that enough transits are seen. There are one or two orbits.
        period_bin: (stars, periods), an index into the second axis of `efficiency`.
        efficiency: (stars, period bins, padded width).
        smearing_position: (stars,), a fractional index into the first axis of `smearing`.
        smearing: (two or more, MES nodes, padded width), the matrices of `Smearing`.
    """
    nodes = len(mes_grid.nodes)
    width = padded_width(mes_grid)
    first_mes = np.float32(mes_grid.first)
    grid = (first_mes, np.float32(1 / mes_grid.step), np.float32(nodes - 1))

    @compiled(fastmath=True)
    def add_stars(
        total: Array,
        depth: Array,
        mes_per_ppm: Array,
        weight: Array,
        period_bin: Array,
        efficiency: Array,
        smearing_position: Array,
        smearing: Array,
    ) -> None:
        stars, period_bins, _ = efficiency.shape
        periods, radii, _ = total.shape
        # Row j is for a central MES at node j: the chance that a transit falls to each node and is detected there.
        smeared = np.zeros((nodes, width), np.float32)

        # Bins are outermost so that the rows of `total` in use stay in cache.
        for current_bin in range(period_bins):
            for star in range(stars):
                matrix = min(int(smearing_position[star]), len(smearing) - 2)
                toward_next_matrix = smearing_position[star] - np.float32(matrix)
                rows_ready = 0
                for period in range(periods):
                    if period_bin[star, period] != current_bin or weight[star, period].max() == 0:
                        continue
                    # The last orbit has the higher MES, as a slow transit does.
                    slow, fast = mes_per_ppm[star, period, orbits - 1], mes_per_ppm[star, period, 0]
                    slow_weight, fast_weight = weight[star, period, orbits - 1], weight[star, period, 0]
                    for radius in range(radii):
                        if depth[star, radius] * slow <= first_mes:
                            continue
                        node, below, above = _between_nodes(depth[star, radius] * slow, slow_weight, grid)

                        # Most stars never reach a high MES, so a row is made only when it is first needed.
                        while rows_ready <= node + 1:
                            for k in range(width):
                                low = smearing[matrix, rows_ready, k]
                                high = smearing[matrix + 1, rows_ready, k]
                                share = low + toward_next_matrix * (high - low)
                                smeared[rows_ready, k] = share * efficiency[star, current_bin, k]
                            rows_ready += 1

                        # Smearing only lowers the MES, so a row is zero past its own node.
                        reach = ((node + 1) // LANES + 1) * LANES
                        if orbits == 1:
                            for k in range(reach):
                                total[period, radius, k] += below * smeared[node, k] + above * smeared[node + 1, k]
                            continue
                        other, other_below, other_above = _between_nodes(depth[star, radius] * fast, fast_weight, grid)
                        for k in range(reach):
                            of_slow = below * smeared[node, k] + above * smeared[node + 1, k]
                            of_fast = other_below * smeared[other, k] + other_above * smeared[other + 1, k]
                            total[period, radius, k] += of_slow + of_fast

    return add_stars
