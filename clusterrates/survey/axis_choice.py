"""Which axes a survey has, when it is made from tables that do not come with a domain."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from clusterrates.axes import KNOWN_AXES, ORBIT, SIZE, USUAL_AXES, axis_named, can_name_an_axis, in_order
from clusterrates.errors import InputError
from clusterrates.tables.given import Given
from clusterrates.tables.raw import spelling

_BY_SPELLING = {spelling(axis): axis for axis in KNOWN_AXES}
_EDGE_ENDINGS = ("", "lo", "low", "lower", "min", "left", "edges", "binedges")


def checked_axes(axes: Sequence[str]) -> list[str]:
    """Two axes that a user named, in order."""
    is_pair = isinstance(axes, list | tuple) and len(axes) == len(set(axes)) == 2
    if not is_pair or not all(isinstance(axis, str) and can_name_an_axis(axis) for axis in axes):
        raise InputError(f'expected two axes with plain names, such as ("period", "mass"), got {axes!r}')
    return in_order(axes)


def shared_axes(candidates: Given | None, search: Given) -> list[str]:
    """The axes that a grid or a table of injections shares with the candidates. The first two are an orbit and a size.

    Any others are known axes that both tables have as well, such as a period beside a semi-major axis.
    """
    if isinstance(search.source, xr.DataArray):
        dims = [str(dim) for dim in search.source.dims if dim != "star_id"]
        if len(dims) == 2 and all(dim in search.source.coords for dim in dims):
            return checked_axes([_BY_SPELLING.get(spelling(dim), dim) for dim in dims])
        return list(USUAL_AXES)
    searched = search.headers()
    offered = _possible_axes(searched if candidates is None else candidates.headers())
    spellings = set(map(spelling, searched))
    shared = [axis for axis in offered if any(spelling(axis) + ending in spellings for ending in _EDGE_ENDINGS)]
    for options in (shared, offered) if len(shared) < 2 else (shared,):
        orbits, sizes = ([axis for axis in options if axis_named(axis).role == role] for role in (ORBIT, SIZE))
        if orbits and sizes:
            return [orbits[0], sizes[0], *([*orbits[1:], *sizes[1:]] if options is shared else [])]
    if len(shared) == 2:
        return in_order(shared)
    raise InputError(
        f"The survey's two axes are not clear: the candidates offer {', '.join(offered) or 'none'}, and the search has "
        f"{', '.join(searched)}. Give the two the same names in both tables, and if need be name them in `axes`."
    )


def _possible_axes(headers: Sequence[str]) -> list[str]:
    """The headers as names of axes, without their units. Known axes come first, in their usual order."""
    names = pd.Index(headers, dtype=object).str.replace(r"\s*[(\[].*", "", regex=True)
    spellings = set(map(spelling, headers))
    known = [axis for axis in KNOWN_AXES if spelling(axis) in spellings]
    others = [name for name in names if spelling(name) not in _BY_SPELLING and can_name_an_axis(name)]
    return known + [name for name in dict.fromkeys(others) if not name.endswith("completeness")]
