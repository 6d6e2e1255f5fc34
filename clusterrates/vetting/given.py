"""Surfaces whose parameters were given, not fitted."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr, ndtri

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.surfaces import EFFECTIVENESS, OBSERVED_RATE, SURFACES, form_in, form_of, nodes_variable

_DRAWS = 1000
_STATED = ["median", "plus", "minus"]


def check_given(rows: pd.DataFrame, source: str) -> None:
    """Raise InputError, naming the `source`, unless one case's rows of a `vetting_fits` table make whole surfaces."""
    named = set(rows["surface"])
    if not named or not named <= set(SURFACES) or (EFFECTIVENESS in named) != (OBSERVED_RATE in named):
        raise InputError(
            f"{source} has the surfaces {sorted(named)}. Give {SURFACES[0]}, both {EFFECTIVENESS} and "
            f"{OBSERVED_RATE}, or all three."
        )
    for surface, group in rows.groupby("surface"):
        values = dict(zip(group["parameter"], group["median"], strict=True))
        if Nodes.named(values):
            limits = dict.fromkeys(values, (-np.inf, np.inf))
        else:
            limits = form_of(str(surface), constant="E" in values).limits
        if values.keys() != limits.keys():
            raise InputError(
                f"{source} must give {surface} the parameters {', '.join(limits)}, or every node of a smooth surface."
            )
        for name, (low, high) in limits.items():
            if not (np.isfinite(values[name]) and low <= values[name] <= high):
                raise InputError(f"{source} has {surface} {name} = {values[name]}. Expected {low} to {high}.")


def with_given(posterior: xr.Dataset, given: pd.DataFrame) -> xr.Dataset:
    """The posterior with these rows of a `vetting_fits` table added. Every draw of theirs is the median."""
    count = posterior.sizes.get("draw", 1)
    variables: dict[str, xr.Variable] = {}
    for surface, rows in given.reindex(columns=["surface", "parameter", *_STATED]).groupby("surface", sort=False):
        stated = rows.set_index("parameter")[_STATED].astype(float)
        if nodes := Nodes.named(stated.index):
            stated = stated.loc[nodes.names]
            median = stated["median"].to_numpy()
            draws = np.tile(median, (count, 1))
            variables |= nodes_variable(str(surface), nodes, median, draws, given=stated.to_numpy().T.ravel().tolist())
        else:
            for name, row in stated.iterrows():
                attrs = {"point_estimate": float(row["median"]), "given": row.tolist()}
                draws = np.full((1, count), row["median"])
                variables[f"{surface}_{name}"] = xr.Variable(("chain", "draw"), draws, attrs)
    return posterior.assign(variables).assign_coords(chain=[0], draw=np.arange(count)).assign_attrs(format=2)


def with_stated_errors(posterior: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """The posterior with independent draws of each given parameter from its stated errors, within its limits."""
    if posterior.sizes["draw"] == 1:
        posterior = posterior.isel(draw=np.zeros(_DRAWS, int)).assign_coords(draw=np.arange(_DRAWS))
    limits = {
        f"{surface}_{name}": ends for surface in SURFACES for name, ends in form_in(posterior, surface).limits.items()
    }
    varied = {}
    # In order of name, since a store need not give variables back in the order they were made.
    for name in sorted(map(str, posterior.data_vars)):
        variable = posterior[name]
        if "given" in variable.attrs:
            stated = np.array(variable.attrs["given"], float).reshape(len(_STATED), -1)
            draws = _split_normal(stated, limits.get(name, (-np.inf, np.inf)), variable.shape, rng)
            varied[name] = variable.copy(data=draws)
    return posterior.assign(varied)


def _split_normal(
    stated: Array, limits: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """Half the draws lie on each side of the median, in a half-normal that ends at the limit. A missing error is 0."""
    median, plus, minus = np.nan_to_num(stated)
    above = rng.random(shape) < 0.5
    width = np.abs(np.where(above, plus, minus))
    room = np.where(above, limits[1] - median, median - limits[0])
    room_in_widths = np.divide(room, width, out=np.zeros(shape), where=width > 0)
    distance = width * ndtri(rng.uniform(0.5, ndtr(room_in_widths)))
    return np.where(above, median + distance, median - distance)
