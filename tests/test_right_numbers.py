"""Questions on which a default once gave a wrong number, each against the right one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toy
import xarray as xr
from scipy import stats

import clusterrates as cr
from clusterrates.errors import InputError

KEPLER = Path(__file__).parent / "kepler"
DEFAULT_METHOD = {"extends": str(KEPLER / "refit.toml"), "method": {"preset": "default"}, "domain": False}


def sigmas(draws, truth):
    return abs(float(draws.median()) - truth) / float(draws.std())


def write(folder, planets, grid):
    planets.to_csv(folder / "candidates.csv", index=False)
    grid.to_dataframe().to_csv(folder / "completeness.csv")
    return {"catalogs": {"mine": {"candidates": "candidates.csv", "completeness": "completeness.csv"}}}


@pytest.fixture(scope="module")
def dr25(kepler):
    return cr.load_survey(DEFAULT_METHOD, data=kepler)


class Peak(cr.Population):
    """`rate` planets a star, all within 1% or so of 1.83 Earth radii."""

    parameters = (cr.Parameter("rate", 0, 2, 0.2), cr.Parameter("centre", 1.7, 2.0, 1.82))

    def density(self, theta, period, radius):
        in_radius = np.exp(-0.5 * (np.log(radius / theta["centre"]) / 0.004) ** 2) / (0.004 * np.sqrt(2 * np.pi))
        return theta["rate"] * in_radius / (radius * period * np.log(8))


def test_a_rate_and_a_slope_beyond_the_default_priors_are_found_in_a_run(run_config, tmp_path):
    truth = {"F0": 12.0, "alpha": -7.0, "beta": -0.8}
    planets = toy.candidates(1, density=lambda p, r: toy.power_law(p, r, **truth))
    results = run_config(write(tmp_path, planets, toy.grid()), data=tmp_path).results
    assert max(sigmas(results.posterior("mine")[name], true) for name, true in truth.items()) < 2.5
    assert not results.tables["all_rates"]["at_prior_limit"].any()


@pytest.mark.parametrize("method", ["poisson", "abc"])
def test_a_default_limit_in_a_posteriors_tail_is_moved(method):
    survey = cr.Survey(candidates=toy.candidates(1)[:12], completeness=xr.full_like(toy.grid(), 3.5))
    draws = cr.fit(survey, method=method, abc={"particles": 300, "min_acceptance": 0.02}).posterior["F0"]
    exact = stats.gamma(13, scale=1 / 3.5)
    assert np.quantile(draws, [0.5, 0.95]) == pytest.approx(
        exact.ppf([0.5, 0.95]), rel=0.02 if method == "poisson" else 0.2
    )


def test_a_stated_prior_is_kept_and_marks_all_that_follows_from_it():
    fit = cr.fit(toy.survey(toy.candidates(1)), {"priors": {"alpha": [-3, -1]}})
    assert fit.posterior["alpha"].max() < -1
    assert [name for name, values in fit.posterior.items() if not values.attrs["at_prior_limit"]] == ["beta"]
    assert fit.rate(period=(60, 70)).attrs["at_prior_limit"]


def test_a_slope_that_the_data_do_not_constrain_keeps_its_default_prior_and_is_marked():
    narrow = {"period": (50, 400), "radius": (2.0, 2.02)}
    fit = cr.fit(toy.survey(toy.candidates(1, stars=300_000), 300_000), domain=narrow)
    posterior = fit.posterior
    assert posterior["alpha"].attrs["prior"] == [-5, 5]
    assert posterior["alpha"].attrs["at_prior_limit"] and fit.density(period=365.25, radius=1).attrs["at_prior_limit"]


def test_f1_over_keplers_whole_range_does_not_depend_on_the_prior(dr25):
    domain = {"period": (0.5, 500), "radius": (0.5, 16)}
    default = cr.fit(dr25, domain=domain)
    wide = cr.fit(default.survey, {"priors": {"F0": [0, 1000]}}, domain=domain).posterior
    assert default.posterior["F0"].median() > 5 and sigmas(default.posterior["F1"], float(wide["F1"].median())) < 0.15


def test_a_wide_bin_agrees_with_its_narrow_ones_and_with_fulton_and_petigura(dr25):
    totals, survey = [], dr25
    for period_edges in ([1, 100], [1, 3.16, 10, 31.6, 100]):
        model = {"kind": "bins", "period_edges": period_edges, "radius_edges": [1.16, 1.77, 4.12]}
        fit = cr.fit(survey, model, domain={"period": (1, 100), "radius": (1.16, 4.12)})
        totals.append(fit.rate())
        survey = fit.survey
    assert sigmas(totals[0], float(totals[1].median())) < 1
    assert float(totals[0].median()) == pytest.approx(0.72, rel=0.1)


def test_one_bin_holds_the_true_rate_of_a_steep_population():
    planets = toy.candidates(2, 1_000_000, lambda p, r: toy.power_law(p, r, alpha=2.5, beta=-2))
    one_bin = {"kind": "bins", "period_edges": [50, 400], "radius_edges": [0.75, 2.5]}
    draws = cr.fit(toy.survey(planets, 1_000_000), one_bin).posterior["rate_1_1"]
    assert sigmas(draws, 0.45) < 2.5 and draws.std() < 0.05 * 0.45


def test_a_peak_narrower_than_the_grid_has_its_true_rate_in_a_run(run_config, tmp_path):
    rng = np.random.default_rng(1)
    planets = toy.table(np.exp(rng.uniform(np.log(50), np.log(400), 400)), 1.83 * rng.lognormal(0, 0.004, 400))
    config = write(tmp_path, planets, xr.full_like(toy.grid(), 4000.0)) | {"models": {"peak": Peak}}
    posterior = run_config(config, data=tmp_path).results.posterior("mine")
    assert float(posterior["rate"].median()) == pytest.approx(0.1, abs=0.001)
    assert (posterior["F0"] / posterior["rate"]).to_numpy() == pytest.approx(1, abs=2e-3)
    assert (posterior["F1"] / posterior["rate"]).to_numpy() == pytest.approx(2 / 3, abs=2e-3)


def test_a_stray_candidate_where_completeness_is_zero_is_left_out_and_listed(run_config, tmp_path):
    grid, planets = toy.grid(), toy.candidates(1)
    grid = grid.where(grid["radius"] > 1.2, 0)
    planets = planets[planets["radius"] > 1.25]
    strays = toy.table([100.0, 300.0], [0.8, 0.9]).assign(event_id=["stray1", "stray2"])
    results = run_config(write(tmp_path, pd.concat([planets, strays]), grid), data=tmp_path).results
    clean = cr.fit(cr.Survey(candidates=planets, completeness=grid)).posterior
    assert sigmas(results.posterior("mine")["alpha"], float(clean["alpha"].median())) < 0.1
    assert results.tables["left_out"]["examples"].tolist() == ["stray1, stray2"]


@pytest.mark.parametrize(("least_radius", "words"), [(1.8, "candidates, such as toy.* is zero"), (9, "zero")])
def test_a_grid_that_is_zero_under_many_candidates_is_refused(tmp_path, least_radius, words):
    grid = toy.grid()
    config = write(tmp_path, toy.candidates(1), grid.where(grid["radius"] > least_radius, 0))
    with pytest.raises(InputError, match=words):
        cr.run(config, out=tmp_path / "out", data=tmp_path, quiet=True)


def test_radius_errors_of_unknown_source_are_asked_about(tmp_path):
    planets = toy.candidates(1).assign(radius_plus=0.3, radius_minus=0.3)
    config = write(tmp_path, planets, toy.grid(radii=(0.3, 6))) | {"poisson": {"radius_uncertainty": True}}
    with pytest.raises(InputError, match=r'poisson.radius_errors to "stellar"'):
        cr.run(config, out=tmp_path / "out", data=tmp_path, quiet=True)


def test_keplers_radius_errors_come_in_their_two_parts(dr25):
    row = dr25.candidates.set_index("name").loc["K00701.03"]
    host = dr25.stars.set_index("star_id").loc[row["star_id"]]
    assert row["radius_stellar_minus"] / row["radius"] == pytest.approx(abs(host["radius_minus"]) / host["radius"])
    assert np.hypot(row["radius_stellar_plus"], row["radius_light_curve_plus"]) == pytest.approx(row["radius_plus"])


def test_a_candidate_on_a_bins_edge_is_in_one_bin_and_no_candidates_give_limits(run_config, tmp_path):
    config = write(tmp_path, toy.table([100.0, 400.0], [1.5, 2.5]), xr.full_like(toy.grid(), 100.0))
    toy.table([10.0], [1.5]).to_csv(tmp_path / "none.csv", index=False)
    config["catalogs"]["none"] = {"candidates": "none.csv", "completeness": "completeness.csv"}
    bins = {"kind": "bins", "period_edges": [50, 100, 400], "radius_edges": [0.75, 1.5, 2.5]}
    config |= {"models": {"power_law": "power_law", "bins": bins}, "poisson": {"bootstrap": 50}}
    tables = run_config(config, data=tmp_path).results.tables
    binned = tables["binned_rates"].query("reliability")
    assert binned["candidates"].tolist() == [0, 0, 0, 2] + [0] * 4
    empty = tables["rates"].query("catalog == 'none' and quantity == 'F0'")
    assert empty["median"].isna().all() and empty["upper_limit"].tolist() == pytest.approx([0.02996] * 2, rel=0.05)


@pytest.mark.parametrize("method", ["poisson", "abc"])
def test_candidates_that_are_all_false_give_an_upper_limit(method):
    survey = cr.Survey(candidates=toy.candidates(1).assign(reliability=0.0), completeness=xr.full_like(toy.grid(), 100))
    draws = cr.fit(survey, method=method).posterior["F0"]
    assert draws.attrs["is_upper_limit"] and np.quantile(draws, 0.95) == pytest.approx(0.02996, rel=0.2)


def test_a_huge_rate_box_is_named():
    with pytest.raises(InputError, match=r"rates\.all\.period"):
        cr.load_config({"extends": "simulated", "rates": {"all": {"period": [1, 1e300], "radius": [1, 2]}}})


def test_a_density_that_is_not_a_number_in_part_of_its_prior_is_refused():
    class Rooted(cr.Population):
        parameters = (cr.Parameter("level", 0, 1, 0.1), cr.Parameter("smallest", 0.1, 1.2, 0.3))

        def density(self, theta, period, radius):
            return theta["level"] * np.sqrt(1 - theta["smallest"] / radius) / period

    with pytest.raises(InputError, match=r"density is negative or not a number.*smallest"):
        cr.fit(toy.survey(toy.candidates(1)), Rooted)


def test_the_habitable_zones_flags(full_run):
    zone = full_run.results.tables["habitable_zone"].query("catalog == 'dr25' and extrapolation == 'zero'")
    flags = zone[zone["reliability"]].set_index("quantity")
    # The simulated stars end at 6000 K, and the rates are quoted to 6300 K.
    assert flags["extrapolated"].to_dict() == {name: name.startswith("eta") for name in flags.index}
    assert flags["at_prior_limit"]["eta_conservative"] == flags["at_prior_limit"][["alpha", "beta", "gamma"]].any()
