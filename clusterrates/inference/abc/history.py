"""pyabc's ABCSMC, with its record of generations in memory.

pyabc's own History writes every particle to SQL, even with no file, and has no switch to stop it. For a power law with
500 particles that took 10 CPU seconds, more than all the rest of the fit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyabc

from clusterrates.arrays import Array


@dataclass(frozen=True)
class Generation:
    """Accepted particles (a column for each parameter) with weights that sum to 1, and how they were drawn."""

    particles: pd.DataFrame
    weights: Array
    threshold: float
    proposals: int

    @property
    def acceptance(self) -> float:
        """The share of the proposals that were accepted."""
        return len(self.weights) / self.proposals

    @property
    def effective_particles(self) -> float:
        """The number of equally weighted particles that these are worth."""
        return float(pyabc.effective_sample_size(self.weights))


class MemoryHistory:
    """The part of pyabc.History that ABCSMC calls in a run with one model, under the same names."""

    def __init__(self) -> None:
        self.generations: list[Generation] = []

    @property
    def max_t(self) -> int:
        """The number of the latest generation, counted from 0."""
        return len(self.generations) - 1

    @property
    def total_nr_simulations(self) -> int:
        """The proposals of all generations."""
        return sum(generation.proposals for generation in self.generations)

    def append_population(
        self, t: int, threshold: float, population: pyabc.Population, proposals: int, *unused: Any, **timing: Any
    ) -> None:
        """Keep generation t."""
        # This is population.get_distribution, without its slow table of dictionaries.
        vectors = np.array([list(particle.parameter.values()) for particle in population.particles])
        particles = pd.DataFrame(vectors, columns=list(population.particles[0].parameter))
        weights = np.array([particle.weight for particle in population.particles])
        self.generations.append(Generation(particles, weights, threshold, proposals))

    def get_distribution(self, m: int, t: int) -> tuple[pd.DataFrame, Array]:
        """The particles of generation t, and their weights."""
        return self.generations[t].particles, self.generations[t].weights

    def get_all_populations(self) -> pd.DataFrame:
        """The threshold, `epsilon`, of each generation `t`."""
        thresholds = [generation.threshold for generation in self.generations]
        return pd.DataFrame({"t": range(len(thresholds)), "epsilon": thresholds})

    def get_model_probabilities(self, t: int) -> pd.DataFrame:
        """The one model is certain."""
        return pd.DataFrame({"p": [1.0]})

    def alive_models(self, t: int) -> list[int]:
        """The one model's number."""
        return [0]

    def nr_of_models_alive(self) -> int:
        """There is one model."""
        return 1

    def done(self, **timing: Any) -> None:
        """There is no database to close."""


class MemorySMC(pyabc.ABCSMC):
    """ABCSMC with a MemoryHistory. pyabc takes no History as an argument, so `new` has to be replaced."""

    def new(self, observed_sum_stat: dict[str, Any]) -> MemoryHistory:
        """Start a run against these observed summary statistics."""
        self.x_0 = observed_sum_stat
        self.history = MemoryHistory()
        return self.history
