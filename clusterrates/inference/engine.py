"""The interface of an engine: a way to draw from the posterior of a population's parameters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.survey import Survey


class Engine(ABC):
    """Its work comes in batches that can run side by side. Each gives a Dataset of `draws` (chain, draw, parameter)."""

    def batches(self, setup: FitSetup) -> int:
        """How many batches there are."""
        return 1

    def resamples(self, setup: FitSetup) -> Array | None:
        """The number of the resample in each chain, or None if the candidates are weighted and not resampled."""
        return None

    def explore(self, survey: Survey, setup: FitSetup, rng: np.random.Generator) -> xr.Dataset | None:
        """A quick batch that shows roughly how far the posterior reaches, if the engine has a way to one."""
        return None

    def tuning(self, survey: Survey, setup: FitSetup, explored: xr.Dataset | None, rng: np.random.Generator) -> Any:
        """Whatever is worth learning once for all the batches. They find it in `setup.tuning`."""
        return None

    @abstractmethod
    def sample(self, survey: Survey, setup: FitSetup, batch: int, rng: np.random.Generator) -> xr.Dataset:
        """One batch's draws, for a tabulated survey."""

    @abstractmethod
    def diagnostics(self, batches: Sequence[xr.Dataset]) -> dict[str, Any]:
        """The record of the sampling, which becomes the posterior's attributes."""

    @abstractmethod
    def effective_samples(self, name: str, values: Array, batches: Sequence[xr.Dataset], setup: FitSetup) -> float:
        """How many independent draws a quantity's values (chain, draw) are worth. Too few are a ConvergenceError."""
