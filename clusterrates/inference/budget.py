"""What an error bar is made of, by the law of total variance."""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array

SOURCES = ("counting", "reliability", "vetting_fits", "radii")


def error_budget(resampled: xr.Dataset, vetting_varied: xr.Dataset, blurred: xr.Dataset) -> pd.DataFrame:
    """Each source's share of the variance of each quantity (of its logarithm, if it is always positive).

    The three posteriors are of the same candidates: resampled by reliability; weighted by it, with a draw of V, E and
    F in each chain; and resampled with radius errors. `radius_shift` is how far those move the median, in sigma.
    """
    rows = []
    for quantity in resampled:
        draws = [posterior[quantity].to_numpy() for posterior in (resampled, vetting_varied, blurred)]
        prior = resampled[quantity].attrs.get("prior", [0])
        if prior[0] >= 0 and all((values > 0).all() for values in draws):
            draws = [np.log(values) for values in draws]
        (counting, reliability), (_, vetting), (with_radii, _) = map(_within_and_between, draws)
        variances = np.maximum(0, [counting, reliability, vetting, with_radii - counting])
        shift = (np.median(draws[2]) - np.median(draws[0])) / np.sqrt(variances.sum())
        rows.append((quantity, *variances / variances.sum(), shift))
    return pd.DataFrame(rows, columns=["quantity", *SOURCES, "radius_shift"])


def _within_and_between(draws: Array) -> tuple[float, float]:
    within = draws.var(axis=1, ddof=1).mean()
    # A chain's mean scatters by its own sampling error too.
    return within, draws.mean(axis=1).var(ddof=1) - within / draws.shape[1]
