"""Parameters with flat priors, and the unbounded coordinates in which they are sampled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clusterrates.arrays import Array

# From parameter vectors (data sets, walkers, parameters) to log-likelihoods (data sets, walkers).
LogLikelihood = Callable[[Array], Array]


@dataclass(frozen=True)
class Parameter:
    """A parameter with a flat prior between `low` and `high`. Fits set out from `start`.

    With `widest`, those limits are only defaults. One that cuts a posterior is moved outwards, at most this far.
    """

    name: str
    low: float
    high: float
    start: float
    unit: str = ""
    widest: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.start < self.high < np.inf:
            raise ValueError(f"expected finite low < start < high, got {self}")

    def between(self, low: float, high: float) -> Parameter:
        """The parameter with other limits, and a start that lies between them."""
        start = self.start if low < self.start < high else (low + high) / 2
        return replace(self, low=low, high=high, start=start)


class Prior:
    """The box of a parameter list. Logits stretch it over all numbers, which makes most posteriors near Gaussian."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.names = [parameter.name for parameter in parameters]
        self.low, self.high, self.start = (
            np.array([(p.low, p.high, p.start) for p in parameters], float).reshape(-1, 3).T
        )

    def contains(self, theta: Array) -> Array:
        """Whether each vector (..., parameters) lies inside the box."""
        return ((theta > self.low) & (theta < self.high)).all(axis=-1)

    def to_logit(self, theta: Array) -> Array:
        """Vectors (..., parameters) as logits of their places in the box."""
        return np.log((theta - self.low) / (self.high - theta))

    def from_logit(self, logit: Array) -> Array:
        """The inverse of `to_logit`."""
        return self.low + (self.high - self.low) / (1 + np.exp(np.minimum(-logit, 700)))

    def in_logits(self, log_likelihood: LogLikelihood, *, jacobian: bool = True) -> LogLikelihood:
        """The log-posterior density of the logits or, without the Jacobian, the log-likelihood."""

        def log_density(logit: Array) -> Array:
            with np.errstate(all="ignore"):
                value = log_likelihood(self.from_logit(logit))
                if jacobian:
                    size = np.abs(logit)
                    value = value - (size + 2 * np.log1p(np.exp(-size))) @ np.ones(len(self.names))
            return np.where(np.isfinite(value), value, -np.inf)

        return log_density
