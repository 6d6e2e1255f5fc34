"""One free rate in each bin, with the shape inside the bins taken from the data."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import gammainc, gammaincinv

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region
from clusterrates.errors import InputError
from clusterrates.populations.base import RATE_UNIT, OfVectors, Population, Quantity, spread, weighted_log_sum
from clusterrates.populations.cells import cell_of, checked_edges, log_overlap
from clusterrates.populations.quadrature import gauss_legendre
from clusterrates.populations.separable import HIGHEST_RATE
from clusterrates.populations.smooth import fit_surface, knot_weights, make_knots
from clusterrates.sampling.parameters import Parameter, Prior

_DEFAULT_BINS = 3
_MOST_BINS = 12


class Binned(Population):
    """`rate_I_J` is planets per star in orbit bin I and size bin J, with a flat prior.

    Completeness changes across a bin, so its rate depends on where in it the planets lie. They follow a smooth shape
    s, which is fitted to all the candidates first. Each resample has its own draw of s, so the first axis of any
    parameter vectors must match that of `log_shape`, unless that has length 1. Before it has seen data, s is flat in
    the logarithms.

    The outer bins continue past the domain, for planets whose errors carry them across its edge. A sum over bins is
    reported only if it is asked for, since each bin adds its prior to it.
    """

    edges: dict[str, Array]
    is_smooth = False
    has_totals = False

    def __init__(self, domain: Region, flat: bool = False, **edges: Sequence[float]) -> None:
        """`AXIS_edges` run from one end of the domain to the other. If `flat`, s is not fitted."""
        super().__init__(domain)
        self.flat = flat
        self.edges = checked_edges(self.domain, edges, (_DEFAULT_BINS, _DEFAULT_BINS))
        self.shape = tuple(len(own) - 1 for own in self.edges.values())
        if max(self.shape) > _MOST_BINS:
            raise InputError(f'Bins are at most {_MOST_BINS} along an axis. For finer cells, use kind = "map".')
        self.parameters = tuple(
            Parameter(f"rate_{i + 1}_{j + 1}", 0, 50, 0.45 / np.prod(self.shape), RATE_UNIT, widest=(0, HIGHEST_RATE))
            for i, j in np.ndindex(self.shape)
        )
        self.knots = make_knots(self.domain)
        self.log_shape = np.zeros((1, *map(len, self.knots)))
        self.shape_freedom = 0.0

    def regions(self) -> list[Region]:
        """Each parameter's bin."""
        ranges = product(*(pairwise(own.tolist()) for own in self.edges.values()))
        return [dict(zip(self.axes, pair, strict=True)) for pair in ranges]

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """Each bin's rate, and that in each box."""
        rates = zip(self.named(vectors).items(), self.regions(), strict=True)
        reported = {name: Quantity(values, RATE_UNIT, region, is_bin=True) for (name, values), region in rates}
        return reported | {name: Quantity(self.integral(vectors, box), RATE_UNIT, box) for name, box in boxes.items()}

    def rests_on_prior(self, vectors: Array, region: Region) -> bool:
        """Whether the bins' flat priors add over half a σ to their sum, beyond what one prior on the sum would."""
        share = (self._shape_in_bins(region) / self._shape_in_bins(self.domain)).mean(axis=0)
        parts = vectors.reshape(-1, vectors.shape[-1])[:, share > 1e-9] * share[share > 1e-9]
        # A flat prior adds one planet to a bin's gamma posterior, which is worth its variance over its mean.
        added = parts.var(axis=0) / parts.mean(axis=0)
        return bool(len(added) and added.sum() - added.max() > parts.sum(axis=1).std() / 2)

    def parameters_in(self, region: Region) -> set[str]:
        """The rates of the bins that the region overlaps."""
        spans = []
        for axis, edges in self.edges.items():
            low, high = region.get(axis, (0, np.inf))
            first = np.searchsorted(edges[1:-1], low, side="right")
            last = np.searchsorted(edges[1:-1], high, side="left")
            spans.append(range(first, max(first, last) + 1))
        return {f"rate_{i + 1}_{j + 1}" for i, j in product(*spans)}

    @property
    def degrees_of_freedom(self) -> float:
        """The rates, and the shape less its mean, which the rates replace."""
        return len(self.parameters) + max(0.0, self.shape_freedom - 1)

    def counts(self, planets: Points, weights: Array) -> Array:
        """Weights (..., planets) summed in each bin. A planet on an inner edge is in the bin above it."""
        return weights @ (self._bin_of(planets)[:, None] == np.arange(len(self.parameters)))

    def bin_completeness(self, nodes: Points, completeness: Array) -> Array:
        """Expected detections for a rate of 1 in each bin, shape (data sets, bins)."""
        orbit, size = (log_overlap(self.edges[axis], nodes[axis]) for axis in self.axes)
        detected = orbit.T @ (completeness * self._shape_on_grid(nodes)) @ size
        return detected.reshape(len(detected), -1) / self._shape_in_bins(self.domain)

    def at_points(self, vectors: Array, points: Mapping[str, Any]) -> Array:
        """The rate of each point's bin, spread over it as the shape is."""
        orbit, size = np.broadcast_arrays(*(np.asarray(points[axis], float) for axis in self.axes))
        flat = dict(zip(self.axes, (orbit.ravel(), size.ravel()), strict=True))
        density = vectors[..., self._bin_of(flat)] * _by_data_set(self._unit_density(flat), vectors)
        return density.reshape(vectors.shape[:-1] + orbit.shape)

    def integral(self, vectors: Array, region: Region, star: Mapping[str, float] | None = None) -> Array:
        """Each bin's rate, times the share of its planets that lie in the region."""
        share = self._shape_in_bins(region) / self._shape_in_bins(self.domain)
        return (vectors * _by_data_set(share, vectors)).sum(axis=-1)

    def expected_count(self, nodes: Points, completeness: Array) -> OfVectors:
        """Linear in the rates."""
        per_bin = self.bin_completeness(nodes, completeness)[..., None]
        return lambda vectors: (vectors @ per_bin)[..., 0]

    def log_density_sum(self, planets: Points, weights: Array) -> OfVectors:
        """The rates meet the planets only through the count in each bin."""
        counts = self.counts(planets, weights)
        within_bins = (weights * np.log(self._unit_density(planets))).sum(axis=-1, keepdims=True)
        return lambda vectors: weighted_log_sum(vectors, counts) + within_bins

    def at_planets(self, planets: Points, nodes: Points, blurs: Mapping[str, Array]) -> OfVectors:
        """Linear in the rates of the bins that each planet's true values may lie in."""
        at_knots, in_bins = [], []
        for axis, knots in zip(self.axes, self.knots, strict=True):
            values, shares = spread(axis, planets, nodes, blurs)
            at_knots.append(knot_weights(knots, values))
            if axis in blurs:
                # Averaged over the cell of each node, so that bin edges need not lie on the grid.
                per_unit = log_overlap(self.edges[axis], nodes[axis]) / np.diff(cell_edges(nodes[axis]))[:, None]
            else:
                per_unit = np.eye(len(self.edges[axis]) - 1)[cell_of(self.edges[axis], values)] / values[..., None]
            in_bins.append(shares[..., None] * per_unit)
        # Shape (data sets, planets, orbit bins, size bins).
        by_bin = np.array(
            [in_bins[0].mT @ np.exp(at_knots[0] @ own @ at_knots[1].mT) @ in_bins[1] for own in self.log_shape]
        )
        per_rate = by_bin.reshape(*by_bin.shape[:2], len(self.parameters)) / self._shape_in_bins(self.domain)[:, None]
        return lambda vectors: vectors @ per_rate.mT

    def exact_draws(
        self, nodes: Points, completeness: Array, planets: Points, weights: Array, count: int, rng: np.random.Generator
    ) -> Array:
        """A bin with n planets and completeness S has a gamma posterior of shape n + 1 and scale 1 / S."""
        prior = Prior(self.parameters)
        n_plus_one = self.counts(planets, weights)[:, None] + 1
        # A bin that nobody could see into keeps its prior.
        seen = np.maximum(self.bin_completeness(nodes, completeness), 1e-30)[:, None]
        lowest, highest = gammainc(n_plus_one, seen * prior.low), gammainc(n_plus_one, seen * prior.high)
        quantile = lowest + (highest - lowest) * rng.random((len(weights), count, len(self.parameters)))
        return np.clip(gammaincinv(n_plus_one, quantile) / seen, prior.low, prior.high)

    def informed_by(
        self, nodes: Points, completeness: Array, planets: Points, weights: Array, draws: int, rng: np.random.Generator
    ) -> Self:
        """The model with draws of the shape, from a smooth surface through the candidates."""
        if self.flat:
            return self._with_shape(np.repeat(self.log_shape[:1], draws, axis=0), 0.0)
        surface = fit_surface(self.domain, nodes, completeness, planets, weights, draws, rng)
        return self._with_shape(surface.draws, surface.degrees_of_freedom)

    def for_resamples(self, resamples: Array | None) -> Self:
        """The model with these draws of the shape, or with their mean."""
        if resamples is None:
            return self._with_shape(self.log_shape.mean(axis=0, keepdims=True), self.shape_freedom)
        return self._with_shape(np.take(self.log_shape, resamples, axis=0, mode="wrap"), self.shape_freedom)

    def learned(self) -> dict[str, xr.Variable]:
        """ln s at the knots, for each chain of the posterior."""
        attrs = {"degrees_of_freedom": self.shape_freedom}
        return {"log_shape": xr.Variable(("chain", "orbit_knot", "size_knot"), self.log_shape, attrs)}

    def restored(self, posterior: xr.Dataset) -> Self:
        """The model with the posterior's shapes. One that has none was fitted with flat bins."""
        if "log_shape" not in posterior.coords:
            return self
        stored = posterior["log_shape"]
        return self._with_shape(stored.to_numpy(), stored.attrs["degrees_of_freedom"])

    def _with_shape(self, log_shape: Array, freedom: float) -> Self:
        model = copy(self)
        model.log_shape = log_shape
        model.shape_freedom = freedom
        return model

    def _bin_of(self, points: Points) -> Array:
        """The position of each point's bin among the parameters."""
        return np.ravel_multi_index([cell_of(self.edges[axis], points[axis]) for axis in self.axes], self.shape)

    def _shape_on_grid(self, nodes: Points) -> Array:
        """s, shape (data sets, orbit, size)."""
        orbit, size = (knot_weights(knots, nodes[axis]) for axis, knots in zip(self.axes, self.knots, strict=True))
        return np.exp(orbit @ self.log_shape @ size.T)

    def _unit_density(self, points: Points) -> Array:
        """The density at each point if its bin's rate is 1, shape (data sets, points)."""
        orbit, size = (knot_weights(knots, points[axis]) for axis, knots in zip(self.axes, self.knots, strict=True))
        shape = np.exp(((orbit @ self.log_shape) * size).sum(axis=-1))
        per_log = shape / self._shape_in_bins(self.domain)[:, self._bin_of(points)]
        return per_log / (points[self.axes[0]] * points[self.axes[1]])

    def _shape_in_bins(self, region: Region) -> Array:
        """The integral of s, in the logarithms, over the part of each bin in the region: shape (data sets, bins)."""
        nodes, weights = {}, []
        for axis, knots in zip(self.axes, self.knots, strict=True):
            # The integrand is smooth between knots and edges.
            ends = np.log(region[axis])
            panels = np.unique(np.concatenate([ends, knots, np.log(self.edges[axis])]).clip(*ends))
            x, dx = (values.ravel() for values in gauss_legendre(panels))
            is_in_bin = cell_of(self.edges[axis], x)[:, None] == np.arange(len(self.edges[axis]) - 1)
            nodes[axis] = x
            weights.append(is_in_bin * (dx / x)[:, None])
        return (weights[0].T @ self._shape_on_grid(nodes) @ weights[1]).reshape(len(self.log_shape), -1)


def _by_data_set(values: Array, vectors: Array) -> Array:
    """Values (data sets, n), shaped to broadcast against vectors (data sets, ..., n)."""
    if len(values) == 1:
        return values[0]
    return values.reshape(len(values), *[1] * (vectors.ndim - 2), -1)
