"""What a population is fitted to: arrays of candidates and completeness, for one or many draws of the vetting fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from clusterrates.arrays import Array, cell_edges, trapezoid_weights
from clusterrates.axes import Points, Region, describe, in_region
from clusterrates.completeness.companions import REACH, dilution
from clusterrates.completeness.grid import interpolate
from clusterrates.completeness.groups import group_means
from clusterrates.errors import InputError
from clusterrates.inference.measurement_errors import blurred, extended_to_true_values
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.joint import joined_completeness, joined_nodes, stacked
from clusterrates.survey.survey import Survey
from clusterrates.tables.stars import host_name

# Completeness below this share of its greatest is rounding error.
_NEGLIGIBLE = 1e-12
# More candidates than both of these where nothing can be found are no accident: the completeness is wrong.
_MOST_UNSEEN = 2
_MOST_UNSEEN_SHARE = 0.05
# A fit asks for its point estimates many times. They are kept for as long as its survey is.
_POINT_ESTIMATES: WeakKeyDictionary[Survey, dict[tuple[str, bool], Observations]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Observations:
    """`completeness` is η, shape (draws, *grid), and `weights` is each candidate's chance of counting, shape (draws,
    planets). One draw stands for all. `planets` holds the candidates' coordinates on the model's axes.

    For each axis with errors, `blurs` (planets, nodes) turns λ at the true values into each measured value's
    likelihood. η is then the chance that a planet with these true values is found, and measured inside the window.
    """

    nodes: Points
    completeness: Array
    candidates: pd.DataFrame
    planets: Points
    weights: Array
    blurs: dict[str, Array]


class OnOneGrid(NamedTuple):
    """By part of a survey: the candidates that are `counted`, and `completeness` (draws, *grid) at the true values.

    A part with companions has a matrix in `dilutions`, and its completeness is at the apparent radii.
    """

    nodes: Points
    counted: list[pd.DataFrame]
    completeness: list[Array]
    candidates: pd.DataFrame
    dilutions: list[Array | None]


def on_one_grid(survey: Survey, setup: FitSetup, draws: Array | None = None) -> OnOneGrid:
    """A tabulated survey's parts on the setup's refined grid, which reaches as far as the candidates' errors do."""
    parts = survey.parts.values()
    counted = [_split_one(part, setup.grid.window)[0] for part in parts]
    candidates = _together(counted, survey)
    grids = [refined(part.nodes, part.completeness_draws(draws), setup.refinement) for part in parts]
    nodes = joined_nodes([own_nodes for own_nodes, _ in grids])
    completeness = [own for _, own in grids]
    dilutions: list[Array | None] = [None] * len(completeness)
    if setup.errors and len(candidates):
        size = setup.model.axes[1]
        largest = setup.model.domain[size][1]
        to_true_values = (candidates, setup.errors, setup.grid.window, nodes, completeness)
        nodes, completeness = extended_to_true_values(*to_true_values, REACH * largest * survey.is_diluted)
        for position, (part, own) in enumerate(zip(parts, completeness, strict=True)):
            if part.companions:
                summed = own.mean(axis=0).reshape(*own.shape[1:3], -1).sum(axis=-1)
                dilutions[position] = dilution(part.companions, nodes[size], largest, summed)
    return OnOneGrid(nodes, counted, completeness, candidates, dilutions)


def at_true_radii(values: Array, matrix: Array, radii: Array) -> Array:
    """Chances (n, orbit, apparent radius, ...) as those of a planet of each true radius, given its `dilution`."""
    widths = trapezoid_weights(radii)
    per_planet = matrix * widths[:, None] / widths
    by_orbit = np.moveaxis(values, (1, 2), (0, -1))
    diluted = by_orbit.reshape(len(matrix), -1, len(radii)) @ per_planet
    return np.moveaxis(diluted.reshape(by_orbit.shape), (0, -1), (1, 2))


def observe(survey: Survey, setup: FitSetup, draws: Array | None = None) -> Observations:
    """A tabulated survey's data under these draws of V, E and F, or under their point estimates."""
    key = (repr((setup.grid.window, setup.errors, setup.refinement, setup.model.axes)), setup.weighting == "none")
    if draws is not None:
        return _observed(survey, setup, draws)
    known = _POINT_ESTIMATES.setdefault(survey, {})
    if key not in known:
        known[key] = _observed(survey, setup, None)
    return known[key]


