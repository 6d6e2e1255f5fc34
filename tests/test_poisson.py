"""The Poisson fit and what is derived from it, against quadrature and closed forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import toy
import xarray as xr
from scipy import integrate, stats

import clusterrates as cr
from clusterrates.config.settings import FitSettings
from clusterrates.inference.bootstrap import paired_differences
from clusterrates.inference.budget import error_budget
from clusterrates.inference.goodness import information_criteria, predicted_counts
from clusterrates.inference.likelihood import peak
from clusterrates.inference.observations import observe
from clusterrates.inference.setup import make_setup
from clusterrates.inference.stages import fit_steps
from clusterrates.inference.summaries import max_separation
from clusterrates.kepler.paper import paper_rates
from clusterrates.populations.separable import PowerLaw
from clusterrates.steps import evaluate, given

LEVELS = [0.16, 0.5, 0.84]
ONE_BIN = {"kind": "bins", "period_edges": [50, 400], "radius_edges": [0.75, 2.5]}


def setup_of(fit):
    return make_setup(fit.model, fit.survey.settings, fit.survey.source.coverage, "poisson", fit.reliability)


def flat_survey(planets, seen):
    return cr.Survey(candidates=planets, completeness=xr.full_like(toy.grid(), seen))


def quadrature(planets, subsets):
    """Quantiles of the equal mixture of the subsets' posteriors, on a grid of the three parameters."""
    axes = {"F0": np.linspace(0.1, 1.2, 160), "alpha": np.linspace(-2.501, 4, 80), "beta": np.linspace(-2.001, 0.5, 80)}
    period, radius = np.geomspace(50, 400, 150), np.geomspace(0.75, 2.5, 150)
    seen = toy.completeness(period[:, None], radius)
    shape = np.empty((80, 80, len(planets) + 1))
    for i, j in np.ndindex(80, 80):
        powers = {"F0": 1, "alpha": axes["alpha"][i], "beta": axes["beta"][j]}
        count = integrate.trapezoid(
            integrate.trapezoid(toy.power_law(period[:, None], radius, **powers) * seen, radius), period
        )
        shape[i, j] = [
            *np.log(toy.power_law(planets["period"].to_numpy(), planets["radius"].to_numpy(), **powers)),
            count,
        ]
    rate, mixture = axes["F0"][:, None, None], 0
    for kept in subsets:
        log_posterior = kept.sum() * np.log(rate) + shape[..., :-1] @ kept - rate * shape[..., -1]
        posterior = np.exp(log_posterior - log_posterior.max())
        mixture = mixture + posterior / posterior.sum() / len(subsets)
    marginals = (mixture.sum(axis=other) for other in ((1, 2), (0, 2), (0, 1)))
    return {
        name: np.interp(LEVELS, np.cumsum(mass) - mass / 2, nodes)
        for (name, nodes), mass in zip(axes.items(), marginals, strict=True)
    }


def assert_agrees(posterior, expected, sigmas):
    for name, quantiles in expected.items():
        assert np.quantile(posterior[name], LEVELS) == pytest.approx(quantiles, abs=sigmas * np.ptp(quantiles) / 2)


def test_posterior_equals_quadrature_with_enough_effective_samples():
    planets = toy.candidates(1)
    posterior = cr.fit(toy.survey(planets), poisson={"effective_samples": 40_000}).posterior
    assert_agrees(posterior, quadrature(planets, [np.ones(len(planets))]), 0.05)
    assert all(values.attrs["effective_samples"] >= 40_000 for values in posterior.values())


def test_resampling_is_the_mixture_over_kept_candidates_and_wider_than_weighting():
    rng, planets = np.random.default_rng(2), toy.candidates(2)
    planets["reliability"] = rng.uniform(0.2, 1, len(planets))
    subsets = 1.0 * (stats.qmc.LatinHypercube(len(planets), rng=rng).random(150) < planets["reliability"].to_numpy())
    resampled = cr.fit(toy.survey(planets))
    assert_agrees(resampled.posterior, quadrature(planets, subsets), 0.1)
    weighting = replace(setup_of(resampled), weighting="weight")
    (weighted,) = evaluate([fit_steps(given("survey", resampled.survey), weighting, "weighted", 1)])
    assert np.log(resampled.posterior["F0"]).std() > 1.1 * np.log(weighted["F0"]).std()


