"""A quick look at a model with a few parameters: the posterior's peak, and its errors by Laplace's approximation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.coarse import coarsened
from clusterrates.inference.likelihood import log_posterior
from clusterrates.inference.observations import observe
from clusterrates.inference.resampling import RESAMPLES_A_BATCH, ResamplingEngine, batch_of
from clusterrates.inference.setup import FitSetup
from clusterrates.sampling.laplace import gaussian_axes, peak_shifts
from clusterrates.sampling.parameters import Prior
from clusterrates.survey.survey import Survey

_DRAWS_EACH = 40


class QuickLookEngine(ResamplingEngine):
    """The posterior is taken as a Gaussian in the parameters' logits, and each resample moves it by a Newton step."""

    def resamples(self, setup: FitSetup) -> Array:
        """One batch."""
        return np.arange(RESAMPLES_A_BATCH)

    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """Draws about the parameters' starts, which are the posterior's peak by now."""
        prior = Prior(setup.model.parameters)
        peak = prior.to_logit(prior.start)
        weighted = coarsened(observe(survey, setup), setup.node_counts)
        axes = gaussian_axes(log_posterior(setup.model.for_resamples(None), weighted, weighted.weights), peak)

        model, observed, weights = self.drawn(survey, setup, batch, rng)
        shifts = peak_shifts(log_posterior(model, coarsened(observed, setup.node_counts), weights), peak, axes)
        scatter = rng.standard_normal((len(weights), _DRAWS_EACH // 2, len(peak))) @ axes
        # In opposite pairs, and with no mean shift, so that the draws are centred on the peak.
        logits = peak + (shifts - shifts.mean(axis=0))[:, None] + np.hstack([scatter, -scatter])
        return batch_of(prior.from_logit(logits), _DRAWS_EACH)

    def diagnostics(self, batches: Sequence[xr.Dataset]) -> dict[str, Any]:
        """There is no chain."""
        return {}

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """The draws are independent, in pairs."""
        return values.size / 2
