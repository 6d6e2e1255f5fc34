"""The posterior of a smooth map under the Poisson likelihood, with one chain for each resample."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.errors import ConvergenceError
from clusterrates.inference.field_posterior import FieldPosterior
from clusterrates.inference.observations import observe
from clusterrates.inference.resampling import RESAMPLES_A_BATCH, ResamplingEngine, batch_of, settings_of
from clusterrates.inference.setup import FitSetup
from clusterrates.progress import advance
from clusterrates.sampling.autocorrelation import time_in_short_chains
from clusterrates.sampling.field import FieldChains, Given, Surrogate
from clusterrates.sampling.laplace import gaussian_axes
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.shared import Proposal
from clusterrates.survey.survey import Survey

# A draw of a map holds a thousand numbers, so it gets this share of poisson.effective_samples.
SHARE_OF_SAMPLES = 0.1
_PEAK_ROUNDS = 3
_TUNING_CHAINS = 20
_TUNING_STEPS = (7, 10)
_BURN_IN = 6
_FEWEST_STEPS = 16
_FEWEST_TIMES = 6
_QUICK_DRAWS_EACH = 6
# The hyperparameters' proposal is fitted to this many draws of Laplace's approximation, beside the chains' own.
_LAPLACE_POINTS = 100
# A Hamiltonian path gets more steps if a smaller share of the paths is accepted.
_LEAST_ACCEPTANCE = 0.6
_MOST_PATH_STEPS = 40


class _Tuning(NamedTuple):
    """`weighted` is the posterior that the rest was tuned on. `starts` are hyperparameters that chains set out from."""

    weighted: FieldPosterior
    surrogate: Surrogate
    proposal: Proposal | None
    starts: Array
    path_steps: int


class FieldEngine(ResamplingEngine):
    """A quick look draws from the surrogate posterior, which is Laplace's approximation, and runs no chain."""

    def resamples(self, setup: FitSetup) -> Array:
        """A quick look has one batch."""
        return np.arange(RESAMPLES_A_BATCH) if setup.is_quick_look else super().resamples(setup)

    def tuning(self, survey: Survey, setup: FitSetup, explored: xr.Dataset | None, rng: np.random.Generator) -> _Tuning:
        """The surrogate and the proposals, from the candidates weighted by their reliability."""
        observed = observe(survey, setup)
        weighted = FieldPosterior(setup.model, observed, observed.weights)
        surrogate, peak, axes = _laplace(weighted, rng)
        starts = peak + rng.standard_normal((_LAPLACE_POINTS, len(peak))) @ axes
        tuning = _Tuning(weighted, surrogate, Proposal(starts, rng) if len(peak) else None, starts, path_steps=4)
        for steps in () if setup.is_quick_look else _TUNING_STEPS:
            tuning = _retuned(tuning, steps, axes, rng)
        return tuning

    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """One batch's draws, from chains that go on until the parameters and the cells have enough."""
        model, observed, weights = self.drawn(survey, setup, batch, rng)
        tuning: _Tuning = setup.tuning
        posterior = FieldPosterior(model, observed, weights, like=tuning.weighted)
        chains = _started(posterior, tuning, len(weights), rng)
        if setup.is_quick_look:
            return batch_of(_surrogate_draws(posterior, chains, tuning, rng), _QUICK_DRAWS_EACH)

        wanted = SHARE_OF_SAMPLES * settings_of(setup).effective_samples / len(self.resamples(setup))
        # Thinning to these loses a little of the draws' worth.
        kept_steps = max(_FEWEST_STEPS, ceil(2.2 * wanted))
        wanted = max(1.25 * wanted, _FEWEST_TIMES)
        _run(posterior, chains, tuning, _BURN_IN, rng)
        draws = _run(posterior, chains, tuning, kept_steps, rng)
        while True:
            time = _slowest_time(draws, len(model.parameters))
            steps = draws.shape[1]
            if steps >= wanted * time:
                kept = np.linspace(0, steps - 1, kept_steps).round().astype(int)
                return batch_of(draws[:, kept], steps, time=time)
            if steps >= settings_of(setup).max_steps / 20:
                raise ConvergenceError(f"the map's chains have an autocorrelation time of {time:.0f} in {steps} steps")
            more = min(steps, ceil(1.1 * wanted * time) - steps)
            draws = np.hstack([draws, _run(posterior, chains, tuning, more, rng)])

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """Measured on the ranks of the very draws that are reported."""
        ranks = values.ravel().argsort().argsort().reshape(values.shape)
        return float(values.size / time_in_short_chains(ranks[..., None])[0])


