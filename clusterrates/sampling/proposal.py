"""A distribution that is fitted to rough draws of a posterior, and that fresh points are proposed from."""

import numpy as np
from scipy.special import expit, log_expit, logit

from clusterrates.arrays import Array
from clusterrates.sampling.mixture import Mixture, Tails
from clusterrates.sampling.unbending import Unbending

_MOST_COMPONENTS = 10
# A gain in log-likelihood for each point.
_CLEARLY = 0.005
_TRIAL_DRAWS = 5000
# A plain parameter runs from 0 to this, so that its widths compare with those in logits.
_PLAIN_RANGE = 5


class Proposal:
    """A mixture that is fitted to logits (count, dimensions).

    Where a posterior leans on a limit of its prior, its logit has a long tail that bends every correlation. Such a
    dimension is fitted as the parameter itself, and the mixture is cut at the limit.
    """

    def __init__(self, logits: Array, rng: np.random.Generator) -> None:
        dimensions = logits.shape[1]
        places = expit(logits)
        # Which of the two is nearer to a Gaussian, by its likelihood.
        log_jacobian = (log_expit(logits) + log_expit(-logits)).mean(axis=0)
        self.is_plain = np.log(places.std(axis=0) + 1e-300) - log_jacobian < np.log(logits.std(axis=0)) - _CLEARLY
        points = self._points(logits)
        self.unbending = Unbending(points)
        # Each component takes a mean and a covariance from the points, and heavy tails cost more in many dimensions.
        components = int(np.clip(len(np.unique(points[:, 0])) // (3 * dimensions**2 + 250), 1, _MOST_COMPONENTS))
        tails = Tails(degrees=5 + dimensions, broad_share=0.2, broad_scale=1 + 1.2 / np.sqrt(dimensions))
        self.mixture = Mixture(self.unbending.straightened(points), components, tails, rng)
        share_inside = len(self._inside(_TRIAL_DRAWS, rng)) / _TRIAL_DRAWS if self.is_plain.any() else 1
        self.log_scale = self.unbending.log_scale - np.log(share_inside)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Logits (count, dimensions)."""
        found = np.empty((0, len(self.is_plain)))
        while len(found) < count:
            found = np.vstack([found, self._inside(count, rng)])
        logits = found[:count]
        logits[:, self.is_plain] = logit(logits[:, self.is_plain] / _PLAIN_RANGE)
        return logits

    def log_density(self, logits: Array) -> Array:
        """The log-density at logits, up to a constant that depends only on the number of dimensions."""
        plain = logits[:, self.is_plain]
        log_jacobian = (np.log(_PLAIN_RANGE) + log_expit(plain) + log_expit(-plain)).sum(axis=1)
        return (
            self.mixture.log_density(self.unbending.straightened(self._points(logits))) + log_jacobian + self.log_scale
        )

    def _points(self, logits: Array) -> Array:
        return np.where(self.is_plain, _PLAIN_RANGE * expit(logits), logits)

    def _inside(self, count: int, rng: np.random.Generator) -> Array:
        points = self.unbending.bent(self.mixture.draw(count, rng)[0])
        return points[((points > 0) & (points < _PLAIN_RANGE) | ~self.is_plain).all(axis=1)]
