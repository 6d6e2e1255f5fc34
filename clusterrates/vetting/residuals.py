"""How well a fitted surface describes the events behind it."""

import numpy as np
import xarray as xr
from scipy.special import bdtrc, ndtri, xlogy

from clusterrates.arrays import Array
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.surfaces import evaluate
from clusterrates.vetting.trials import Trials

LEAST_P_VALUE = 0.001  # a surface whose p-value is less fails its check
_EDGES = (20, 8)  # in period and in MES
_SIMULATIONS = 3999
_COUNTS = ("trials", "successes", "expected", "variance")


def binned_residuals(posterior: xr.Dataset, trials: dict[str, Trials]) -> xr.Dataset:
    """Each surface's events against its point estimate, in cells of period (d) and MES.

    `counts` (surface, count, period, mes) has the trials, the successes, and the fit's mean and variance of those.
    `deviate` (surface, period, mes) is the excess of successes in sigma, and NaN in an empty cell. `p_value`
    (surface) is the chance that events drawn from the fit would match it as badly. Cells are narrow where events
    crowd, and the outermost also hold whatever lies beyond `period_edges` and `mes_edges`.
    """
    edges = Nodes.among(list(trials.values()), *_EDGES)
    counts = np.array([_counts(posterior, surface, events, edges) for surface, events in trials.items()])
    total, successes, expected, _ = counts.swapaxes(0, 1)
    rate = np.divide(expected, total, out=np.zeros_like(total), where=total > 0).clip(0, 1)
    dispersions = [events.dispersion for events in trials.values()]
    p_values = [_p_value(*cells) for cells in zip(total, successes, rate, dispersions, strict=True)]
    return xr.Dataset(
        {
            "counts": (("surface", "count", "period", "mes"), counts),
            "deviate": (("surface", "period", "mes"), normal_deviates(total, successes, rate)),
            "p_value": ("surface", p_values),
        },
        coords={
            "surface": np.array(list(trials), object),
            "count": np.array(_COUNTS, object),
            "period": ("period", np.sqrt(edges.period[1:] * edges.period[:-1]), {"units": "d"}),
            "mes": np.sqrt(edges.mes[1:] * edges.mes[:-1]),
            "period_edges": ("period_edges", edges.period, {"units": "d"}),
            "mes_edges": edges.mes,
        },
    )


def normal_deviates(total: Array, successes: Array, rate: Array) -> Array:
    """Each binomial count's mid-probability as a normal deviate, which holds up when a cell has few failures."""
    trials = np.rint(total).astype(int)
    # Halfway between the chance of more successes, and that of as many or more.
    more = (bdtrc(successes, trials, rate) + bdtrc(successes - 1, trials, rate)) / 2
    return np.where(total > 0, -ndtri(more.clip(1e-12, 1 - 1e-12)), np.nan)


def _counts(posterior: xr.Dataset, surface: str, events: Trials, edges: Nodes) -> list[Array]:
    rate = evaluate(posterior, surface, events.period, events.mes)[0]
    expected = events.total * rate
    period = events.period.clip(edges.period[0], edges.period[-1])
    mes = events.mes.clip(edges.mes[0], edges.mes[-1])
    weights = events.total, events.successes, expected, expected * (1 - rate)
    return [np.histogram2d(period, mes, (edges.period, edges.mes), weights=weight)[0] for weight in weights]


def _p_value(total: Array, successes: Array, rate: Array, dispersion: float) -> float:
    """By the cells' binomial deviance. Many expect under one failure, so its distribution is simulated."""
    filled = total > 0
    share = successes[filled] / total[filled]
    # Repeats of an event are no further evidence, so the cells are scaled to their independent trials.
    total = (total[filled] / dispersion).round().clip(min=1).astype(int)
    rate = rate[filled].clip(1e-12, 1 - 1e-12)

    def deviance(count: Array) -> Array:
        failures = total - count
        terms = xlogy(count, count / (total * rate)) + xlogy(failures, failures / (total * (1 - rate)))
        return 2 * terms.sum(axis=-1)

    # A fixed seed, since the check is a property of the fit.
    simulated = np.random.default_rng(0).binomial(total, rate, (_SIMULATIONS, len(total)))
    as_bad = np.sum(deviance(simulated) >= deviance(share * total))
    return (as_bad + 1) / (_SIMULATIONS + 1)