def test_under_even_completeness_binned_rates_are_gammas_and_an_empty_bin_has_the_usual_limit():
    planets = toy.candidates(3)
    planets = planets[(planets["period"] < 130) | (planets["radius"] > 1.3)]
    edges = {"period_edges": [50, 130, 400], "radius_edges": [0.75, 1.3, 2.5]}
    posterior = cr.fit(flat_survey(planets, 200.0), {"kind": "bins", **edges}).posterior
    counts = np.histogram2d(planets["period"], planets["radius"], list(edges.values()))[0].ravel()
    for count, draws in zip(counts, posterior.values(), strict=True):
        exact = stats.gamma(count + 1, scale=1 / 200)
        assert np.quantile(draws, [0.5, 0.95]) == pytest.approx(exact.ppf([0.5, 0.95]), abs=0.08 * exact.std())
        assert (draws.attrs["candidates"], draws.attrs["is_upper_limit"]) == (count, count == 0)


def measured_survey(stellar, light_curve, independent=0.0, seed=1):
    """A large survey whose radii pass through each kind of error, each a width in the logarithm."""
    rng, stars = np.random.default_rng(seed), 2_000_000
    planets = toy.draw(lambda p, r: toy.power_law(p, r) * toy.completeness(p, 1e3, stars), rng, radii=(0.15, 9))
    period, count = planets["period"], len(planets)
    # The star's error and the light curve's noise both set the depth that the search sees.
    apparent = planets["radius"] * rng.lognormal(0, stellar, count) * rng.lognormal(0, light_curve, count)
    seen = rng.random(count) < toy.completeness(period, apparent) / toy.completeness(period, 1e3)
    planets = planets.assign(radius=apparent * rng.lognormal(0, independent, count))[seen]
    other = light_curve + independent
    for prefix, width in {"_stellar": stellar, "_light_curve": other, "": np.hypot(stellar, other)}.items():
        planets[f"radius{prefix}_plus"] = planets["radius"] * np.expm1(width)
        planets[f"radius{prefix}_minus"] = -planets["radius"] * np.expm1(-width)
    # Injections measure completeness at the catalogued radius, as the mean over the light curve's noise.
    grid = toy.grid(stars, radii=(0.25, 7), nodes=(57, 120))
    scatter = xr.DataArray(np.exp(light_curve * stats.norm.ppf((np.arange(200) + 0.5) / 200)))
    grid = toy.completeness(grid["period"], grid["radius"] * scatter, stars).mean("dim_0")
    return cr.Survey(candidates=planets, completeness=grid)


def misses(survey, source):
    """The best fit less the truth, in units of its scatter between such surveys."""
    settings = FitSettings(poisson={"radius_errors": source})
    setup = make_setup(PowerLaw(toy.DOMAIN), settings, survey.source.coverage, "poisson", True)
    (tabulated,) = evaluate([survey.tabulate(setup.grid)])
    return (peak(setup.model, observe(tabulated, setup)) - list(toy.TRUTH.values())) / (0.008, 0.04, 0.015)


@pytest.mark.parametrize(
    ("source", "widths", "mistaken_for"),
    [
        ("stellar", (0.3, 0), "from_light_curve"),
        ("from_light_curve", (0, 0.2), "stellar"),
        ("independent", (0, 0, 0.2), "from_light_curve"),
        ("by_source", (0.25, 0.2), "from_light_curve"),
    ],
)
def test_each_source_of_radius_errors_needs_its_own_treatment(source, widths, mistaken_for):
    survey = measured_survey(*widths)
    assert np.abs(misses(survey, source)).max() < 2.5
    assert np.abs(misses(survey, mistaken_for)).max() > 4


@pytest.mark.parametrize("model", ["power_law", ONE_BIN | {"radius_edges": [0.75, 1.5, 2.5]}], ids=str)
@pytest.mark.parametrize("source", ["stellar", "from_light_curve"])
def test_tiny_radius_errors_change_nothing(source, model):
    planets = toy.candidates(4).assign(radius_plus=0.0, radius_minus=0.0)
    survey = cr.Survey(candidates=planets, completeness=toy.grid(radii=(0.4, 4.5), nodes=(57, 120)))
    exact, blurred = (
        cr.fit(survey, model, domain=toy.DOMAIN, poisson=poisson).rate(radius=(1.5, 2.5))
        for poisson in ({}, {"radius_errors": source, "radius_margin": 0})
    )
    assert abs(exact.median() - blurred.median()) < 0.15 * exact.std()


