"""MCMC of the Poisson likelihood, once for each resample of the candidates by reliability (Bryson et al. 2020)."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import Poisson
from clusterrates.errors import ConvergenceError
from clusterrates.inference.engine import Engine
from clusterrates.inference.likelihood import log_likelihood
from clusterrates.inference.observations import observe
from clusterrates.inference.setup import FitSetup, Weighting
from clusterrates.sampling.autocorrelation import autocorrelation_time
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.parameters import Prior
from clusterrates.survey.survey import Survey

WALKERS = 8
RESAMPLES_A_BATCH = 50
_FEWEST_KEPT_STEPS = 12
_PILOT_CHAINS = 10
_PILOT_SAMPLES = 1000


class PoissonEngine(Engine):
    """The posterior is the equal mixture of the resamples' own, each with its own draw of V, E and F."""

    def batches(self, setup: FitSetup) -> int:
        """Resamples are sampled 50 at a time."""
        return ceil(len(self.resamples(setup)) / RESAMPLES_A_BATCH)

    def resamples(self, setup: FitSetup) -> Array:
        """Each chain is one resample. If all would be the same, one batch of chains samples that one posterior."""
        wanted = _settings(setup).resamples
        return np.arange(min(wanted, RESAMPLES_A_BATCH) if setup.is_exact else wanted)

    def pilot(self, setup: FitSetup) -> FitSetup:
        """One small ensemble, with the candidates weighted by their reliability."""
        small = _settings(setup).model_copy(update={"resamples": _PILOT_CHAINS, "effective_samples": _PILOT_SAMPLES})
        weighting: Weighting = "none" if setup.weighting == "none" else "weight"
        return replace(setup, engine=small, weighting=weighting, vary_vetting=False, is_exact=True)

    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """One batch's draws. Within a chain they are ordered by step, and then by walker."""
        settings = _settings(setup)
        resamples = np.array_split(self.resamples(setup), self.batches(setup))[batch]
        model = setup.model.for_resamples(resamples)
        observed = observe(survey, setup, resamples if setup.vary_vetting else None)
        weights = np.broadcast_to(observed.weights, (len(resamples), len(observed.candidates)))
        if setup.weighting == "resample":
            weights = _kept(weights, rng)

        # Twice the target, in draws and in effective draws, leaves room for what thinning loses.
        wanted_each = 2 * settings.effective_samples / len(self.resamples(setup))
        kept_steps = max(_FEWEST_KEPT_STEPS, ceil(wanted_each / WALKERS))
        if not observed.blurs:
            count = kept_steps * WALKERS
            exact = model.exact_draws(observed.nodes, observed.completeness, observed.planets, weights, count, rng)
            if exact is not None:
                return _batch(exact, steps=count, time=1.0)

        # Where every resample has the same posterior, their walkers are one ensemble.
        ensembles = 1 if setup.is_exact and not model.learned() else len(resamples)
        prior = Prior(model.parameters)
        chains = sample_ensembles(
            prior.in_logits(log_likelihood(model, observed, weights[:ensembles])),
            prior.names,
            prior.to_logit(prior.start),
            ensembles=ensembles,
            walkers=WALKERS * len(resamples) // ensembles,
            effective_samples=wanted_each * len(resamples) / ensembles,
            keep_steps=kept_steps,
            max_steps=settings.max_steps,
            rng=rng,
        )
        by_step = chains.draws.reshape(kept_steps, len(resamples), WALKERS, -1)
        by_resample = by_step.swapaxes(0, 1).reshape(len(resamples), -1, len(prior.names))
        return _batch(prior.from_logit(by_resample), chains.steps, float(chains.time.max()))

    def diagnostics(self, batches: Sequence[xr.Dataset]) -> dict[str, Any]:
        """The worst batch's length and autocorrelation time, in steps."""
        return {
            "steps": min(batch.attrs["steps"] for batch in batches),
            "walkers": WALKERS,
            "autocorrelation_time": max(batch.attrs["autocorrelation_time"] for batch in batches),
            "chain_in_times": min(batch.attrs["steps"] / batch.attrs["autocorrelation_time"] for batch in batches),
        }

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """Measured on the very draws that are reported, and on their ranks, since some rates have long tails."""
        ranks = values.argsort(axis=1).argsort(axis=1).reshape(len(values), -1, WALKERS)
        time = autocorrelation_time(ranks.swapaxes(0, 1)[..., None]).mean()
        effective = float(values.size / time)
        needed = _settings(setup).effective_samples
        if effective < needed and _is_continuous(values):
            raise ConvergenceError(f"{name} has {effective:.0f} effective samples of {needed}")
        return effective


def _settings(setup: FitSetup) -> Poisson:
    assert isinstance(setup.engine, Poisson)
    return setup.engine


def _kept(reliability: Array, rng: np.random.Generator) -> Array:
    """1 where a candidate is kept in a resample and 0 where not, for reliabilities of shape (resamples, planets).

    It is stratified: each candidate is still kept with its reliability, but in very nearly that share of the batch.
    """
    resamples = len(reliability)
    strata = rng.permuted(np.broadcast_to(np.arange(resamples)[:, None], reliability.shape), axis=0)
    return ((strata + rng.random(reliability.shape)) / resamples < reliability).astype(float)


def _is_continuous(values: Array) -> bool:
    """Equal values, such as a rate of zero where a model has no planets, get ranks in order and seem correlated."""
    return bool(np.unique(values, return_counts=True)[1].max() < 0.05 * values.size)


def _batch(draws: Array, steps: int, time: float) -> xr.Dataset:
    attrs = {"steps": steps, "autocorrelation_time": time}
    return xr.Dataset({"draws": (("chain", "draw", "parameter"), draws)}, attrs=attrs)
