"""A simulated survey's tables, in place of files."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterrates.config.settings import Config, Simulation
from clusterrates.errors import InputError
from clusterrates.kepler.robovetter import METRICS, vet
from clusterrates.kepler.thresholds import DR25
from clusterrates.loading.events import Search, make_search
from clusterrates.loading.ledger import Ledger
from clusterrates.populations.base import Population
from clusterrates.simulation.stars import simulate_stars
from clusterrates.simulation.survey import simulate_observed, simulate_vetting_sets
from clusterrates.simulation.truth import SCALE, Truth
from clusterrates.simulation.world import World
from clusterrates.tables.cuts import passes
from clusterrates.tables.standard import EVENTS


@dataclass(frozen=True)
class Universe:
    """The stars and the true population, which any number of surveys can observe."""

    stars: pd.DataFrame
    model_name: str
    truth: Truth
    world: World

    def varied(self, seed: int) -> Universe:
        """The same stars and planets, under other conditions of the search."""
        conditions = self.world.conditions.varied(np.random.default_rng([seed, 4]))
        return replace(self, world=replace(self.world, conditions=conditions))

    def observe(
        self, config: Config, star_ids: pd.Series, seed: int, ledger: Ledger
    ) -> tuple[pd.DataFrame, dict[str, Search]]:
        """One survey's transit fits and its observed search."""
        events, planets = simulate_observed(self.stars, self.truth.rate, np.random.default_rng([seed, 1]), self.world)
        if config.method.candidate_score == "reference":
            planets["score"] = vet(events, DR25, config.method.score_draws, config.seed)["score"]
        return planets, _searches({"observed": events}, star_ids, ledger)

    def vetting_searches(self, star_ids: pd.Series, seed: int, ledger: Ledger) -> dict[str, Search]:
        """One survey's injected, inverted and scrambled searches."""
        sets = simulate_vetting_sets(self.stars, np.random.default_rng([seed, 2]), self.world)
        return _searches(sets, star_ids, ledger)


def make_universe(settings: Simulation, config: Config, models: dict[str, Population]) -> Universe:
    """The stars of a simulation, and the one of the `models`, by name, that is true."""
    name = settings.model or next(iter(models))
    if name not in models:
        raise InputError(f"simulation.model: expected one of {', '.join(models)}, got {name!r}.")
    if models[name].field or models[name].systems:
        raise InputError(
            f"simulation.model: a map, or systems, have no one truth to draw from. Name a model other than {name}."
        )
    starts = {parameter.name: parameter.start for parameter in models[name].parameters}
    if unknown := settings.truth.keys() - starts.keys():
        raise InputError(
            f"simulation.truth.{min(unknown)}: the model's parameters are {', '.join(starts)}. Use one of them."
        )
    stars = simulate_stars(settings.stars, np.random.default_rng([config.seed, 0])).assign(**{SCALE: 1.0})
    for sample, scale in settings.subsample_scale.items():
        if sample not in config.subsamples:
            raise InputError(f"simulation.subsample_scale.{sample} names no subsample. Add subsamples.{sample}.")
        stars.loc[passes(stars, config.subsamples[sample], f"subsamples.{sample}"), SCALE] *= scale
    true_values = starts | settings.truth
    effects = settings.effects or config.effects
    world = World(effects, settings.host_share, settings.mutual_inclination, settings.blind_fits)
    return Universe(stars, name, Truth(models[name], np.array(list(true_values.values()))), world)


def _searches(sets: dict[str, pd.DataFrame], star_ids: pd.Series, ledger: Ledger) -> dict[str, Search]:
    searches = {}
    for name, table in sets.items():
        kind = name.partition("_")[0]
        events = table[[column.name for column in EVENTS.columns]]
        metrics = table[[column.name for column in METRICS.columns]]
        searches[name] = make_search(kind, events, metrics, star_ids, f"simulated {name}", ledger)
    return searches
