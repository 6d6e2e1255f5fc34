"""What ABC needs of a model: to simulate catalogs, and to measure how far they lie from the observed one."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from clusterrates.arrays import Array
from clusterrates.sampling.parameters import Parameter

# pyabc's "summary statistics": what is kept of the observed catalog, or of a batch of simulated ones, by name.
Summary = dict[str, Any]

# Two distances that differ by less than this share are the same but for rounding.
ROUNDING = 1e-9


class ForwardModel(Protocol):
    """A simulator with its distance. Both work on a batch of proposals at once."""

    @property
    def parameters(self) -> Sequence[Parameter]:
        """What is fitted, with the limits of each flat prior."""

    @property
    def observed(self) -> Summary:
        """The summary of the candidates."""

    @property
    def resembling_distance(self) -> float:
        """Past this, a catalog does not resemble the observed one. No fit ends there, however little it accepts."""

    def simulate(self, vectors: Array, rng: np.random.Generator) -> Summary:
        """One catalog for each of the vectors (proposals, parameters)."""

    def distance(self, simulated: Summary, observed: Summary, threshold: float) -> Array:
        """Each catalog's distance, with shape (proposals,), and infinite where the parameters are impossible.

        A distance past `threshold` need not be exact, so a catalog can be dropped at the first test that it fails.
        """