def _laplace(weighted: FieldPosterior, rng: np.random.Generator) -> tuple[Surrogate, Array, Array]:
    """The surrogate at the posterior's peak, with the peak and the principal axes of the hyperparameters."""
    prior = weighted.hyper_prior
    peak = prior.to_logit(prior.start)
    axes = np.eye(len(peak))
    for _ in range(_PEAK_ROUNDS if len(peak) else 1):
        advance(doing="finding the map's peak")
        mode = _mode(weighted, peak)
        surrogate = Surrogate.fitted(weighted.likelihood, weighted.root(peak[None]), mode, mode, rng)
        _, tilt = weighted.likelihood(mode[None])

        def log_marginal(logits: Array, surrogate: Surrogate = surrogate, tilt: Array = tilt) -> Array:
            evidence = Given.of(weighted.root(logits[0]), surrogate, tilt).log_evidence
            return (evidence + weighted.log_hyperprior(logits[0]))[None]

        # The surrogate knows only the directions that matter near the hyperparameters that it was made for.
        step = maximize(log_marginal, peak, tolerance=0.3)[0] - peak if len(peak) else peak
        peak = peak + step.clip(-1, 1)
        if (np.abs(step) < 0.25).all():
            break
    return surrogate, peak, gaussian_axes(log_marginal, peak) if len(peak) else axes


def _mode(weighted: FieldPosterior, logits: Array) -> Array:
    """The most probable x at these hyperparameters."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.optimize import minimize

    root = weighted.root(logits[None])

    def loss_and_gradient(z: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            value, gradient = weighted.likelihood(root.times(z[None]))
        if not np.isfinite(value[0]):
            return 1e12, z
        return z @ z / 2 - value[0], z - root.transposed_times(gradient)[0]

    start = np.zeros(weighted.map.cells + len(weighted.scales))
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 500, "ftol": 1e-8})
    return root.times(best.x[None])[0]


def _retuned(tuning: _Tuning, steps: int, axes: Array, rng: np.random.Generator) -> _Tuning:
    """The tuning fitted to a few short chains. The surrogate then has the mean curvature, which beats the peak's."""
    weighted = tuning.weighted
    chains = _started(weighted, tuning, _TUNING_CHAINS, rng)
    hypers, fields = [], []
    for _ in range(steps):
        accepted = _step(chains, tuning, rng)
        change = 1.5 if accepted < _LEAST_ACCEPTANCE else 1.0
        hypers.append(chains.hyper)
        fields.append(chains.field)
        tuning = tuning._replace(path_steps=min(_MOST_PATH_STEPS, ceil(change * tuning.path_steps)))
    starts, latent = (np.concatenate(own[3:]) for own in (hypers, fields))
    centre = starts.mean(axis=0)
    surrogate = Surrogate.fitted(
        weighted.likelihood, weighted.root(centre[None]), weighted.anchor(latent), latent.mean(axis=0), rng
    )
    points = np.vstack([starts, centre + rng.standard_normal((_LAPLACE_POINTS, len(centre))) @ axes])
    return tuning._replace(surrogate=surrogate, proposal=tuning.proposal and Proposal(points, rng), starts=starts)


def _started(posterior: FieldPosterior, tuning: _Tuning, count: int, rng: np.random.Generator) -> FieldChains:
    starts = tuning.starts[rng.integers(len(tuning.starts), size=count)]
    return FieldChains(posterior.likelihood, posterior.root, posterior.log_hyperprior, tuning.surrogate, starts, rng)


def _step(chains: FieldChains, tuning: _Tuning, rng: np.random.Generator) -> float:
    """Move the field and then the hyperparameters. Returns the share of the field's moves that were accepted."""
    accepted = chains.move_field(tuning.path_steps, np.pi / 2).mean()
    if tuning.proposal:
        proposed, log_density = tuning.proposal.draw(len(chains.hyper), rng)
        chains.move_hyper(proposed, tuning.proposal.log_density(chains.hyper) - log_density)
    advance(doing="sampling the map")
    return float(accepted)


def _run(posterior: FieldPosterior, chains: FieldChains, tuning: _Tuning, steps: int, rng: np.random.Generator) -> Array:
    """The parameter vectors (chains, steps, parameters) after each of so many steps."""
    draws = []
    for _ in range(steps):
        _step(chains, tuning, rng)
        draws.append(posterior.vectors(chains.hyper, chains.field).astype(np.float32))
    return np.stack(draws, axis=1)


def _surrogate_draws(posterior: FieldPosterior, chains: FieldChains, tuning: _Tuning, rng: np.random.Generator) -> Array:
    draws = []
    for _ in range(_QUICK_DRAWS_EACH):
        chains.jump_to_surrogate_draws(tuning.starts[rng.integers(len(tuning.starts), size=len(chains.hyper))])
        draws.append(posterior.vectors(chains.hyper, chains.field).astype(np.float32))
    return np.stack(draws, axis=1)


def _slowest_time(draws: Array, parameters: int) -> float:
    """The longest autocorrelation time of the parameters, or of the slowest tenth of the cells."""
    times = time_in_short_chains(draws[..., np.r_[:parameters, parameters : draws.shape[-1] : 7]])
    return float(max(times[:parameters].max(), np.quantile(times[parameters:], 0.9)))
