"""Models ranked by their candidates' leave-one-out densities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.errors import InputError

# The coordinate of a posterior that holds what `leave_one_out` gave.
TERMS = "leave_one_out"


def ranking(terms: Mapping[str, xr.Variable | xr.DataArray]) -> pd.DataFrame:
    """By model, from the best down: `elpd`, its `difference` from the best, its `error`, `effective_parameters`."""
    names = list(terms)
    for name in names[1:]:
        if terms[name].attrs["data"] != terms[names[0]].attrs["data"]:
            raise InputError(
                f"{names[0]} and {name} were fitted to different data, so they cannot be compared. Give them the same "
                "survey, domain, reliability and measurement errors."
            )
    log_densities = {name: own.to_numpy()[:, 0] for name, own in terms.items()}
    weights = terms[names[0]].to_numpy()[:, 1]
    elpd = pd.Series({name: weights @ log_densities[name] - terms[name].attrs["expected"] for name in names})
    best = elpd.idxmax()

    def error(name: str) -> float:
        # A fit's amplitude follows the number of candidates, so only their scatter about the mean difference counts.
        differences = log_densities[name] - log_densities[best]
        return float(np.linalg.norm(weights * (differences - weights @ differences / max(weights.sum(), 1e-9))))

    columns = {
        "elpd": elpd,
        "difference": elpd - elpd[best],
        "error": {name: error(name) for name in names},
        "effective_parameters": {name: own.attrs["parameters"] for name, own in terms.items()},
    }
    return pd.DataFrame(columns).rename_axis("model").sort_values("elpd", ascending=False, kind="stable")
