"""A smooth surface through the candidates: a Gaussian process for ln λ (Foreman-Mackey, Hogg & Morton 2014).

λ is per unit logarithm of each axis. Its logarithm is known at knots, and linear between them in the logarithms of
the axes. For each of a few amplitudes and length scales the posterior is concave, and is taken as the Gaussian at its
peak (Laplace's approximation). Those are averaged by their evidence.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from clusterrates.arrays import Array, cell_edges
from clusterrates.axes import Points, Region

# For the orbit and then the size axis, in their logarithms.
_KNOT_SPACINGS = (0.35, 0.12)
_LENGTH_SCALES = ((1.2, 4.0), (0.3, 0.8, 2.0))
_AMPLITUDES = (0.3, 1.0, 3.0)
_FEWEST_KNOTS, _MOST_KNOTS = 4, 18
# Standard deviations of the mean of ln λ, and of the power laws that the process varies about.
_MEAN_SCATTER = 10.0
_SLOPE_SCATTER = 1.5


class Surface(NamedTuple):
    """Draws of ln λ, shape (draws, orbit knots, size knots), and how many numbers they take from the data."""

    draws: Array
    degrees_of_freedom: float


class _Peak(NamedTuple):
    position: Array
    curvature_root: Array
    log_evidence: float
    degrees_of_freedom: float


def make_knots(domain: Region) -> list[Array]:
    """The knots of each axis, in its logarithm."""
    knots = []
    for (low, high), spacing in zip(domain.values(), _KNOT_SPACINGS, strict=True):
        count = int(np.clip(np.log(high / low) / spacing + 2, _FEWEST_KNOTS, _MOST_KNOTS))
        knots.append(np.linspace(np.log(low), np.log(high), count))
    return knots


def knot_weights(knots: Array, x: Array) -> Array:
    """Each knot's share in the value at x, shape (*x.shape, knots). Beyond the last knot the value is held."""
    position = np.interp(np.log(x), knots, np.arange(len(knots)))
    return np.maximum(0, 1 - np.abs(position[..., None] - np.arange(len(knots))))


def fit_surface(
    domain: Region,
    nodes: Points,
    completeness: Array,
    planets: Points,
    weights: Array,
    draws: int,
    rng: np.random.Generator,
) -> Surface:
    """Draws of the surface, given completeness (orbit, size) at the nodes and planets that count by `weights`."""
    knots = make_knots(domain)
    on_grid = [knot_weights(own, nodes[axis]) for axis, own in zip(domain, knots, strict=True)]
    orbit_at_planets, size_at_planets = (
        knot_weights(own, planets[axis]) for axis, own in zip(domain, knots, strict=True)
    )
    counts = ((weights * orbit_at_planets.T) @ size_at_planets).ravel()
    exposure = completeness * np.outer(*(np.diff(np.log(cell_edges(nodes[axis]))) for axis in domain))
    # Scaled so that ln λ = 0 gives about the observed number.
    exposure *= max(weights.sum(), 1) / exposure.sum()

    peaks: list[_Peak] = []
    for amplitude, *length_scales in product(_AMPLITUDES, *_LENGTH_SCALES):
        start = peaks[-1].position if peaks else np.zeros(len(counts))
        peaks.append(_peak(_covariance(knots, amplitude, length_scales), counts, exposure, on_grid, start))

    log_evidence = np.array([peak.log_evidence for peak in peaks])
    probability = np.exp(log_evidence - log_evidence.max())
    probability /= probability.sum()
    drawn = [
        peaks[index].position + solve_triangular(peaks[index].curvature_root, rng.standard_normal(len(counts)))
        for index in rng.choice(len(peaks), draws, p=probability)
    ]
    freedom = probability @ [peak.degrees_of_freedom for peak in peaks]
    return Surface(np.reshape(drawn, (draws, len(knots[0]), len(knots[1]))), float(freedom))


def _covariance(knots: list[Array], amplitude: float, length_scales: list[float]) -> Array:
    """Between all knots: a constant, a slope along each axis, and a Matérn-3/2 process."""
    covariance = np.full((len(knots[0]) * len(knots[1]),) * 2, _MEAN_SCATTER**2)
    process = amplitude**2
    for mesh, length in zip(np.meshgrid(*knots, indexing="ij"), length_scales, strict=True):
        x = mesh.ravel() - mesh.mean()
        covariance += _SLOPE_SCATTER**2 * np.outer(x, x)
        distance = np.sqrt(3) * np.abs(x[:, None] - x) / length
        process = process * (1 + distance) * np.exp(-distance)
    return covariance + process + 1e-5 * np.eye(len(covariance))


def _peak(covariance: Array, counts: Array, exposure: Array, on_grid: list[Array], position: Array) -> _Peak:
    """The posterior's peak by Newton's method. `counts` holds the planets' summed weights at each knot."""
    orbit, size = on_grid
    shape = (orbit.shape[1], size.shape[1])
    prior_root = cho_factor(covariance)
    precision = cho_solve(prior_root, np.eye(len(counts)))
    orbit_pairs, size_pairs = ((own[:, :, None] * own[:, None, :]).reshape(len(own), -1) for own in on_grid)

    def expected(log_rate: Array) -> Array:
        return exposure * np.exp(orbit @ log_rate.reshape(shape) @ size.T)

    for _ in range(100):
        detections = expected(position)
        gradient = counts - (orbit.T @ detections @ size).ravel() - precision @ position
        by_pairs = (orbit_pairs.T @ detections @ size_pairs).reshape(shape[0], shape[0], shape[1], shape[1])
        information = by_pairs.transpose(0, 2, 1, 3).reshape(precision.shape)
        root = cho_factor(information + precision)
        step = cho_solve(root, gradient)
        # A full step from far away would overshoot, since the rate is exponential in it.
        position = position + step / max(1, np.abs(step).max() / 2)
        if step @ gradient < 1e-3:
            break

    log_posterior = counts @ position - expected(position).sum() - position @ precision @ position / 2
    log_evidence = log_posterior - np.log(root[0].diagonal()).sum() - np.log(prior_root[0].diagonal()).sum()
    return _Peak(position, np.triu(root[0]), log_evidence, np.trace(cho_solve(root, information)))
