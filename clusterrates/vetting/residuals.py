"""How well a fitted surface describes the events behind it."""

import numpy as np
import xarray as xr

from clusterrates.vetting.surfaces import evaluate
from clusterrates.vetting.trials import Trials


def binned_residuals(posterior: xr.Dataset, trials: dict[str, Trials]) -> xr.Dataset:
    """For each surface and cell of 50 d by 2 in MES: trials, successes, and the fit's mean and variance of those."""
    longest = max(events.period.max() for events in trials.values())
    edges = np.arange(0, longest + 50, 50), np.arange(0, 31, 2)
    counts = []
    for surface, events in trials.items():
        rate = evaluate(posterior, surface, events.period, events.mes)[0]
        weights = events.total, events.successes, events.total * rate, events.total * rate * (1 - rate)
        counts.append([np.histogram2d(events.period, events.mes, edges, weights=weight)[0] for weight in weights])
    return xr.Dataset(
        {"counts": (("surface", "count", "period", "mes"), np.array(counts))},
        coords={
            "surface": np.array(list(trials), object),
            "count": np.array(["trials", "successes", "expected", "variance"], object),
            "period": ("period", edges[0][:-1] + 25, {"units": "d"}),
            "mes": edges[1][:-1] + 1,
        },
    )
