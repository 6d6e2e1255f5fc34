"""What another survey would find of a fitted population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region, describe, in_region
from clusterrates.completeness.grid import domain_grid
from clusterrates.display import Summarized
from clusterrates.errors import InputError
from clusterrates.inference.figures.forecast import plot_forecast
from clusterrates.inference.observations import refined
from clusterrates.inference.resolution import needed_refinement
from clusterrates.inference.summaries import LEVELS
from clusterrates.populations.base import Population
from clusterrates.steps import evaluate
from clusterrates.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COUNT_BINS = 8
# Draws of the posterior whose density is kept on the whole grid, and the Poisson draws made of each.
_GRID_DRAWS = 400
_REPEATS = 25
_MOST_PLANETS = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Summarized):
    """The real planets that a survey would find in `domain`, at their true values. False candidates are not forecast.

    `expected` has draws (chain, draw) of their mean number, which is uncertain as the population and the survey's
    completeness are. `count` has draws of the number itself, with its Poisson scatter too. Both have the marks of a
    Fit's quantities. `cells` has some draws (first axis) of the mean number in the cell of each of the `nodes`.
    """

    domain: Region
    expected: xr.DataArray
    count: xr.DataArray
    nodes: Points
    cells: Array
    candidates: pd.DataFrame
    seed: int

    def distribution(self, axis: str, edges: Sequence[float] | None = None) -> pd.DataFrame:
        """The number found in each bin from `low` to `high` along an axis: its `mean`, `median` and intervals.

        If the survey has candidates, `observed` is their summed reliability.
        """
        if axis not in self.domain:
            raise InputError(f"expected the axis {' or '.join(self.domain)}, got {axis!r}")
        low, high = self.domain[axis]
        bounds = np.geomspace(low, high, COUNT_BINS + 1) if edges is None else np.asarray(edges, float)
        if len(bounds) < 2 or (np.diff(bounds) <= 0).any() or bounds[0] < low or bounds[-1] > high:
            raise InputError(f"expected increasing edges of {axis} from {low:g} to {high:g}, got {edges}")
        means = in_bins(self.cells, self.nodes, axis, bounds)
        counts = np.random.default_rng([self.seed, 1]).poisson(np.repeat(means, _REPEATS, axis=0))
        table = pd.DataFrame({"low": bounds[:-1], "high": bounds[1:], "mean": means.mean(axis=0)})
        for name, level in LEVELS.items():
            table[name] = np.quantile(counts, level, axis=0, method="inverted_cdf")
        if len(self.candidates):
            inside = self.candidates[in_region(self.candidates, self.domain)]
            table["observed"] = np.histogram(inside[axis], bounds, weights=inside["reliability"])[0]
        return table

    def catalogs(self, count: int = 1, seed: int | None = None) -> pd.DataFrame:
        """Synthetic catalogs, each from one draw of the posterior: a row for each planet, with its `catalog` from 0."""
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"expected a whole number of catalogs above 0, got {count!r}")
        if count * float(self.expected.mean()) > _MOST_PLANETS:
            raise InputError(f"{count:,} catalogs would hold over {_MOST_PLANETS:,} planets. Draw fewer at a time.")
        rng = np.random.default_rng([self.seed if seed is None else seed, 2])
        tables = []
        for number, draw in enumerate(np.resize(rng.permutation(len(self.cells)), count)):
            found = rng.poisson(self.cells[draw])
            index = [np.repeat(own, found[found > 0]) for own in np.nonzero(found)]
            planets = {}
            for position, (name, nodes) in enumerate(self.nodes.items()):
                if name in self.domain:
                    edges = cell_edges(nodes)
                    planets[name] = rng.uniform(edges[index[position]], edges[index[position] + 1])
                else:
                    planets[name] = nodes[index[-1]]
            tables.append(pd.DataFrame({"catalog": number, **planets}, pd.RangeIndex(found.sum())))
        return pd.concat(tables, ignore_index=True)

    def plot(self) -> Figure:
        """A figure of the number found, and of its distribution along each axis."""
        distributions = {axis: self.distribution(axis) for axis in self.domain}
        return plot_forecast(self.count.to_numpy().ravel(), distributions, self.summary()[0])

    def summary(self) -> tuple[str, pd.DataFrame]:
        """A title, and the number of planets with its intervals."""
        levels = {name: float(self.count.quantile(level, method="inverted_cdf")) for name, level in LEVELS.items()}
        facts = {
            "Planets found (median)": f"{levels['median']:,.0f}",
            "68% interval": f"{levels['lower_68']:,.0f} to {levels['upper_68']:,.0f}",
            "95% interval": f"{levels['lower_95']:,.0f} to {levels['upper_95']:,.0f}",
        }
        if self.count.attrs["is_upper_limit"]:
            facts = {"Planets found (95% upper limit)": f"{levels['upper_limit']:,.0f}"}
        notes = {"extrapolated": "extrapolated", "at_prior_limit": "depends on the prior"}
        if marked := [note for mark, note in notes.items() if self.count.attrs[mark]]:
            facts["Note"] = "; ".join(marked)
        return f"Forecast at {describe(self.domain)}", pd.DataFrame({"": facts})


def make_forecast(
    model: Population, vectors: Array, survey: Survey, domain: Region, marks: Mapping[str, Any], seed: int
) -> Forecast:
    """The forecast from a posterior's vectors (chain, draw, parameter). Each chain has its own draw of completeness."""
    if survey.is_diluted:
        raise InputError(
            "A forecast is of true radii, which companions hide. Use survey.with_effects(companions=False)."
        )
    survey.check_covers(domain)
    (tabulated,) = evaluate([survey.tabulate(domain_grid(domain, survey.settings.domain, model.stellar_columns))])
    refinement = needed_refinement(tabulated, model, vectors.reshape(-1, vectors.shape[-1]), (1, 1))
    chains, draws, _ = vectors.shape
    nodes, completeness = refined(tabulated.nodes, tabulated.completeness_draws(np.arange(chains)), refinement)

    means = model.expected_count(nodes, completeness)(vectors)
    if not (means < _MOST_PLANETS).all():
        raise InputError(f"The model gives over {_MOST_PLANETS:,} planets at {describe(domain)}. Narrow the domain.")
    coords = {"chain": np.arange(chains), "draw": np.arange(draws)}
    expected = xr.DataArray(means, coords, name="expected", attrs={**marks, "units": "planets"})
    count = expected.copy(data=np.random.default_rng([seed, 0]).poisson(means)).rename("count")
    some = vectors[:, np.linspace(0, draws - 1, max(1, _GRID_DRAWS // chains)).astype(int)]
    cells = expected_in_cells(model, some, nodes, completeness)
    return Forecast(domain, expected, count, nodes, cells, survey.candidates, seed)


def expected_in_cells(model: Population, vectors: Array, nodes: Points, completeness: Array) -> Array:
    """The mean number of detections about each node, shape (chains × draws, *grid), for completeness by chain."""
    cells = model.in_cells(vectors, nodes) * completeness[:, None]
    return cells.reshape(-1, *cells.shape[2:])


def in_bins(cells: Array, nodes: Points, axis: str, edges: Array) -> Array:
    """Numbers (draws, *grid) gathered in bins along one axis, shape (draws, bins)."""
    position = list(nodes).index(axis) + 1
    along_axis = np.moveaxis(cells, position, 1).reshape(len(cells), len(nodes[axis]), -1).sum(axis=2)
    running = np.cumulative_sum(along_axis, axis=1, include_initial=True)
    return np.diff([np.interp(edges, cell_edges(nodes[axis]), draw) for draw in running])
