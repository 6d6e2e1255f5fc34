"""The posterior of a model's parameters under the Poisson likelihood, for each resample.

emcee first explores the posterior of the weighted candidates, setting out from rough draws about its peak. The
resamples then share one pool of draws from about there. If they differ too much for that, emcee samples each by itself.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.coarse import coarsened
from clusterrates.inference.likelihood import log_posterior
from clusterrates.inference.observations import observe
from clusterrates.inference.resampling import Resamples, ResamplingEngine, batch_of, settings_of, wanted_samples
from clusterrates.inference.setup import FitSetup
from clusterrates.sampling.autocorrelation import autocorrelation_time
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.laplace import gaussian_axes
from clusterrates.sampling.parameters import LogLikelihood, Prior
from clusterrates.sampling.shared import distinct_samples, improved_draws, sample_shared
from clusterrates.survey.survey import Survey

WALKERS = 8
_FEWEST_KEPT_STEPS = 8
# The exploring chain need only show where the posterior lies, since the shared draws are weighted by the likelihood.
_EXPLORING_WALKERS = 32
_EXPLORING_STEPS_KEPT = 140
_EXPLORING_TIMES = 12
_GAUSSIAN_DRAWS = 250
# The share of the rough draws that are effective.
_GOOD_START = 0.05
# The most rounds that improve the draws before the exploring chain, and after it.
_ROUGH_ROUNDS = 7
_TUNING_ROUNDS = 2
# Shared draws are made until every parameter has this many times the effective samples, so that each rate has enough.
_MARGIN = 1.2


class _Tuning(NamedTuple):
    """Rough `draws` in logits, whether the resamples may share a pool, and the record of the exploring chain."""

    draws: Array
    is_shared: bool
    chain: dict[str, Any]


class PoissonEngine(ResamplingEngine):
    """For any model with a few parameters."""

    def explore(self, survey: Survey, setup: FitSetup, rng: np.random.Generator) -> xr.Dataset | None:
        """One ensemble, with the candidates weighted by their reliability. A closed form needs none."""
        observed = observe(survey, setup)
        weighted = Resamples(setup.model.for_resamples(None), observed, observed.weights)
        if _exact_draws(weighted, 1, rng) is not None:
            return None
        prior = Prior(setup.model.parameters)
        density = _log_posterior(weighted, setup)
        peak = prior.to_logit(prior.start)
        gaussian = peak + rng.standard_normal((_GAUSSIAN_DRAWS, len(peak))) @ gaussian_axes(density, peak)
        rough, efficiency = improved_draws(
            density, gaussian, _ROUGH_ROUNDS, wanted_samples(setup), rng, _on_all_nodes(weighted)
        )
        # If the rough draws are good, a short chain is enough to stray into any tail that they miss.
        is_good = efficiency > _GOOD_START
        chains = sample_ensembles(
            density,
            prior.names,
            rough if is_good else peak,
            ensembles=1,
            walkers=_EXPLORING_WALKERS,
            effective_samples=0,
            keep_steps=_EXPLORING_STEPS_KEPT,
            max_steps=0 if is_good else settings_of(setup).max_steps,
            rng=rng,
            times_per_chain=_EXPLORING_TIMES,
            enough_at_limit=0 if is_good else np.inf,
        )
        draws = prior.from_logit(chains.draws.reshape(1, -1, len(prior.names)))
        explored = batch_of(draws, chains.steps, _EXPLORING_WALKERS, float(chains.time[0]))
        return explored.assign(rough=(("point", "parameter"), rough))

    def tuning(
        self, survey: Survey, setup: FitSetup, explored: xr.Dataset | None, rng: np.random.Generator
    ) -> _Tuning | None:
        """Rough draws for the first batch's resamples. They can share a pool unless each has a model of its own."""
        if explored is None:
            return None
        chain = Prior(setup.model.parameters).to_logit(explored["draws"].to_numpy()[0])
        draws = np.vstack([explored["rough"], chain[np.isfinite(chain).all(axis=1)]])
        if setup.model.learned():
            return _Tuning(draws, False, explored.attrs)
        resamples = _distinct(self.drawn(survey, setup, 0, rng), setup)
        density = _log_posterior(resamples, setup)
        draws, efficiency = improved_draws(
            density, draws, _TUNING_ROUNDS, wanted_samples(setup), rng, _on_all_nodes(resamples)
        )
        return _Tuning(draws, efficiency > 0, explored.attrs)

    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """One batch's draws. Within a chain that emcee ran, they are ordered by step and then by walker."""
        resamples = self.drawn(survey, setup, batch, rng)
        chains = len(resamples.weights)
        wanted_each = wanted_samples(setup) / len(self.resamples(setup))
        # Twice the target, in draws and in effective draws, leaves room for what thinning loses.
        kept_steps = max(_FEWEST_KEPT_STEPS, ceil(2 * wanted_each / WALKERS))
        count = kept_steps * WALKERS
        if (exact := _exact_draws(resamples, count, rng)) is not None:
            return batch_of(exact, steps=count)

        resamples = _distinct(resamples, setup)
        density = _log_posterior(resamples, setup)
        chains_each = chains // len(resamples.weights)
        prior = Prior(setup.model.parameters)
        if setup.tuning and setup.tuning.is_shared:
            wanted = _MARGIN * wanted_each * chains
            shared = sample_shared(
                density, setup.tuning.draws, count * chains_each, wanted, rng, _on_all_nodes(resamples)
            )
            if shared is not None:
                draws = prior.from_logit(shared.reshape(chains, count, -1))
                return batch_of(draws, count).assign_attrs(setup.tuning.chain, is_shared=1)

        ensembles = sample_ensembles(
            density,
            prior.names,
            setup.tuning.draws if setup.tuning else prior.to_logit(prior.start),
            ensembles=len(resamples.weights),
            walkers=WALKERS * chains_each,
            effective_samples=2 * wanted_each * chains_each,
            keep_steps=kept_steps,
            max_steps=settings_of(setup).max_steps,
            rng=rng,
        )
        by_step = ensembles.draws.reshape(kept_steps, chains, WALKERS, -1)
        by_resample = by_step.swapaxes(0, 1).reshape(chains, count, -1)
        return batch_of(prior.from_logit(by_resample), ensembles.steps, WALKERS, float(ensembles.time.max()))

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """Measured on the very draws that are reported, and on their ranks, since some rates have long tails."""
        ends = np.cumsum([batch.sizes["chain"] for batch in batches])
        effective = sum(
            distinct_samples(own) if batch.attrs.get("is_shared") else _effective_in_chains(own)
            for batch, own in zip(batches, np.split(values, ends[:-1]), strict=True)
        )
        needed = wanted_samples(setup)
        if effective < needed and _is_continuous(values):
            raise ConvergenceError(f"{name} has {effective:.0f} effective samples of {needed:.0f}")
        return effective


