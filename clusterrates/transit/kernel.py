"""The compiled loop over stars, periods and radii."""

from collections.abc import Callable
from functools import cache

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.transit.efficiency import MesGrid

# The MES axis is padded to a multiple of this, so that the innermost loops run on whole vectors with no scalar tail.
LANES = 32


def padded_width(mes_grid: MesGrid) -> int:
    """The length of the MES axis with its padding."""
    return LANES * int(np.ceil(len(mes_grid.nodes) / LANES))


@cache
def star_kernel(mes_grid: MesGrid) -> Callable[..., None]:
    """A function that adds each star's smeared efficiency to `total`, split by the MES node that it is smeared to.

    It is compiled for one grid, as knowing the sizes makes it a tenth faster. Its floats are single precision:

        total: (periods, radii, padded width), changed in place.
        depth: (stars, radii), in ppm.
        mes_per_ppm: (stars, periods), the expected MES of a central transit 1 ppm deep.
        weight: (stars, periods), the chance that enough transits are seen.
        period_bin: (stars, periods), an index into the second axis of `efficiency`.
        efficiency: (stars, period bins, padded width).
        smearing_position: (stars,), a fractional index into the first axis of `smearing`.
        smearing: (two or more, MES nodes, padded width), the matrices of `Smearing`.
    """
    nodes = len(mes_grid.nodes)
    width = padded_width(mes_grid)
    first_mes = np.float32(mes_grid.first)
    nodes_per_mes = np.float32(1 / mes_grid.step)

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
                    if period_bin[star, period] != current_bin or weight[star, period] == 0:
                        continue
                    for radius in range(radii):
                        mes = depth[star, radius] * mes_per_ppm[star, period]
                        if mes <= first_mes:
                            continue
                        position = (mes - first_mes) * nodes_per_mes + np.float32(1)
                        position = min(position, np.float32(nodes - 1))
                        node = min(int(position), nodes - 2)

                        # Most stars never reach a high MES, so a row is made only when it is first needed.
                        while rows_ready <= node + 1:
                            for k in range(width):
                                low = smearing[matrix, rows_ready, k]
                                high = smearing[matrix + 1, rows_ready, k]
                                share = low + toward_next_matrix * (high - low)
                                smeared[rows_ready, k] = share * efficiency[star, current_bin, k]
                            rows_ready += 1

                        above = weight[star, period] * (position - np.float32(node))
                        below = weight[star, period] - above
                        # Smearing only lowers the MES, so a row is zero past its own node.
                        reach = ((node + 1) // LANES + 1) * LANES
                        for k in range(reach):
                            total[period, radius, k] += below * smeared[node, k] + above * smeared[node + 1, k]

    return add_stars
