"""The loss by detection order (Zink, Christiansen & Hansen 2019).

A search finds a star's strongest signal first, and cuts its transits out before it looks again. A *later* planet is one
with a stronger signal beside it, and is found ρ times as often. If a share π of the transiting planets are later ones,
completeness is times 1 − π (1 − ρ).
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# A strong signal's measured MES over its expected one, in Kepler's injections. A signal that is found near the
# threshold has about these two, whatever the other is.
_MEASURED_SHARE = 0.885
_LEAST_MEASURED, _LEAST_EXPECTED = 7.5, 8.5
# π is a logistic in the terms of `_terms`. Their coefficients have normal priors with these σ.
_PRIOR_SIGMAS = np.array([5.0, 1.0, 2.0, 1.0, 0.2])
_NEWTON_STEPS = 25


@dataclass(frozen=True)
class OrderLoss:
    """`later_efficiency` gives ρ at periods (d) and expected MES. With no `later_share`, the candidates give π."""

    later_efficiency: Callable[[Array, Array], Array]
    later_share: float | None

    def applied(self, detections: xr.DataArray, candidates: pd.DataFrame) -> xr.DataArray:
        """Detections, which have the coordinates `period`, `radius` and `mes`, less those that are lost."""
        period, radius, mes = (detections[name].variable for name in ("period", "radius", "mes"))
        share: xr.Variable | float | None = self.later_share
        if share is None:
            terms = _terms(period, radius, _MEASURED_SHARE * mes)
            share = expit(sum(map(mul, terms, self._coefficients(candidates), strict=True)))
        lost = 1 - xr.apply_ufunc(self.later_efficiency, period, mes)
        kept = (detections.variable * (1 - share * lost)).astype(detections.dtype)
        return detections.copy(data=kept.data)

    def _coefficients(self, candidates: pd.DataFrame) -> Array:
        """Those of π, by a logistic regression in which a later candidate also stands for the lost ones."""
        if not {"star_id", "period", "mes"} <= set(candidates) or candidates["mes"].hasnans:
            raise InputError(
                "detection_order needs each candidate's star_id, period and mes, to tell which were found later. Add "
                "them, or give detection_order.later_share."
            )
        period, radius, mes, reliability = candidates[["period", "radius", "mes", "reliability"]].to_numpy(float).T
        is_later = mes < candidates.groupby("star_id")["mes"].transform("max").to_numpy()
        expected = np.maximum(mes / _MEASURED_SHARE, _LEAST_EXPECTED)
        found_as_often = np.where(is_later, self.later_efficiency(period, expected), 1)
        weights, terms = reliability / found_as_often, np.transpose(_terms(period, radius, mes))

        coefficients = np.zeros(len(_PRIOR_SIGMAS))
        for _ in range(_NEWTON_STEPS):
            share = expit(terms @ coefficients)
            gradient = (weights * (is_later - share)) @ terms - coefficients / _PRIOR_SIGMAS**2
            curvature = (terms.T * weights * share * (1 - share)) @ terms + np.diag(_PRIOR_SIGMAS**-2)
            coefficients += np.linalg.solve(curvature, gradient)
        return coefficients


def _terms(period: Any, radius: Any, mes: Any) -> list[Any]:
    """What the logit of π is linear in, for a measured MES.

    Which of a star's planets is the stronger goes by their sizes and periods. The MES says whether it would be found.
    """
    log_period = np.log(period / 30)
    log_mes = np.log(np.maximum(mes, _LEAST_MEASURED) / 20)
    return [1 + 0 * log_mes, log_mes, np.log(radius / 2), log_period, log_period**2]
