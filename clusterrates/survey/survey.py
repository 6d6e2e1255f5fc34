"""A survey: what was found, how far each find can be trusted, and what could have been found."""

import warnings
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import ALL_STARS, Domain, FitSettings
from clusterrates.display import Summarized
from clusterrates.errors import InputError
from clusterrates.steps import Step, evaluate
from clusterrates.survey.axes import Points, Region, describe, in_region
from clusterrates.survey.completeness import CompletenessSource, TabulatedCompleteness
from clusterrates.survey.grid import Grid, domain_grid
from clusterrates.tables.candidates import read_candidates
from clusterrates.tables.cuts import passes
from clusterrates.tables.grids import read_grid
from clusterrates.tables.stars import read_star_properties
from clusterrates.vetting.fitted import Vetting


class Survey(Summarized):
    """Planet candidates with their reliability, and the completeness of the search that found them.

    `candidates` has one row each, with `period` (d), `radius` (Earth radii) and `reliability` (0 to 1). It is a
    DataFrame, an astropy Table or a path. `completeness` is a DataArray over `period` and `radius`, or a path: the
    chance that a planet transits, is detected and passes vetting, summed over the stars. If it has a dimension
    `star_id` too, it is each star's own chance, and a table of `stars` lets `select` choose among them.
    """

    candidates: pd.DataFrame
    stars: pd.DataFrame | None
    source: CompletenessSource
    # The fits of V, E and F, unless completeness and reliability came finished.
    vetting: Vetting | None
    # What a fit does unless it is told otherwise.
    settings: FitSettings
    # The catalog and score cut, for a survey from a config.
    label: tuple[str | float, ...]
    # Rows of the input tables that were left out: the table, the reason, how many, and a few of their ids.
    left_out: Sequence[tuple[str, str, int, str]] = ()

    def __init__(self, candidates: Any, completeness: Any, stars: Any = None) -> None:
        self.candidates = _complete_rows(read_candidates(candidates))
        self.stars = None if stars is None else read_star_properties(stars)
        self.source = TabulatedCompleteness(read_grid(completeness, self.candidates))
        self.vetting = None
        self.settings = FitSettings(domain=Domain.model_construct(None, **self.source.coverage))
        self.label = ()
        if "star_id" in self.source.table.dims:
            self.stars = _searched_stars(self.source.table["star_id"].to_numpy(), self.stars, self.candidates)

    @classmethod
    def from_source(
        cls,
        candidates: pd.DataFrame,
        source: CompletenessSource,
        *,
        stars: pd.DataFrame | None = None,
        vetting: Vetting | None = None,
        settings: FitSettings | None = None,
        label: tuple[str | float, ...] = (),
    ) -> Self:
        """A survey from parts that have been read and checked already."""
        survey = cls.__new__(cls)
        survey.candidates = candidates
        survey.stars = stars
        survey.source = source
        survey.vetting = vetting
        survey.settings = settings or FitSettings()
        survey.label = label
        return survey

    @property
    def domain(self) -> Region:
        """The region that is fitted unless another is asked for: the config's, or else the whole grid."""
        return self.settings.domain.region

    @cached_property
    def completeness(self) -> xr.DataArray:
        """The chance of finding a planet, summed over the stars, on its own grid or else one over `domain`."""
        if self.stars is None:
            return self.summed_completeness()
        (tabulated,) = evaluate([self.tabulate(domain_grid(self.domain, self.settings.domain))])
        return tabulated.summed_completeness()

    def select(self, **cuts: Any) -> Self:
        """The survey of the stars with low <= value < high, as in `select(teff=(3900, 5300))`.

        For a column of text, list the values. The candidates' reliability follows the chosen stars' own false alarms.
        """
        if self.stars is None:
            raise InputError("This survey has no table of stars to select from. Give `stars`, and a grid for each.")
        stars = self.stars[passes(self.stars, cuts, "select")].reset_index(drop=True)
        if stars.empty:
            raise InputError(f"select: no star has {cuts}. Widen the cuts.")
        source = self.source.of_stars(stars["star_id"])
        return self._replace(stars=stars, source=source).with_hosts(stars["star_id"].to_numpy())

    def with_hosts(self, star_ids: Array) -> Self:
        """The survey with only these stars' candidates and false alarms. Its completeness is left as it is."""
        if "star_id" not in self.candidates:
            raise InputError("The candidates have no column star_id, so stars cannot be selected. Add it.")
        candidates = self.candidates[self.candidates["star_id"].isin(star_ids)].reset_index(drop=True)
        if self.vetting is None:
            return self._replace(candidates=candidates)
        vetting = self.vetting.of_stars(star_ids)
        r_fa = vetting.false_alarm_reliability(candidates["period"].to_numpy(), candidates["mes"].to_numpy())[0]
        candidates = candidates.assign(false_alarm_reliability=r_fa, reliability=r_fa * (1 - candidates["fpp"]))
        return self._replace(candidates=candidates, vetting=vetting)

    def extrapolated(self, how: str, beyond: float | None = None) -> Self:
        """The survey with completeness held "constant", or set to "zero", beyond a period (d).

        It acts on fits in instellation, where hot stars' habitable zones lie beyond the periods that were searched.
        """
        return self._replace(source=self.source.extrapolated(how, beyond))

    def with_stated_errors(self, rng: np.random.Generator) -> Self:
        """The survey with draws of any vetting parameters that were given, from their stated errors."""
        return self._replace(vetting=self.vetting and self.vetting.with_stated_errors(rng))

    def check_covers(self, domain: Region) -> None:
        """Raise InputError if the vetting fits do not reach over a domain."""
        if self.vetting is not None:
            periods = self.source.periods(self.stars, domain_grid(domain, self.settings.domain))
            self.vetting.check_covers(periods, domain["radius"])

    def tabulate(self, grid: Grid) -> Step:
        """The step that gives this survey with its stars summed on a grid, which is all that a fit needs."""
        detections = self.source.detections(self.stars, grid)
        return Step("survey", tabulated_survey, self.candidates, detections, self.vetting, stored=False)

    @property
    def detections(self) -> xr.DataArray:
        """The sum over stars of a tabulated survey, before vetting."""
        assert isinstance(self.source, TabulatedCompleteness)
        return self.source.table

    @property
    def nodes(self) -> Points:
        """The coordinates of a tabulated survey's two axes, and then of its groups of stars."""
        axes = {str(name): self.detections[name].to_numpy() for name in self.detections.dims[:2]}
        return axes | _stellar_values(self.detections)[0]

    def completeness_draws(self, draws: Array | None = None) -> Array:
        """A tabulated survey's completeness, shape (draws, orbit, size[, group]), under these draws of V.

        With no draws, or no vetting, the first axis has length 1.
        """
        return self._point_completeness if draws is None else self._vetted_detections(draws)

    @cached_property
    def _point_completeness(self) -> Array:
        return self._vetted_detections(None)

    def _vetted_detections(self, draws: Array | None) -> Array:
        detections = self.detections
        if self.vetting is None:
            return _merged_groups(detections.to_numpy()[None], detections)
        # On a grid of instellation, the period at which V applies also depends on the group of stars.
        period = detections["period"].variable
        if "group" in detections.dims:
            period = period.set_dims({name: detections.sizes[name] for name in (detections.dims[0], "group")})
        passing = self.vetting.completeness(period.to_numpy()[..., None], detections["mes"].to_numpy(), draws)
        by_size = detections.transpose(*period.dims, "mes", detections.dims[1]).to_numpy()
        # The sum over MES, as one matrix product (draws × MES) (MES × size) for each period.
        summed = np.moveaxis(passing, 0, -2) @ by_size
        return _merged_groups(np.moveaxis(summed, (-2, -1), (0, 2)), detections)

    def summed_completeness(self) -> xr.DataArray:
        """A tabulated survey's completeness at the point estimate of V, in stars."""
        grid = self.detections
        values = self.completeness_draws()[0]
        dims = grid.dims[: values.ndim]
        coords = {name: (grid[name].dims, nodes, grid[name].attrs) for name, nodes in self.nodes.items()}
        return xr.DataArray(values, coords, dims, "summed_completeness", {"units": "stars"})

    def reliability_draws(self, candidates: pd.DataFrame, draws: Array | None = None) -> Array:
        """These candidates' reliability, shape (draws or 1, candidates), under these draws of E and F."""
        if self.vetting is None or draws is None:
            return candidates["reliability"].to_numpy(float)[None]
        r_fa = self.vetting.false_alarm_reliability(
            candidates["period"].to_numpy(), candidates["mes"].to_numpy(), draws
        )
        return r_fa * (1 - candidates["fpp"].to_numpy())

    def summary(self) -> tuple[str, pd.DataFrame]:
        """A title and a table of what the survey holds."""
        inside = self.candidates[in_region(self.candidates, self.domain)]
        facts = {
            "Stars": "not listed" if self.stars is None else f"{len(self.stars):,}",
            "Candidates": f"{len(self.candidates):,}",
            "Domain": describe(self.domain),
            "Candidates in the domain": f"{len(inside):,}",
            "Their summed reliability": f"{inside['reliability'].sum():,.1f}",
            "Completeness and reliability": "as given" if self.vetting is None else "from the fits of V, E and F",
        }
        if self.left_out:
            facts["Input rows left out"] = f"{sum(row[2] for row in self.left_out):,} (see left_out)"
        title = f"Survey {self.label[0]} at score cut {self.label[1]:g}" if self.label else "Survey"
        return title, pd.DataFrame({"": facts})

    def _replace(self, **changes: Any) -> Self:
        survey = copy(self)
        for cached in ("completeness", "_point_completeness"):
            vars(survey).pop(cached, None)
        vars(survey).update(changes)
        return survey


