"""The number of candidates that a fitted population gives in bins of their measured values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points
from clusterrates.inference.measurement_errors import measured_in_bins
from clusterrates.inference.observations import at_true_radii, on_one_grid
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.survey import Survey


class Counts(NamedTuple):
    """Mean numbers in the `plane` (n, orbit bins, size bins), and in all of it `by_group` of stars (n, groups)."""

    plane: Array
    by_group: Array


def counting(survey: Survey, setup: FitSetup, edges: Points) -> tuple[Points, Callable[[Array], Counts]]:
    """Nodes, and the function from planets per star about them (n, orbit, size[, group]) to the counts in the bins."""
    orbit, size = edges
    nodes, counted, completeness, candidates, dilutions = on_one_grid(survey, setup)
    responses, orbit_shares = [], []
    for own, own_completeness, dilution in zip(counted, completeness, dilutions, strict=True):
        typical = own if len(own) else candidates
        # Shape (group, orbit, size).
        by_group = np.moveaxis(own_completeness[0].reshape(*own_completeness.shape[1:3], -1), -1, 0)
        if size in setup.errors and len(typical):
            found = measured_in_bins(typical, size, setup.errors[size], nodes[size], edges[size], by_group)
        else:
            found = by_group * shares_in_bins(nodes[size], edges[size]).T[:, None, None]
        response = found.transpose(2, 3, 1, 0)
        responses.append(response if dilution is None else at_true_radii(response[None], dilution, nodes[size])[0])
        # Completeness changes slowly with the orbit, so errors there are applied as if they all arose after detection.
        if orbit in setup.errors and len(typical):
            everywhere = np.ones((1, 1, len(nodes[orbit])))
            chances = measured_in_bins(typical, orbit, setup.errors[orbit], nodes[orbit], edges[orbit], everywhere)
            orbit_shares.append(chances[:, 0, 0].T)
        else:
            orbit_shares.append(shares_in_bins(nodes[orbit], edges[orbit]))
    # Each response has the shape (orbit, size, group, size bins).
    ends = np.cumsum([response.shape[2] for response in responses])
    inside = [
        response.sum(axis=-1) * own.sum(axis=1)[:, None, None]
        for response, own in zip(responses, orbit_shares, strict=True)
    ]
    flat_responses = [response.reshape(len(response), -1, response.shape[-1]) for response in responses]

    def counts(planets: Array) -> Counts:
        by_part = np.split(planets, ends[:-1], axis=-1) if planets.ndim == 4 else [planets[..., None]] * len(ends)
        plane = np.zeros((len(planets), len(edges[orbit]) - 1, len(edges[size]) - 1))
        for own, response, shares in zip(by_part, flat_responses, orbit_shares, strict=True):
            by_orbit = own.reshape(*own.shape[:2], -1).swapaxes(0, 1) @ response
            plane += np.tensordot(shares, by_orbit, (0, 0)).swapaxes(0, 1)
        by_group = [np.einsum("nosg,osg->ng", own, seen) for own, seen in zip(by_part, inside, strict=True)]
        return Counts(plane, np.hstack(by_group))

    return nodes, counts


def shares_in_bins(nodes: Array, edges: Array) -> Array:
    """The share of the cell about each node that lies in each bin, shape (nodes, bins)."""
    bounds = cell_edges(nodes)
    return np.diff(bounds[:, None].clip(edges[:-1], edges[1:]), axis=0) / np.diff(bounds)[:, None]
