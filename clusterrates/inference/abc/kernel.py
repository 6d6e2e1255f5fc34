"""Compiled loops that draw detected planets and measure their distance from the candidates."""

import numpy as np

from clusterrates.arrays import Array, compiled


@compiled()
def anderson_darling(observed: Array, weights: Array, simulated: Array) -> float:
    """The two-sample statistic of Scholz & Stephens 1987 (their equation 6), with weights on the first sample.

    Both samples are sorted, and the weights are positive. An empty sample gives zero.
    """
    total, count = weights.sum(), len(simulated)
    if count == 0 or total == 0:
        return 0.0
    i = j = 0
    weight_below = pooled_before = statistic = 0.0
    while True:
        value = simulated[j] if i == len(observed) or (j < count and simulated[j] < observed[i]) else observed[i]
        while i < len(observed) and observed[i] == value:
            weight_below += weights[i]
            i += 1
        while j < count and simulated[j] == value:
            j += 1
        pooled = weight_below + j
        if (i == len(observed) and j == count) or pooled >= total + count:
            return statistic * total * count
        gap = weight_below / total - j / count
        statistic += gap * gap * (pooled - pooled_before) / (pooled * (total + count - pooled))
        pooled_before = pooled


@compiled(fastmath=True)
def draw_detections(
    mass: Array, count: int, period_edges: Array, radius_edges: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Periods, in order, and radii of planets drawn from cells (period, radius) in proportion to their mass."""
    row_mass = np.zeros(mass.shape[0])
    for row in range(mass.shape[0]):
        for column in range(mass.shape[1]):
            row_mass[row] += mass[row, column]
    # Running sums of exponentials are sorted uniforms, so one pass over the rows places every planet.
    spacing = np.empty(count + 1)
    for planet in range(count + 1):
        spacing[planet] = rng.standard_exponential()
    scale = row_mass.sum() / spacing.sum()
    period, radius = np.empty(count), np.empty(count)
    row, position = 0, 0.0
    for planet in range(count):
        position += spacing[planet] * scale
        while position >= row_mass[row] and row < len(row_mass) - 1:
            position -= row_mass[row]
            row += 1
        period[planet] = period_edges[row] + position / row_mass[row] * (period_edges[row + 1] - period_edges[row])
        column, along = 0, rng.random() * row_mass[row]
        while along >= mass[row, column] and column < mass.shape[1] - 1:
            along -= mass[row, column]
            column += 1
        width = radius_edges[column + 1] - radius_edges[column]
        radius[planet] = radius_edges[column] + along / mass[row, column] * width
    return period, radius


@compiled()
def shape_distances(
    density: Array,
    exposure: Array,
    counts: Array,
    edges: tuple[Array, Array],
    periods: Array,
    radii: Array,
    threshold: float,
    rng: np.random.Generator,
) -> Array:
    """For each density grid, the larger of the distances in period and radius of one simulated catalog.

    `periods` and `radii` hold the candidates' sorted values and then their weights. A catalog whose periods are
    already past the threshold is not measured further.
    """
    distances, mass = np.empty(len(counts)), np.empty(exposure.shape)
    for index in range(len(counts)):
        np.multiply(density[index], exposure, mass)
        period, radius = draw_detections(mass, counts[index], edges[0], edges[1], rng)
        distances[index] = anderson_darling(periods[0], periods[1], period)
        if distances[index] <= threshold:
            distances[index] = max(distances[index], anderson_darling(radii[0], radii[1], np.sort(radius)))
    return distances
