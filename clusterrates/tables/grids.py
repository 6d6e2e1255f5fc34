"""A survey's completeness on a grid: the chance of transiting, being found and passing vetting, summed over stars."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.tables import files, units
from clusterrates.tables.grid_files import Arrays, read_arrays
from clusterrates.tables.headers import choices, find_columns, matching
from clusterrates.tables.raw import RawTable, spelling
from clusterrates.tables.reader import TableSource, is_path, raw_table, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import AXES

STAR = "star_id"
COMPLETENESS = Column("summed_completeness", low=0, meaning="the chance of detection, summed over the stars")

_AXES = tuple(replace(axis, rivals="") for axis in AXES)
_AXIS_NAMES = [axis.name for axis in AXES]
_SIDES = {"lo": ("low", "lower", "min", "left"), "hi": ("high", "upper", "max", "right")}
_EDGE_ALIASES = {
    f"{axis}_{side}": tuple(f"{axis}_{word}" for word in words)
    for axis in _AXIS_NAMES
    for side, words in _SIDES.items()
}
_ONE_EDGE = re.compile(r".+(lo|hi|low|high|lower|upper|min|max|left|right)")
_NOT_A_SUM = re.compile(r"(?i)%|per ?cent|pct|mean|average|avg|^0\.01$")
_EDGE_TOLERANCE = 1e-3  # relative; neighbouring bins may have their common edge rounded differently

# True rates of 50 planets a star are accepted, with room for their noise. Only a grid in percent implies more.
_MOST_PLANETS_A_STAR = 75
_SUM_ADVICE = (
    "summed_completeness is the sum over stars: multiply a mean by the number of stars searched, divide a percentage "
    "by 100, and include the transit probability."
)


def read_grid(source: TableSource, candidates: pd.DataFrame, columns: Mapping[str, str] | None = None) -> xr.DataArray:
    """Summed completeness, in stars, with dims (period, radius): increasing, in d and Earth radii.

    `source` is a file, a table in memory with a row for each node or bin, or a DataArray. `columns` gives its names
    for any of ours. A grid of bins has a node at each bin's geometric centre, and one at each outer edge that holds
    the outermost bin's value. A DataArray with a dim star_id holds each star's own probability, and keeps that dim
    first. `candidates`, as read_candidates gives them, show whether the grid can be a sum.
    """
    name = source_name(source, "completeness")
    columns = dict(columns or {})
    if isinstance(source, pd.DataFrame) and source.index.name and source.columns.name:  # as DataFrame.pivot makes it
        source = xr.DataArray(source)
    if isinstance(source, xr.DataArray):
        arrays = {str(key): coordinate.variable for key, coordinate in source.coords.items()}
        columns.pop(COMPLETENESS.name, None)
        grid = _from_arrays(name, arrays | {COMPLETENESS.name: source.variable}, columns)
    else:
        grid = _from_file_or_table(source, name, columns)
    _check_values(name, grid)
    if STAR not in grid.dims:
        _check_is_sum(name, grid, candidates)
    return grid


def _from_file_or_table(source: TableSource, name: str, columns: dict[str, str]) -> xr.DataArray:
    if is_path(source):
        path = Path(source).expanduser()
        arrays = read_arrays(path, files.read_content(path), columns.get(COMPLETENESS.name, COMPLETENESS.name))
        if arrays:
            return _from_arrays(name, arrays, columns)
    edges = [edge for axis in _AXES for edge in _edge_columns(axis)]
    wanted = [COMPLETENESS, *(replace(column, required=False) for column in (*_AXES, *edges))]
    headers = {column: choices(column.name, columns, _EDGE_ALIASES) for column in wanted}
    raw = raw_table(source, name, headers, others=True)
    return _from_table(name, _unstacked(raw, columns), columns)


def _edge_columns(axis: Column) -> list[Column]:
    return [replace(axis, name=f"{axis.name}_{side}") for side in _SIDES]


def _unstacked(raw: RawTable, columns: dict[str, str]) -> RawTable:
    """A matrix as a row for each node. Its first column is one axis, and its other headers are the other's nodes."""
    first, *others = raw.cells.columns
    across = [axis for axis in _AXIS_NAMES if not matching([first], choices(axis, columns, {}))]
    if len(across) != 1 or len(others) < 2 or not all(re.fullmatch(r"[\d.eE+-]+", header) for header in others):
        return raw
    return RawTable(raw.cells.melt(first, var_name=across[0], value_name=COMPLETENESS.name, ignore_index=False))


