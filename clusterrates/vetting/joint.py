"""The joint posterior of the paper's forms, sampled by MCMC."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.parameters import Prior
from clusterrates.vetting.binomial import Binomial

# Few events leave small side modes, in which a walker stays for thousands of steps. Many walkers weigh those fairly
# between them, where a few would need an endless chain. Their spread measures the autocorrelation time, so it can be
# trusted from a shorter chain than emcee's rule asks.
_WALKERS = 128
_TIMES_PER_CHAIN = 8
_KEPT_STEPS = 16
_EFFECTIVE_SAMPLES = 1000
# Such a posterior may never give that many. Fewer then do, which still fix a median to 0.08 sigma.
_MAX_STEPS = 3000
_ENOUGH_AT_LIMIT = 250
_CACHE_SIZED = 32_768  # rates evaluated at once


class Joint:
    """Surfaces, by name, whose coefficients lie side by side in vectors of shape (draws, parameters)."""

    def __init__(self, parts: dict[str, Binomial]) -> None:
        self.parts = parts
        self.prior = Prior([parameter for part in parts.values() for parameter in part.form.parameters])
        self.splits = np.cumsum([len(part.form.parameters) for part in parts.values()])[:-1]

    def split(self, vectors: Array) -> list[Array]:
        """Each surface's columns."""
        return np.split(vectors, self.splits, axis=1)

    def coefficients(self, theta: Array) -> Array:
        """The coefficients for these parameters."""
        return np.hstack([part.form.coefficients(own) for part, own in self._each(theta)])

    def theta(self, coefficients: Array) -> tuple[Array, Array]:
        """The parameters for these coefficients, and ln |d parameters / d coefficients| up to a constant."""
        thetas, log_jacobians = zip(*(part.form.theta(own) for part, own in self._each(coefficients)), strict=True)
        return np.hstack(thetas), np.sum(log_jacobians, axis=0)

    def sample(self, log_likelihood: Callable[[Array], Array], start: Array, rng: np.random.Generator) -> xr.Dataset:
        """The posterior under the paper's flat priors, given a likelihood of coefficients and their peak, `start`."""
        # A few walkers at a time, so that their rates stay in cache.
        at_once = max(1, _CACHE_SIZED // sum(part.points.shape[1] for part in self.parts.values()))

        def log_posterior(vectors: Array) -> Array:
            coefficients = vectors[0]
            total = np.full(len(coefficients), -np.inf)
            with np.errstate(all="ignore"):
                theta, log_jacobian = self.theta(coefficients)
                allowed = np.flatnonzero(self.prior.contains(theta))
                for first in range(0, len(allowed), at_once):
                    rows = allowed[first : first + at_once]
                    total[rows] = log_jacobian[rows] + log_likelihood(coefficients[rows])
            return np.where(np.isfinite(total), total, -np.inf)[None]

        chains = sample_ensembles(
            log_posterior,
            [surface for surface, part in self.parts.items() for _ in part.probes.T],
            start,
            ensembles=1,
            walkers=_WALKERS,
            effective_samples=_EFFECTIVE_SAMPLES,
            keep_steps=_KEPT_STEPS,
            max_steps=_MAX_STEPS,
            rng=rng,
            watched=self._rates_at_probes,
            times_per_chain=_TIMES_PER_CHAIN,
            enough_at_limit=_ENOUGH_AT_LIMIT,
        )
        # Shuffled, so that any run of draws is a fair sample.
        theta, _ = self.theta(rng.permutation(chains.draws.reshape(-1, len(start))))
        attrs = {"steps": chains.steps, "walkers": _WALKERS, "autocorrelation_time": float(chains.time[0])}
        return xr.Dataset(self._variables(theta), attrs=attrs)

    def _each(self, vectors: Array) -> Iterator[tuple[Binomial, Array]]:
        return zip(self.parts.values(), self.split(vectors), strict=True)

    def _rates_at_probes(self, chain: Array) -> Array:
        """The surface is what must converge. Coefficients that leave it unchanged may wander as slowly as they like."""
        coefficients = chain.reshape(-1, chain.shape[-1])
        rates = np.hstack([part.form.rate(own, part.probes) for part, own in self._each(coefficients)])
        return rates.reshape(*chain.shape[:-1], -1)

    def _variables(self, theta: Array) -> dict[str, xr.Variable]:
        variables: dict[str, xr.Variable] = {}
        for surface, (part, own) in zip(self.parts, self._each(theta), strict=True):
            for parameter, draws, point in zip(part.form.parameters, own.T, part.point_estimate(own), strict=True):
                attrs = {"units": parameter.unit, "point_estimate": float(point)}
                variables[f"{surface}_{parameter.name}"] = xr.Variable(("chain", "draw"), draws[None], attrs)
        return variables