def tabulated_survey(
    candidates: pd.DataFrame,
    summed: xr.Dataset,
    vetting: Vetting | None,
    sample: str = ALL_STARS,
    star_ids: Array | None = None,
) -> Survey:
    """The survey of a sum over stars. One sum may hold several samples; `star_ids` lists a subsample's stars."""
    detections = summed["detections"]
    if "sample" in detections.dims:
        position = detections["sample"].to_numpy().tolist().index(sample)
        detections = detections.isel(sample=position, drop=True)
        ranges = detections.attrs.get("stellar_ranges", {})
        detections = detections.assign_attrs(stellar_ranges={name: ends[position] for name, ends in ranges.items()})
    survey = Survey.from_source(candidates, TabulatedCompleteness(detections), vetting=vetting)
    return survey if star_ids is None else survey.with_hosts(star_ids)


def _stellar_values(detections: xr.DataArray) -> tuple[dict[str, Array], Array]:
    """The distinct stellar values of the groups of stars, by column, and each group's position among them."""
    columns = [str(name) for name, values in detections.coords.items() if values.dims == ("group",)]
    by_group = np.reshape([detections[name] for name in columns], (len(columns), detections.sizes.get("group", 1)))
    distinct, position = np.unique(by_group, axis=1, return_inverse=True)
    return dict(zip(columns, distinct, strict=True)), position


