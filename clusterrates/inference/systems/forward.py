"""The forward model: from a generator's parameters to the catalog that a survey would publish."""

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.inference.systems.statistics import Catalog
from clusterrates.inference.systems.transits import Transits, find_transits
from clusterrates.populations.systems import Planets, Systems, Values
from clusterrates.survey.survey import Survey

# A host gets a system of its own if cos i of its plane is below this, which covers nearly all of a flat system's
# transits. The other hosts share those same systems. A small survey has at least so many systems drawn.
_EDGE_ON = 0.15
_FEWEST_SYSTEMS = 2000
# The relative error of a fitted duration, times the MES: the median for DR25's candidates.
_DURATION_ERROR = 0.75


class Observer:
    """A tabulated survey's stars, looking at a model's systems. V is at its point estimate."""

    def __init__(self, survey: Survey, model: Systems) -> None:
        assert survey.star_tables is not None
        tables = {name: values.to_numpy() for name, values in survey.star_tables.variables.items()}
        self.model = model
        self.signal, self.efficiency, self.smearing = tables["signal"], tables["efficiency"], tables["smearing"]
        self.reach, self.earth_ratio, self.smearing_row = (
            tables["reach"].astype(np.float32),
            tables["earth_ratio"],
            tables["smearing_row"],
        )
        self.later_efficiency, self.bin_of_cell = tables["later_efficiency"], tables["bin_of_cell"]
        self.mes_nodes = tables["mes"]
        self.passing = np.ones_like(self.later_efficiency)
        if survey.vetting:
            self.passing = survey.vetting.completeness(tables["cell_period"][:, None], self.mes_nodes)[0]

    def catalog(self, theta: Values, rng: np.random.Generator) -> Catalog | None:
        """One survey's candidates, which are all planets. None if no population has these parameters."""
        share = self.model.share(theta)
        if not 0 <= share <= 1:
            raise InputError(f"{self.model.title}: expected a share of stars from 0 to 1, got {share:g}.")
        # One random number says whether a star is a host, and if so how its plane lies.
        lot = rng.random(len(self.reach), np.float32)
        hosts = np.flatnonzero(lot < share)
        plane = lot[hosts] / share

        has_own = np.flatnonzero(plane < max(_EDGE_ON, _FEWEST_SYSTEMS / max(len(hosts), 1)))
        count = max(len(has_own), 1)
        planets = self.model.planets(theta, count, rng)
        if planets is None:
            return None
        # A generator may give its systems in any order, so they are shuffled, and then dealt round and round.
        shuffled = rng.permutation(count)
        system = np.resize(shuffled, len(hosts))
        system[has_own] = shuffled[::-1][: len(has_own)]
        return self.detected(planets, find_transits(planets, count, hosts, system, plane, self.reach, rng), rng)

    def detected(self, planets: Planets, transits: Transits, rng: np.random.Generator) -> Catalog:
        """Those transits that the search finds, in the order of their MES, and that pass vetting."""
        star, impact = transits.star, transits.impact
        log_period, log_radius = np.log(planets.period[transits.planet]), np.log(planets.radius[transits.planet])
        shortest, longest = np.log(self.model.domain["period"])
        cell = _step_of((log_period - shortest) / (longest - shortest), len(self.bin_of_cell))

        log_earth_mes, slope, window = self.signal[star, cell].astype(np.float32).T
        off_centre = self.smearing[self.smearing_row[star], _step_of(impact, self.smearing.shape[1])]
        mes = off_centre * np.exp(log_earth_mes + 2 * log_radius + slope * np.log(transits.slowness))
        node = self._nearest_node(mes)
        is_found = rng.random(len(star)) < window * self.efficiency[star, self.bin_of_cell[cell], node]

        found = np.flatnonzero(is_found)
        is_later = mes[found] < _greatest_of_its_star(mes[found], star[found])
        chance = self.passing[cell[found], node[found]]
        chance *= np.where(is_later, self.later_efficiency[cell[found], node[found]], 1)
        kept = found[rng.random(len(found)) < chance]

        # From first to last contact.
        ratio = self.earth_ratio[star[kept]] * planets.radius[transits.planet[kept]]
        chord = np.sqrt((1 + ratio) ** 2 - impact[kept] ** 2)
        error = _DURATION_ERROR / mes[kept] * rng.standard_normal(len(kept))
        log_duration = np.log(chord * transits.slowness[kept]) + log_period[kept] / 3 + error
        return Catalog(star[kept], log_period[kept], log_radius[kept], log_duration)

    def _nearest_node(self, mes: Array) -> Array:
        """The nodes are even after the one at 0, which stands for every MES up to the next."""
        first, step = self.mes_nodes[1], self.mes_nodes[2] - self.mes_nodes[1]
        node = np.minimum(np.rint((mes - first) / step) + 1, len(self.mes_nodes) - 1)
        return np.where(mes > first, node, 0).astype(np.intp)


def _step_of(place: Array, steps: int) -> Array:
    """Which of so many even steps from 0 to 1 each place is in."""
    return np.minimum((place * steps).astype(np.intp), steps - 1)


def _greatest_of_its_star(values: Array, star: Array) -> Array:
    """For values in the order of their stars."""
    is_first = np.diff(star, prepend=-1) > 0
    return np.maximum.reduceat(values, np.flatnonzero(is_first))[is_first.cumsum() - 1]
