"""The compiled loop over stars, periods and radii."""

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.transit.efficiency import FIRST_MES, MES_NODES, MES_STEP

NODES = len(MES_NODES)
LANES = 32
# Rows are padded to whole vectors, so that the innermost loop has no scalar tail.
WIDTH = -(-NODES // LANES) * LANES


@compiled(fastmath=True)
def add_stars(
    total: Array,
    depth: Array,
    mes_per_ppm: Array,
    weight: Array,
    period_bin: Array,
    efficiency: Array,
    slope_position: Array,
    smearing: Array,
) -> None:
    """Add each star's smeared efficiency to total[period, radius, node], split by the node at which V will apply.

    Shapes: depth (stars, radii); mes_per_ppm, weight and period_bin (stars, periods); efficiency (stars, bins, WIDTH);
    slope_position (stars,), a fractional index into smearing (slopes, NODES, WIDTH). Floats are single precision.
    """
    one = np.float32(1)
    smeared = np.zeros((NODES, WIDTH), np.float32)
    # Bins are outermost so that the rows of `total` in use stay in cache.
    for current_bin in range(efficiency.shape[1]):
        for star in range(len(depth)):
            slope = min(int(slope_position[star]), len(smearing) - 2)
            slope_fraction = slope_position[star] - np.float32(slope)
            ready = 0
            for period in range(total.shape[0]):
                if period_bin[star, period] != current_bin or weight[star, period] == 0:
                    continue
                for radius in range(total.shape[1]):
                    mes = depth[star, radius] * mes_per_ppm[star, period]
                    # Nothing is detected below the first node.
                    if mes <= np.float32(FIRST_MES):
                        continue
                    position = min(
                        (mes - np.float32(FIRST_MES)) * np.float32(1 / MES_STEP) + one, np.float32(NODES - 1)
                    )
                    node = min(int(position), NODES - 2)
                    while ready <= node + 1:
                        for k in range(WIDTH):
                            low = smearing[slope, ready, k]
                            blend = low + slope_fraction * (smearing[slope + 1, ready, k] - low)
                            smeared[ready, k] = blend * efficiency[star, current_bin, k]
                        ready += 1
                    above = weight[star, period] * (position - np.float32(node))
                    below = weight[star, period] - above
                    # Smearing only lowers the MES, so a row is zero past its own node.
                    for k in range(((node + 1) // LANES + 1) * LANES):
                        total[period, radius, k] += below * smeared[node, k] + above * smeared[node + 1, k]
