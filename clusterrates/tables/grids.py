"""A survey's completeness on a grid: the chance that a planet is found, as a sum over stars, a mean, or for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES
from clusterrates.errors import InputError
from clusterrates.tables import files, units
from clusterrates.tables.grid_checks import STAR, check_is_sum, check_label, check_values
from clusterrates.tables.grid_files import Arrays, read_arrays
from clusterrates.tables.headers import choices, find_columns, matching
from clusterrates.tables.raw import RawTable, spelling
from clusterrates.tables.reader import TableSource, is_path, raw_table, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import axis_column

SUMMED = Column("summed_completeness", low=0, meaning="the chance of detection, summed over the stars")
_MEAN = Column("mean_completeness", low=0, meaning="the chance of detection, averaged over the stars")
_EACH = Column("completeness", low=0, meaning="one star's chance of detection")
_STAR = Column(STAR, "any")

_SIDES = {"lo": ("low", "lower", "min", "left"), "hi": ("high", "upper", "max", "right")}
_ONE_EDGE = re.compile(r".+(lo|hi|low|high|lower|upper|min|max|left|right)")
_EDGE_TOLERANCE = 1e-3  # relative; neighbouring bins may have their common edge rounded differently
# An array's name may say that it holds logarithms. A bare "log" does not say which.
_LOGARITHM_BASES = {"ln_": np.e, "log10_": 10.0}


def read_grid(
    source: TableSource,
    candidates: pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    *,
    axes: Sequence[str] = USUAL_AXES,
    star_count: int | None = None,
    header: Sequence[str] = (),
    declared_units: dict[str, str] | None = None,
) -> xr.DataArray:
    """Summed completeness, in stars, on the two `axes`, whose nodes are increasing and in their units.

    `source` is a file, a table in memory with a row for each node or bin, or a DataArray. With `star_count` it holds
    the mean over so many stars. If it has a star_id, it holds each star's own chance, and that stays as the first dim.
    A grid of bins has a node at each bin's geometric centre, and one at each outer edge that holds the outermost bin's
    value. `candidates` show whether the grid can be a sum. The other arguments are those of `read_table`.
    """
    name = source_name(source, "completeness")
    declared = {} if declared_units is None else declared_units
    reader = _GridReader(name, tuple(axes), dict(columns or {}), star_count is not None, declared)
    grid = reader.read(source, header)
    check_values(name, grid, reader.is_mean)
    if star_count is not None:
        return star_count * grid
    if STAR not in grid.dims:
        check_is_sum(name, grid, candidates)
    return grid


@dataclass(frozen=True)
class _GridReader:
    """The reading of one source, called `name`, in any of the layouts."""

    name: str
    axes: tuple[str, ...]
    columns: dict[str, str]
    is_mean: bool
    declared_units: dict[str, str]

    def read(self, source: TableSource, header: Sequence[str]) -> xr.DataArray:
        if isinstance(source, pd.DataFrame) and source.index.name and source.columns.name:  # from DataFrame.pivot
            source = xr.DataArray(source)
        if isinstance(source, xr.DataArray):
            arrays = {str(key): coordinate.variable for key, coordinate in source.coords.items()}
            return self._from_arrays(arrays | {self._value_column(STAR in arrays).name: source.variable})
        if is_path(source):
            path = Path(source).expanduser()
            value = self._value_column(False).name
            if arrays := read_arrays(path, files.read_content(path), self.columns.get(value, value)):
                return self._from_arrays(arrays)
        places = [column for axis in self._axis_columns for column in (axis, *_edge_columns(axis))]
        wanted = [replace(column, required=False) for column in (*places, _STAR, SUMMED, _MEAN, _EACH)]
        headers = {column: choices(column.name, self.columns, self._aliases) for column in wanted}
        return self._from_table(self._unstacked(raw_table(source, self.name, headers, True, header)))

    @property
    def _axis_columns(self) -> list[Column]:
        return [replace(axis_column(axis), rivals="") for axis in self.axes]

    @property
    def _aliases(self) -> dict[str, tuple[str, ...]]:
        aliases: dict[str, tuple[str, ...]] = {_MEAN.name: (_EACH.name,), _EACH.name: (SUMMED.name,)}
        for axis in self.axes:
            aliases |= {f"{axis}_{side}": tuple(f"{axis}_{word}" for word in words) for side, words in _SIDES.items()}
        return aliases

    def _value_column(self, is_by_star: bool) -> Column:
        """What the grid's values are, which decides the name that they must have."""
        if self.is_mean:
            return _MEAN
        if _MEAN.name in self.columns:
            raise InputError(f"{self.name} is a mean over the stars. Give their number, as star_count.")
        return _EACH if is_by_star else SUMMED

    def _unstacked(self, raw: RawTable) -> RawTable:
        """A matrix as a row for each node. Its first column is one axis, and its other headers the other's nodes."""
        first, *others = raw.cells.columns
        across = [axis for axis in self.axes if not matching([first], choices(axis, self.columns, {}))]
        if len(across) != 1 or len(others) < 2 or not all(re.fullmatch(r"[\d.eE+-]+", header) for header in others):
            return raw
        value = self._value_column(False).name
        return RawTable(raw.cells.melt(first, var_name=across[0], value_name=value, ignore_index=False))

    def _from_table(self, raw: RawTable) -> xr.DataArray:
        """A table with a row for each node or bin, and perhaps star. An axis is one column, or its bins' two edges."""
        headers = list(raw.cells)
        stars = [_STAR] if matching(headers, choices(STAR, self.columns, {})) else []
        value = self._value_column(bool(stars))
        if value is SUMMED and not matching(headers, choices(value.name, self.columns, {})):
            check_label(self.name, False, *matching(headers, [_MEAN.name]))
        for header in [] if stars else matching(headers, choices(value.name, self.columns, self._aliases)):
            check_label(self.name, self.is_mean, header, raw.unit(header))

        described = {axis.name: self._columns_of_axis(axis, headers) for axis in self._axis_columns}
        places = [*stars, *(column for axis in described.values() for column in axis)]
        schema = Schema("completeness grid", (*places, value), key=tuple(column.name for column in places))
        table = read_table(
            raw, schema, columns=self.columns, aliases=self._aliases, name=self.name, declared_units=self.declared_units
        )

        index = [column.name for column in (*stars, *(axis[0] for axis in described.values()))]
        nodes_of_whole_grid = table[index].nunique().astype(float).prod()
        if table.empty or nodes_of_whole_grid != len(table) or table.isna().any(axis=None):
            raise InputError(f"{self.name} is not a whole grid. Give {value.name} at every {' and '.join(index)}.")
        matrix = table.set_index(index)[value.name].sort_index().to_xarray()
        nodes = {axis: self._nodes_or_edges(table[[column.name for column in described[axis]]]) for axis in self.axes}
        grid = self._on_axes(xr.Variable([*index[:-2], *self.axes], matrix.to_numpy()), nodes)
        return grid.assign_coords({STAR: matrix[STAR].to_numpy()}) if stars else grid

    def _columns_of_axis(self, axis: Column, headers: list[str]) -> list[Column]:
        edges = _edge_columns(axis)
        mapped = self.columns.get(axis.name, "")
        if _ONE_EDGE.fullmatch(spelling(mapped)):
            raise InputError(
                f"{self.name}: {mapped!r} is one edge of a bin, not its {axis.name}. Remove that mapping, and give "
                f"both edges as {edges[0].name} and {edges[1].name}."
            )
        has_edges = any(matching(headers, choices(edge.name, self.columns, self._aliases)) for edge in edges)
        has_nodes = matching(headers, choices(axis.name, self.columns, {}))
        return edges if has_edges and not has_nodes else [axis]

    def _nodes_or_edges(self, axis: pd.DataFrame) -> Array:
        """The increasing nodes of an axis that is one column, or the edges of the bins of one that is two."""
        distinct = np.unique(axis.drop_duplicates(), axis=0)
        if axis.shape[1] == 1:
            return distinct[:, 0]
        low, high = distinct.T
        if (high <= low).any() or not np.allclose(low[1:], high[:-1], rtol=_EDGE_TOLERANCE, atol=0):
            raise InputError(
                f"{self.name}: its bins overlap or leave gaps. Each {axis.columns[0]} must be the last bin's end."
            )
        return np.append(low, high[-1])

    def _from_arrays(self, arrays: Arrays) -> xr.DataArray:
        """A matrix with an array for each axis: its nodes, its bins' edges, or a mesh of the matrix's own shape."""
        value = self._value_column(STAR in arrays)
        arrays, columns = _without_logarithms(arrays, self.columns)
        aliases = self._aliases | {axis: (f"{axis}_edges", f"{axis}_bin_edges", axis[:4]) for axis in self.axes}
        found = find_columns(self.name, list(arrays), (*self._axis_columns, value), columns, aliases)
        matrix = arrays[found[value.name]]
        if STAR not in matrix.dims:
            labels = (matrix.attrs.get(key, "") for key in ("units", "long_name"))
            check_label(self.name, self.is_mean, found[value.name], *labels)
        dims = [dim for dim in matrix.dims if dim != STAR]
        if len(dims) != 2 or (STAR in matrix.dims and STAR not in arrays):
            raise InputError(
                f"{self.name} has the dimensions {', '.join(map(str, matrix.dims))}. Expected "
                f"{' and '.join(self.axes)}, and perhaps {STAR}, each with its coordinates."
            )

        nodes = {}
        fitting = []
        for axis in self._axis_columns:
            header = found[axis.name]
            values, along = _axis_values(arrays[header], matrix, dims, is_edges="edges" in header.lower())
            if unit := str(arrays[header].attrs.get("units", "")):
                self.declared_units[axis.name] = unit
            nodes[axis.name] = values * units.column_scale(self.name, header, unit, axis.unit)
            fitting.append(along)
        orders = [(rows, across) for rows in fitting[0] for across in fitting[1] if rows != across]
        if len(orders) != 1:
            raise InputError(
                f"{self.name}: the shapes do not show which dimension of the {matrix.shape} matrix is {self.axes[0]}. "
                "Give each axis as a mesh of the matrix's shape, or the grid as a table or as netCDF."
            )
        ordered = matrix.transpose(..., *orders[0])
        grid = self._on_axes(xr.Variable([*ordered.dims[:-2], *self.axes], ordered.to_numpy()), nodes)
        return grid.assign_coords({STAR: arrays[STAR].to_numpy()}) if STAR in grid.dims else grid

    def _on_axes(self, matrix: xr.Variable, nodes: dict[str, Array]) -> xr.DataArray:
        """The matrix on increasing nodes. An axis with one value more than the matrix has gives the edges of bins."""
        coords = {}
        for axis, values in nodes.items():
            if matrix.sizes[axis] == len(values) + 1:  # with a bin for all that lies beyond each outer edge
                matrix = matrix.isel({axis: slice(1, -1)})
            are_edges = len(values) > matrix.sizes[axis]
            ordered = np.unique(values)
            is_monotonic = (np.diff(values) > 0).all() or (np.diff(values) < 0).all()
            is_valid = len(ordered) == len(values) >= 2 and ordered[0] > 0 and np.isfinite(values).all()
            if not is_valid or (are_edges and not is_monotonic):
                raise InputError(
                    f"{self.name} is not a whole grid. Give two or more different values of {axis}, above 0."
                )
            if are_edges:
                order = np.argsort(values[:-1] * values[1:])
                order = np.concatenate([order[:1], order, order[-1:]])
                ordered = np.concatenate([ordered[:1], np.sqrt(ordered[:-1] * ordered[1:]), ordered[-1:]])
            else:
                order = np.argsort(values)
            matrix = matrix.isel({axis: order})  # This copies, so the user's array is never shared.
            coords[axis] = ordered
        return xr.DataArray(matrix.astype(float, copy=False), coords, name=SUMMED.name)


def _edge_columns(axis: Column) -> list[Column]:
    return [replace(axis, name=f"{axis.name}_{side}") for side in _SIDES]


def _without_logarithms(arrays: Arrays, columns: Mapping[str, str]) -> tuple[Arrays, dict[str, str]]:
    """The arrays and the mapping, with each mapped array such as `ln_period` replaced by `period` itself."""
    arrays, columns = dict(arrays), dict(columns)
    for ours, theirs in columns.items():
        for prefix, base in _LOGARITHM_BASES.items():
            if theirs.startswith(prefix) and theirs in arrays:
                columns[ours] = theirs.removeprefix(prefix)
                arrays[columns[ours]] = base ** arrays.pop(theirs)
    return arrays, columns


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
    # Bins may have a border of one more at each end, as numpy.digitize numbers them.
    sizes = (axis.size - 1, axis.size + 1) if is_edges else (axis.size,)
    return values, [dim for dim in dims if axis.ndim == 1 and matrix.sizes[dim] in sizes]
