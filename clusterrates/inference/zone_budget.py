"""What limits η⊕: the shift and the variance due to each source, and the candidates that weigh most.

Variances are of ln η⊕, so that they add. A shift is the ratio of two medians, less 1.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.arrays import Array
from clusterrates.config.zone import ZoneRates
from clusterrates.inference.budget import within_and_between
from clusterrates.inference.check import CHECK, Check
from clusterrates.inference.observations import observe
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.summaries import summarize
from clusterrates.populations.zone import zone_rates
from clusterrates.survey.survey import Survey

# A correction whose own size is assumed, and not measured here, is taken as uncertain by this share of its shift.
ASSUMED = 0.5
# Two fits then give a shift to under 1%.
_SAMPLES_FOR_A_SHIFT = 40_000
_INFLUENCE_DRAWS = 4000
_COLUMNS = ["quantity", "source", "shift", "variance", "share", "against"]


class Fits(NamedTuple):
    """The posteriors behind a budget. Those from `resampled` on have no common error of the stars' scale.

    Attributes:
        answer: The corrected fit, which is quoted.
        uncorrected: The same with every reliability 1.
        catalogs: The answers of the other catalogs, by name.
        extrapolations: The answers under the other extrapolations of completeness.
        resampled: Candidates are resampled, and V, E and F held at their medians.
        vetting_varied: Candidates are weighted, and each chain draws V, E and F.
        weighted: Candidates are weighted, and V, E and F held. Each of the rest differs from it in one thing.
        without: By the name of a correction, the fit without it.
        models: The fits of other models.
    """

    answer: xr.Dataset
    uncorrected: xr.Dataset
    catalogs: Mapping[str, xr.Dataset]
    extrapolations: Mapping[str, xr.Dataset]
    resampled: xr.Dataset
    vetting_varied: xr.Dataset
    weighted: xr.Dataset
    without: Mapping[str, xr.Dataset]
    models: Mapping[str, xr.Dataset]


def unscaled(setup: FitSetup) -> FitSetup:
    """A corrected fit's setup with no common error of scale, and no check."""
    assert setup.zone
    return replace(setup, zone=setup.zone.model_copy(update={"stellar_scale": None}), is_checked=False)


def weighted(setup: FitSetup) -> FitSetup:
    """The setup of one posterior with weighted candidates. Two such differ by no luck of the resampling."""
    return replace(unscaled(setup), weighting="weight", vary_vetting=False, is_exact=True)


def precise(setup: FitSetup) -> FitSetup:
    """`weighted`, with enough draws to measure a small shift."""
    return replace(weighted(setup), engine=setup.engine.model_copy(update={"effective_samples": _SAMPLES_FOR_A_SHIFT}))


def zone_budget(setup: FitSetup, posteriors: Mapping[str, object]) -> pd.DataFrame:
    """A row for each zone and source, and for their total. `posteriors` are the fields of `Fits`.

    For a correction, `shift` is how far making it moves the rate. For a choice, it is how far the furthest alternative
    lies. `against` names what the rate is compared with. An upper limit has no budget.
    """
    fits = Fits(**posteriors)  # type: ignore[arg-type]
    tables = []
    for quantity, draws in fits.answer.items():
        if str(quantity).startswith("eta_") and not draws.attrs["is_upper_limit"]:
            table = pd.DataFrame(
                _sources(str(quantity), fits, setup), columns=["source", "shift", "variance", "against"]
            )
            table.loc[len(table)] = ["total", np.nan, table["variance"].sum(), ""]
            tables.append(table.assign(quantity=quantity, share=table["variance"] / table["variance"].iloc[-1]))
    return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)


