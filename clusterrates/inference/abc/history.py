"""The part of pyabc's History that a one-model run needs, in memory. pyabc's own spends most of a fit on SQL."""

from typing import Any

import pandas as pd
import pyabc

from clusterrates.arrays import Array

RECORD = ("t", "epsilon", "samples", "effective_particles")


class MemoryHistory:
    """The latest population, and one row of RECORD for each generation."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, float, int, float]] = []
        self.total_nr_simulations = 0

    @property
    def n_populations(self) -> int:
        return len(self.rows)

    @property
    def max_t(self) -> int:
        return len(self.rows) - 1

    def append_population(
        self, t: int, epsilon: float, population: pyabc.Population, samples: int, *args: Any, **kwargs: Any
    ) -> None:
        self.particles, self.weights = population.get_distribution(0)
        self.rows.append((t, float(epsilon), samples, float(1 / (self.weights**2).sum())))
        self.total_nr_simulations += samples

    def update_after_calibration(self, nr_samples: int, **kwargs: Any) -> None:
        self.total_nr_simulations += nr_samples

    def get_distribution(self, model: int, t: int) -> tuple[pd.DataFrame, Array]:
        return self.particles, self.weights

    def get_all_populations(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=RECORD)

    def get_model_probabilities(self, t: int) -> pd.DataFrame:
        return pd.DataFrame({"p": [1.0]})

    def alive_models(self, t: int) -> list[int]:
        return [0]

    def nr_of_models_alive(self) -> int:
        return 1

    def done(self, **kwargs: Any) -> None:
        """There is no database to close."""
