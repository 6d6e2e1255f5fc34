"""Posterior predictive tests of a fit, with p-values that are uniform if the model is true.

The candidates are counted in bins, and compared with the fit by the Poisson deviance. A fit lies nearer to its own data
than to new data, so plain predictive p-values would hardly ever be small. Each replica of the survey is therefore
fitted again. That takes no MCMC: to first order, a posterior's mean moves by its covariance times the change in the
counts (the linear response; Giordano, Broderick & Jordan 2018).
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Points
from clusterrates.inference.binned_counts import counting, shares_in_bins
from clusterrates.inference.check import COUNTS, PLANE, Check, StellarBins
from clusterrates.inference.observations import Observations, observe
from clusterrates.inference.setup import FitSetup
from clusterrates.populations.base import Population
from clusterrates.survey.survey import Survey

REPLICAS = 999
_MOST_CHAINS = 100
_DRAWS = 400
_VALUES_AT_ONCE = 2_000_000
_VETTING_DRAWS = 24
# Bins along each axis: the first number for a survey with fewer candidates than this, and else the second.
_MANY_CANDIDATES = 400
_BINS = (16, 32)
# The plane is judged in so many bins an axis. A box of the test of counts is any rectangle of the last.
_PLANE_BINS = (4, 8)
_STELLAR_BINS = 6
# Fewer expected candidates than this in a bin are as good as none.
_FLOOR = 1e-3


class _Replicas(NamedTuple):
    """Counts, and what the fit to them expects, each (1 + replicas, *bins). The first row is the real survey's."""

    counts: Array
    expected: Array


def check_fit(
    model: Population,
    resamples: Array | None,
    vectors: Array,
    survey: Survey,
    setup: FitSetup,
    rng: np.random.Generator,
) -> Check:
    """The tests of a posterior's vectors (chain, draw, parameter), whose chains are these resamples."""
    observed = observe(survey, replace(setup, errors={}))
    weights = observed.weights[0]
    bins = _BINS[bool(weights.sum() >= _MANY_CANDIDATES)]
    edges = {axis: np.geomspace(*limits, bins + 1) for axis, limits in setup.grid.window.items()}
    place = tuple(np.searchsorted(own[1:-1], observed.planets[axis], side="right") for axis, own in edges.items())
    nodes_a_bin = 1.5 if len(weights) < 5000 else 4
    least = [ceil(nodes_a_bin * bins / len(observed.nodes[axis])) for axis in edges]
    first, second = np.maximum(setup.refinement, least).tolist()
    plane, by_group = _expected(model, resamples, vectors, survey, replace(setup, refinement=(first, second)), edges)

    cell = np.ravel_multi_index(place, (bins, bins))
    noise = _vetting_noise(model, vectors, survey, setup, edges, cell, plane.mean(axis=(0, 1)).ravel())
    coarse_cell = np.arange(bins) * _PLANE_BINS[0] // bins
    neighbourhood = (coarse_cell[:, None] * _PLANE_BINS[0] + coarse_cell).ravel()
    flat = _replicas(plane.reshape(*plane.shape[:2], -1), cell, weights, neighbourhood, noise, rng)
    replicas = _Replicas(*(values.reshape(-1, bins, bins) for values in flat))

    by_box = _box_deviances(replicas)
    statistics = {COUNTS: [by_box.reshape(len(by_box), -1).max(axis=1)]}
    for position, axis in enumerate(edges):
        along = _Replicas(*(values.sum(axis=2 - position) for values in replicas))
        statistics[axis] = [_deviance(_merged(along, bins >> halving)) for halving in range(bins.bit_length() - 2)]
    statistics[PLANE] = [_deviance(_merged(replicas, count)) for count in _PLANE_BINS]
    stellar = {}
    for column in model.stellar_columns:
        stellar[column], own = _along_a_column(observed, column, by_group, rng)
        statistics[column] = [_deviance(own)]

    p_values = {test: _of_the_least([_p_values(one) for one in own]) for test, own in statistics.items()}
    overall = _of_the_least(list(p_values.values()))
    return Check(
        p_value=float(overall[0]),
        p_values={test: float(own[0]) for test, own in p_values.items()},
        edges=edges,
        observed=replicas.counts[0],
        expected=replicas.expected[0],
        worst=_worst_box(by_box[0], bins),
        stellar=stellar,
    )


