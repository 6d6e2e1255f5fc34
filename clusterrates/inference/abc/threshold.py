"""The largest distance that each generation accepts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyabc

from clusterrates.arrays import Array
from clusterrates.inference.abc.forward import ROUNDING, ForwardModel

QUANTILE = 0.75
# Once this share of the proposals match exactly, only such matches are accepted.
_ENOUGH_EXACT_MATCHES = 0.02


class FallingThreshold(pyabc.Epsilon):
    """A quantile of the last generation's distances. The first generation accepts every possible catalog.

    pyabc's QuantileEpsilon never moves again once a quarter of the distances tie for the largest, as those of small
    counts do. This one steps below a tie, as far as zero. It is final there, or once
    a generation of catalogs that resemble the observed one accepts under `min_acceptance`. Then it stays, so that
    further populations can be drawn from the same posterior.
    """

    def __init__(self, forward: ForwardModel, min_acceptance: float) -> None:
        super().__init__()
        self.resembling = forward.resembling_distance
        self.min_acceptance = min_acceptance
        self.thresholds = [float(np.finfo(float).max)]
        self.is_final = False

    def __call__(self, t: int) -> float:
        """The threshold of generation t, counted from 0."""
        return self.thresholds[t]

    def update(
        self, t: int, get_weighted_distances: Callable[[], pd.DataFrame], acceptance_rate: float, **unused: Any
    ) -> None:
        """Set the threshold of generation t from the one before it."""
        last = self.thresholds[t - 1]
        is_close_enough = acceptance_rate < self.min_acceptance and last <= self.resembling
        if is_close_enough or last == 0:
            self.is_final = True
        if self.is_final:
            self.thresholds.append(last)
        else:
            distances = get_weighted_distances()["distance"].to_numpy()
            self.thresholds.append(self._lowered(distances, acceptance_rate))

    def _lowered(self, distances: Array, acceptance_rate: float) -> float:
        # Going straight to an exact match lets a broad generation propose it, which fills the posterior's tails.
        # Reached step by step, an empty bin's 95% limit rests on a handful of particles and is a tenth too low.
        if acceptance_rate * np.mean(distances == 0) >= _ENOUGH_EXACT_MATCHES:
            return 0.0
        quantile = pyabc.weighted_quantile(distances, alpha=QUANTILE)
        below_largest = distances.max() * (1 - ROUNDING)
        return float(min(quantile, below_largest))
