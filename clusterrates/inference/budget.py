"""What an error bar is made of, by the law of total variance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.config.settings import Poisson
from clusterrates.errors import InputError
from clusterrates.inference.setup import FitSetup, with_margin

SOURCES = ("counting", "reliability", "vetting_fits", "radii")


def budget_setups(exact: FitSetup, settings: Poisson, coverage: Region) -> dict[str, FitSetup]:
    """The three fits that `error_budget` takes, in its order, by the source that each varies.

    `exact` is the corrected fit with no measurement errors. All three count the same candidates: those in the margin.
    """
    errors = {axis: source for axis, source in settings.by_axis("_errors").items() if axis in exact.model.domain}
    if not errors:
        size = exact.model.axes[1]
        raise InputError(f"poisson.error_budget needs the source of the errors on an axis. Set poisson.{size}_errors.")
    margin = with_margin(exact, settings, errors, coverage, blurred=False)
    blurred = with_margin(exact, settings, errors, coverage)
    return {
        "reliability": replace(margin, vary_vetting=False),
        "vetting_fits": replace(margin, weighting="weight"),
        "radii": replace(blurred, vary_vetting=False),
    }


def error_budget(resampled: xr.Dataset, vetting_varied: xr.Dataset, blurred: xr.Dataset) -> pd.DataFrame:
    """Each source's share of the variance of each quantity (of its logarithm, if it is always positive).

    The three posteriors are of the same candidates: resampled by reliability; weighted by it, with a draw of V, E and
    F, or of the injections' error, in each chain; and resampled with measurement errors.
    `radius_shift` is how far those move the median, in sigma.
    """
    rows = []
    for quantity in resampled:
        draws = [posterior[quantity].to_numpy() for posterior in (resampled, vetting_varied, blurred)]
        lowest_allowed = resampled[quantity].attrs.get("prior", [0])[0]
        if lowest_allowed >= 0 and all((values > 0).all() for values in draws):
            draws = [np.log(values) for values in draws]
        counting, reliability = within_and_between(draws[0])
        _, vetting = within_and_between(draws[1])
        counting_and_radii, _ = within_and_between(draws[2])
        variances = np.maximum(0, [counting, reliability, vetting, counting_and_radii - counting])
        shift = (np.median(draws[2]) - np.median(draws[0])) / np.sqrt(variances.sum())
        rows.append((quantity, *variances / variances.sum(), shift))
    return pd.DataFrame(rows, columns=["quantity", *SOURCES, "radius_shift"])


def within_and_between(draws: Array) -> tuple[float, float]:
    """The variance within a chain, and that between chains, of draws (chain, draw)."""
    within = draws.var(axis=1, ddof=1).mean()
    # A chain's mean scatters by its own sampling error too.
    return within, draws.mean(axis=1).var(ddof=1) - within / draws.shape[1]
