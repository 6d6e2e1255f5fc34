"""A Fit: a model's posterior given a survey, which answers for any box after the fact."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Region, axis_named, checked_region, describe, overlap
from clusterrates.display import Summarized
from clusterrates.errors import InputError
from clusterrates.inference.agreement import Agreement, agreement_table
from clusterrates.inference.check import CHECK, Check
from clusterrates.inference.forecast import Forecast, make_forecast
from clusterrates.inference.posterior import LEAST_WEIGHT, marks, rests_on_prior, vectors_of
from clusterrates.inference.summaries import LEVELS, REFERENCE_STAR, summarize
from clusterrates.inference.systems.architectures import SYSTEMS, Architectures
from clusterrates.populations.base import RATE_UNIT, Population, Quantity
from clusterrates.populations.quadrature import gauss_legendre
from clusterrates.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVE_NODES = 120
_CURVE_DRAWS = 400
_PANELS_ACROSS = 16
_MAP_CELLS = 60
_MAP_DRAWS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Summarized):
    """`posterior` has draws (chain, draw) of each parameter and rate, and `survey` is the survey on the fit's grid.

    The attributes of a quantity say whether it is `extrapolated` beyond the data, `at_prior_limit` (the prior
    partly sets it), or `is_upper_limit` (no candidate stands behind it, so quote its 95th percentile).
    """

    model: Population
    posterior: xr.Dataset
    survey: Survey | None
    reliability: bool
    method: str

    @property
    def domain(self) -> Region:
        """The fitted limits by axis."""
        return self.model.domain

    def rate(self, **limits: Any) -> xr.DataArray:
        """Draws (chain, draw) of the planets per star in a box, as in `rate(period=(50, 100), radius=(1, 2))`.

        An axis that is left out spans the domain. For a model that depends on the star, give its values, such as
        `teff=5200`; they default to the Sun's.
        """
        star = self._star(limits)
        box = {**self.domain, **checked_region({axis: limits[axis] for axis in limits if axis not in star}, "rate")}
        with np.errstate(all="ignore"):
            values = self.model.integral(vectors_of(self.posterior), box, star)
        region = box | {column: (value, value) for column, value in star.items()}
        attrs = self._marks("rate", Quantity(values, RATE_UNIT, region))
        return xr.DataArray(values, self._draw_coords, ("chain", "draw"), "rate", attrs)

    def density(self, **point: Any) -> xr.DataArray:
        """Draws of the planets per star per unit natural logarithm of each axis: `density(period=365.25, radius=1)`.

        An axis may be given a list of values, which becomes a dimension after (chain, draw).
        """
        star = self._star(point)
        nodes = {axis: _positive_values(point, axis) for axis in self.domain}
        with np.errstate(all="ignore"):
            per_unit = self.model.on_grid(vectors_of(self.posterior), nodes | _as_nodes(star))
        values = per_unit.reshape(per_unit.shape[:4]) * np.outer(*nodes.values())
        region = {axis: (x.min(), x.max()) for axis, x in (nodes | _as_nodes(star)).items()}
        unit = RATE_UNIT + "".join(f" per ln {axis}" for axis in self.domain)
        attrs = self._marks("density", Quantity(values, unit, region))
        draws = xr.DataArray(values, self._draw_coords | nodes, ("chain", "draw", *nodes), "density", attrs)
        return draws.squeeze([axis for axis in nodes if np.ndim(point[axis]) == 0])

    def distribution(self, axis: str, **star: float) -> xr.DataArray:
        """Some draws (draw, axis) of the planets per star per unit logarithm of one axis, over the other's domain."""
        if axis not in self.domain:
            raise InputError(f"expected the axis {' or '.join(self.domain)}, got {axis!r}")
        (other,) = set(self.domain) - {axis}
        x = np.geomspace(*self.domain[axis], _CURVE_NODES)
        even = np.geomspace(*self.domain[other], _PANELS_ACROSS + 1)
        panels = np.log(self.model.field.cell_edges[other] if self.model.field else even)
        across, weights = (values.ravel() for values in gauss_legendre(panels))
        points = {axis: x[:, None], other: across, **self._star(star)}
        per_unit = self.model.at_points(vectors_of(self.posterior, _CURVE_DRAWS), points) @ weights
        coords = {axis: (axis, x, {"units": axis_named(axis).unit})}
        attrs = {"units": f"{RATE_UNIT} per ln {axis}"}
        return xr.DataArray((per_unit * x).reshape(-1, len(x)), coords, ("draw", axis), "distribution", attrs)

    def rates_along(self, column: str, values: Array) -> xr.DataArray:
        """Draws (draw, column) of the planets per star in the domain, at each of these values of a stellar column."""
        star = self._star({column: 0.0})
        rates = self.model.integrals_along(vectors_of(self.posterior), self.domain, star, column, np.asarray(values))
        return xr.DataArray(
            rates.reshape(-1, len(values)), {column: values}, ("draw", column), "rate", {"units": RATE_UNIT}
        )

    def thinned(self, draws: int) -> Fit:
        """The fit with about so many of its draws, taken evenly from every chain. It answers many questions faster."""
        each = np.unique(
            np.linspace(0, self.posterior.sizes["draw"] - 1, max(1, draws // self.posterior.sizes["chain"])).astype(int)
        )
        return replace(self, posterior=self.posterior.isel(draw=each))

    def predict(self, survey: Survey, *, domain: Mapping[str, Any] | None = None, seed: int = 1) -> Forecast:
        """What another survey would find of this population. Its own candidates, if it has any, are not used.

        `domain` defaults to as much of the fit's as that survey covers. An axis that it leaves out keeps that default.
        """
        if not isinstance(survey, Survey):
            raise InputError(f"expected a clusterrates.Survey, got {type(survey).__name__}")
        for part in survey.parts.values():
            part.source.check_axes(self.domain)
        limits = checked_region(domain or {}, "domain")
        self._star(limits)
        region = overlap(
            {**self.domain, **limits}, {axis: survey.coverage[axis] for axis in self.domain.keys() - limits.keys()}
        )
        if region is None:
            raise InputError(f"The survey covers none of the fit's domain, {describe(self.domain)}. Give `domain`.")
        marks = self._marks("count", Quantity(np.zeros(1), RATE_UNIT, region))
        return make_forecast(self.model, vectors_of(self.posterior), survey, region, marks, seed)

    def agreement(self, seed: int = 1) -> Agreement:
        """Whether the surveys of a joint fit could be samples of one population, whatever its shape."""
        if self.survey is None or len(self.survey.parts) < 2:
            raise InputError("Agreement is between the surveys of a joint fit, and this fit has only one at hand.")
        return Agreement(agreement_table(self.survey, self.domain, self.reliability, np.random.default_rng(seed)))

    @property
    def architectures(self) -> Architectures:
        """The observed and predicted multiplicities and ratios of a fit of systems, and a few drawn systems."""
        if SYSTEMS not in self.posterior.attrs:
            raise InputError('This fit takes planets one by one. Fit the model "systems", by the method "abc".')
        return Architectures.from_json(self.posterior.attrs[SYSTEMS])

    def check(self) -> Check | Architectures:
        """Whether the model could have given these candidates, by posterior predictive tests; and where it is off."""
        if SYSTEMS in self.posterior.attrs:
            return self.architectures
        if CHECK not in self.posterior.attrs:
            raise InputError("This fit was stored by a release that made no check. Run its config again.")
        return Check.from_json(self.posterior.attrs[CHECK])

    def rate_map(self, **star: float) -> xr.Dataset:
        """Planets per star per unit logarithm of each axis, over the domain: the `median`, `lower_68` and `upper_68`.

        `prior_only` marks where a map says nothing but its prior. A map's nodes are the centres of its own cells.
        """
        even = {axis: np.geomspace(*limits, _MAP_CELLS + 1) for axis, limits in self.domain.items()}
        edges = self.model.field.cell_edges if self.model.field else even
        nodes = {axis: np.sqrt(own[1:] * own[:-1]) for axis, own in edges.items()}
        draws = self.thinned(_MAP_DRAWS).density(**nodes, **star)
        levels = {name: LEVELS[name] for name in ("median", "lower_68", "upper_68")}
        quantiles = np.quantile(draws, list(levels.values()), axis=(0, 1))
        variables = {name: (tuple(nodes), own) for name, own in zip(levels, quantiles, strict=True)}
        variables["prior_only"] = (tuple(nodes), self.model.is_only_prior(nodes))
        coords = nodes | {f"{axis}_edges": own for axis, own in edges.items()}
        return xr.Dataset(variables, coords, {"units": draws.attrs["units"]})

    def plot(self, kind: str | None = None) -> Figure:
        """A figure: "map", "distributions", "valley", "trends", "corner", "check", "agreement", "systems" or "gallery".

        The last three are for a joint fit, and for systems. By default it holds the map and the distributions, and
        whichever of the others say most about this fit.
        """
        from clusterrates.inference.figures.layouts import fit_figure

        return fit_figure(self, kind)

    def summary(self) -> tuple[str, pd.DataFrame]:
        """A title, and each quantity's median and 68% interval, or its 95% upper limit."""
        rows = {}
        for row in summarize(self.posterior).itertuples():
            attrs = self.posterior[row.quantity].attrs
            estimate = f"{row.median:.4g} +{row.plus:.3g} -{row.minus:.3g}"
            notes = {"extrapolated": "extrapolated", "at_prior_limit": "depends on the prior"}
            rows[row.quantity] = {
                "estimate": f"< {row.upper_limit:.3g}" if attrs["is_upper_limit"] else estimate,
                "unit": attrs["units"],
                "note": "; ".join(note for mark, note in notes.items() if attrs[mark]),
            }
        title = f"{self.title}, at {describe(self.domain)}"
        if star := self.posterior.attrs.get(REFERENCE_STAR):
            title += f". F0 and box rates are for a star with {star}"
        if self.posterior.attrs.keys() & {CHECK, SYSTEMS}:
            check = self.check()
            title = f"{title}\n{check.verdict}" if check.passed else f"WARNING: {check.verdict}\n{title}"
        return title, pd.DataFrame.from_dict(rows, orient="index")

    @property
    def title(self) -> str:
        """The model, the method and the correction."""
        correction = "with" if self.reliability else "without"
        title = f"{self.model.title} by {self.method}"
        if self.posterior.attrs.get("is_quick_look"):
            title = f"Quick look (Gaussian errors, not for publication) at {title}"
        needs_none = self.survey is not None and self.survey.is_all_planets
        return title if needs_none else f"{title}, {correction} reliability correction"

    @property
    def _draw_coords(self) -> dict[str, Any]:
        return {name: self.posterior[name].to_numpy() for name in ("chain", "draw")}

    def _star(self, given: Mapping[str, Any]) -> dict[str, float]:
        """The values of the model's stellar columns, from a caller's keywords."""
        if unknown := given.keys() - set(self.model.axes):
            raise InputError(f"This model knows {', '.join(self.model.axes)}, and not {min(unknown)!r}.")
        star = {
            column: given.get(column, self.model.reference_star.get(column)) for column in self.model.stellar_columns
        }
        for column, value in star.items():
            if not isinstance(value, Real):
                raise InputError(f"expected one number for the star's {column}, got {value!r}")
        return {column: float(value) for column, value in star.items()}

    def _marks(self, name: str, quantity: Quantity) -> dict[str, Any]:
        attrs = self.posterior.attrs
        covered = {axis: attrs.get(f"{axis}_covered", self.domain.get(axis, (0, np.inf))) for axis in self.model.axes}
        involved = self.model.parameters_in(quantity.region or {})
        cut = [name for name in involved if self.posterior[name].attrs["at_prior_limit"]]
        rates = [self.posterior[name] for name in involved if self.posterior[name].attrs["units"] == RATE_UNIT]
        # A sum of bins that are all empty is a limit too.
        all_empty = bool(rates) and all(rate.attrs["is_upper_limit"] for rate in rates)
        is_from_prior = bool(cut) or rests_on_prior(self.model, vectors_of(self.posterior, _CURVE_DRAWS), quantity)
        weight = 0 if all_empty else attrs.get("summed_weight", LEAST_WEIGHT)
        return marks(name, quantity, covered, is_from_prior, weight)


def _positive_values(point: Mapping[str, Any], axis: str) -> Array:
    if axis not in point:
        raise InputError(f"density needs a value of {axis}")
    try:
        values = np.array(point[axis], float, ndmin=1)
    except TypeError, ValueError:
        values = np.full(1, np.nan)
    if hasattr(point[axis], "unit") or values.ndim != 1 or not (values > 0).all():
        raise InputError(f"expected {axis} as a plain positive number, or a list of them, got {point[axis]!r}")
    return values


def _as_nodes(star: Mapping[str, float]) -> dict[str, Array]:
    return {column: np.array([value]) for column, value in star.items()}
