"""Keeps a default limit of a prior from deciding the answer.

A default limit that cuts the posterior is moved outwards if the data have something to say out there. If the
likelihood is nearly level all the way to the widest limit they do not, and no limit is right: the default stays, and
the fit is marked.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clusterrates.arrays import Array
from clusterrates.inference.likelihood import greatest_log_likelihood
from clusterrates.inference.observations import Observations
from clusterrates.populations.base import RATE_UNIT, Population
from clusterrates.sampling.parameters import Parameter

# A limit cuts a posterior if more than this share of the draws lie in the outer part of the prior's range.
_CUT_SHARE = 0.005
_OUTER_PART = 0.05
_OUTER_PART_OF_POSTERIOR = 0.08
# A rate's posterior has a long tail, which a limit can cut far from its bulk.
_OUTER_PART_OF_RATE = 0.6
_GROWTH = 10
# A change in the profile log-likelihood of 3σ.
_SIGNIFICANT = 4.5
_LOW, _HIGH = 0, 1


def is_cut(parameter: Parameter, draws: Array) -> bool:
    """Whether a limit of the prior cuts the posterior. Zero is a natural limit, and does not count."""
    return any(_presses_on(parameter, side, draws, _OUTER_PART) for side in (_LOW, _HIGH))


def revised_limits(model: Population, observed: Observations, vectors: Array) -> tuple[Parameter, ...]:
    """The parameters with which to fit again, given draws (n, parameters) of a fit to these observations."""
    revised = []
    for index, parameter in enumerate(model.parameters):
        is_rate = parameter.unit == RATE_UNIT
        for side in (_LOW, _HIGH):
            if parameter.widest is None or parameter.widest[side] == _limits(parameter)[side]:
                continue
            if not _presses_on(parameter, side, vectors[:, index], _OUTER_PART_OF_RATE if is_rate else _OUTER_PART):
                continue
            # Too high a rate is always ruled out, even by finding nothing.
            if is_rate or _data_reach_beyond(model, observed, index, side):
                parameter = _widened(parameter, side)
        revised.append(parameter)
    return tuple(revised)


def abandoned(previous: Sequence[Parameter], widened: Sequence[Parameter]) -> tuple[Parameter, ...]:
    """The previous parameters, with those that made the wider posterior too vague to sample never to be widened.

    A rate is blamed only if nothing else was widened.
    """
    changed = [old for old, new in zip(previous, widened, strict=True) if old != new]
    to_blame = [parameter for parameter in changed if parameter.unit != RATE_UNIT] or changed
    return tuple(replace(old, widest=None) if old in to_blame else old for old in previous)


def _limits(parameter: Parameter) -> list[float]:
    return [parameter.low, parameter.high]


def _presses_on(parameter: Parameter, side: int, draws: Array, outer_part: float) -> bool:
    limit = _limits(parameter)[side]
    if limit == 0:
        return False
    # A scale, such as the period of a break, may have a range of decades.
    scaled = np.log if parameter.low > 0 else np.asarray
    reach = outer_part * np.ptp(scaled(_limits(parameter)))
    if draws.size > 1 and outer_part == _OUTER_PART:
        # A posterior that is far narrower than its prior may lie in the outer part, and still be clear of the limit.
        reach = min(reach, _OUTER_PART_OF_POSTERIOR * np.ptp(np.quantile(scaled(draws), [0.005, 0.995])))
    return bool((np.abs(scaled(draws) - scaled(limit)) < reach).mean() > _CUT_SHARE)


def _widened(parameter: Parameter, side: int) -> Parameter:
    assert parameter.widest
    limits = _limits(parameter)
    outwards = limits[1 - side] + _GROWTH * (limits[side] - limits[1 - side])
    limits[side] = float(np.clip(outwards, *parameter.widest))
    return parameter.between(*limits)


def _data_reach_beyond(model: Population, observed: Observations, index: int, side: int) -> bool:
    """Whether the data rule out a parameter's widest limit on one side, or else its present range."""
    parameter = model.parameters[index]
    assert parameter.widest
    farthest, limit, other_limit = parameter.widest[side], _limits(parameter)[side], _limits(parameter)[1 - side]

    def best_between(one_end: float, other_end: float) -> float:
        parameters = [p.between(*p.widest) if p.unit == RATE_UNIT and p.widest else p for p in model.parameters]
        parameters[index] = parameter.between(*sorted([one_end, other_end]))
        return greatest_log_likelihood(model.with_parameters(parameters), observed)

    within = best_between(other_limit, limit)
    beyond = best_between(limit, farthest)
    at_farthest = best_between(farthest + 0.02 * (limit - farthest), farthest)
    return max(within, beyond) - min(within, at_farthest) > _SIGNIFICANT
