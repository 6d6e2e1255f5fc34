"""A transit search as a source of completeness: the sum over its stars, in blocks that can run side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, get_args

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import TypeAdapter

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.completeness.grid import Grid
from clusterrates.completeness.groups import Groups, group_stars, stellar_values
from clusterrates.completeness.order import OrderLoss
from clusterrates.completeness.source import CompletenessSource, Corrections, axis_coordinates
from clusterrates.config.effects import Eccentricity, Effects
from clusterrates.config.files import validated
from clusterrates.config.settings import ALL_STARS
from clusterrates.config.zone import Extrapolation
from clusterrates.errors import InputError
from clusterrates.steps import Step, path
from clusterrates.transit.geometry import period_at_instellation
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import NoiseSource
from clusterrates.transit.star_sum import sum_stars
from clusterrates.transit.star_tables import MOST_STARS, period_edges, shared_tables, star_tables

# Blocks do not depend on the number of workers, so neither do the sums.
BLOCK_STARS = 4096
_ADDED_AT_ONCE = 8
# Each group of stars takes about a megabyte in every block.
_MOST_GROUPS = 300
# Stars of one group differ by at most this in the logarithm of the period at a given flux.
_LOG_PERIOD_STEP = 0.25


class MeasuredNoise(Protocol):
    """Each star's own noise, where that has been measured."""

    def source(self, star_ids: Array) -> NoiseSource:
        """What a worker needs in order to read the noise of these stars."""