def _from_table(name: str, raw: RawTable, columns: dict[str, str]) -> xr.DataArray:
    """A table with a row for each node or bin. Each axis is one column, or the two of its bins' edges."""
    headers = list(raw.cells)
    described: dict[str, list[Column]] = {}
    for axis in _AXES:
        edges = _edge_columns(axis)
        mapped = columns.get(axis.name, "")
        if _ONE_EDGE.fullmatch(spelling(mapped)):
            raise InputError(
                f"{name}: {mapped!r} is one edge of a bin, not its {axis.name}. Remove that mapping, and give both "
                f"edges as {edges[0].name} and {edges[1].name}."
            )
        has_edges = any(matching(headers, choices(edge.name, columns, _EDGE_ALIASES)) for edge in edges)
        has_nodes = matching(headers, choices(axis.name, columns, {}))
        described[axis.name] = edges if has_edges and not has_nodes else [axis]
    places = [column for axis in described.values() for column in axis]
    schema = Schema("completeness grid", (*places, COMPLETENESS), key=tuple(column.name for column in places))
    for header in matching(headers, choices(COMPLETENESS.name, columns, {})):
        _check_label(name, header, raw.unit(header))
    table = read_table(raw, schema, columns=columns, aliases=_EDGE_ALIASES, name=name)

    rows, across = (described[axis][0].name for axis in _AXIS_NAMES)
    matrix = table.pivot_table(COMPLETENESS.name, rows, across, dropna=False)
    if table.empty or matrix.size != len(table) or table.isna().any(axis=None):
        raise InputError(f"{name} is not a whole grid. Give {COMPLETENESS.name} at every {' and '.join(_AXIS_NAMES)}.")
    nodes = {axis: _nodes_or_edges(name, table[[column.name for column in described[axis]]]) for axis in _AXIS_NAMES}
    return _on_axes(name, xr.Variable(_AXIS_NAMES, matrix.to_numpy()), nodes)


def _nodes_or_edges(name: str, axis: pd.DataFrame) -> Array:
    """The increasing nodes of an axis that is one column, or the edges of the bins of one that is two."""
    distinct = np.unique(axis, axis=0)
    if axis.shape[1] == 1:
        return distinct[:, 0]
    low, high = distinct.T
    if (high <= low).any() or not np.allclose(low[1:], high[:-1], rtol=_EDGE_TOLERANCE, atol=0):
        raise InputError(f"{name}: its bins overlap or leave gaps. Each {axis.columns[0]} must be the last bin's end.")
    return np.append(low, high[-1])


def _from_arrays(name: str, arrays: Arrays, columns: dict[str, str]) -> xr.DataArray:
    """A matrix with an array for each axis: its nodes, its bins' edges, or a mesh of the matrix's own shape."""
    aliases = {axis: (f"{axis}_edges", f"{axis}_bin_edges", axis[:4]) for axis in _AXIS_NAMES}
    found = find_columns(name, list(arrays), (*_AXES, COMPLETENESS), columns, aliases)
    matrix = arrays[found[COMPLETENESS.name]]
    if STAR not in matrix.dims:
        _check_label(name, found[COMPLETENESS.name], *(matrix.attrs.get(key, "") for key in ("units", "long_name")))
    dims = [dim for dim in matrix.dims if dim != STAR]
    if len(dims) != 2 or (STAR in matrix.dims and STAR not in arrays):
        raise InputError(
            f"{name} has the dimensions {', '.join(map(str, matrix.dims))}. Expected {' and '.join(_AXIS_NAMES)}, and "
            f"perhaps {STAR}, each with its coordinates."
        )
    nodes = {}
    fitting = []
    for axis in _AXES:
        header = found[axis.name]
        values, along = _axis_values(arrays[header], matrix, dims, is_edges="edges" in header.lower())
        nodes[axis.name] = values * units.column_scale(
            name, header, str(arrays[header].attrs.get("units", "")), axis.unit
        )
        fitting.append(along)
    orders = [(rows, across) for rows in fitting[0] for across in fitting[1] if rows != across]
    if len(orders) != 1:
        raise InputError(
            f"{name}: the shapes do not show which dimension of the {matrix.shape} matrix is {_AXIS_NAMES[0]}. "
            "Give each axis as a mesh of the matrix's shape, or the grid as a table or as netCDF."
        )
    ordered = matrix.transpose(..., *orders[0])
    grid = _on_axes(name, xr.Variable([*ordered.dims[:-2], *_AXIS_NAMES], ordered.to_numpy()), nodes)
    return grid.assign_coords({STAR: arrays[STAR].to_numpy()}) if STAR in grid.dims else grid


