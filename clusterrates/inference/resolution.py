"""Keeps the grid from deciding the answer: refines it until the expected count has converged."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.observations import refined
from clusterrates.populations.base import Population
from clusterrates.survey.survey import Survey

# The count has converged if it is this near to the count on a much finer grid, in its own σ or as a share.
_SIGMAS = 0.05
_SHARE = 0.002
_FINER = 8
_MOST_REFINED = 64
_PROBES = 12


def needed_refinement(survey: Survey, model: Population, vectors: Array, least: tuple[int, int]) -> tuple[int, int]:
    """By how much each axis's steps must be divided for these parameter vectors (n, parameters), at the `least`."""
    model = model.for_resamples(None)
    probes = vectors[None, :: len(vectors) // _PROBES + 1]
    nodes, completeness = survey.nodes, survey.completeness_draws()

    def count(position: int, factor: int) -> Array:
        first, second = (factor if axis == position else own for axis, own in enumerate(least))
        return model.expected_count(*refined(nodes, completeness, (first, second)))(probes)

    needed = list(least)
    for position, axis in enumerate(model.domain):
        while True:
            finer = count(position, _FINER * needed[position])
            allowed = np.maximum(_SIGMAS * np.sqrt(np.maximum(finer, 1)), _SHARE * finer)
            if np.mean(np.abs(count(position, needed[position]) - finer) / allowed) <= 1:
                break
            needed[position] *= 2
            if needed[position] > _MOST_REFINED:
                raise ConvergenceError(f"the model changes too sharply in {axis} for its expected count to converge")
    return needed[0], needed[1]