def _observed(survey: Survey, setup: FitSetup, draws: Array | None) -> Observations:
    nodes, counted, completeness, candidates, dilutions = on_one_grid(survey, setup, draws)
    weights = np.ones((1, len(candidates)))
    if setup.weighting != "none":
        by_part = [part.reliability_draws(own, draws) for part, own in zip(survey.parts.values(), counted, strict=True)]
        weights = np.hstack([np.broadcast_to(own, (max(map(len, by_part)), own.shape[1])) for own in by_part])

    blurs = {}
    if setup.errors and len(candidates):
        measured = [
            blurred(own, own if len(own) else candidates, setup.errors, setup.grid.window, nodes, own_completeness)
            for own, own_completeness in zip(counted, completeness, strict=True)
        ]
        measured = [
            own if matrix is None else _diluted(*own, matrix, nodes, found)
            for own, matrix, found in zip(measured, dilutions, counted, strict=True)
        ]
        completeness = [own for own, _ in measured]
        blurs = {axis: np.vstack([own[axis] for _, own in measured]) for axis in setup.errors}
    planets = {axis: candidates[axis].to_numpy(float) for axis in setup.model.domain}
    hosts = [
        _of_hosts_groups(part, own, setup.model.stellar_columns)
        for part, own in zip(survey.parts.values(), counted, strict=True)
    ]
    planets |= {column: np.concatenate([own[column] for own in hosts]) for column in setup.model.stellar_columns}
    return Observations(nodes, joined_completeness(completeness), candidates, planets, weights, blurs)


def _diluted(
    completeness: Array, blurs: dict[str, Array], matrix: Array, nodes: Points, candidates: pd.DataFrame
) -> tuple[Array, dict[str, Array]]:
    """Completeness and blurs that were for apparent radii, for true ones."""
    orbit, size, *_ = nodes
    nearest = np.searchsorted(cell_edges(nodes[orbit])[1:-1], candidates[orbit].to_numpy(float))
    blur = np.empty_like(blurs[size])
    for node in np.unique(nearest):
        blur[nearest == node] = blurs[size][nearest == node] @ matrix[node]
    return np.ascontiguousarray(at_true_radii(completeness, matrix, nodes[size])), blurs | {size: blur}


def _of_hosts_groups(survey: Survey, candidates: pd.DataFrame, columns: Sequence[str]) -> Points:
    """Each candidate's stellar values, which are those of its host's group of stars.

    The expected count is a sum over those groups. Hosts' own values scatter more, and would steepen a trend.
    """
    hosts = {column: candidates[host_name(column)].to_numpy(float) for column in columns}
    boxes = survey.detections.attrs.get("group_boxes")
    return group_means(boxes, hosts) if boxes and hosts else hosts


def split_candidates(survey: Survey, window: Region) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidates in the window that count, and those that do not because their survey's completeness is zero.

    The likelihood expects nothing where nothing can be found, so a candidate there would only raise the rate.
    """
    counted, unseen = zip(*(_split_one(part, window) for part in survey.parts.values()), strict=True)
    return _together(counted, survey), _together(unseen, survey)


def completeness_at(survey: Survey, points: Points | pd.DataFrame, draws: Array | None = None) -> Array:
    """A tabulated survey's completeness at points on its two axes, summed over any groups: shape (draws, points)."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.ndimage import map_coordinates

    completeness = survey.completeness_draws(draws)
    completeness = completeness.sum(axis=tuple(range(3, completeness.ndim)))
    axes = list(survey.nodes.items())[:2]
    position = [np.interp(points[axis], nodes, np.arange(len(nodes))) for axis, nodes in axes]
    return np.array([map_coordinates(own, position, order=1) for own in completeness])


def _together(tables: Sequence[pd.DataFrame], survey: Survey) -> pd.DataFrame:
    """The candidates of each of a survey's parts, as one table."""
    return tables[0] if len(tables) == 1 else stacked(dict(zip(survey.parts, tables, strict=True)))


def _split_one(survey: Survey, window: Region) -> tuple[pd.DataFrame, pd.DataFrame]:
    inside = survey.candidates[in_region(survey.candidates, window)]
    greatest = survey.completeness_draws().max()
    if greatest == 0:
        raise InputError(f"The completeness is zero all over {describe(window)}. Choose a domain that was searched.")
    is_unseen = completeness_at(survey, inside)[0] <= _NEGLIGIBLE * greatest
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
