"""How well a model predicts each candidate from all the others, which ranks models without counting parameters.

For a Poisson process the expected log predictive density (elpd) is estimated by

    Σ weight × ln λ₋ᵢ(xᵢ) − Λ,

where λ₋ᵢ is the posterior's mean without candidate i, and Λ the mean expected number. The posterior without a candidate
is had by weighting the draws by 1 / λ(xᵢ), with the weights truncated (Ionides 2008; Vehtari, Gelman & Gabry 2017).
"""

import hashlib

import numpy as np

from clusterrates.arrays import Array
from clusterrates.inference.coarse import coarsened
from clusterrates.inference.observations import observe
from clusterrates.inference.ranking import Terms
from clusterrates.inference.setup import FitSetup
from clusterrates.populations.base import Population
from clusterrates.survey.survey import Survey

_DRAWS = 2000
_MOST_VALUES = 4_000_000
_FEWEST_DRAWS = 200


def leave_one_out(model: Population, resamples: Array | None, vectors: Array, survey: Survey, setup: FitSetup) -> Terms:
    """The terms of a posterior's vectors (chain, draw, parameter)."""
    observed = coarsened(observe(survey, setup), setup.node_counts)
    weights = observed.weights[0]
    count = int(np.clip(_MOST_VALUES // max(1, len(weights)), _FEWEST_DRAWS, _DRAWS))
    some = vectors[:count]
    some = some[:, np.unique(np.linspace(0, some.shape[1] - 1, count // len(some)).astype(int))]
    model = model.for_resamples(None if resamples is None else resamples[:count])

    density = model.at_planets(observed.planets, observed.nodes, observed.blurs)(some)
    log_density = np.log(np.maximum(density, 1e-300)).reshape(some.shape[0] * some.shape[1], len(weights))
    typical = np.median(log_density, axis=0)
    relative = (log_density - typical).clip(-200, 200)
    importance = np.exp(-weights * relative)
    importance = np.minimum(importance, np.sqrt(len(importance)) * importance.mean(axis=0))
    without = np.log(np.average(np.exp(relative), axis=0, weights=importance)) if len(weights) else typical
    with_it = np.log(np.exp(relative).mean(axis=0))

    # The mean of Λ − Σ ln λ is known far better than either's, so the same draws serve for both.
    expected = model.expected_count(observed.nodes, observed.completeness)(some).mean()
    identity = (list(setup.grid.window.items()), sorted(setup.errors.items()), weights.round(6).tolist())
    digest = hashlib.sha256(repr(identity).encode())
    for axis in model.domain:
        digest.update(observed.planets[axis].tobytes())
    return Terms(typical + without, weights, float(expected), float(weights @ (with_it - without)), digest.hexdigest())
