"""Whole planetary systems, against plainly drawn ones, the completeness, and simulated truth."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import plain_systems as plain
import pytest
import reports
import toy
import xarray as xr
from conftest import ROOT, blank_figures
from matplotlib import pyplot

import clusterrates as cr
from clusterrates.errors import InputError
from clusterrates.inference.setup import make_setup
from clusterrates.inference.systems.forward import Observer
from clusterrates.inference.systems.statistics import bin_edges, expected_multiplicities, histograms
from clusterrates.missions.registry import build_mission
from clusterrates.populations.clustered import ClusteredSystems
from clusterrates.populations.field import SmoothMap
from clusterrates.report.console import summary
from clusterrates.steps import evaluate
from clusterrates.user_code import load_callable

CHAINS = f"{ROOT}/docs/examples/my_systems.py:Chains"
Chains = load_callable(CHAINS, "chains")
STARS = plain.stars(12_000)
QUICK = {"particles": 100, "generations": 4}
CLUSTERED = {
    **{"host_share": 0.6, "inclination": 2.0, "hot_share": 0.25, "hot_inclination": 30.0, "eccentricity": 0.08},
    **{"period_clustering": 0.6, "radius_clustering": 0.7, "period_gap": 0.5, "spacing": 8.0, "rate_scale": 1.0},
}


def clustered(domain=plain.DOMAIN):
    """The built-in generator on a map of 1.8 planets a star, which rises with period and has a peak in radius."""
    model, flat = ClusteredSystems(domain), SmoothMap(domain)
    period, radius = (np.sqrt(edges[1:] * edges[:-1]) for edges in flat.cell_edges.values())
    rates = period[:, None] ** 0.4 * np.exp(-0.5 * (np.log(radius / (1.2 * period[:, None] ** 0.1)) / 0.4) ** 2)
    log_rates = np.log(1.8 * rates / rates.sum() / flat.areas(domain))
    vector = np.concatenate([[0, 1, 1, 1], log_rates.ravel()])
    return model.shaped_by(flat, vector[None], np.ones(1)), flat, vector


def tabulated(survey, model):
    return evaluate([survey.tabulate(make_setup(model, survey.settings, survey.coverage, "abc", True).grid)])[0]


def survey_of(candidates):
    return cr.Survey(candidates, stars=STARS, mission=plain.MISSION)


@pytest.fixture(scope="module")
def found():
    return plain.candidates(clustered()[0], CLUSTERED, STARS, np.random.default_rng(3))


def test_the_forward_model_gives_what_plainly_drawing_every_system_does():
    # So many stars that most hosts share their systems.
    stars, model, edges = plain.stars(25_000), clustered()[0], bin_edges(plain.DOMAIN)
    mission = replace(build_mission(plain.MISSION), later_efficiency=lambda period, mes: np.full_like(mes, 0.7))
    observer = Observer(tabulated(cr.Survey(stars=stars, mission=mission), model), model)
    rng = np.random.default_rng(1)
    fast = np.array([histograms(observer.catalog(CLUSTERED, rng), edges) for _ in range(800)])
    slow = np.array([plain.counts(plain.candidates(model, CLUSTERED, stars, rng, 0.7), edges) for _ in range(100)])
    sigmas = (fast.mean(axis=0) - slow.mean(axis=0)) / np.sqrt(fast.var(axis=0) / 800 + slow.var(axis=0) / 100)
    assert slow[:, 2].mean() > 15 and np.abs(sigmas).max() < 3.5 and np.mean(sigmas**2) < 1.6
    assert np.mean(fast.var(axis=0) / slow.var(axis=0, ddof=1)) == pytest.approx(1, abs=0.1)


def test_single_planets_are_found_as_often_as_keplers_completeness_says(kepler):
    class Single(cr.Systems):
        def draw(self, theta, count, rng):
            period, radius = (np.exp(rng.uniform(*np.log(limits), count)) for limits in self.domain.values())
            return {
                "system": np.arange(count),
                "period": period,
                "radius": radius,
                "eccentricity": rng.beta(2, 6, count),
            }

    survey = cr.load_survey(ROOT / "tests/kepler/published_fits.toml", kepler).select(teff=(4500, 5400))
    model = Single({"period": (50.0, 400.0), "radius": (1.0, 2.5)})
    grid = tabulated(survey.with_effects(orbits={"eccentricity": {"beta": (2, 6)}}), model)
    per_log_area = grid.summed_completeness() / np.prod([np.log(high / low) for low, high in model.domain.values()])
    expected = (per_log_area / per_log_area["period"] / per_log_area["radius"]).integrate(["period", "radius"])
    observer, rng = Observer(grid, model), np.random.default_rng(1)
    assert np.mean([len(observer.catalog({}, rng).star) for _ in range(600)]) == pytest.approx(
        float(expected), rel=0.02
    )


def test_clustered_systems_are_stable_and_keep_the_maps_planets():
    model, flat, vector = clustered()
    rng = np.random.default_rng(1)
    planets = pd.DataFrame(model.planets(CLUSTERED, 30_000, rng)._asdict()).astype(float)
    outer, inner = planets, planets.groupby("system").shift()
    a_in, a_out = inner["period"] ** (2 / 3), outer["period"] ** (2 / 3)
    hill = np.cbrt(3.003e-6 * (inner["radius"] ** 2.06 + outer["radius"] ** 2.06) / 3) * (a_in + a_out) / 2
    apart = (a_out * (1 - outer["eccentricity"]) - a_in * (1 + inner["eccentricity"])) / hill
    assert apart.min() == pytest.approx(8, abs=0.01) and planets["system"].nunique() == 30_000
    assert np.log(outer["radius"]).corr(np.log(inner["radius"])) == pytest.approx(0.7, abs=0.04)

    census = np.concatenate([list(CLUSTERED.values()), model.census(CLUSTERED, rng)])
    for box in ({"period": (2, 6)}, {"period": (30, 100)}, {"radius": (2, 6)}, {}):
        box = plain.DOMAIN | box
        assert model.integral(census, box) == pytest.approx(flat.integral(vector, box), rel=0.06)
    assert model.draw(CLUSTERED | {"host_share": 1.0, "rate_scale": 0.5}, 10, rng) is None


def test_multiplicities_count_every_way_that_candidates_can_be_false():
    reliability = np.array([0.9, 0.5, 0.2, 1, 0.7, 0.95, 0.8, 0.4, 0.6])
    star = np.array([0, 1, 0, 1, 1, 1, 1, 1, 2])
    expected = np.zeros(6)
    for is_planet in product([False, True], repeat=len(star)):
        chance = np.where(is_planet, reliability, 1 - reliability).prod()
        np.add.at(expected, np.bincount(star, is_planet).astype(int).clip(max=5), chance)
    assert expected_multiplicities(star, reliability) == pytest.approx(expected[1:])


def test_a_users_generator_is_recovered_once_false_candidates_are_allowed_for(client):
    truth = {"system_share": 0.4, "ratio": 1.8, "tilt": 3.0}
    rng = np.random.default_rng(2)
    planets = plain.candidates(Chains(plain.DOMAIN), truth, STARS, rng).assign(reliability=1.0)
    # Half of the lone candidates are false.
    is_lone = ~planets["star_id"].duplicated(keep=False)
    planets.loc[is_lone, "reliability"] = 0.5
    empty_stars = rng.choice(np.setdiff1d(STARS["star_id"], planets["star_id"]), is_lone.sum(), replace=False)
    false = planets[is_lone].assign(star_id=empty_stars)
    false["period"] *= rng.uniform(0.9, 1.1, len(false))
    survey = survey_of(pd.concat([planets, false], ignore_index=True).drop(columns="event_id"))

    fit = cr.fit(survey, Chains, domain=plain.DOMAIN, abc=QUICK, client=client)
    for name, value in truth.items():
        draws = fit.posterior[name].to_numpy()
        assert abs(np.median(draws) - value) < 3 * draws.std() < 0.6 * value
    # Nearly every system has a planet in the domain, and some of its four are outside.
    assert 0.95 < (fit.posterior["host_share"] / fit.posterior["system_share"]).median() < 1
    assert 3 < fit.posterior["planets_per_host"].median() < 4
    xr.testing.assert_allclose(fit.rate(), fit.posterior["F0"].rename("rate").reset_coords(drop=True), rtol=1e-5)
    assert (
        fit.method == "abc"
        and fit.architectures.multiplicities["observed"].sum() < 0.7 * survey.candidates["star_id"].nunique()
    )


@pytest.fixture(scope="module")
def run(found, client, tmp_path_factory):
    data = tmp_path_factory.mktemp("systems")
    STARS.to_csv(data / "stars.csv", index=False)
    found.to_csv(data / "candidates.csv", index=False)
    config = {
        "catalogs": {"mine": {"candidates": "candidates.csv", "stars": "stars.csv", "mission": plain.MISSION}},
        "domain": {**plain.DOMAIN, "spacing": "log"},
        "models": {"<systems>": {"kind": "systems", "fixed": {"eccentricity": 0.08, "spacing": 8}}},
        "abc": {"particles": 150, "generations": 5},
    }
    with blank_figures():
        return config, data, cr.run(config, data=data, out=data / "out", client=client, quiet=True)


def test_a_run_finds_the_truth_and_reports_it(run, found):
    *_, results = run
    rates = results.rates.query("method == 'abc' and reliability").set_index("quantity")
    for name, value in {"host_share": 0.6, "F0": 1.8, "planets_per_host": 3, "inclination": 2}.items():
        assert -3 * rates.loc[name, "minus"] < value - rates.loc[name, "median"] < 3 * rates.loc[name, "plus"]
    assert rates.loc["host_share", "plus"] + rates.loc["host_share", "minus"] < 0.45

    table = results.tables["multiplicity"].query("reliability")
    assert table["candidates_per_star"].tolist() == [1, 2, 3, 4, 5]
    assert (
        table["observed"].tolist()
        == np.bincount(found["star_id"].value_counts().clip(upper=5), minlength=6)[1:].tolist()
    )
    assert ((table["observed"] - table["predicted"]).abs() <= 2 * table[["plus", "minus"]].max(axis=1)).all()
    assert "host_share (<systems>)" in summary(results) and "The systems pass their check" in summary(results)
    assert {"systems_1_counts", "systems_1_gallery"} <= reports.draw_all(results).keys()
    assert results.fit(method="poisson").model.field and results.fit().check().passed
    assert {"Candidates of a star", "Period ratio"} <= {axes.get_xlabel() for axes in results.fit().plot().axes}
    pyplot.close("all")


def test_one_process_gives_the_numbers_of_two_workers(client):
    survey = survey_of(
        plain.candidates(
            Chains(plain.DOMAIN), {"system_share": 0.2, "ratio": 1.9, "tilt": 1}, STARS, np.random.default_rng(1)
        )
    )
    model = {"kind": CHAINS, "fixed": {"ratio": 1.9}}
    options = {"domain": plain.DOMAIN, "abc": {"particles": 100, "generations": 3}}
    here, there = (cr.fit(survey.select(radius=(0.5, 0.6)), model, client=own, **options) for own in (None, client))
    xr.testing.assert_identical(here.posterior, there.posterior)


def test_no_multiples_and_no_durations_give_a_wide_posterior(found, client):
    singles = found.drop_duplicates("star_id").drop(columns="duration").query("star_id < 1500")
    survey = cr.Survey(singles, stars=STARS[:1500], mission=plain.MISSION)
    fit = cr.fit(survey, "systems", domain=plain.DOMAIN, abc=QUICK, client=client)
    low, high = fit.posterior["inclination"].quantile([0.025, 0.975])
    assert high - low > 6 and fit.posterior["hot_share"].median() > 0.5
    assert fit.posterior["host_share"].attrs["at_prior_limit"]
    assert "duration_ratio" not in fit.check().p_values and "host_share" in repr(fit)


def test_surveys_that_cannot_show_systems_are_refused(found):
    survey = survey_of(found)
    refused = {
        "have no star_id": (survey_of(found.drop(columns="star_id")), "systems"),
        "transit together": (cr.Survey(toy.candidates(1), toy.grid()), "systems"),
        "joint survey": ([survey.select(radius=(0, 0.8)), survey.select(radius=(0.8, 2))], "systems"),
        "companions": (survey.with_effects(companions=True), "systems"),
        "cannot have a trend": (survey, {"kind": "systems", "stars": {"mass": "power"}}),
        "at least 10 candidates": (survey_of(found[:6]), Chains),
    }
    for message, (given, model) in refused.items():
        with pytest.raises(InputError, match=message):
            cr.fit(given, model, domain=toy.DOMAIN if message == "transit together" else plain.DOMAIN)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda planets: planets | {"system": planets["system"] + 1}, "must number the 256 systems"),
        (lambda planets: planets | {"period": planets["period"] * np.nan}, "expected period from 0"),
        (lambda planets: planets | {"eccentricity": 1.2}, "eccentricity from 0 to below 1, got 1.2"),
        (lambda planets: planets | {"radius": planets["radius"][1:]}, "one radius for each"),
        (lambda planets: planets | {"ecc": 0.1}, "perhaps eccentricity and inclination"),
        (lambda planets: planets | {"radius": planets["radius"] / 109}, "no planet is in the domain"),
        (lambda planets: planets | {"inclination": np.random.default_rng().random()}, "same seed"),
        (lambda planets: planets["mass"], "fails with KeyError"),
    ],
)
def test_a_generators_mistakes_are_named(found, change, message):
    class Mistaken(Chains):
        def draw(self, theta, count, rng):
            return change(super().draw(theta, count, rng))

    with pytest.raises(InputError, match=message):
        cr.fit(survey_of(found), Mistaken, domain=plain.DOMAIN)