def _expected(
    model: Population, resamples: Array | None, vectors: Array, survey: Survey, setup: FitSetup, edges: Points
) -> tuple[Array, Array]:
    """Mean counts for some draws, with shapes (chains, draws, orbit bins, size bins) and (chains, draws, groups)."""
    nodes, counts = counting(survey, setup, edges)
    chains = min(len(vectors), _MOST_CHAINS)
    some = vectors[:chains, np.unique(np.linspace(0, vectors.shape[1] - 1, _DRAWS // chains).astype(int))]
    values = some.shape[0] * some.shape[1] * np.prod([len(own) for own in list(nodes.values())[:3]])
    found = []
    for piece in np.array_split(np.arange(chains), min(chains, values // _VALUES_AT_ONCE + 1)):
        planets = model.for_resamples(None if resamples is None else resamples[piece]).in_cells(some[piece], nodes)
        found.append(counts(planets.reshape(-1, *planets.shape[2:])))
    plane, by_group = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return plane.reshape(*some.shape[:2], *plane.shape[1:]), by_group.reshape(*some.shape[:2], -1)


def _vetting_noise(
    model: Population, vectors: Array, survey: Survey, setup: FitSetup, edges: Points, cell: Array, expected: Array
) -> Array:
    """Draws (draws, cells) of how far the errors of completeness and reliability move the counts, less their mean."""
    if not setup.vary_vetting or setup.is_exact:
        return np.zeros((1, len(expected)))
    varied = observe(survey, replace(setup, errors={}), np.arange(_VETTING_DRAWS))
    seen = varied.completeness * model.for_resamples(None).in_cells(vectors[0, 0], varied.nodes)
    orbit, size = (shares_in_bins(varied.nodes[axis], own) for axis, own in edges.items())
    by_cell = (orbit.T @ seen.reshape(*seen.shape[:3], -1).sum(axis=-1) @ size).reshape(len(seen), -1)
    from_completeness = expected * by_cell / np.maximum(by_cell.mean(axis=0), 1e-300)
    from_reliability = np.array([np.bincount(cell, own, len(expected)) for own in varied.weights])
    noise = from_completeness - from_reliability
    return noise - noise.mean(axis=0)


def _replicas(
    draws: Array, cell: Array, weights: Array, neighbourhood: Array, noise: Array, rng: np.random.Generator
) -> _Replicas:
    """For draws (chains, draws, cells) of the mean counts, and each candidate's cell and weight.

    Weighted counts scatter less than whole ones. In each `neighbourhood` of cells, a replica's candidates have the one
    weight that gives the real ones' variance.
    """
    counts = np.bincount(cell, weights, draws.shape[-1])
    expected = draws.mean(axis=(0, 1))
    usual_weight = (weights @ weights + 1) / (weights.sum() + 1)
    nearby, squared = (np.bincount(neighbourhood[cell], own, neighbourhood.max() + 1) for own in (weights, weights**2))
    weight = ((squared + usual_weight) / (nearby + 1))[neighbourhood]

    shifts = rng.standard_normal((REPLICAS, len(noise))) @ noise / np.sqrt(len(noise))
    replicas = weight * rng.poisson(np.maximum(expected + shifts, 0) / weight)
    response = _response(draws, expected)
    moved = ((replicas - counts) @ response.T) @ response
    refitted = expected * np.exp(moved.clip(-5, 5))
    return _Replicas(np.vstack([counts, replicas]), np.vstack([expected, refitted]))


def _response(draws: Array, expected: Array) -> Array:
    """R, such that RᵀR is the covariance of ln (mean count) within a chain, which is one resample's posterior."""
    log_draws = np.log(draws + _FLOOR)
    deviations = (log_draws - log_draws.mean(axis=1, keepdims=True)).reshape(-1, draws.shape[-1])
    deviations /= np.sqrt(len(draws) * max(1, draws.shape[1] - 1))
    # No fit follows its data more than fully, though a covariance from few draws may say so.
    scaled = deviations * np.sqrt(expected)
    if len(scaled) > scaled.shape[1]:
        basis = np.linalg.qr(deviations, mode="r")
        deviations, scaled = basis, basis * np.sqrt(expected)
    following, directions = np.linalg.eigh(scaled @ scaled.T)
    kept = following > 0.01
    return (directions[:, kept] / np.sqrt(np.maximum(following[kept], 1))).T @ deviations


def _along_a_column(
    observed: Observations, column: str, by_group: Array, rng: np.random.Generator
) -> tuple[StellarBins, _Replicas]:
    """The candidates in a few ranges of their hosts' values, each of which is due about as many."""
    values = observed.nodes[column]
    due = pd.Series(by_group.mean(axis=(0, 1))).groupby(values).sum()
    position = (due.cumsum() - due / 2) / due.sum()
    first_in_bin = np.flatnonzero(np.diff((position * _STELLAR_BINS).astype(int))) + 1
    inner_edges = (due.index[first_in_bin - 1] + due.index[first_in_bin]).to_numpy() / 2
    members = np.searchsorted(inner_edges, values)[:, None] == np.arange(len(inner_edges) + 1)
    draws = by_group @ members
    cell = np.searchsorted(inner_edges, observed.planets[column])
    each_alone = np.arange(members.shape[1])
    replicas = _replicas(draws, cell, observed.weights[0], each_alone, np.zeros((1, members.shape[1])), rng)
    means = (by_group.mean(axis=(0, 1)) * values) @ members / np.maximum(replicas.expected[0], 1e-300)
    return StellarBins(means, replicas.counts[0], replicas.expected[0]), replicas


def _merged(replicas: _Replicas, count: int) -> _Replicas:
    """In `count` bins along each axis."""
    merged = list(replicas)
    for axis in range(1, replicas.counts.ndim):
        merged = [np.add.reduceat(own, np.arange(0, own.shape[axis], own.shape[axis] // count), axis) for own in merged]
    return _Replicas(*merged)


def _terms(counts: Array, expected: Array) -> Array:
    """Each bin's part of the Poisson deviance."""
    expected = expected + _FLOOR
    return 2 * (counts * np.log(np.maximum(counts, 1e-12) / expected) - counts + expected)


def _deviance(replicas: _Replicas) -> Array:
    return _terms(*replicas).reshape(len(replicas.counts), -1).sum(axis=1)


def _ranges() -> Array:
    """Every run of bins, as a row (runs, bins) of 1 in its bins and 0 in the others."""
    first, last = np.triu_indices(_PLANE_BINS[-1])
    bins = np.arange(_PLANE_BINS[-1])
    return ((first[:, None] <= bins) & (bins <= last[:, None])).astype(np.float32)


def _box_deviances(replicas: _Replicas) -> Array:
    """The deviance of the count in every box, shape (1 + replicas, orbit runs, size runs)."""
    runs = _ranges()
    return _terms(*(runs @ own.astype(np.float32) @ runs.T for own in _merged(replicas, _PLANE_BINS[-1])))


def _worst_box(deviances: Array, bins: int) -> list[list[int]]:
    """On each axis, the positions among the edges of the box that is furthest off."""
    runs = _ranges()[list(np.unravel_index(deviances.argmax(), deviances.shape))]
    scale = bins // _PLANE_BINS[-1]
    return [[scale * int(run.argmax()), scale * int(run.argmax() + run.sum())] for run in runs]


def _of_the_least(p_values: list[Array]) -> Array:
    """The p-value of each replica's least p-value."""
    return _p_values(-np.array(p_values, float).min(axis=0))


def _p_values(statistic: Array) -> Array:
    """For each value, the share of all that are at least as great."""
    return (len(statistic) - np.searchsorted(np.sort(statistic), statistic, side="left")) / len(statistic)