def by_model(posteriors: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Each model's rates in the zones, with the `p_value` of its check and whether it `passed`."""
    tables = []
    for name, posterior in posteriors.items():
        check = Check.from_json(posterior.attrs[CHECK])
        rates = summarize(posterior).query("quantity.str.startswith('eta_')")
        tables.append(rates.assign(model=name, p_value=check.p_value, passed=check.passed))
    return pd.concat(tables, ignore_index=True)


def influences(survey: Survey, setup: FitSetup, posterior: xr.Dataset) -> pd.DataFrame:
    """The candidates of a `weighted` fit, and for each zone the share of the rate that would go with each.

    To first order, that is the candidate's weight times the covariance of ln η⊕ with its term of the likelihood.
    """
    setup = setup.as_fitted(posterior)
    observed = observe(survey, setup)
    model = setup.model.for_resamples(None)
    vectors = vectors_of(posterior, _INFLUENCE_DRAWS)
    terms = np.log(model.at_planets(observed.planets, observed.nodes, observed.blurs)(vectors) + 1e-300)
    terms = terms.reshape(vectors.shape[0] * vectors.shape[1], -1)
    listed = ["event_id", "name", "period", "instellation", "radius", "mes", "star_teff", "reliability"]
    table = observed.candidates.reindex(columns=listed).rename(columns={"mes": "MES", "star_teff": "teff"})
    assert setup.zone
    for name, rate in zone_rates(model, vectors, setup.zone).items():
        log_rate = np.log(rate.values).ravel()
        covariance = (log_rate - log_rate.mean()) @ terms / len(terms)
        table[f"influence_{name.removeprefix('eta_')}"] = -np.expm1(-observed.weights[0] * covariance)
    return table.reset_index(drop=True)


def _sources(quantity: str, fits: Fits, setup: FitSetup) -> list[tuple[str, float, float, str]]:
    """Each source's name, shift, variance and what it is compared with."""

    def logs(posterior: xr.Dataset) -> Array:
        return np.log(posterior[quantity].to_numpy())

    def shift(posterior: xr.Dataset, other: xr.Dataset) -> float:
        return float(np.expm1(np.median(logs(posterior)) - np.median(logs(other))))

    def choice(source: str, own: xr.Dataset, others: Mapping[str, xr.Dataset]) -> tuple[str, float, float, str]:
        shifts = pd.Series(
            {name: shift(other, own) for name, other in others.items() if quantity in other}, dtype=float
        )
        if shifts.empty:
            return source, np.nan, np.nan, "no alternative"
        furthest = str(np.log1p(shifts).abs().idxmax())
        return source, shifts[furthest], float(np.var([0, *np.log1p(shifts)], ddof=1)), furthest

    def assumed(source: str) -> tuple[str, float, float, str]:
        if source not in fits.without:
            return source, np.nan, np.nan, "not allowed for"
        own = shift(fits.weighted, fits.without[source])
        return source, own, (ASSUMED * np.log1p(own)) ** 2, "none"

    within, of_reliability = within_and_between(logs(fits.resampled))
    _, of_vetting = within_and_between(logs(fits.vetting_varied))
    radii = ("radii", np.nan, np.nan, "not allowed for")
    if exact := fits.without.get("radii"):
        blurred = fits.without.get("transit_fits", fits.weighted)
        added = max(0, logs(blurred).var() - logs(exact).var())
        radii, within = ("radii", shift(blurred, exact), added, "exact values"), within - added
    fitting = {name: own for name, own in fits.models.items() if Check.from_json(own.attrs[CHECK]).passed}
    return [
        ("counting", np.nan, within, ""),
        ("reliability", shift(fits.answer, fits.uncorrected), max(0, of_reliability), "every candidate a planet"),
        ("vetting_fits", shift(fits.vetting_varied, fits.weighted), max(0, of_vetting), "their medians"),
        choice("catalog", fits.answer, fits.catalogs),
        radii,
        _of_the_scale(quantity, fits.weighted, setup),
        *(assumed(source) for source in ("transit_fits", "eccentricity", "companions", "detection_order")),
        choice("model", fits.weighted, fitting),
        _of_the_prior(quantity, fits.answer),
        choice("extrapolation", fits.answer, fits.extrapolations),
    ]


def _of_the_prior(quantity: str, posterior: xr.Dataset) -> tuple[str, float, float, str]:
    """A flat prior on F0 favours shapes that put many planets where none can be seen. One flat in ln F0 does not."""
    if "F0" not in posterior.attrs["parameters"]:
        return "prior", np.nan, np.nan, "no alternative"
    draws, weights = posterior[quantity].to_numpy().ravel(), 1 / posterior["F0"].to_numpy().ravel()
    change = np.log(np.quantile(draws, 0.5, weights=weights, method="inverted_cdf") / np.median(draws))
    return "prior", float(np.expm1(change)), float(np.var([0, change], ddof=1)), "flat in ln F0"


def _of_the_scale(quantity: str, posterior: xr.Dataset, setup: FitSetup) -> tuple[str, float, float, str]:
    """The stars' common errors change no fit, so the same draws serve with and without them."""
    zone: ZoneRates | None = setup.zone
    if zone is None or zone.stellar_scale is None:
        return "stellar_scale", np.nan, np.nan, "not allowed for"
    model = setup.as_fitted(posterior).model.for_resamples(np.arange(posterior.sizes["chain"]))
    change = np.log(zone_rates(model, vectors_of(posterior), zone)[quantity].values / posterior[quantity].to_numpy())
    return "stellar_scale", float(np.expm1(change.mean())), float(change.var()), "the catalog's scale"
