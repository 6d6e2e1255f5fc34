"""Compiled loops that draw detected planets and measure their distance from the candidates.

The two axes are called the orbit and the size, such as period and radius.
"""

import numpy as np

from clusterrates.arrays import Array, compiled


@compiled()
def anderson_darling(observed: Array, weights: Array, simulated: Array) -> float:
    """The two-sample statistic of Scholz & Stephens 1987 (their equation 6), with weights on the first sample.

    Both samples are sorted, and the weights are positive. An empty sample gives zero.
    """
    total_weight = weights.sum()
    count = len(simulated)
    if count == 0 or total_weight == 0:
        return 0.0
    pooled_total = total_weight + count

    # Walk up through the distinct values of both samples, keeping count of all that is at or below each.
    observed_below = 0
    simulated_below = 0
    weight_below = 0.0
    pooled_before = 0.0
    statistic = 0.0
    while True:
        next_observed = observed[observed_below] if observed_below < len(observed) else np.inf
        next_simulated = simulated[simulated_below] if simulated_below < count else np.inf
        value = min(next_observed, next_simulated)
        while observed_below < len(observed) and not observed[observed_below] > value:
            weight_below += weights[observed_below]
            observed_below += 1
        while simulated_below < count and not simulated[simulated_below] > value:
            simulated_below += 1

        # The sum leaves out the largest value. Rounding can use up the weight just before it.
        pooled = weight_below + simulated_below
        is_largest = observed_below == len(observed) and simulated_below == count
        if is_largest or pooled >= pooled_total:
            return statistic * total_weight * count
        gap = weight_below / total_weight - simulated_below / count
        statistic += gap * gap * (pooled - pooled_before) / (pooled * (pooled_total - pooled))
        pooled_before = pooled


@compiled()
def rank_distances(planets: Array, counts: Array, orbit: Array, size: Array, threshold: float) -> Array:
    """The larger of each catalog's Anderson-Darling statistics along the two axes, with shape (catalogs,).

    `planets` and `counts` are as in `draw_catalogs`. `orbit` and `size` hold the candidates' sorted values and then
    their weights. A catalog whose orbits are already past the threshold is not measured further.
    """
    distances = np.empty(len(counts))
    start = 0
    for catalog in range(len(counts)):
        end = start + counts[catalog]
        distance = anderson_darling(orbit[0], orbit[1], planets[0, start:end])
        if distance <= threshold:
            distance = max(distance, anderson_darling(size[0], size[1], np.sort(planets[1, start:end])))
        distances[catalog] = distance
        start = end
    return distances


@compiled(fastmath={"reassoc", "contract", "nsz"})
def draw_catalogs(
    density: Array, exposure: Array, counts: Array, edges: tuple[Array, Array], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Planets drawn from the grid's cells in proportion to density × exposure, and evenly within a cell.

    Args:
        density: (catalogs, orbit cells, size cells).
        exposure: (orbit cells, size cells).
        counts: (catalogs,), the number of planets in each.
        edges: Of the cells, along each axis.
        rng: The source of random numbers.

    Returns:
        Whether each catalog's density is possible: nowhere negative or NaN. Then orbits and sizes, with shape
        (2, all planets): one catalog after another, each in order of orbit.
    """
    orbit_edges, size_edges = edges
    rows, columns = exposure.shape
    planets = np.empty((2, counts.sum()))
    possible = np.empty(len(counts), np.bool_)
    row_mass = np.empty(rows)
    spacing = np.empty(counts.max() + 1)
    planet = 0
    for catalog in range(len(counts)):
        count = counts[catalog]
        grid = density[catalog]
        possible_cells = 0
        for row in range(rows):
            mass = 0.0
            for column in range(columns):
                mass += grid[row, column] * exposure[row, column]
                if grid[row, column] >= 0:
                    possible_cells += 1
            row_mass[row] = mass
        possible[catalog] = possible_cells == grid.size

        # Running sums of exponentials are sorted uniforms, so one pass over the rows places every planet.
        for index in range(count + 1):
            spacing[index] = rng.standard_exponential()
        scale = row_mass.sum() / spacing[: count + 1].sum()
        row = 0
        into_row = 0.0
        for index in range(count):
            into_row += spacing[index] * scale
            while into_row >= row_mass[row] and row < rows - 1:
                into_row -= row_mass[row]
                row += 1
            planets[0, planet] = _within_cell(orbit_edges, row, into_row / row_mass[row])

            column = 0
            into_cell = rng.random() * row_mass[row]
            cell_mass = grid[row, 0] * exposure[row, 0]
            while into_cell >= cell_mass and column < columns - 1:
                into_cell -= cell_mass
                column += 1
                cell_mass = grid[row, column] * exposure[row, column]
            planets[1, planet] = _within_cell(size_edges, column, into_cell / cell_mass)
            planet += 1
    return possible, planets


@compiled()
def _within_cell(edges: Array, cell: int, share: float) -> float:
    return edges[cell] + share * (edges[cell + 1] - edges[cell])
