"""Population Monte Carlo (Beaumont et al. 2009) for any forward model, run by pyabc's ABCSMC."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyabc

from clusterrates.arrays import Array
from clusterrates.config.settings import ABC
from clusterrates.errors import ConvergenceError
from clusterrates.inference.abc.forward import ForwardModel, Summary
from clusterrates.inference.abc.history import Generation, MemorySMC
from clusterrates.inference.abc.sampler import BatchSampler
from clusterrates.inference.abc.threshold import FallingThreshold
from clusterrates.inference.abc.transition import StudentTransition

_GENERATIONS_PER_PARAMETER = 100
_MOST_POPULATIONS = 6


def run_smc(forward: ForwardModel, settings: ABC, rng: np.random.Generator) -> tuple[Array, Array, dict[str, Any]]:
    """The final particles (particles, parameters), their weights, which sum to 1, and the attrs of an AbcSample."""
    # pyabc prints three lines a generation.
    logging.getLogger("ABC").setLevel(logging.WARNING)
    threshold = FallingThreshold(forward, settings.min_acceptance)
    smc = _assemble(forward, threshold, settings.particles, rng)
    history = smc.new(forward.observed)
    stopping = {"minimum_epsilon": 0, "min_acceptance_rate": settings.min_acceptance}

    # pyabc stops at any low acceptance, and is started again if the threshold is not yet final.
    most_generations = _GENERATIONS_PER_PARAMETER * len(forward.parameters)
    while not threshold.is_final:
        if len(history.generations) == most_generations:
            raise ConvergenceError(f"ABC has not settled after {most_generations} generations; narrow the priors")
        smc.run(max_nr_populations=most_generations - len(history.generations), **stopping)
    after_prior = history.generations[1:]

    # One particle in a far tail can take much of the weight. Then more populations are drawn at the last threshold.
    populations = [history.generations[-1]]
    while _effective_particles(populations) < settings.particles / 2 and len(populations) < _MOST_POPULATIONS:
        smc.run(max_nr_populations=1, **stopping)
        populations.append(history.generations[-1])

    # Each population counts by its effective size, so that the pool's is their sum.
    particles = np.concatenate([population.particles.to_numpy() for population in populations])
    weights = np.concatenate([population.weights * population.effective_particles for population in populations])
    attrs = {
        "particles": settings.particles,
        "threshold": [generation.threshold for generation in after_prior],
        "acceptance": [generation.acceptance for generation in after_prior],
        "effective_particles": [generation.effective_particles for generation in after_prior],
        "proposals": history.total_nr_simulations,
    }
    return particles, weights / weights.sum(), attrs


class _BatchDistance(pyabc.Distance):
    """A forward model's distance, which is told each generation's threshold."""

    def __init__(self, forward: ForwardModel, threshold: pyabc.Epsilon) -> None:
        super().__init__()
        self.forward = forward
        self.threshold = threshold

    def __call__(self, x: Summary, x_0: Summary, t: int, par: pyabc.Parameter) -> Array:
        return self.forward.distance(x, x_0, self.threshold(t))


def _assemble(forward: ForwardModel, threshold: pyabc.Epsilon, particles: int, rng: np.random.Generator) -> MemorySMC:
    """pyabc's parts, each of which takes arrays of values where pyabc's own samplers would pass one."""

    def simulate(values: Mapping[str, Array]) -> Summary:
        return forward.simulate(np.column_stack([values[parameter.name] for parameter in forward.parameters]), rng)

    prior = pyabc.Distribution({p.name: pyabc.RV("uniform", p.low, p.high - p.low) for p in forward.parameters})
    simulator = pyabc.FunctionModel(simulate)
    distance = _BatchDistance(forward, threshold)
    transition = StudentTransition(rng)
    acceptor = pyabc.UniformAcceptor()

    def evaluate(t: int, values: pyabc.Parameter) -> pyabc.ModelResult:
        return simulator.accept(
            t,
            values,
            sum_stat_calculator=lambda summary: summary,
            distance_calculator=distance,
            eps_calculator=threshold,
            acceptor=acceptor,
            x_0=forward.observed,
        )

    return MemorySMC(
        simulator,
        prior,
        distance,
        population_size=particles,
        transitions=transition,
        eps=threshold,
        sampler=BatchSampler(prior, transition, evaluate, rng),
        acceptor=acceptor,
    )


def _effective_particles(populations: Sequence[Generation]) -> float:
    return sum(population.effective_particles for population in populations)