def _log_posterior(resamples: Resamples, setup: FitSetup) -> LogLikelihood:
    return log_posterior(resamples.model, coarsened(resamples.observed, setup.node_counts), resamples.weights)


def _on_all_nodes(resamples: Resamples) -> LogLikelihood:
    """The slower density, which is seldom called, and so is set up only then."""
    return lambda logits: log_posterior(*resamples)(logits)


def _distinct(resamples: Resamples, setup: FitSetup) -> Resamples:
    """The resamples or, if they all have the same posterior, only the first."""
    are_alike = setup.is_exact and not resamples.model.learned()
    return resamples._replace(weights=resamples.weights[:1]) if are_alike else resamples


def _exact_draws(resamples: Resamples, count: int, rng: np.random.Generator) -> Array | None:
    model, observed, weights = resamples
    if observed.blurs:
        return None
    return model.exact_draws(observed.nodes, observed.completeness, observed.planets, weights, count, rng)


def _effective_in_chains(values: Array) -> float:
    ranks = values.argsort(axis=1).argsort(axis=1).reshape(len(values), -1, WALKERS)
    return float(values.size / autocorrelation_time(ranks.swapaxes(0, 1)[..., None]).mean())


def _is_continuous(values: Array) -> bool:
    """Equal values, such as a rate of zero where a model has no planets, seem to be one draw."""
    return bool(np.unique(values, return_counts=True)[1].max() < 0.05 * values.size)
