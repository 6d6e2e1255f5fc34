"""How a generation's particles are perturbed to propose the next."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyabc
from pyabc.transition import silverman_rule_of_thumb
from scipy.spatial.distance import cdist
from scipy.special import gammaln

from clusterrates.arrays import Array

# Times pyabc's default covariance, which is so narrow that a few particles take most of the weight.
SCALING = 5.0
DEGREES_OF_FREEDOM = 8
_POINTS_AT_ONCE = 256


class StudentTransition(pyabc.MultivariateNormalTransition):
    """A Student-t about each particle, with the scale matrix that pyabc fits, and random numbers from `rng`.

    Under pyabc's Gaussian, a lone particle in the tails can take much of the weight.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        scaling: float = SCALING,
        bandwidth: Callable[[int, int], float] = silverman_rule_of_thumb,
    ) -> None:
        super().__init__(scaling, bandwidth)
        self.rng = rng

    def rvs(self, size: int | None = None) -> pd.DataFrame | pyabc.Parameter:
        """A table of `size` proposals, with a column for each parameter. With no size, one proposal."""
        if size is None:
            return self.rvs_single()
        parents = self.X.to_numpy()[self.rng.choice(len(self.w), size, p=self.w)]
        gaussian = self.rng.standard_normal(parents.shape) @ np.linalg.cholesky(self.cov).T
        stretch = np.sqrt(DEGREES_OF_FREEDOM / self.rng.chisquare(DEGREES_OF_FREEDOM, (size, 1)))
        return pd.DataFrame(parents + stretch * gaussian, columns=self.X.columns)

    def rvs_single(self) -> pyabc.Parameter:
        """One proposal."""
        return pyabc.Parameter(self.rvs(1).iloc[0].to_dict())

    def pdf(self, x: Mapping[str, Array]) -> Array:
        """The density of proposals, at parameter values by name. It has the shape of those values."""
        points = np.stack([x[name] for name in self.X.columns], axis=-1)
        dimensions = points.shape[-1]
        root = np.linalg.cholesky(self.cov)
        whiten = np.linalg.inv(root).T
        parents = self.X.to_numpy() @ whiten
        whitened = points.reshape(-1, dimensions) @ whiten

        power = (DEGREES_OF_FREEDOM + dimensions) / 2
        log_peak = (
            gammaln(power)
            - gammaln(DEGREES_OF_FREEDOM / 2)
            - dimensions / 2 * np.log(np.pi * DEGREES_OF_FREEDOM)
            - np.log(np.diag(root)).sum()
        )
        mixture = [
            (1 + cdist(piece, parents, "sqeuclidean") / DEGREES_OF_FREEDOM) ** -power @ self.w
            for piece in np.array_split(whitened, len(whitened) // _POINTS_AT_ONCE + 1)
        ]
        return np.exp(log_peak) * np.concatenate(mixture).reshape(points.shape[:-1])
