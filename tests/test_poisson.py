import numpy as np
import pandas as pd
import pytest
import toy
import xarray as xr
from scipy import integrate, stats

from clusterrates.config.settings import Poisson
from clusterrates.inference.bootstrap import paired_differences
from clusterrates.inference.budget import error_budget
from clusterrates.inference.goodness import information_criteria, predicted_counts
from clusterrates.inference.poisson import best_fit, fit_poisson
from clusterrates.inference.posterior import max_separation
from clusterrates.inference.problem import Case
from clusterrates.kepler.paper import paper_rates
from clusterrates.populations.binned import Binned
from clusterrates.populations.rates import PAPER_RATES
from clusterrates.populations.separable import PowerLaw
from clusterrates.sampling.parameters import Prior

MODEL, LEVELS = PowerLaw(toy.DOMAIN), [0.16, 0.5, 0.84]


def fit(case, weighting="none", model=MODEL):
    return fit_poisson(model, case, weighting, False, PAPER_RATES, Poisson(), np.random.default_rng(1))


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
    settings = Poisson(effective_samples=40_000)
    posterior = fit_poisson(MODEL, toy.case(planets), "none", False, PAPER_RATES, settings, np.random.default_rng(1))
    assert_agrees(posterior, quadrature(planets, [np.ones(len(planets))]), 0.05)
    assert all(values.attrs["effective_samples"] >= 40_000 for values in posterior.values())


def test_resampling_is_the_mixture_over_kept_candidates_and_wider_than_weighting():
    rng, planets = np.random.default_rng(2), toy.candidates(2)
    planets["reliability"] = rng.uniform(0.2, 1, len(planets))
    subsets = 1.0 * (stats.qmc.LatinHypercube(len(planets), rng=rng).random(150) < planets["reliability"].to_numpy())
    resampled = fit(toy.case(planets), "resample")
    assert_agrees(resampled, quadrature(planets, subsets), 0.1)
    assert np.log(resampled["F0"]).std() > 1.1 * np.log(fit(toy.case(planets), "weight")["F0"]).std()


def test_binned_rates_are_gamma_distributed_and_an_empty_bin_has_the_usual_limit():
    planets, model = toy.candidates(3), Binned(toy.DOMAIN, (50, 130, 400), (0.75, 1.3, 2.5))
    planets = planets[(planets["period"] < 130) | (planets["radius"] > 1.3)]
    posterior = fit(toy.case(planets), model=model)
    for parameter, region in zip(model.parameters, model.regions(), strict=True):
        logs = [np.log(region[axis]) for axis in ("radius", "period")]
        seen = integrate.dblquad(lambda p, r: toy.completeness(np.exp(p), np.exp(r)), *logs[0], *logs[1])[0]
        count = (planets["period"].between(*region["period"]) & planets["radius"].between(*region["radius"])).sum()
        exact = stats.gamma(count + 1, scale=np.ptp(logs[0]) * np.ptp(logs[1]) / seen)
        found = np.quantile(posterior[parameter.name], [0.5, 0.95])
        assert found == pytest.approx(exact.ppf([0.5, 0.95]), abs=0.12 * exact.std())