def _axis_values(axis: xr.Variable, matrix: xr.Variable, dims: list, is_edges: bool) -> tuple[Array, list]:
    """An axis's nodes or edges, and those of the matrix's dims that they may run along."""
    values = axis.to_numpy().astype(float)
    if axis.shape == matrix.shape:
        if (values == values[:, :1]).all():
            return values[:, 0], dims[:1]
        if (values == values[:1]).all():
            return values[0], dims[1:]
    if axis.ndim == 1 and axis.dims[0] in dims:
        return values, list(axis.dims)
    nodes = axis.size - 1 if is_edges else axis.size
    return values, [dim for dim in dims if axis.ndim == 1 and matrix.sizes[dim] == nodes]


def _on_axes(name: str, matrix: xr.Variable, nodes: dict[str, Array]) -> xr.DataArray:
    """The matrix on increasing nodes. An axis with one value more than the matrix has gives the edges of bins."""
    coords = {}
    for axis in _AXES:
        values = nodes[axis.name]
        are_edges = len(values) > matrix.sizes[axis.name]
        ordered = np.unique(values)
        is_monotonic = (np.diff(values) > 0).all() or (np.diff(values) < 0).all()
        is_valid = len(ordered) == len(values) >= 2 and ordered[0] > 0 and np.isfinite(values).all()
        if not is_valid or (are_edges and not is_monotonic):
            raise InputError(f"{name} is not a whole grid. Give two or more different values of {axis.name}, above 0.")
        if are_edges:
            order = np.argsort(values[:-1] * values[1:])
            order = np.concatenate([order[:1], order, order[-1:]])
            ordered = np.concatenate([ordered[:1], np.sqrt(ordered[:-1] * ordered[1:]), ordered[-1:]])
        else:
            order = np.argsort(values)
        matrix = matrix.isel({axis.name: order})  # This copies, so the user's array is never shared.
        coords[axis.name] = ordered
    return xr.DataArray(matrix.astype(float, copy=False), coords, name=COMPLETENESS.name)


def _check_label(name: str, *labels: str) -> None:
    """Refuse a grid whose own header, unit or description says that it is not a sum."""
    for label in labels:
        if _NOT_A_SUM.search(str(label)):
            raise InputError(f"{name}: {label!r} says that the grid is a mean or in percent. {_SUM_ADVICE}")


def _check_values(name: str, grid: xr.DataArray) -> None:
    values = grid.to_numpy()
    if not np.isfinite(values).all() or (values < 0).any():
        raise InputError(f"{name} has blank, infinite or negative values. Give 0 where nothing can be detected.")
    if not values.any():
        raise InputError(f"{name} is zero everywhere, so no planet could have been found. Check how it was made.")
    if STAR in grid.dims and values.max() > 1 + 1e-6:
        raise InputError(f"{name} reaches {values.max():.3g} for one star. Give probabilities, 0 to 1, not percent.")
    if STAR in grid.dims and not grid.indexes[STAR].is_unique:
        raise InputError(f"{name} has a {STAR} twice. Give each star once.")


def _check_is_sum(name: str, grid: xr.DataArray, candidates: pd.DataFrame) -> None:
    """Refuse a grid whose values are too small for a sum over the stars that gave these candidates."""
    largest = float(grid.max())
    if largest <= 1:
        raise InputError(f"{name} never exceeds 1, so it looks like a mean over stars, or in percent. {_SUM_ADVICE}")
    if largest > 100:
        return
    interpolate = RegularGridInterpolator(
        [grid[axis].to_numpy() for axis in _AXIS_NAMES], grid.to_numpy(), bounds_error=False
    )
    completeness = interpolate(candidates[_AXIS_NAMES].to_numpy(float))
    detectable = completeness > 0
    if not detectable.any():
        return
    # Each candidate stands for 1 / completeness planets a star. The floor keeps a few from deciding the sum.
    completeness = completeness[detectable]
    floor = np.quantile(completeness, 0.1, method="higher")
    planets_a_star = np.nansum(candidates["reliability"].to_numpy()[detectable] / np.maximum(completeness, floor))
    if planets_a_star > _MOST_PLANETS_A_STAR:
        raise InputError(
            f"{name} is at most {largest:.3g}, and with it the candidates imply {planets_a_star:.0f} planets a star. "
            f"It looks like a mean over stars in percent. {_SUM_ADVICE}"
        )
