"""A change of coordinates that straightens a curved posterior, and keeps its volumes up to one constant.

Along a curved degeneracy, the narrow directions follow the broad ones roughly as quadratics. So the principal
components are put in order of width, and each has a quadratic of the earlier ones taken off (a triangular transport
map; Parno & Marzouk 2018).
"""

import numpy as np

from clusterrates.arrays import Array

# A term stays only if it is this many of its own σ from zero.
_SIGNIFICANT = 3.5
_POINTS_A_TERM = 8
# In σ. Further out, a quadratic would fling points away.
_REACH = 4.0


class Unbending:
    """Fitted to points (count, dimensions), which it maps to a cloud of mean zero and about unit covariance."""

    def __init__(self, points: Array) -> None:
        count, dimensions = points.shape
        self.centre = points.mean(axis=0)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
        widths = np.sqrt(np.maximum(variances, 1e-14 * variances[-1] + 1e-200))[::-1]
        self.whiten = directions[:, ::-1] / widths
        self.colour = np.linalg.inv(self.whiten)
        components = (points - self.centre) @ self.whiten

        # Products of two components, ordered so that those of the first k components come first.
        self.second, self.first = np.tril_indices(dimensions)
        terms = np.hstack([np.ones((count, 1)), self._products(components)])
        moments, with_components = terms.T @ terms, terms.T @ components
        distinct = len(np.unique(points[:, 0]))
        self.bends = np.zeros((terms.shape[1], dimensions))
        for position in range(1, dimensions):
            kept = np.arange(min(1 + position * (position + 1) // 2, max(1, distinct // _POINTS_A_TERM)))
            inverse = np.linalg.pinv(moments[np.ix_(kept, kept)], hermitian=True)
            coefficients = inverse @ with_components[kept, position]
            left = max(1 - coefficients @ with_components[kept, position] / count, 1e-6)
            errors = np.sqrt(left * inverse.diagonal() * count / distinct)
            kept = kept[(kept == 0) | (np.abs(coefficients) > _SIGNIFICANT * errors)]
            self.bends[kept, position] = np.linalg.pinv(moments[np.ix_(kept, kept)]) @ with_components[kept, position]
        self.scatter = (components - terms @ self.bends).std(axis=0).clip(1e-3)
        # The logarithm of the Jacobian.
        self.log_scale = -np.log(widths * self.scatter).sum()

    def straightened(self, points: Array) -> Array:
        """The points in the new coordinates."""
        components = (points - self.centre) @ self.whiten
        return (components - self.bends[0] - self._products(components) @ self.bends[1:]) / self.scatter

    def bent(self, straight: Array) -> Array:
        """The inverse of `straightened`."""
        components = straight * self.scatter + self.bends[0]
        for position in range(1, straight.shape[1]):
            terms = np.flatnonzero(self.bends[1:, position])
            components[:, position] += self._products(components, terms) @ self.bends[1 + terms, position]
        return self.centre + components @ self.colour

    def _products(self, components: Array, terms: Array | slice = slice(None)) -> Array:
        near = components.clip(-_REACH, _REACH)
        return near[:, self.first[terms]] * near[:, self.second[terms]]
