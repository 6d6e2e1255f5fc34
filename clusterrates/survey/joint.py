"""Several surveys of one population, as one.

Independent Poisson processes add. So the joint likelihood is that of all the candidates, with the completeness summed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Points, Region, describe, in_region, overlap
from clusterrates.completeness.grid import Grid, domain_grid
from clusterrates.completeness.source import ROUNDING
from clusterrates.config.domain import Domain
from clusterrates.errors import InputError
from clusterrates.steps import Step, evaluate, path
from clusterrates.survey.survey import Survey
from clusterrates.tables.stars import ids_as_text


class JointSurvey(Survey):
    """Surveys by name, which share no star. Its candidates have a column `survey`; its settings are the first's."""

    def __init__(self, parts: Mapping[str, Survey]) -> None:
        self._parts = dict(parts)
        first = next(iter(parts.values()))
        self.candidates = stacked({name: part.candidates for name, part in parts.items()})
        star_tables = {name: part.stars for name, part in parts.items() if part.stars is not None}
        self.stars = stacked(star_tables) if len(star_tables) == len(parts) else None
        self.vetting = None
        self.label = ()
        self.settings = first.settings
        if any(part.domain != first.domain for part in parts.values()):
            spanned = _spanning([part.domain for part in parts.values() if part.domain.keys() == first.domain.keys()])
            self.settings = first.settings.model_copy(update={"domain": Domain.of(spanned)})

    @property
    def parts(self) -> Mapping[str, Survey]:
        """The single surveys, by name."""
        return self._parts

    @property
    def coverage(self) -> Region:
        """The least region that holds every part's, on the axes that they all have."""
        return _spanning([part.coverage for part in self.parts.values()])

    @cached_property
    def completeness(self) -> xr.DataArray:
        """The chance of finding a planet, summed over all the surveys' stars, on a grid over `domain`."""
        (tabulated,) = evaluate([self.tabulate(domain_grid(self.domain, self.settings.domain))])
        return tabulated.summed_completeness()

    def select(self, **cuts: Any) -> JointSurvey:
        """Every part's stars with low <= value < high."""
        return JointSurvey({name: part.select(**cuts) for name, part in self.parts.items()})

    def extrapolated(self, how: str, beyond: float | None = None) -> JointSurvey:
        """Every part, extrapolated."""
        return JointSurvey({name: part.extrapolated(how, beyond) for name, part in self.parts.items()})

    def with_effects(self, **sections: Any) -> JointSurvey:
        """Every part, with these effects."""
        return JointSurvey({name: part.with_effects(**sections) for name, part in self.parts.items()})

    def with_stated_errors(self, rng: np.random.Generator) -> Self:
        """Every part, with draws of its given vetting parameters."""
        return self._replace(_parts={name: part.with_stated_errors(rng) for name, part in self.parts.items()})

    def check_covers(self, domain: Region) -> None:
        """Raise InputError unless each part reaches into the domain, and together they reach its every limit."""
        for name, part in self.parts.items():
            part.source.check_axes(domain)
            searched = overlap(domain, part.coverage)
            if searched is None:
                own = {axis: part.coverage[axis] for axis in domain}
                raise InputError(
                    f"{name!r} covers {describe(own)}, which is outside the domain. Leave that survey out."
                )
            part.check_covers(searched)
        for axis, (low, high) in domain.items():
            least, most = self.coverage[axis]
            if low < least * (1 - ROUNDING) or high > most * (1 + ROUNDING):
                raise InputError(f"Together the surveys cover {describe({axis: (least, most)})}. Narrow domain.{axis}.")

    def tabulate(self, grid: Grid) -> Step:
        """The step that gives the joint survey of the tabulated parts. Each finds nothing beyond its own coverage."""
        own_grids = {name: replace(grid, name=path(grid.name, name)) for name in self.parts}
        parts = {name: part.tabulate_partly(own_grids[name]) for name, part in self.parts.items()}
        return Step("survey", JointSurvey, parts, stored=False)

    @property
    def nodes(self) -> Points:
        """The two axes' coordinates, and the stellar values of one part's groups after another's."""
        return joined_nodes([part.nodes for part in self.parts.values()])

    def covered(self, domain: Region) -> Region:
        """The domain if the parts fill it. If they leave a corner empty, only the largest part's share of it."""
        regions = [part.covered(domain) for part in self.parts.values()]
        searched = [{axis: region[axis] for axis in domain} for region in regions]
        if _fill(searched, domain):
            return _spanning(regions)
        largest = max(searched, key=lambda region: np.prod([np.log(high / low) for low, high in region.values()]))
        return {**_spanning(regions), **largest}

    def completeness_draws(self, draws: Array | None = None) -> Array:
        """The parts' completeness together."""
        return joined_completeness([part.completeness_draws(draws) for part in self.parts.values()])

    def summary(self) -> tuple[str, pd.DataFrame]:
        """A title, and a column for each part."""
        columns = {name: part.summary()[1].iloc[:, 0] for name, part in self.parts.items()}
        return "Joint survey", pd.DataFrame(columns).fillna("")


def joined_nodes(parts: Sequence[Points]) -> Points:
    """The nodes of `joined_completeness`, given each part's on the same two axes."""
    orbit, size, *stellar = first = parts[0]
    groups = {column: np.concatenate([part[column] for part in parts]) for column in stellar}
    return {orbit: first[orbit], size: first[size], **groups}


def joined_completeness(parts: Sequence[Array]) -> Array:
    """Arrays (draws or 1, orbit, size) summed or, if they have a last axis of groups of stars, set side by side."""
    draws = max(map(len, parts))
    if len(parts) == 1:
        return parts[0]
    parts = [np.broadcast_to(part, (draws, *part.shape[1:])) for part in parts]
    return np.concatenate(parts, axis=3) if parts[0].ndim > 3 else np.sum(parts, axis=0)


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table's rows after another's, with a column `survey`. Ids of different kinds become text."""
    rows = pd.concat([table.assign(survey=name) for name, table in tables.items()], ignore_index=True)
    if "star_id" in rows and rows["star_id"].dtype.kind != "i":
        rows["star_id"] = ids_as_text(rows["star_id"])
    return rows


def _spanning(regions: Sequence[Region]) -> Region:
    shared = [axis for axis in regions[0] if all(axis in region for region in regions)]
    return {axis: (min(one[axis][0] for one in regions), max(one[axis][1] for one in regions)) for axis in shared}


def _fill(regions: Sequence[Region], domain: Region) -> bool:
    """Whether every point of the domain is in one of the regions."""
    edges = [np.unique([region[axis] for region in (*regions, domain)]) for axis in domain]
    middles = product(*([(low + high) / 2 for low, high in pairwise(own)] for own in edges))
    points = pd.DataFrame(middles, columns=list(domain))
    return bool(np.any([in_region(points, region) for region in regions], axis=0).all())
