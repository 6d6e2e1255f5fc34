"""The loss by detection order (Zink, Christiansen & Hansen 2019).

A search finds a star's strongest signal first, and cuts its transits out before it looks again. A *later* planet is one
with a stronger signal beside it, and is found ρ times as often. If a share π of the transiting planets are later ones,
completeness is times 1 − π (1 − ρ).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# A planet that is found near the threshold has about this expected MES, whatever its measured one.
_MES_AT_THRESHOLD = 9.0
# π is a logistic in these terms of ln P and ln MES. Their coefficients have normal priors with these σ.
_PRIOR_SIGMAS = np.array([5.0, 1.0, 1.0, 0.2])
_NEWTON_STEPS = 25


@dataclass(frozen=True)
class OrderLoss:
    """`later_efficiency` gives ρ at periods (d) and expected MES. With no `later_share`, the candidates give π."""

    later_efficiency: Callable[[Array, Array], Array]
    later_share: float | None

    def applied(self, detections: xr.DataArray, candidates: pd.DataFrame) -> xr.DataArray:
        """Detections, which have the coordinates `period` and `mes`, less those that are lost."""
        period, mes = xr.broadcast(detections["period"], detections["mes"])
        share = self.later_share
        if share is None:
            share = expit(_terms(period.to_numpy(), mes.to_numpy()) @ self._coefficients(candidates))
        kept = 1 - share * (1 - self.later_efficiency(period.to_numpy(), mes.to_numpy()))
        return detections.copy(data=(detections.variable * xr.Variable(mes.dims, kept.astype(detections.dtype))).data)

    def _coefficients(self, candidates: pd.DataFrame) -> Array:
        """Those of π, by a logistic regression in which a later candidate also stands for the lost ones."""
        if not {"star_id", "period", "mes"} <= set(candidates) or candidates["mes"].hasnans:
            raise InputError(
                "detection_order needs each candidate's star_id, period and mes, to tell which were found later. Add "
                "them, or give detection_order.later_share."
            )
        period, mes, reliability = candidates[["period", "mes", "reliability"]].to_numpy(float).T
        is_later = mes < candidates.groupby("star_id")["mes"].transform("max").to_numpy()
        found_as_often = np.where(is_later, self.later_efficiency(period, np.maximum(mes, _MES_AT_THRESHOLD)), 1)
        weights, terms = reliability / found_as_often, _terms(period, mes)

        coefficients = np.zeros(len(_PRIOR_SIGMAS))
        for _ in range(_NEWTON_STEPS):
            share = expit(terms @ coefficients)
            gradient = (weights * (is_later - share)) @ terms - coefficients / _PRIOR_SIGMAS**2
            curvature = (terms.T * weights * share * (1 - share)) @ terms + np.diag(_PRIOR_SIGMAS**-2)
            coefficients += np.linalg.solve(curvature, gradient)
        return coefficients


def _terms(period: Array, mes: Array) -> Array:
    log_period = np.log(period / 30)
    log_mes = np.log(np.maximum(mes, _MES_AT_THRESHOLD) / 20)
    return np.stack([np.ones_like(log_mes), log_mes, log_period, log_period**2], axis=-1)
