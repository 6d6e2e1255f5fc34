"""What a population is fitted to: arrays of candidates and completeness, for one or many draws of the vetting fits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import map_coordinates

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.size_errors import blur_sizes
from clusterrates.survey.axes import Points, Region, describe, in_region
from clusterrates.survey.grid import interpolate
from clusterrates.survey.survey import Survey

# Completeness below this share of its greatest is rounding error.
_NEGLIGIBLE = 1e-12
# More candidates than both of these where nothing can be found are no accident: the completeness is wrong.
_MOST_UNSEEN = 2
_MOST_UNSEEN_SHARE = 0.05


@dataclass(frozen=True)
class Observations:
    """`completeness` is η, shape (draws, *grid), and `weights` is each candidate's chance of counting, shape (draws,
    planets). One draw stands for all. `planets` holds the candidates' coordinates on the model's axes.

    With size errors, `blur` (planets, size nodes) turns λ at the true sizes into each measured size's likelihood, and
    η is the chance that a planet of a true size is found and measured inside the window.
    """

    nodes: Points
    completeness: Array
    candidates: pd.DataFrame
    planets: Points
    weights: Array
    blur: Array | None


def observe(survey: Survey, setup: FitSetup, draws: Array | None = None) -> Observations:
    """A tabulated survey's data under these draws of V, E and F, or under their point estimates."""
    candidates, _ = split_candidates(survey, setup.grid.window)
    nodes, completeness = refined(survey.nodes, survey.completeness_draws(draws), setup.refinement)
    planets = {axis: candidates[axis].to_numpy(float) for axis in setup.model.axes}
    weights = np.ones((1, len(candidates)))
    if setup.weighting != "none":
        weights = survey.reliability_draws(candidates, draws)
    blur = None
    if setup.size_errors and len(candidates):
        nodes, completeness, blur = blur_sizes(candidates, setup.grid.window, nodes, completeness, setup.size_errors)
    return Observations(nodes, completeness, candidates, planets, weights, blur)


def split_candidates(survey: Survey, window: Region) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidates in the window that count, and those that do not because the completeness there is zero.

    The likelihood expects nothing where nothing can be found, so a candidate there would only raise the rate.
    """
    inside = survey.candidates[in_region(survey.candidates, window)]
    completeness = survey.completeness_draws()[0]
    completeness = completeness.sum(axis=tuple(range(2, completeness.ndim)))
    if not completeness.any():
        raise InputError(f"The completeness is zero all over {describe(window)}. Choose a domain that was searched.")
    nodes = survey.nodes
    position = [np.interp(inside[axis], nodes[axis], np.arange(len(nodes[axis]))) for axis in window]
    is_unseen = map_coordinates(completeness, position, order=1) <= _NEGLIGIBLE * completeness.max()
    unseen = inside[is_unseen]
    if len(unseen) > max(_MOST_UNSEEN, _MOST_UNSEEN_SHARE * len(inside)):
        extent = {axis: (unseen[axis].min(), unseen[axis].max()) for axis in window}
        raise InputError(
            f"{len(unseen)} of {len(inside)} candidates, such as {unseen['event_id'].iloc[0]}, lie where the "
            f"completeness is zero ({describe(extent)}). Correct the completeness, or narrow the domain."
        )
    return inside[~is_unseen], unseen


def refined(nodes: Points, completeness: Array, refinement: tuple[int, int]) -> tuple[Points, Array]:
    """The grid with each step on the two axes divided so many times."""
    finer = dict(nodes)
    for position, (axis, factor) in enumerate(zip(nodes, refinement, strict=False)):
        index = np.arange(len(nodes[axis]))
        finer[axis] = np.interp(np.arange(factor * index[-1] + 1) / factor, index, nodes[axis])
        completeness = interpolate(completeness, nodes[axis], finer[axis], position + 1)
    return finer, completeness
