"""Simulate a survey and fit it, knowing nothing of its truth: the unit of a calibration."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.analysis.estimators import Estimator
from clusterrates.analysis.whole_catalog import Recipe, Target
from clusterrates.config.settings import Config
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.signals import make_signals
from clusterrates.loading.simulated import Universe

# The pool's surveys have seeds of their own, apart from those that are fitted.
POOL_SEEDS = 1_000_000


def fit_pool_member(
    universe: Universe, stars: pd.DataFrame, config: Config, recipe: Recipe, member: int, rng: np.random.Generator
) -> xr.Dataset:
    """V, E and F for every case, from a survey of their own, with variables named CASE_NUMBER:PARAMETER."""
    ledger, seed = Ledger(Path()), POOL_SEEDS + member
    searches = universe.observe(config, stars["star_id"], seed, ledger)[1]
    searches |= universe.vetting_searches(stars["star_id"], seed, ledger)
    fits = [recipe.vetting(searches, name, thresholds, cut, rng) for name, thresholds, cut in _cases(config)]
    return xr.Dataset({f"{case}:{name}": values for case, fit in enumerate(fits) for name, values in fit.items()})


def fit_survey(
    universe: Universe,
    stars: pd.DataFrame,
    config: Config,
    recipe: Recipe,
    seed: int,
    pool_member: xr.Dataset,
    targets: Sequence[tuple[Target, xr.Dataset]],
    estimators: Mapping[str, Estimator],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The rates of every case of the survey with this seed, for each target with its sum over stars."""
    ledger = Ledger(Path())
    planets, searches = universe.observe(config, stars["star_id"], seed, ledger)
    signals = make_signals(stars, planets, searches["observed"].every_event, config, ledger)
    tables = []
    for number, (name, thresholds, cut) in enumerate(_cases(config)):
        prefix = f"{number}:"
        own = {key: str(key).removeprefix(prefix) for key in pool_member if str(key).startswith(prefix)}
        vetting, abc = pool_member[list(own)].rename(own), config.abc if cut in config.abc.score_cuts else None
        candidates = recipe.candidates(signals, searches["observed"], thresholds, cut, vetting)
        for target, summed in targets:
            rates = recipe.rates(target, candidates, summed, vetting, estimators, abc, rng)
            tables.append(
                rates.assign(catalog=name, score_cut=cut, sample=target.sample, extrapolation=target.extrapolation)
            )
    return pd.concat(tables, ignore_index=True)


def _cases(config: Config) -> list[tuple[str, dict[str, float], float]]:
    return [(name, entry.thresholds or {}, cut) for name, entry in config.catalogs.items() for cut in config.score_cuts]
