"""From detections, as a `CompletenessSource` gives them, to the arrays of completeness that a fit takes."""

import hashlib

import numpy as np
import xarray as xr

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region
from clusterrates.completeness.source import ROUNDING, axis_coordinates
from clusterrates.vetting.fitted import Vetting


def of_sample(detections: xr.DataArray, sample: str) -> xr.DataArray:
    """One sample's detections, from a sum that may hold several."""
    if "sample" not in detections.dims:
        return detections
    position = detections["sample"].to_numpy().tolist().index(sample)
    ranges = {name: ends[position] for name, ends in detections.attrs.get("stellar_ranges", {}).items()}
    return detections.isel(sample=position, drop=True).assign_attrs(stellar_ranges=ranges)


def nodes_of(detections: xr.DataArray) -> Points:
    """The coordinates of the two axes, and then the distinct values of any stellar columns."""
    axes = {str(name): detections[name].to_numpy() for name in detections.dims[:2]}
    return axes | _stellar_values(detections)[0]


def completeness(detections: xr.DataArray, vetting: Vetting | None, draws: Array | None) -> Array:
    """η, shape (draws or 1, orbit, size[, group]), at `nodes_of` the detections. With no draws, its point estimate."""
    if vetting is not None:
        values = _vetted(detections, vetting, draws)
    else:
        values = (detections.sum("mes") if "mes" in detections.dims else detections).to_numpy()[None]
    if draws is not None and "relative_error" in detections.coords:
        factors = _error_factors(detections["patch"].to_numpy(), detections["relative_error"].to_numpy(), draws)
        values = values * factors.reshape(factors.shape + (1,) * (values.ndim - 3))
    if "group" not in detections.dims:
        return np.ascontiguousarray(values)
    # Groups that only V tells apart have the same stellar values, or none, and are added up.
    stellar, position = _stellar_values(detections)
    merged = values @ (position[:, None] == np.unique(position)).astype(float)
    return merged if stellar else merged[..., 0]


def labelled(values: Array, nodes: Points) -> xr.DataArray:
    """Completeness (orbit, size[, group]) at these nodes, as users get it."""
    orbit, size, *stellar = nodes
    coords = axis_coordinates({axis: nodes[axis] for axis in (orbit, size)})
    coords |= {column: ("group", nodes[column]) for column in stellar}
    return xr.DataArray(
        values, coords, (orbit, size, "group")[: values.ndim], "summed_completeness", {"units": "stars"}
    )


def limits_inside(coverage: Region, window: Region) -> dict[str, tuple[float, float]]:
    """Those limits of a coverage that cut through a window, by axis. One that does not is 0, or infinite."""
    limits = {}
    for axis, (first, last) in window.items():
        low, high = coverage[axis]
        own = (low if low * (1 - ROUNDING) > first else 0.0, high if high * (1 + ROUNDING) < last else np.inf)
        if own != (0, np.inf):
            limits[axis] = own
    return limits


def zero_outside(total: xr.Dataset, nodes: Points, limits: Region) -> xr.Dataset:
    """Detections that were taken at `nodes` clipped to some limits, on the nodes themselves and 0 beyond the limits."""
    detections = total["detections"].assign_coords(axis_coordinates(nodes))
    for axis, (low, high) in limits.items():
        edges = cell_edges(nodes[axis])
        share_inside = np.diff(edges.clip(low, high)) / np.diff(edges)
        detections = detections * xr.Variable(axis, share_inside)
    return detections.assign_attrs(total["detections"].attrs, searched=dict(limits)).to_dataset(name="detections")


def _vetted(detections: xr.DataArray, vetting: Vetting, draws: Array | None) -> Array:
    """The sum over MES of the detections times V."""
    # On a grid of instellation, the period at which V applies also depends on the group of stars.
    period = detections["period"].variable
    if "group" in detections.dims:
        period = period.set_dims({name: detections.sizes[name] for name in (detections.dims[0], "group")})
    passing = vetting.completeness(period.to_numpy()[..., None], detections["mes"].to_numpy(), draws)
    by_size = detections.transpose(*period.dims, "mes", detections.dims[1]).to_numpy()
    # One matrix product (draws × MES) (MES × size) for each period.
    summed = np.moveaxis(passing, 0, -2) @ by_size
    return np.moveaxis(summed, (-2, -1), (0, 2))


def _error_factors(patch: Array, relative_error: Array, draws: Array) -> Array:
    """Positive factors (draws, orbit, size) with a mean of 1 and these errors, which the nodes of a patch share."""
    _, first_node, position = np.unique(patch, return_index=True, return_inverse=True)
    shape = 1 / np.maximum(relative_error.ravel()[first_node], 1e-6) ** 2
    # Seeded by the errors themselves, so that the surveys of a joint fit have independent draws.
    seed = int.from_bytes(hashlib.sha256(relative_error.astype(np.float32).tobytes()).digest()[:8])
    factors = np.array([np.random.default_rng([seed, draw]).gamma(shape) / shape for draw in draws])
    return factors[:, position.reshape(patch.shape)]


def _stellar_values(detections: xr.DataArray) -> tuple[dict[str, Array], Array]:
    """The distinct stellar values of the groups of stars, by column, and each group's position among them."""
    columns = [str(name) for name, values in detections.coords.items() if values.dims == ("group",)]
    by_group = np.reshape([detections[name] for name in columns], (len(columns), detections.sizes.get("group", 1)))
    distinct, position = np.unique(by_group, axis=1, return_inverse=True)
    return dict(zip(columns, distinct, strict=True)), position