@pytest.mark.parametrize("errors", ["from_light_curve", "independent"])
def test_marginalising_radii_removes_the_bias_of_large_errors(errors):
    """A large survey in which detection depends on the measured radius, or on the true one."""
    rng, stars, error = np.random.default_rng(1), 2_000_000, 0.2
    everyone = toy.draw(lambda p, r: toy.power_law(p, r) * toy.completeness(p, 1e3, stars), rng, radii=(0.3, 6))
    measured = everyone["radius"] * rng.lognormal(0, error, len(everyone))
    decides = measured if errors == "from_light_curve" else everyone["radius"]
    seen = rng.random(len(everyone)) < toy.completeness(everyone["period"], decides) / toy.completeness(
        everyone["period"], 1e3
    )
    planets = everyone.assign(radius=measured, radius_plus=measured * np.expm1(error))[seen]
    planets["radius_minus"] = planets["radius_plus"]
    window, grid = toy.DOMAIN, toy.grid(stars, radii=(0.35, 5), nodes=(57, 120))
    if errors == "from_light_curve":
        # Completeness at a true radius is the mean over what may be measured.
        scatter = np.exp(error * stats.norm.ppf((np.arange(200) + 0.5) / 200))
        grid = toy.completeness(grid["period"], grid["radius"] * xr.DataArray(scatter), stars).mean("dim_0")
        grid = grid.transpose("period", "radius")

    def miss(case):
        problem = case.problem()
        peak = Prior(MODEL.parameters).from_logit(best_fit(MODEL, problem, problem.reliability))
        return np.abs(peak - list(toy.TRUTH.values())) / (0.015, 0.08, 0.03)

    assert miss(Case(planets, grid, None, window, errors)).max() < 2.5
    assert miss(Case(planets, grid.interp(radius=np.geomspace(0.75, 2.5, 61)), None, window)).max() > 3


def test_tiny_radius_errors_change_nothing():
    planets = toy.candidates(4).assign(radius_plus=0.0, radius_minus=0.0)
    exact, blurred = (
        toy.case(planets),
        Case(planets, toy.grid(radii=(0.5, 4), nodes=(57, 120)), None, toy.DOMAIN, "from_light_curve"),
    )
    peaks = [best_fit(MODEL, problem, problem.reliability) for problem in (exact.problem(), blurred.problem())]
    assert peaks[0] == pytest.approx(peaks[1], abs=0.02)


def test_paired_bootstrap_has_the_scatter_of_the_planets_that_differ():
    planets = toy.candidates(5, stars=300_000)
    fewer = planets[np.random.default_rng(1).random(len(planets)) > 0.1]
    one_bin = Binned(toy.DOMAIN, toy.DOMAIN["period"], toy.DOMAIN["radius"])
    cases = [toy.case(table, 300_000) for table in (planets, planets, fewer)]
    posteriors = [fit(case, model=one_bin) for case in cases]
    table = paired_differences(one_bin, "abc", cases, posteriors, False, {}, 2000, np.random.default_rng(1))
    same, different = table.iloc[0], table.iloc[1]
    assert same["paired_separation"] == 0
    assert different["paired_separation"] == pytest.approx(np.sqrt(len(planets) - len(fewer)), rel=0.1)


def test_information_criteria_prefer_the_true_model_and_its_counts_add_up():
    case = toy.case(toy.candidates(6, stars=300_000), 300_000)
    models = MODEL, Binned(toy.DOMAIN, toy.DOMAIN["period"], (0.75, 1.5, 2.5))
    posteriors = [fit(case, model=model) for model in models]
    true, wrong = (information_criteria(m, case, p).iloc[0] for m, p in zip(models, posteriors, strict=True))
    assert true["BIC"] < wrong["BIC"] - 5 and true["AIC"] == pytest.approx(6 - 2 * true["max_log_likelihood"])
    totals = predicted_counts(MODEL, case, posteriors[0], False).groupby("axis")[["observed", "predicted"]].sum()
    assert totals.to_numpy() == pytest.approx(len(case.candidates), rel=0.02)


def test_error_budget_recovers_known_variances():
    rng = np.random.default_rng(1)

    def posterior(within, between):
        draws = rng.normal(0, np.sqrt(between), (4000, 1)) + rng.normal(0, np.sqrt(within), (4000, 50))
        return xr.Dataset({"alpha": (("chain", "draw"), draws)})

    shares = error_budget(posterior(6, 2), posterior(6, 0.5), posterior(7.5, 2)).iloc[0]
    assert shares[["counting", "reliability", "vetting_fits", "radii"]].tolist() == pytest.approx(
        [0.6, 0.2, 0.05, 0.15], abs=0.015
    )


def test_no_candidates_give_a_limit_not_a_crash():
    posterior = fit(toy.case(toy.candidates(1)[:0]), model=Binned(toy.DOMAIN, (50, 400), (0.75, 2.5)))
    assert 0 < np.quantile(posterior["rate_1_1"], 0.95) < 0.03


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