def _merged_groups(completeness: Array, detections: xr.DataArray) -> Array:
    """Completeness (draws, orbit, size[, group]) with groups of the same stellar values added up."""
    if "group" not in detections.dims:
        return np.ascontiguousarray(completeness)
    values, position = _stellar_values(detections)
    merged = completeness @ (position[:, None] == np.unique(position)).astype(float)
    return merged if values else merged[..., 0]


def _complete_rows(candidates: pd.DataFrame) -> pd.DataFrame:
    blank = candidates[["period", "radius", "reliability"]].isna().any(axis=1)
    if blank.any():
        examples = ", ".join(map(str, candidates.loc[blank, "event_id"][:3]))
        message = f"{blank.sum()} candidates lack a period, radius or reliability, and are left out: {examples}"
        warnings.warn(message, stacklevel=3)
    return candidates[~blank].reset_index(drop=True)


def _searched_stars(gridded: Array, stars: pd.DataFrame | None, candidates: pd.DataFrame) -> pd.DataFrame:
    """The stars that have a grid. A star or host with none would be counted in one place and not in the other."""
    if stars is None:
        stars = pd.DataFrame({"star_id": gridded})
    if mismatched := set(gridded) ^ set(stars["star_id"]):
        raise InputError(
            f"{len(mismatched):,} star ids, such as {min(mismatched, key=str)}, are in only one of the grid and the "
            "table of stars. Give both for the same stars."
        )
    if strangers := set(candidates.get("star_id", ())) - set(gridded):
        raise InputError(
            f"{len(strangers):,} candidates' hosts, such as {min(strangers, key=str)}, have no grid. Add those stars, "
            "or remove their candidates."
        )
    return stars
