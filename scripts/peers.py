"""The programs and plain methods that the benchmarks compare against."""

import contextlib
import importlib.util
import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from clusterrates.arrays import Array
from clusterrates.inference.observations import Observations

EXAMPLE_STAR = 3429335  # the star whose FITS files come with KeplerPORTs


def cpu_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def time_keplerports(checkout: Path, period: Array, radius: Array, stars: int = 10) -> float:
    """CPU seconds that NASA's KeplerPORTs takes for one star and one case on this grid."""
    spec = importlib.util.spec_from_file_location("KeplerPORTs", checkout / "KeplerPORTs.py")
    assert spec and spec.loader
    ports = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(ports)
    star = ports.kepler_single_comp_data()
    vars(star).update(
        id=EXAMPLE_STAR,
        rstar=0.798,
        logg=4.578,
        dataspan=1458.93,
        dutycycle=0.874,
        limbcoeffs=np.array([0.4869, 0.0534, 0.5129, -0.3007]),
        cdppSlopeLong=-0.4564,
        cdppSlopeShort=-0.7051,
        period_want=period,
        rp_want=radius,
    )
    with contextlib.chdir(checkout):
        ports.kepler_single_comp_dr25(star)
        return float(np.mean([cpu_seconds(ports.kepler_single_comp_dr25, star) for _ in range(stars)]))


def plain_emcee_fit(problem: Observations, rng: np.random.Generator) -> Array:
    """One fit as the paper runs it: 6 walkers, 2,400 steps, and a scalar likelihood on the full grid."""
    import emcee

    planets = problem.candidates[rng.random(len(problem.candidates)) < problem.weights[0]]
    period, radius = planets["period"].to_numpy(), planets["radius"].to_numpy()
    grid = np.meshgrid(problem.nodes["period"], problem.nodes["radius"], indexing="ij")
    limits = [nodes[[0, -1]] for nodes in problem.nodes.values()]
    cell = np.ptp(grid[0]) * np.ptp(grid[1]) / np.prod(np.subtract(grid[0].shape, 1))

    def rate(theta: Array, *coordinates: Array) -> Array:
        density = theta[0]
        for x, power, (low, high) in zip(coordinates, theta[:0:-1], limits, strict=True):
            density = density * (power + 1) * x**power / (high ** (power + 1) - low ** (power + 1))
        return density

    def log_posterior(theta: Array) -> float:
        if not (0 < theta[0] < 5 and np.abs(theta[1:]).max() < 5):
            return -np.inf
        detected = rate(theta, *grid) * problem.completeness[0]
        return np.log(rate(theta, period, radius)).sum() - (detected[:-1, :-1] + detected[1:, 1:]).sum() * cell / 2

    sampler = emcee.EnsembleSampler(6, 3, log_posterior)
    start = rng.normal((0.45, 0.7, -0.8), 1e-3, (6, 3))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), 2400)
    return sampler.get_chain(discard=400)


def stock_abc_fit(problem: Observations, stars: int, particles: int, threshold: float) -> tuple[int, float]:
    """pyabc as it comes, on one core, drawing every planet, with our distance, until it has used this threshold.

    Returns the number of proposals and the last threshold.
    """
    import pyabc

    from clusterrates.inference.abc.distance import size_distance
    from clusterrates.inference.abc.kernel import anderson_darling

    rng, weights = np.random.default_rng(1), problem.weights[0]
    order = {axis: np.argsort(values) for axis, values in problem.planets.items()}
    observed = {axis: (values[order[axis]], weights[order[axis]] + 1e-12) for axis, values in problem.planets.items()}

    def simulate(theta: Mapping[str, float]) -> dict[str, float]:
        drawn, nearest = {}, []
        for (axis, nodes), power in zip(problem.nodes.items(), (theta["beta"] + 1, theta["alpha"] + 1), strict=True):
            low, high = sorted(nodes[[0, -1]] ** power)
            drawn[axis] = rng.uniform(low, high, round(theta["F0"] * stars)) ** (1 / power)
            nearest.append(np.rint((drawn[axis] - nodes[0]) / (nodes[1] - nodes[0])).astype(int))
        seen = rng.random(len(nearest[0])) < problem.completeness[0][nearest[0], nearest[1]] / stars
        shapes = (anderson_darling(*observed[axis], np.sort(drawn[axis][seen])) for axis in drawn)
        return {"distance": max(float(size_distance(weights.sum(), seen.sum())), *shapes)}

    logging.getLogger("ABC").setLevel(logging.WARNING)
    exponent = pyabc.RV("uniform", -5, 10)
    smc = pyabc.ABCSMC(
        simulate,
        pyabc.Distribution(F0=pyabc.RV("uniform", 0, 5), alpha=exponent, beta=exponent),
        lambda simulated, _: simulated["distance"],
        population_size=particles,
        eps=pyabc.QuantileEpsilon(alpha=0.75, weighted=False),
        sampler=pyabc.SingleCoreSampler(),
    )
    smc.new("sqlite://", {"distance": 0})
    history = smc.run(minimum_epsilon=threshold)
    return history.total_nr_simulations, history.get_all_populations()["epsilon"].iloc[-1]