def test_paired_bootstrap_has_the_scatter_of_the_planets_that_differ():
    planets = toy.candidates(5, stars=300_000)
    fewer = planets[np.random.default_rng(1).random(len(planets)) > 0.1]
    surveys = {"all": (planets, 1000.0), "nearly": (planets, 1000.001), "fewer": (fewer, 1000.0)}
    fits = {name: cr.fit(flat_survey(*parts), ONE_BIN) for name, parts in surveys.items()}
    tabulated = {name: fit.survey for name, fit in fits.items()}
    posteriors = {name: fit.posterior for name, fit in fits.items()}
    table = paired_differences(setup_of(fits["all"]), tabulated, posteriors, 2000, np.random.default_rng(1))
    nearly_same, different = table.iloc[0], table.iloc[1]
    assert nearly_same["paired_separation"] < 0.1
    assert different["paired_separation"] == pytest.approx(np.sqrt(len(planets) - len(fewer)), rel=0.1)


def test_information_criteria_prefer_the_true_model_and_its_counts_add_up():
    survey = toy.survey(toy.candidates(6, stars=300_000), 300_000)
    fits = [cr.fit(survey, model) for model in ("power_law", {"priors": {"beta": [0, 5]}})]
    true, wrong = (information_criteria(fit.survey, setup_of(fit), fit.posterior).iloc[0] for fit in fits)
    assert true["BIC"] < wrong["BIC"] - 5 and true["AIC"] == pytest.approx(6 - 2 * true["max_log_likelihood"])
    counts = predicted_counts(fits[0].survey, setup_of(fits[0]), fits[0].posterior)
    totals = counts.groupby("axis")[["observed", "predicted"]].sum()
    assert totals.to_numpy() == pytest.approx(len(survey.candidates), rel=0.02)


def test_error_budget_recovers_known_variances():
    rng = np.random.default_rng(1)

    def posterior(within, between):
        draws = rng.normal(0, np.sqrt(between), (4000, 1)) + rng.normal(0, np.sqrt(within), (4000, 50))
        return xr.Dataset({"alpha": (("chain", "draw"), draws)})

    shares = error_budget(posterior(6, 2), posterior(6, 0.5), posterior(7.5, 2)).iloc[0]
    assert shares[["counting", "reliability", "vetting_fits", "radii"]].tolist() == pytest.approx(
        [0.6, 0.2, 0.05, 0.15], abs=0.015
    )


def test_separation_uses_the_error_bars_that_face_each_other():
    rows = pd.DataFrame({"median": [0.939, 0.527], "plus": [0.171, 0.099], "minus": [0.14, 0.083]})
    assert max_separation(rows) == pytest.approx(2.403, abs=1e-3)


def test_separations_of_the_papers_printed_values(kepler):
    printed = pd.read_csv(kepler / "expected/paper_separations.csv").set_index(
        ["method", "score_cut", "reliability", "quantity"]
    )
    miss = (paper_rates().groupby(printed.index.names).apply(max_separation) - printed["max_separation"]).abs()
    assert (len(miss), (miss <= 0.015).sum(), (miss <= 0.03).sum()) == (70, 61, 67)
    assert miss.max() <= 0.0655 and set(miss[miss > 0.03].index.get_level_values("quantity")) == {"zeta_earth"}


def test_the_effective_samples_are_no_more_than_independent_runs_show():
    survey = toy.survey(toy.candidates(3))
    posteriors = [cr.fit(survey, seed=seed).posterior for seed in range(20)]
    ratios = []
    for name in ("F0", "alpha", "beta"):
        pooled_median = np.median([posterior[name] for posterior in posteriors])
        shares_below = [float((posterior[name] < pooled_median).mean()) for posterior in posteriors]
        claimed_variance = np.mean([0.25 / posterior[name].attrs["effective_samples"] for posterior in posteriors])
        ratios.append(np.var(shares_below, ddof=1) / claimed_variance)
    assert 0.3 < np.mean(ratios) < 1.5
