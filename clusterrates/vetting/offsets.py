"""How a subsample's ratio of false alarms to planets differs from the whole sample's.

The share of observed events that are false alarms is F / E. A subsample's log-odds of that share are the whole
sample's plus an offset, which is a plane in ln P and ln MES. Both keep the same E.
"""

from zlib import crc32

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from clusterrates.arrays import Array
from clusterrates.vetting.trials import Trials

OFFSET = "subsample_offset"
_DRAWS = 1000
# The plane's three terms: its height at this period (d) and MES, and its slopes. Each has a normal prior about zero.
_PIVOT_PERIOD = 200.0
_PIVOT_MES = 10.0
_PRIOR_WIDTHS = np.array([1.5, 0.5, 0.5])
# Strong signals are nearly all real, and their long lever would set the slope for the weak ones.
_GREATEST_MES = 30.0
# A share of exactly 0 or 1 has no log-odds.
_LEAST_SHARE = 1e-9


def shifted_share(share: Array, offset: Array, period: Array, mes: Array) -> Array:
    """Shares of false alarms (draws, points) with offsets (draws, 3) added, at periods (d) and MES (points,)."""
    log_odds = logit(share.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))
    return expit(log_odds + offset @ _terms(period, mes))


def fit_offset(observed: Trials, chosen: Array, effectiveness: Array, share: Array) -> xr.DataArray:
    """Draws (offset_draw, offset_term) of the offset of the `chosen` events, with a `point_estimate` attribute.

    The mask `chosen`, and the whole sample's E and share of false alarms, have a value for each observed event.
    """
    own, own_covariance = _fit_plane(observed.at(chosen), effectiveness[chosen], share[chosen])
    whole, whole_covariance = _fit_plane(observed, effectiveness, share)
    # Only the difference belongs to the subsample. The whole sample's error is in the draws of F already, and the
    # difference between a part's estimate and the whole's is independent of it (Hausman 1978).
    offset = own - whole
    variances, axes = np.linalg.eigh(own_covariance - whole_covariance)
    widths = np.sqrt(variances.clip(min=0))

    # Seeded by the choice of events, so that one subsample always gets the same draws, and two get independent ones.
    rng = np.random.default_rng(crc32(chosen.tobytes()))
    scatter = (rng.standard_normal((_DRAWS, len(offset))) * widths) @ axes.T
    attrs = {"point_estimate": offset.tolist()}
    return xr.DataArray(offset + scatter, dims=("offset_draw", "offset_term"), attrs=attrs)


def _terms(period: Array, mes: Array) -> Array:
    log_period = np.log(period / _PIVOT_PERIOD)
    log_mes = np.log(np.minimum(mes, _GREATEST_MES) / _PIVOT_MES)
    return np.stack([np.ones_like(log_period), log_period, log_mes])


def _fit_plane(events: Trials, effectiveness: Array, share: Array) -> tuple[Array, Array]:
    """The posterior's peak, and its covariance by the Fisher information there."""
    # Imported here, since it is slow to import and reading results does not need it.
    from scipy.optimize import minimize

    terms = _terms(events.period, events.mes)

    def loss_and_gradient(offset: Array) -> tuple[float, Array]:
        shifted = shifted_share(share, offset, events.period, events.mes)
        rate = (effectiveness * shifted).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        log_likelihood = events.successes @ np.log(rate) + events.failures @ np.log1p(-rate)
        score = terms @ ((events.successes - events.total * rate) * (1 - shifted) / (1 - rate))
        log_prior = -np.sum((offset / _PRIOR_WIDTHS) ** 2) / 2
        return -(log_likelihood + log_prior), offset / _PRIOR_WIDTHS**2 - score

    peak = minimize(loss_and_gradient, np.zeros(len(terms)), jac=True, method="BFGS").x
    shifted = shifted_share(share, peak, events.period, events.mes)
    rate = (effectiveness * shifted).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    information = events.total * rate * (1 - shifted) ** 2 / (1 - rate)
    precision = (terms * information) @ terms.T + np.diag(_PRIOR_WIDTHS**-2)
    return peak, np.linalg.inv(precision)
