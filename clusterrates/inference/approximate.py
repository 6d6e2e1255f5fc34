"""Approximate Bayesian computation as an engine, with the candidates weighted by their reliability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.settings import ABC
from clusterrates.inference.engine import Engine
from clusterrates.inference.observations import observe
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.survey import Survey


class AbcEngine(Engine):
    """The posterior is one chain: the last generation's particles, resampled to equal weights."""

    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """The whole fit, with V, E and F at their point estimates."""
        # pyabc takes two seconds to import.
        from clusterrates.inference.abc.engine import sample_abc

        assert isinstance(setup.engine, ABC)
        model = setup.model.for_resamples(None)
        observed = observe(survey, setup)
        weights = observed.weights[0]
        found = sample_abc(model, observed.nodes, observed.completeness, observed.planets, weights, setup.engine, rng)
        draws = (("chain", "draw", "parameter"), found.vectors[None], {"effective_samples": found.effective_samples})
        return xr.Dataset({"draws": draws}, attrs=found.attrs)

    def diagnostics(self, batches: Sequence[xr.Dataset]) -> dict[str, Any]:
        """Each generation's threshold, acceptance and effective particles."""
        return batches[0].attrs

    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """The effective number of particles, which is the same for every quantity."""
        return float(batches[0]["draws"].attrs["effective_samples"])
