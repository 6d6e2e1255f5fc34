"""Systems whose planets cluster in period and radius, and are stably spaced (after He, Ford & Ragozzine 2019)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import lambertw, ndtr

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.populations.field import SmoothMap
from clusterrates.populations.systems import Systems, Values
from clusterrates.sampling.parameters import Parameter

# No more would fit between the shortest and the longest periods that a transit search covers.
_MOST_PLANETS_PER_HOST = 20
_MOST_ECCENTRIC = 0.9
_MAP_DRAWS = 100
_PERIOD_NODES = 1024
# The normal scores at which each period's distribution of radii is tabulated.
SCORES = np.linspace(-4.5, 4.5, 145)


class MapDraw(NamedTuple):
    """One draw of the map, as its `total` of planets per star and its quantiles.

    `log_periods` is ln P at even steps of its distribution function, and `period_cells` the map's cell in each step.
    `log_radii` has ln r at SCORES for each of those cells.
    """

    total: float
    log_periods: Array
    period_cells: Array
    log_radii: Array


class ClusteredSystems(Systems):
    """Taken one by one, the planets follow a draw of the survey's map, times `rate_scale`.

    The other parameters say only how those planets are shared among the stars. `host_share` of them have at least one,
    and the number is otherwise Poisson. Within a system, the normal scores of the periods have the correlation
    `period_clustering`, and those of the radii `radius_clustering`. Neighbours are then set apart by about `period_gap`
    in ln P, and by at least `spacing` mutual Hill radii. Eccentricities and inclinations are Rayleigh, with the scales
    `eccentricity` and `inclination` or, in `hot_share` of the systems, `hot_inclination`.
    """

    title = "Clustered systems"
    needs_map = True
    parameters = (
        Parameter("host_share", 0, 1, 0.5, "share of stars"),
        Parameter("inclination", 0, 10, 2, "deg"),
        Parameter("hot_share", 0, 1, 0.3, "share of systems"),
        Parameter("hot_inclination", 10, 90, 40, "deg"),
        Parameter("eccentricity", 0, 0.15, 0.03),
        Parameter("period_clustering", 0, 1, 0.5),
        Parameter("radius_clustering", 0, 1, 0.5),
        Parameter("period_gap", 0, 2, 0.5),
        Parameter("spacing", 0, 15, 8, "mutual Hill radii"),
        Parameter("rate_scale", 0.3, 2.5, 1),
    )
    map_draws: Sequence[MapDraw] = ()

    def with_fixed(self, values: Mapping[str, float]) -> Self:
        """With no hot population, its inclination is not fitted either."""
        unused = {"hot_inclination": 0.0} if values.get("hot_share") == 0 else {}
        return super().with_fixed({**unused, **values})

    def parameters_in(self, region: Region) -> set[str]:
        """Only the scale changes the rates."""
        return {"rate_scale"} - self.fixed.keys()

    @property
    def parameters_of_hosts(self) -> set[str]:
        """Few hosts with many tilted planets can look like many hosts with flat systems."""
        return {"inclination", "hot_share", "rate_scale"} - self.fixed.keys()

    def share(self, theta: Values) -> float:
        """Every system has a planet in the domain."""
        return theta["host_share"]

    def shaped_by(self, fitted_map: SmoothMap, vectors: Array, detections: Array) -> Self:
        """Each draw is scaled to the same number of detections, or the error of that count would enter twice."""
        rates = np.exp(fitted_map.log_rates(vectors)) * self.areas(self.domain)
        rates *= (detections.mean() / detections)[:, None, None]
        # Evenly through their totals, so that a few draws have the spread of all.
        by_total = np.argsort(rates.sum(axis=(1, 2)))
        evenly = ((np.arange(_MAP_DRAWS) + 0.5) / _MAP_DRAWS * len(rates)).astype(int)
        model = self.with_prior_only(fitted_map.prior_only)
        model.map_draws = [self._tabulated(own) for own in rates[by_total[evenly]]]
        return model

    def draw(self, theta: Values, count: int, rng: np.random.Generator) -> dict[str, Any] | None:
        """None if there would be more hosts than planets."""
        # Importing numba takes time that only a fit should spend.
        from clusterrates.populations.clustered_orbits import place_planets

        shape = self.map_draws[int(rng.integers(len(self.map_draws)))]
        planets_per_host = theta["rate_scale"] * shape.total / theta["host_share"]
        if not 1 < planets_per_host < _MOST_PLANETS_PER_HOST:
            return None
        sizes = _sizes(planets_per_host, count, rng)
        system = np.repeat(np.arange(count), sizes)
        is_hot = rng.random(count) < theta["hot_share"]
        tilt_scale = np.where(is_hot, theta["hot_inclination"], theta["inclination"]).astype(np.float32)
        eccentricity = np.minimum(theta["eccentricity"] * _rayleigh(len(system), rng), _MOST_ECCENTRIC)
        log_period, log_radius = place_planets(sizes, eccentricity, theta, shape, rng)
        return {
            "system": system,
            "period": np.exp(log_period),
            "radius": np.exp(log_radius),
            "eccentricity": eccentricity,
            "inclination": tilt_scale[system] * _rayleigh(len(system), rng),
        }

    def _tabulated(self, rates: Array) -> MapDraw:
        """The tables for these planets per star, shape (period cells, radius cells)."""
        # Just inside the domain, so that rounding to single precision carries no planet out of it.
        period_edges, radius_edges = (np.log(edges) for edges in self.cell_edges.values())
        for edges in (period_edges, radius_edges):
            edges[[0, -1]] += (1e-5, -1e-5)
        below = np.pad(rates.cumsum(axis=1), [(0, 0), (1, 0)])
        shorter = np.pad(below[:, -1].cumsum(), (1, 0))
        steps = np.linspace(0, shorter[-1], _PERIOD_NODES + 1)
        cell = np.searchsorted(shorter[1:-1], (steps[1:] + steps[:-1]) / 2)
        shares = ndtr(SCORES)
        log_radius = np.array([np.interp(shares * own[-1], own, radius_edges) for own in below])
        return MapDraw(shorter[-1], np.interp(steps, shorter, period_edges), cell, log_radius.astype(np.float32))


def _sizes(mean: float, count: int, rng: np.random.Generator) -> Array:
    """Numbers of planets with this mean, from a Poisson distribution without its zeros. They come in rising order."""
    # The mean is λ / (1 − exp(−λ)).
    poisson_mean = max(mean + lambertw(-mean * np.exp(-mean)).real, 1e-9)
    sizes = np.arange(1, 3 * _MOST_PLANETS_PER_HOST)
    chances = np.cumprod(poisson_mean / sizes)
    return np.repeat(sizes, rng.multinomial(count, chances / chances.sum()))


def _rayleigh(count: int, rng: np.random.Generator) -> Array:
    """Draws with a scale of 1, in single precision."""
    return np.sqrt(-2 * np.log(1 - rng.random(count, np.float32)))
