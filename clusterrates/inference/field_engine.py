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
from clusterrates.inference.resampling import RESAMPLES_A_BATCH, ResamplingEngine, batch_of, settings_of, wanted_samples
from clusterrates.inference.setup import FitSetup
from clusterrates.progress import advance
from clusterrates.sampling.autocorrelation import time_in_short_chains
from clusterrates.sampling.field import FieldChains, Given, Surrogate
from clusterrates.sampling.laplace import gaussian_axes
from clusterrates.sampling.optimize import maximize
from clusterrates.sampling.parameters import LogLikelihood
from clusterrates.sampling.proposal import Proposal
from clusterrates.survey.survey import Survey

_PEAK_ROUNDS = 5
# How far from the hyperparameters that it was made for a surrogate is trusted, in their logarithms.
_TRUSTED = 0.8
# The least information that a surrogate keeps. One that no chain corrects needs more directions.
_LEAST_AT_PEAK = 0.003
_LEAST_IN_CHAINS = 0.05
_TUNING_CHAINS = 20
_TUNING_STEPS = (7, 10)
_BURN_IN = 6
_FEWEST_STEPS = 16
_FEWEST_TIMES = 6
_QUICK_DRAWS_EACH = 6
# The hyperparameters' proposal is fitted to this many draws of Laplace's approximation, beside the chains' own.
_LAPLACE_POINTS = 100
# A Hamiltonian path gets more steps if a smaller share of the paths is accepted.
_LEAST_ACCEPTANCE = 0.7
_MOST_PATH_STEPS = 40
# Paths are up to this long. Their mean is near π / 2, which gives a fresh draw.
_PATH_ANGLE = 1.9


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
        tuning = _Tuning(weighted, surrogate, Proposal(starts, rng) if len(peak) else None, starts, path_steps=3)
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

        wanted = wanted_samples(setup) / len(self.resamples(setup))
        # Thinning to these loses a little of the draws' worth.
        kept_steps = max(_FEWEST_STEPS, ceil(2.2 * wanted))
        wanted = max(wanted, _FEWEST_TIMES)
        visited = []
        for _ in range(_BURN_IN):
            _step(chains, tuning, rng)
            visited.append(chains.hyper)
        tuning = tuning._replace(proposal=tuning.proposal and Proposal(np.vstack([tuning.starts, *visited[2:]]), rng))
        draws = _run(posterior, chains, tuning, kept_steps, rng)
        while True:
            time = _slowest_time(draws, len(model.parameters))
            steps = draws.shape[1]
            if steps >= wanted * time:
                kept = np.linspace(0, steps - 1, kept_steps).round().astype(int)
                return batch_of(draws[:, kept], steps, time=time)
            if steps >= settings_of(setup).max_steps / 20:
                raise ConvergenceError(f"the map's chains have an autocorrelation time of {time:.0f} in {steps} steps")
            more = min(steps // 2, ceil(wanted * time) - steps)
            draws = np.hstack([draws, _run(posterior, chains, tuning, more, rng)])

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """Measured on the ranks of the very draws that are reported."""
        return float(values.size / time_in_short_chains(values[..., None])[0])


def _laplace(weighted: FieldPosterior, rng: np.random.Generator) -> tuple[Surrogate, Array, Array]:
    """The surrogate at the posterior's peak, with the peak and the principal axes of the hyperparameters."""
    prior = weighted.hyper_prior
    peak = prior.to_logit(prior.start)
    for _ in range(_PEAK_ROUNDS):
        advance(doing="finding the map's peak")
        mode = _mode(weighted, peak)
        surrogate = Surrogate.fitted(weighted.likelihood, weighted.root(peak[None]), mode, mode, _LEAST_AT_PEAK, rng)
        if not len(peak):
            return surrogate, peak, np.eye(0)
        log_marginal = _log_marginal(weighted, surrogate, peak)
        last, (peak, _) = peak, maximize(log_marginal, peak, tolerance=0.3)
        if np.abs(peak - last).max() < _TRUSTED / 2:
            break
    return surrogate, peak, gaussian_axes(log_marginal, peak, rounds=2)


def _log_marginal(weighted: FieldPosterior, surrogate: Surrogate, made_for: Array) -> LogLikelihood:
    """The hyperparameters' posterior under a surrogate. It knows only the directions that matter near its own."""
    _, tilt = weighted.likelihood(surrogate.anchor[None])

    def log_density(logits: Array) -> Array:
        evidence = Given.of(weighted.root(logits[0]), surrogate, tilt).log_evidence
        distrust = (np.maximum(np.abs(logits[0] - made_for) / _TRUSTED - 1, 0) ** 2).sum(axis=1)
        return (evidence + weighted.log_hyperprior(logits[0]) - 30 * distrust)[None]

    return log_density


def _mode(weighted: FieldPosterior, logits: Array) -> Array:
    """The most probable x at these hyperparameters."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.optimize import minimize

    root = weighted.root(logits[None])

    def loss_and_gradient(z: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            value, gradient = weighted.likelihood(root.times(z[None]))
        return z @ z / 2 - np.nan_to_num(value[0], nan=-np.inf), z - np.nan_to_num(root.transposed_times(gradient)[0])

    def curvature_times(z: Array, direction: Array) -> Array:
        step = 1e-6 / np.linalg.norm(direction)
        _, gradients = weighted.likelihood(root.times(np.array([z, z + step * direction])))
        return direction + root.transposed_times(gradients[:1] - gradients[1:])[0] / step

    start = np.zeros(weighted.map.cells + len(weighted.scales))
    options = {"gtol": 0.02, "maxiter": 100}
    best = minimize(loss_and_gradient, start, jac=True, hessp=curvature_times, method="trust-ncg", options=options)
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
    place = weighted.root(centre[None]), weighted.anchor(latent), latent.mean(axis=0)
    surrogate = Surrogate.fitted(weighted.likelihood, *place, _LEAST_IN_CHAINS, rng)
    points = np.vstack([starts, centre + rng.standard_normal((_LAPLACE_POINTS, len(centre))) @ axes])
    return tuning._replace(surrogate=surrogate, proposal=tuning.proposal and Proposal(points, rng), starts=starts)


def _started(posterior: FieldPosterior, tuning: _Tuning, count: int, rng: np.random.Generator) -> FieldChains:
    starts = tuning.starts[rng.integers(len(tuning.starts), size=count)]
    return FieldChains(posterior.likelihood, posterior.root, posterior.log_hyperprior, tuning.surrogate, starts, rng)


def _step(chains: FieldChains, tuning: _Tuning, rng: np.random.Generator) -> float:
    """Move the field and then the hyperparameters. Returns the share of the field's moves that were accepted."""
    accepted = chains.move_field(tuning.path_steps, _PATH_ANGLE).mean()
    if tuning.proposal:
        proposed = tuning.proposal.draw(len(chains.hyper), rng)
        chains.move_hyper(proposed, tuning.proposal.log_density(chains.hyper) - tuning.proposal.log_density(proposed))
    advance(doing="sampling the map")
    return float(accepted)


def _run(
    posterior: FieldPosterior, chains: FieldChains, tuning: _Tuning, steps: int, rng: np.random.Generator
) -> Array:
    """The parameter vectors (chains, steps, parameters) after each of so many steps."""
    draws = []
    for _ in range(steps):
        _step(chains, tuning, rng)
        draws.append(posterior.vectors(chains.hyper, chains.field, rng).astype(np.float32))
    return np.stack(draws, axis=1)


def _surrogate_draws(
    posterior: FieldPosterior, chains: FieldChains, tuning: _Tuning, rng: np.random.Generator
) -> Array:
    draws = []
    for _ in range(_QUICK_DRAWS_EACH):
        chains.jump_to_surrogate_draws(tuning.starts[rng.integers(len(tuning.starts), size=len(chains.hyper))])
        draws.append(posterior.vectors(chains.hyper, chains.field, rng).astype(np.float32))
    return np.stack(draws, axis=1)


def _slowest_time(draws: Array, parameters: int) -> float:
    """The longest autocorrelation time of the parameters, or of a typical cell."""
    times = time_in_short_chains(draws[..., np.r_[:parameters, parameters : draws.shape[-1] : 23]])
    return float(max(times[:parameters].max(), np.median(times[parameters:])))
