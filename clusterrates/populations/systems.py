"""The interface of a model of whole planetary systems, which is known only by the systems that it draws."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from clusterrates.arrays import Array
from clusterrates.axes import USUAL_AXES, Region
from clusterrates.errors import InputError
from clusterrates.populations.base import Population, Quantity
from clusterrates.populations.cells import cell_of
from clusterrates.populations.field import SmoothMap
from clusterrates.populations.in_cells import InCells

# One value of each parameter, by name.
Values = Mapping[str, float]
# What every model of systems reports. Only a model that knows what it does may have a parameter of such a name.
DERIVED = ("host_share", "F0", "planets_per_host")
# Enough for F0 and the host share to 0.5%.
_CENSUS_SYSTEMS = 20_000
# The least value of each of a planet's numbers, and what they must stay below.
_ALLOWED = {"period": (0, np.inf), "radius": (0, np.inf), "eccentricity": (0, 1), "inclination": (0, np.inf)}


class Planets(NamedTuple):
    """One value for each planet, in the order of `system`, which numbers the systems from 0.

    `period` is in days, `radius` in Earth radii, and `inclination` in degrees from the system's own plane.
    """

    system: Array
    period: Array
    radius: Array
    eccentricity: Array
    inclination: Array


class Systems(InCells):
    """A generator of planetary systems. A model needs only `parameters` and `draw`.

    Its rates are counted from the systems that it draws. A posterior's vectors therefore end with a `census`.
    """

    has_totals = False
    usual_method = "abc"
    # Whether it is to be given the survey's smooth map, through `shaped_by`.
    needs_map = False

    def __init__(self, domain: Region, **edges: Sequence[float]) -> None:
        if tuple(domain) != USUAL_AXES:
            raise InputError(f"systems are fitted in period and radius, and the domain has {' and '.join(domain)}.")
        super().__init__(domain, **edges)
        self.map = SmoothMap(domain, **edges)

    def draw(self, theta: Values, count: int, rng: np.random.Generator) -> Mapping[str, Any] | None:
        """The planets of `count` independent systems, as a DataFrame or a dict of arrays with the fields of `Planets`.

        `eccentricity` and `inclination` default to 0, and a system may be empty. None says that no population has these
        parameters. All random numbers must come from `rng`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define draw(theta, count, rng)")

    def share(self, theta: Values) -> float:
        """The share of stars that have a system: the parameter `system_share`, or else all."""
        return theta.get("system_share", 1.0)

    @property
    def parameters_of_hosts(self) -> set[str]:
        """The parameters that bear on the host share. If one of them is vague, the prior partly sets that share."""
        return self.parameters_in(self.domain)

    def shaped_by(self, fitted_map: SmoothMap, vectors: Array, detections: Array) -> Self:
        """The model, given draws (n, parameters) of the survey's map and the number of detections that each expects."""
        return self

    def for_method(self, method: str) -> Population:
        """Systems have no likelihood. The Poisson method fits the map, which takes their planets one by one."""
        return self if method == "abc" else self.map

    @property
    def systems(self) -> Systems:
        """The generator itself."""
        return self

    def values(self, vector: Array) -> dict[str, float]:
        """One parameter vector by name, with the fixed values."""
        return {name: float(value) for name, value in self.named(vector).items()}

    def planets(self, theta: Values, count: int, rng: np.random.Generator) -> Planets | None:
        """Those planets of `draw` that are in the domain, once they have been checked."""
        drawn = self.draw(theta, count, rng)
        if drawn is None:
            return None
        planets = _checked(drawn, count, self.title)
        (shortest, longest), (smallest, largest) = self.domain.values()
        inside = (planets.period >= shortest) & (planets.period <= longest)
        inside &= (planets.radius >= smallest) & (planets.radius <= largest)
        return planets if inside.all() else Planets(*(values[inside] for values in planets))

    def census(self, theta: Values, rng: np.random.Generator) -> Array | None:
        """The share of stars with a planet in the domain, and then ln λ in each cell: shape (1 + cells,)."""
        planets = self.planets(theta, _CENSUS_SYSTEMS, rng)
        if planets is None:
            return None
        per_system = self.share(theta) / _CENSUS_SYSTEMS
        row, column = (
            cell_of(self.cell_edges["period"], planets.period),
            cell_of(self.cell_edges["radius"], planets.radius),
        )
        counts = np.bincount(row * self.shape[1] + column, minlength=self.cells)
        with np.errstate(divide="ignore"):
            log_rates = np.log(per_system * counts / self.areas(self.domain).ravel())
        return np.concatenate([[per_system * np.count_nonzero(np.bincount(planets.system))], log_rates])

    def quantities(self, vectors: Array, boxes: Mapping[str, Region]) -> dict[str, Quantity]:
        """DERIVED, then the parameters and the rate in each box."""
        every = super().quantities(vectors, boxes)
        # One cell's count is too noisy to quote.
        every.pop("Gamma_earth", None)
        host_share = every["host_share"].values if "host_share" in every else vectors[..., len(self.parameters)]
        derived = {
            "host_share": Quantity(host_share, "share of stars"),
            "F0": every["F0"],
            "planets_per_host": Quantity(every["F0"].values / host_share, "planets per host"),
        }
        return derived | {name: own for name, own in every.items() if name not in derived}


def _checked(drawn: Mapping[str, Any], count: int, title: str) -> Planets:
    """A generator's planets as arrays in single precision, sorted by system. An InputError names what is wrong."""
    source = f"{title}.draw"
    names = set(drawn.keys()) if hasattr(drawn, "keys") else set()
    if not {"system", "period", "radius"} <= names <= set(Planets._fields):
        raise InputError(
            f"{source} must give a table with system, period and radius, and perhaps eccentricity and inclination; "
            f"got {sorted(map(str, names)) or type(drawn).__name__}."
        )
    system = np.asarray(drawn["system"])
    if system.ndim != 1 or (
        len(system) and (system.dtype.kind not in "iu" or not 0 <= system.min() <= system.max() < count)
    ):
        raise InputError(f"{source}: `system` must number the {count:,} systems that were asked for, from 0.")

    columns = []
    for name, (low, high) in _ALLOWED.items():
        values = np.asarray(drawn[name] if name in names else 0, np.float32)
        if values.shape not in ((), system.shape):
            raise InputError(f"{source}: expected one {name} for each of {len(system):,} planets, got {values.shape}.")
        if values.size and not low <= values.min() <= values.max() < high:
            wrong = values[~((values >= low) & (values < high))].flat[0]
            raise InputError(f"{source}: expected {name} from {low:g} to below {high:g}, got {wrong:g}.")
        columns.append(values if values.ndim else np.full(len(system), values))

    planets = Planets(system.astype(np.intp, copy=False), *columns)
    if (system[1:] < system[:-1]).any():
        order = np.argsort(system, kind="stable")
        return Planets(*(values[order] for values in planets))
    return planets
