"""η⊕ under any model, its common stellar scale, and its error budget."""

import numpy as np
import pytest
from conftest import ROOT

import clusterrates as cr
from clusterrates.config.zone import ZoneRates
from clusterrates.populations.separable import PowerLaw
from clusterrates.populations.zone import zone_rates
from clusterrates.report import console

CONFIG = {
    "extends": str(ROOT / "docs/examples/every_effect_zone.toml"),
    "simulation": {"stars": 8000, "truth": {"F0": 3.0, "alpha": 0.5}},
    "method": {"fit_positions": "centroids", "score_draws": 200},
    "habitable_zone": {
        "instellation": [0.2, 12.0],
        "model": {"priors": {"beta": [-3, 1]}, "fixed": {"gamma": -2}},
        "rate_teff": [4800, 5900],
        "stellar_scale": True,
        "extrapolations": ["modelled", "constant"],
        "budget": True,
        "other_models": {"level": "power_law", "wrong": {"kind": "power_law", "fixed": {"alpha": -4}}},
    },
}


@pytest.fixture(scope="module")
def run(run_config):
    return run_config(CONFIG, drawn=True)


@pytest.fixture(scope="module")
def budget(run):
    return run.results.tables["zone_budget"].query("quantity == 'eta_conservative'").set_index("source")


def test_the_zones_model_and_priors_are_the_configs_and_hold_the_truth(run):
    posterior = run.results.posterior("dr25", model="habitable_zone", extrapolation="modelled")
    assert posterior.attrs["parameters"] == ["F0", "alpha", "beta"] and posterior["beta"].attrs["prior"] == [-3, 1]
    rows = run.results.tables["habitable_zone"].query("reliability and extrapolation == 'modelled'")
    assert (rows["lower_95"] < rows["truth"]).all() and (rows["truth"] < rows["upper_95"]).all()
    assert not rows["extrapolated"].any()


def test_the_budget_has_every_source_with_the_sign_that_it_must(budget):
    assert len(budget) == 14 and budget["share"].drop("total").sum() == pytest.approx(1)
    assert (budget.loc[["reliability", "companions", "prior", "extrapolation"], "shift"] < -0.02).all()
    assert -0.15 < budget.loc["eccentricity", "shift"] < 0.01
    assert (budget.loc[["detection_order", "transit_fits"], "shift"] > 0.02).all()
    assert budget.loc["catalog", "against"] == "no alternative"


def test_the_fits_own_sources_add_up_to_its_variance(run, budget):
    draws = run.results.posterior("dr25", model="habitable_zone", extrapolation="modelled")["eta_conservative"]
    own = budget.loc[["counting", "reliability", "vetting_fits", "radii", "stellar_scale"], "variance"]
    assert own.sum() == pytest.approx(float(np.log(draws).var()), rel=0.15)


def test_a_model_that_fails_its_check_is_listed_and_not_counted(run, budget):
    models = run.results.tables["zone_models"].groupby("model")["passed"].all()
    assert models["level"] and not models["wrong"] and budget.loc["model", "against"] == "level"


def test_the_influences_add_up_to_the_whole_rate(run):
    """Twice every weight gives twice the rate."""
    candidates = run.results.tables["zone_candidates"]
    assert -np.log1p(-candidates["influence_conservative"]).sum() == pytest.approx(1, abs=0.25)
    weightiest = candidates.loc[candidates["influence_conservative"].idxmax()]
    assert weightiest["radius"] < candidates["radius"].median()


def test_the_console_and_the_page_show_it(run):
    assert "What limits eta_conservative" in console.summary(run.results)
    page = (run.out / "report.html").read_text()
    assert page.index("What limits η⊕") < page.index("What was asked") and "could not be drawn" not in page
    assert {"zone_budget.png", "zone_candidates.png"} <= {path.name for path in (run.out / "figures").iterdir()}


def test_a_common_scale_moves_a_power_laws_rate_as_its_exponents_say():
    model = PowerLaw({"instellation": (0.2, 2.2), "radius": (0.5, 2.5)})
    vectors = np.tile([1.0, 0.5, -0.3], (16, 1, 1))
    exact = zone_rates(model, vectors, ZoneRates())["eta_optimistic"].values
    for scale, power in [({"radius": 0.04, "teff": 0}, 1 + 1.5 + 2 * 0.7), ({"radius": 0, "teff": 0.02}, 4 * 0.7)]:
        change = np.log(zone_rates(model, vectors, ZoneRates(stellar_scale=scale))["eta_optimistic"].values / exact)
        assert (change.mean(), change.std()) == pytest.approx((0, power * sum(scale.values())), abs=1e-6)


def test_the_built_in_config_is_the_stand_ins_with_hotter_stars():
    built_in, stand_in = cr.load_config("eta-earth"), cr.load_config(ROOT / "tests/kepler/eta_earth.toml")
    assert built_in.star_selection.teff[1] == built_in.habitable_zone.rate_teff[1] == 6300
    assert len(built_in.without_each_effect) == 3 and built_in.effects == stand_in.effects
    assert built_in.poisson == stand_in.poisson
    assert built_in.habitable_zone.model_copy(update={"rate_teff": (4800, 6000)}) == stand_in.habitable_zone