@dataclass(frozen=True)
class TransitCompleteness(CompletenessSource):
    """A mission's search. On a grid of instellation, it is extrapolated beyond `longest_period` (d)."""

    mission: Mission
    noise: MeasuredNoise | None
    longest_period: float
    extrapolation: str = "constant"
    effects: Effects = field(default_factory=Effects)

    def __post_init__(self) -> None:
        if self.effects.detection_order and self.mission.later_efficiency is None:
            raise InputError(f"The loss by detection order is not known for {self.name}. Remove detection_order.")

    @property
    def name(self) -> str:  # type: ignore[override]
        """The mission's."""
        return self.mission.name

    @property
    def coverage(self) -> Region:
        """Completeness can be computed at any period at which the mission's efficiency holds."""
        unlimited = (0.0, np.inf)
        return {"period": (0.0, self.mission.longest_period), "instellation": unlimited, "radius": unlimited}

    @property
    def extent(self) -> Region:
        """Planets from Earth's size to a giant's, at periods from a day to the longest that is searched."""
        return {"period": (min(1.0, self.longest_period / 10), self.longest_period), "radius": (1.0, 16.0)}

    @property
    def corrections(self) -> Corrections:
        """Detection order and companions."""
        order, efficiency = self.effects.detection_order, self.mission.later_efficiency
        order_loss = OrderLoss(efficiency, order.later_share) if order and efficiency else None
        return Corrections(order_loss, self.effects.companions)

    def extrapolated(self, how: str, beyond: float | None) -> TransitCompleteness:
        """The search with completeness held "constant", or "zero", beyond a period (d).

        If it is "modelled", only vetting is held there. Geometry, noise and the window function go on as they are.
        """
        if how not in get_args(Extrapolation):
            raise InputError(f'expected the extrapolation "modelled", "constant" or "zero", got {how!r}')
        return replace(self, extrapolation=how, longest_period=beyond or self.longest_period)

    def with_effects(self, changes: Mapping[str, Any]) -> TransitCompleteness:
        """The search with these sections of `Effects` replaced."""
        return replace(self, effects=validated(TypeAdapter(Effects), {**dict(self.effects), **changes}, "with_effects"))

    def periods(self, stars: pd.DataFrame | None, grid: Grid) -> tuple[float, float]:
        """The shortest and longest period (d) at which the grid needs the survey's vetting."""
        if "period" in grid.window:
            return grid.window["period"]
        _check_grid(stars, grid)
        innermost = _periods_at(stars, grid.nodes["instellation"][-1:])
        # The few coolest stars would otherwise set the limit.
        return float(np.floor(np.quantile(innermost, 0.001))), self.longest_period

    def detections(self, stars: pd.DataFrame | None, grid: Grid, samples: pd.DataFrame | None = None) -> Step:
        """The step that sums over the stars. `samples` has a boolean column for each sample, and they may overlap."""
        _check_grid(stars, grid)
        self.check_reaches(grid.nodes)
        assert stars is not None
        if samples is None:
            samples = pd.DataFrame({ALL_STARS: True}, stars.index)
        values = stellar_values(stars, grid.stellar_columns)
        alike = group_stars(values, _MOST_GROUPS) if grid.stellar_columns else Groups(np.zeros(len(stars), int), {}, {})
        group, coords = self._groups(stars, alike, grid)
        # Every byte passes through the scheduler before any worker can start, and the sum is in single precision.
        columns = [name for name in dict.fromkeys([*self.mission.star_columns, "teff"]) if name in stars]
        needed = stars[columns].astype("float32").assign(star_id=stars["star_id"])
        eccentricity = self.effects.orbits.eccentricity
        parts, tables = [], []
        for first in range(0, len(stars), BLOCK_STARS):
            rows = slice(first, first + BLOCK_STARS)
            block = needed[rows]
            noise = self.noise and self.noise.source(block["star_id"].to_numpy())
            arguments = (block, samples[rows].to_numpy(), group[rows], int(group.max()) + 1, dict(grid.nodes))
            parts.append(
                Step(
                    "block", _sum_block, *arguments, self.mission, noise, *self._ends(grid), eccentricity, stored=False
                )
            )
            if grid.keeps_stars:
                edges = period_edges(grid.window)
                tables.append(Step("star tables", star_tables, block, edges, self.mission, noise, stored=False))
        name = grid.name if "period" in grid.nodes else f"{grid.name}_{self.extrapolation}"
        if eccentricity:
            name = f"{name}_eccentric"
        coords |= {"sample": ("sample", samples.columns.to_numpy(object)), "mes": ("mes", self.mission.mes_nodes)}
        ranges = {column: _ranges(own, samples.reset_index(drop=True)) for column, own in values.items()}
        attrs = {"stellar_ranges": ranges, "group_boxes": alike.boxes}
        total = Step(path("stars", name), _labelled_sum, coords, attrs, *_added_in_branches(name, parts))
        if not grid.keeps_stars:
            return total
        shared = shared_tables(period_edges(grid.window), self.mission)
        return Step("stars", _with_star_tables, total, shared, samples.to_numpy(), *tables, stored=False)

    def check_keeps_stars(self, stars: pd.DataFrame | None) -> None:
        """Only so many stars' tables fit in a worker."""
        if stars is not None and len(stars) > MOST_STARS:
            raise InputError(
                f"Systems can be fitted to {MOST_STARS:,} stars, and there are {len(stars):,}. Select fewer."
            )

    def _ends(self, grid: Grid) -> tuple[float, float]:
        """The periods (d) beyond which completeness is held, and is zero."""
        if "period" in grid.nodes or self.extrapolation == "modelled":
            return np.inf, np.inf
        return self.longest_period, self.longest_period if self.extrapolation == "zero" else np.inf

    def _groups(self, stars: pd.DataFrame, alike: Groups, grid: Grid) -> tuple[Array, dict[str, tuple]]:
        """Each star's group, and the sum's coordinates. One rate and one V serve all the stars of a group."""
        coords = axis_coordinates(grid.nodes)
        cells = [alike.group]
        if "instellation" in grid.nodes:
            log_period = np.log(_periods_at(stars, np.ones(1))[:, 0])
            cells.append(log_period // _LOG_PERIOD_STEP)
        distinct, group, size = np.unique(np.column_stack(cells), axis=0, return_inverse=True, return_counts=True)
        # Groups that differ only in period get the same stellar values, and so can be added once V is applied.
        coords |= {column: ("group", own[distinct[:, 0].astype(int)]) for column, own in alike.values.items()}
        if "instellation" in grid.nodes:
            at_earth_flux = np.exp(np.bincount(group, log_period) / size)
            # Kepler's third law, with the flux falling as the distance squared.
            period = at_earth_flux * grid.nodes["instellation"][:, None] ** -0.75
            coords["period"] = (("instellation", "group"), np.minimum(period, self.longest_period), {"units": "d"})
        return group, coords


def _check_grid(stars: pd.DataFrame | None, grid: Grid) -> None:
    if list(grid.nodes) not in (["period", "radius"], ["instellation", "radius"]):
        raise InputError(f"A transit survey has the axes period or instellation, and radius; got {list(grid.nodes)}.")
    if "instellation" in grid.nodes and (stars is None or "teff" not in stars or not (stars["teff"] > 0).all()):
        raise InputError("This fit needs a positive teff for every star. Add it, or select stars that have it.")


def _periods_at(stars: pd.DataFrame, flux: Array) -> Array:
    """Each star's periods (d) at these instellations, shape (stars, fluxes)."""
    return period_at_instellation(stars, np.broadcast_to(flux, (len(stars), len(flux))))


def _ranges(values: pd.Series, samples: pd.DataFrame) -> list[list[float]]:
    """The least and greatest value in each sample."""
    return [[float(values[members].min()), float(values[members].max())] for _, members in samples.items()]


def _sum_block(
    stars: pd.DataFrame,
    membership: Array,
    group: Array,
    groups: int,
    nodes: Mapping[str, Array],
    mission: Mission,
    noise: NoiseSource | None,
    held_beyond: float,
    zero_beyond: float,
    eccentricity: Eccentricity | None,
) -> xr.Dataset:
    """One block's detections, shape (sample, orbit, radius, group, mes). `membership` is (stars, samples)."""
    period = nodes["period"] if "period" in nodes else _periods_at(stars, nodes["instellation"])
    # Stars that are in the same samples are summed together, so that one pass serves every sample.
    patterns, pattern = np.unique(membership, axis=0, return_inverse=True)
    by_pattern = sum_stars(
        stars,
        period,
        nodes["radius"],
        mission,
        noise,
        group=pattern * groups + group,
        groups=len(patterns) * groups,
        held_beyond=held_beyond,
        zero_beyond=zero_beyond,
        eccentricity=eccentricity,
    )
    by_pattern = by_pattern.reshape(len(patterns), groups, *by_pattern.shape[1:])
    by_sample = np.tensordot(patterns.T.astype(float), by_pattern, axes=1)
    detections = np.moveaxis(by_sample, 1, 3).astype(np.float32 if groups > 1 else float)
    return xr.Dataset({"detections": (("sample", *nodes, "group", "mes"), detections)})


def _added_in_branches(name: str, parts: list[Step]) -> list[Step]:
    """The top of a tree of sums, so that no task holds many blocks. A large survey's are stored, to resume from."""
    level = 0
    while len(parts) > _ADDED_AT_ONCE:
        stored = len(parts) > 4 * _ADDED_AT_ONCE
        branches = [parts[first : first + _ADDED_AT_ONCE] for first in range(0, len(parts), _ADDED_AT_ONCE)]
        parts = [
            Step(path("work", "stars", name, f"{level}-{number}"), _added, *branch, stored=stored)
            for number, branch in enumerate(branches)
        ]
        level += 1
    return parts


def _added(*parts: xr.Dataset) -> xr.Dataset:
    return parts[0].copy(data={"detections": sum(part["detections"].to_numpy() for part in parts)})


def _with_star_tables(total: xr.Dataset, shared: xr.Dataset, membership: Array, *blocks: xr.Dataset) -> xr.Dataset:
    """The sum together with the tables of every star, and which samples each is in."""
    by_star = xr.concat(blocks, "star").assign(is_in_sample=(("star", "sample"), membership))
    return total.assign({**by_star.variables, **shared.variables})


def _labelled_sum(coords: dict[str, tuple], attrs: dict[str, dict], *parts: xr.Dataset) -> xr.Dataset:
    """The whole sum with its coordinates, to be stored in chunks of a few orbits."""
    total = _added(*parts).assign_coords(coords)
    if not any("group" in coordinate.dims for coordinate in total.coords.values()):
        total = total.isel(group=0)
    detections = total["detections"]
    detections.attrs = {
        "units": "stars",
        "long_name": "summed completeness by MES node, before vetting",
        **attrs,
    }
    detections.encoding = {"chunks": (1, 16, *detections.shape[2:])}
    return total
