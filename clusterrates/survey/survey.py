"""A survey: what was found, how far each find can be trusted, and what could have been found."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, Points, Region, describe, in_region, overlap
from clusterrates.completeness import detections as summed
from clusterrates.completeness.grid import Grid, domain_grid
from clusterrates.completeness.source import CompletenessSource, Corrections
from clusterrates.completeness.tabulated import TabulatedCompleteness
from clusterrates.config.domain import Domain
from clusterrates.config.effects import Companions
from clusterrates.config.settings import ALL_STARS, FitSettings
from clusterrates.display import Summarized
from clusterrates.errors import InputError
from clusterrates.missions.registry import build_mission
from clusterrates.steps import Step, evaluate
from clusterrates.survey.axis_choice import checked_axes, shared_axes
from clusterrates.survey.covariates import check_covariate
from clusterrates.survey.reading import Tables, read_parts
from clusterrates.tables.cuts import passes
from clusterrates.tables.given import Given
from clusterrates.tables.stars import ids_as_text, with_hosts_columns
from clusterrates.vetting.fitted import Vetting


class Survey(Summarized):
    """Planet candidates with their reliability, and the completeness of the search that found them.

    Each table is a DataFrame, an astropy Table, a path, or a mapping with `path` and `columns` as in a config.

    Args:
        candidates: A row each, with the two axes (such as `period` and `radius`), `reliability` (0 to 1) unless all
            are planets, and their `star_id` if stars are to be selected. None for a search that is only planned.
        completeness: A DataArray over the two axes, or a table: the chance of finding a planet, summed over the stars.
            With a dimension `star_id` it is each star's own chance, and with `star_count` their mean.
        stars: A row each, with `star_id` and any properties.
        injections: In place of `completeness`, a row for each injected planet: `star_id`, the axes and `recovered`.
        mission: In place of `completeness`, a transit search of the `stars`: a name such as "k2", a mapping as in a
            config, or a Mission.
        star_count: How many stars a mean completeness is the mean of.
        axes: The two axes, if the tables leave doubt.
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
    # Of a tabulated survey: the companions that a fit to it must still allow for.
    companions: Companions | None = None
    # Of a survey that is tabulated on a grid that keeps its stars: the tables of `transit.star_tables`.
    star_tables: xr.Dataset | None = None
    # Rows of the input tables that were left out: the table, the reason, how many, and a few of their ids.
    left_out: Sequence[tuple[str, str, int, str]] = ()

    def __init__(
        self,
        candidates: Any = None,
        completeness: Any = None,
        stars: Any = None,
        *,
        injections: Any = None,
        mission: Any = None,
        star_count: int | None = None,
        axes: Sequence[str] | None = None,
    ) -> None:
        if sum(search is not None for search in (completeness, injections, mission)) != 1:
            raise InputError("A Survey needs one of completeness, injections and mission.")
        if star_count is not None and not (isinstance(star_count, Integral) and star_count > 0):
            raise InputError(f"expected a whole number above 0 for star_count, got {star_count!r}")
        if star_count is not None and completeness is None:
            raise InputError("star_count is for a completeness grid that is a mean over the stars. Remove it.")
        tables = Tables(
            Given.of(candidates, "candidates"),
            Given.of(stars, "stars"),
            Given.of(completeness, "completeness"),
            star_count,
            Given.of(injections, "injections"),
            None if mission is None else build_mission(mission),
        )
        search = tables.completeness or tables.injections
        if axes is not None:
            axes = checked_axes(axes)
        else:
            axes = shared_axes(tables.candidates, search) if search else USUAL_AXES
        self.candidates, self.source, self.stars = read_parts(tables, axes, _keep_with_a_warning)
        self.source.check_axes(dict.fromkeys(axes[:2], (0, np.inf)))
        self.vetting = None
        self.settings = FitSettings(domain=Domain.of({axis: self.source.extent[axis] for axis in axes[:2]}))
        self.label = ()

    @classmethod
    def from_source(
        cls,
        candidates: pd.DataFrame,
        source: CompletenessSource,
        stars: pd.DataFrame | None = None,
        *,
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
        """The region that is fitted unless another is asked for: the config's, or else all that was searched."""
        return self.settings.domain.region

    @property
    def coverage(self) -> Region:
        """Where completeness is known, on each axis that it can be had on."""
        return self.source.coverage

    @cached_property
    def completeness(self) -> xr.DataArray:
        """The chance of finding a planet, summed over the stars, on its own grid or else one over `domain`."""
        if not self.source.has_each_star:
            return self.summed_completeness()
        (tabulated,) = evaluate([self.tabulate(domain_grid(self.domain, self.settings.domain))])
        return tabulated.summed_completeness()

    @property
    def parts(self) -> Mapping[str, Survey]:
        """The single surveys that this one joins, by name. Unless it is a joint one, that is only itself."""
        return {"": self}

    @property
    def is_all_planets(self) -> bool:
        """Whether every reliability is 1, so that the correction changes nothing."""
        return all(part.vetting is None and part.candidates["reliability"].eq(1).all() for part in self.parts.values())

    @property
    def is_diluted(self) -> bool:
        """Whether unresolved companions are allowed for, so that no candidate's radius is taken at its word."""
        return any(part.companions or part.source.corrections.companions for part in self.parts.values())

    @property
    def is_exact(self) -> bool:
        """Whether every resample would be the same: all candidates are planets, and completeness has no error."""
        return self.is_all_planets and not any(part.source.has_sampling_error for part in self.parts.values())

    # Other surveys made from this one

    def select(self, **cuts: Any) -> Self:
        """The survey of the stars with low <= value < high, as in `select(teff=(3900, 5300))`.

        For a column of text, list the values. The candidates' reliability follows the chosen stars' own false alarms.
        A column that was measured differently for hosts is refused.
        """
        chosen = self.passing(cuts)
        self.check_covariates(list(cuts))
        return chosen

    def passing(self, cuts: Mapping[str, Any]) -> Self:
        """As `select`, for cuts that define the survey, and are not to be compared with others."""
        if self.stars is None:
            raise InputError("This survey has no table of stars to select from. Give `stars`, and a grid for each.")
        is_chosen = passes(self.stars, cuts, "select")
        if not is_chosen.any():
            raise InputError(f"select: no star has {cuts}. Widen the cuts.")
        return self.of_stars(is_chosen.to_numpy())

    def of_stars(self, is_chosen: Array) -> Self:
        """The survey of those rows of `stars` that are chosen."""
        assert self.stars is not None
        stars = self.stars[is_chosen].reset_index(drop=True)
        source = self.source.of_stars(stars["star_id"])
        return self._replace(stars=stars, source=source).with_hosts(stars["star_id"].to_numpy())

    def with_hosts(self, star_ids: Array) -> Self:
        """The survey with only these stars' candidates and false alarms. Its completeness is left as it is."""
        if self.candidates.empty and self.vetting is None:
            return self
        if "star_id" not in self.candidates:
            raise InputError("The candidates have no column star_id, so stars cannot be selected. Add it.")
        is_hosted = ids_as_text(self.candidates["star_id"]).isin(ids_as_text(pd.Index(star_ids)))
        candidates = self.candidates[is_hosted].reset_index(drop=True)
        if self.vetting is None:
            return self._replace(candidates=candidates)
        vetting = self.vetting.of_stars(star_ids)
        r_fa = vetting.false_alarm_reliability(candidates["period"].to_numpy(), candidates["mes"].to_numpy())[0]
        candidates = candidates.assign(false_alarm_reliability=r_fa, reliability=r_fa * (1 - candidates["fpp"]))
        return self._replace(candidates=candidates, vetting=vetting)

    def extrapolated(self, how: str, beyond: float | None = None) -> Self:
        """The survey with completeness "modelled", held "constant", or set to "zero" beyond a period (d).

        It acts on fits in instellation, where hot stars' habitable zones lie beyond the periods that were searched.
        """
        return self._replace(source=self.source.extrapolated(how, beyond))

    def with_effects(self, **sections: Any) -> Self:
        """The transit survey with these sections of a config: `orbits`, `companions` and `detection_order`.

        For example, `with_effects(orbits={"eccentricity": {"rayleigh": 0.05}}, companions=True)`. False turns one off.
        """
        return self._replace(source=self.source.with_effects(sections))

    def with_stated_errors(self, rng: np.random.Generator) -> Self:
        """The survey with draws of any vetting parameters that were given, from their stated errors."""
        return self._replace(vetting=self.vetting and self.vetting.with_stated_errors(rng))

    # From any survey to one that is tabulated on the grid of a fit

    def check_covers(self, domain: Region) -> None:
        """Raise InputError if the candidates, the completeness or the vetting fits do not reach over a domain."""
        self.source.check_covers(domain)
        for axis in domain:
            if axis not in self.candidates or self.candidates[axis].hasnans:
                raise InputError(f"The fit needs every candidate's {axis}. Add the values, or remove those rows.")
        if self.vetting is not None:
            periods = self.source.periods(self.stars, domain_grid(domain, self.settings.domain))
            self.vetting.check_covers(periods, domain["radius"])

    def check_covariates(self, columns: Sequence[str]) -> None:
        """Raise InputError if one of these stellar columns was measured differently for the candidates' hosts."""
        for part, column in product(self.parts.values(), columns):
            if part.stars is not None:
                check_covariate(part.stars, part.candidates, column)

    def check_has_systems(self) -> None:
        """Raise InputError unless each candidate is linked to a star, whose own detection is known."""
        if len(self.parts) > 1:
            raise InputError("Systems cannot be fitted to a joint survey. Fit them to each of its parts.")
        self.source.check_keeps_stars(self.stars)
        assert self.stars is not None
        ids = ids_as_text(self.candidates.reindex(columns=["star_id"])["star_id"])
        unlinked = self.candidates["event_id"][~ids.isin(ids_as_text(self.stars["star_id"]))]
        if len(unlinked):
            raise InputError(
                f"Systems need each candidate's star, and {len(unlinked):,} candidates, such as {unlinked.iloc[0]}, "
                "have no star_id that is in the table of stars. Add it."
            )

    def tabulate(self, grid: Grid) -> Step:
        """The step that gives this survey with its stars summed on a grid, which is all that a fit needs."""
        detections = self.source.detections(self.stars, grid)
        candidates = with_hosts_columns(self.candidates, self.stars, grid.stellar_columns)
        parts = (candidates, detections, self.vetting, self.source.corrections)
        return Step("survey", tabulated_survey, *parts, stored=False)

    def tabulate_partly(self, grid: Grid) -> Step:
        """As `tabulate`, for a survey that may cover only a part of the window. It finds nothing in the rest."""
        limits = summed.limits_inside(self.coverage, grid.window)
        if not limits:
            return self.tabulate(grid)
        searched = overlap(grid.window, limits)
        assert searched
        clipped = {axis: np.clip(nodes, *limits.get(axis, (0, np.inf))) for axis, nodes in grid.nodes.items()}
        detections = self.source.detections(self.stars, replace(grid, window=searched, nodes=clipped))
        inside = Step("searched part", summed.zero_outside, detections, dict(grid.nodes), limits, stored=False)
        candidates = self.candidates[in_region(self.candidates, limits)].reset_index(drop=True)
        candidates = with_hosts_columns(candidates, self.stars, grid.stellar_columns)
        return Step("survey", tabulated_survey, candidates, inside, self.vetting, self.source.corrections, stored=False)

    # A tabulated survey

    @property
    def detections(self) -> xr.DataArray:
        """The sum over stars, before vetting."""
        assert isinstance(self.source, TabulatedCompleteness)
        return self.source.table

    @property
    def nodes(self) -> Points:
        """The coordinates of the two axes, and then the values of any stellar columns in each group of stars."""
        return summed.nodes_of(self.detections)

    def covered(self, domain: Region) -> Region:
        """The part of a domain that was searched, and the range of each stellar column."""
        attrs = self.detections.attrs
        return {**(overlap(domain, attrs.get("searched", {})) or domain), **attrs.get("stellar_ranges", {})}

    def completeness_draws(self, draws: Array | None = None) -> Array:
        """Completeness, shape (draws, orbit, size[, group]), under these draws of V or of its own sampling error.

        With no draws, or nothing to draw, the first axis has length 1.
        """
        return self._point_completeness if draws is None else summed.completeness(self.detections, self.vetting, draws)

    @cached_property
    def _point_completeness(self) -> Array:
        return summed.completeness(self.detections, self.vetting, None)

    def summed_completeness(self) -> xr.DataArray:
        """The point estimate of completeness, in stars."""
        values = self.completeness_draws()[0]
        return summed.labelled(values, self.nodes)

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
            "Completeness": self.source.name,
            "Reliability": "as given" if self.vetting is None else "from the fits of E and F",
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
    total: xr.Dataset,
    vetting: Vetting | None,
    corrections: Corrections,
    sample: str = ALL_STARS,
    star_ids: Array | None = None,
) -> Survey:
    """The survey of a sum over stars. One sum may hold several samples; `star_ids` lists a subsample's stars."""
    source = TabulatedCompleteness(summed.of_sample(total["detections"], sample))
    settings = FitSettings(domain=Domain.of(source.extent))
    survey = Survey.from_source(candidates, source, vetting=vetting, settings=settings)
    if star_ids is not None:
        survey = survey.with_hosts(star_ids)
    if corrections.order_loss:
        survey.source = TabulatedCompleteness(corrections.order_loss.applied(source.table, survey.candidates))
    survey.companions = corrections.companions
    if "is_in_sample" in total:
        is_chosen = total["is_in_sample"].sel(sample=sample).to_numpy()
        tables = total.drop_dims(["sample", *source.table.dims[:2]])
        survey.star_tables = tables if is_chosen.all() else tables.isel(star=is_chosen)
    return survey


def _keep_with_a_warning(table: pd.DataFrame, wanted: pd.Series, name: str, reason: str) -> pd.DataFrame:
    if not wanted.all():
        examples = ", ".join(map(str, table[~wanted].iloc[:3, 0]))
        warnings.warn(f"{name}: {(~wanted).sum()} rows are left out ({reason}), such as {examples}", stacklevel=5)
    return table[wanted].reset_index(drop=True)
