"""The engines that fit once for each resample of the candidates by reliability (Bryson et al. 2020)."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import Poisson
from clusterrates.inference.engine import Engine
from clusterrates.inference.observations import Observations, observe
from clusterrates.inference.setup import FitSetup
from clusterrates.populations.base import Population
from clusterrates.survey.survey import Survey

RESAMPLES_A_BATCH = 50
_CHAIN_DIAGNOSTICS = ("steps", "walkers", "autocorrelation_time")


class Resamples(NamedTuple):
    """A batch's `model` and data. `weights` (resamples, planets) says how much each candidate counts in each."""

    model: Population
    observed: Observations
    weights: Array


class ResamplingEngine(Engine):
    """The posterior is the equal mixture of the resamples' own, each with its own draw of V, E and F."""

    def batches(self, setup: FitSetup) -> int:
        """Resamples are sampled 50 at a time."""
        return ceil(len(self.resamples(setup)) / RESAMPLES_A_BATCH)

    def resamples(self, setup: FitSetup) -> Array:
        """Each chain is one resample. If all would be the same, one batch of chains samples that one posterior."""
        wanted = settings_of(setup).resamples
        return np.arange(min(wanted, RESAMPLES_A_BATCH) if setup.is_exact else wanted)

    def drawn(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> Resamples:
        """The resamples of one batch."""
        resamples = np.array_split(self.resamples(setup), self.batches(setup))[batch]
        observed = observe(survey, setup, resamples if setup.vary_vetting and not setup.is_exact else None)
        weights = np.broadcast_to(observed.weights, (len(resamples), len(observed.candidates)))
        if setup.weighting == "resample":
            weights = _kept(weights, rng)
        return Resamples(setup.model.for_resamples(resamples), observed, weights)

    def diagnostics(self, batches: Sequence[xr.Dataset]) -> dict[str, Any]:
        """The worst batch's length and autocorrelation time, in steps."""
        steps, walkers, times = (np.array([batch.attrs[name] for batch in batches]) for name in _CHAIN_DIAGNOSTICS)
        return {
            "steps": int(steps.min()),
            "walkers": int(walkers.min()),
            "autocorrelation_time": float(times.max()),
            "chain_in_times": float((steps / times).min()),
        }


def settings_of(setup: FitSetup) -> Poisson:
    """The settings of a fit by the Poisson likelihood."""
    assert isinstance(setup.engine, Poisson)
    return setup.engine


def wanted_samples(setup: FitSetup) -> float:
    """The effective samples that each quantity must have."""
    return setup.model.share_of_samples * settings_of(setup).effective_samples


def batch_of(draws: Array, steps: int, walkers: int = 1, time: float = 1.0) -> xr.Dataset:
    """A batch of draws (chain, draw, parameter), from a chain of so many steps with this autocorrelation time."""
    attrs = dict(zip(_CHAIN_DIAGNOSTICS, (steps, walkers, time), strict=True))
    return xr.Dataset({"draws": (("chain", "draw", "parameter"), draws)}, attrs=attrs)


def _kept(reliability: Array, rng: np.random.Generator) -> Array:
    """1 where a candidate is kept in a resample and 0 where not, for reliabilities of shape (resamples, planets).

    It is stratified: each candidate is still kept with its reliability, but in very nearly that share of the batch.
    """
    resamples = len(reliability)
    strata = rng.permuted(np.broadcast_to(np.arange(resamples)[:, None], reliability.shape), axis=0)
    return ((strata + rng.random(reliability.shape)) / resamples < reliability).astype(float)
