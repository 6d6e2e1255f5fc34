"""The default vetting fits on the real DR25 events."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import clusterrates
from clusterrates.config.files import load_config
from clusterrates.config.method import Method
from clusterrates.loading.catalogs import read_catalog
from clusterrates.loading.events import read_searches
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.vetting_ranges import vetting_ranges
from clusterrates.vetting.fitted import Vetting
from clusterrates.vetting.residuals import LEAST_P_VALUE, binned_residuals
from clusterrates.vetting.stages import case_trials, fit_vetting, judge, observed_events
from clusterrates.vetting.surfaces import SURFACES, evaluate, parameter_table

DEFAULT = {"extends": str(ROOT / "tests/kepler/refit.toml"), "method": {"preset": "default"}}
DRAWS = np.arange(1000)


@pytest.fixture(scope="module")
def dr25(kepler):
    """The judged events, the trials, and the fitted vetting."""
    config, ledger = load_config(DEFAULT), Ledger(kepler)
    star_ids = pd.read_csv(kepler / "stars.csv.gz", usecols=["kepid"])["kepid"]
    searches = read_searches(config, star_ids, ledger)
    catalog = read_catalog("dr25", config, searches, searches["observed"].events, star_ids, ledger)
    ranges = vetting_ranges(config.method, catalog, searches, (50, 400), (0.75, 2.5))
    kinds = {name: search.kind for name, search in searches.items()}
    judged = judge(kinds, {name: search.events for name, search in searches.items()}, catalog.verdicts)
    trials = case_trials(judged, catalog.injection_counts, SURFACES, 0, config.method, ranges)
    posterior = fit_vetting(trials, catalog.given[0], config.method, np.random.default_rng(1))
    return judged, trials, Vetting(posterior, observed_events(judged, 0, config.method, ranges), ranges)


def test_every_event_is_fitted_and_every_surface_passes_its_check(dr25):
    judged, trials, vetting = dr25
    assert trials["effectiveness"].total.sum() == (judged["kind"] != "observed").sum()
    residuals = binned_residuals(vetting.posterior, trials)
    assert (residuals["p_value"] > 0.05).all()
    assert np.abs(residuals["deviate"]).max() < 3.5
    for periods in (slice(0, 10), slice(355, 390)):
        counts = residuals["counts"].sel(period=periods).sum(["period", "mes"])
        trials_there, successes, expected, variance = counts.transpose("count", "surface").to_numpy()
        assert trials_there.min() > 100
        assert (np.abs(successes - expected) < 2 * np.sqrt(variance)).all()


def test_the_published_logistic_fails_that_check_over_all_periods(dr25, kepler):
    _, trials, _ = dr25
    published = pd.read_csv(kepler / "published_fits.csv").query("catalog == 'dr25' and score_cut == 0")
    residuals = binned_residuals(fit_vetting({}, published, Method(), None), trials)
    assert residuals["p_value"].sel(surface="observed_rate") < LEAST_P_VALUE


@pytest.mark.parametrize(
    "where",
    [
        "period < 10 and mes < 10",
        "10 < period < 200 and mes < 10",
        "200 < period < 600 and mes < 8",
        "200 < period < 600 and 8 < mes < 10",
        "200 < period < 600 and mes > 10",
        "360 < period < 385",
    ],
)
def test_reliability_agrees_with_raw_counts(dr25, where):
    judged, _, vetting = dr25
    events = judged.query(where)
    observed = events[events["kind"] == "observed"]
    candidates = observed[observed["passed"]]
    rejected = (~observed["passed"] & observed["not_transit_like"]).sum()
    passed = events.loc[events["kind"] != "observed", "passed"]
    # Each rejected false alarm stands for this many that passed. The few that were seen to pass set the error.
    leaked = rejected * passed.sum() / (~passed).sum()
    error = leaked / np.sqrt(passed.sum())
    reliability = vetting.false_alarm_reliability(candidates["period"], candidates["mes"], DRAWS)
    assert (1 - reliability).sum(axis=1).mean() == pytest.approx(leaked, abs=1.5 * error)


def test_strong_signals_are_reliable(dr25):
    judged, _, vetting = dr25
    strong = judged.query("kind == 'observed' and passed and mes > 30")
    assert len(strong) > 600
    assert vetting.false_alarm_reliability(strong["period"], strong["mes"]).min() > 0.98


@pytest.fixture(scope="module")
def survey(kepler):
    return clusterrates.load_survey(DEFAULT, data=kepler)


def test_reliability_and_completeness_do_not_depend_on_the_question(survey, kepler):
    question = {"domain": {"period": [1, 100], "radius": [0.4, 20], "spacing": "log"}, "habitable_zone": {}}
    other = clusterrates.load_survey(DEFAULT | question, data=kepler)
    assert other.domain != survey.domain
    assert other.candidates["reliability"].tolist() == survey.candidates["reliability"].tolist()
    assert other.vetting.completeness(365, 10) == survey.vetting.completeness(365, 10)
    with pytest.raises(clusterrates.errors.InputError, match="Narrow the domain"):
        survey.vetting.check_covers((50, 700), (1, 2))


def test_a_runs_parameters_serve_another_config_at_any_period(survey, kepler, tmp_path):
    table = parameter_table(survey.vetting.posterior).assign(catalog="dr25", score_cut=0)
    table.to_csv(tmp_path / "fits.csv", index=False, float_format="%.10g")
    changes = {
        "catalogs": {"dr25": {"vetting_fits": str(tmp_path / "fits.csv")}},
        "domain": {"period": [1, 500], "spacing": "log"},
    }
    again = clusterrates.load_survey(DEFAULT | changes, data=kepler)
    assert again.vetting.posterior.sizes["draw"] == 1
    assert again.candidates["reliability"].to_numpy() == pytest.approx(survey.candidates["reliability"], abs=1e-8)
    assert again.vetting.completeness(365, 10) == pytest.approx(survey.vetting.completeness(365, 10))


def test_noisy_stars_get_their_own_ratio_of_planets_to_false_alarms(survey):
    """They have far fewer candidates among their events than the whole sample's F predicts."""
    noisy = survey.select(cdpp_06p0=(200, 10_000))
    events = survey.vetting.observed
    events = events[events["star_id"].isin(noisy.stars["star_id"])]

    def sigmas_too_many(sample, events):
        (rate,) = evaluate(sample.vetting.posterior, "observed_rate", events["period"], events["mes"])
        return (events["false_alarm"].sum() - rate.sum()) / np.sqrt(rate @ (1 - rate))

    assert sigmas_too_many(survey, events) > 4
    for part in ("period < 10", "10 < period < 100", "period > 100"):
        assert abs(sigmas_too_many(noisy, events.query(part))) < 2
    same_candidates = survey.candidates[survey.candidates["event_id"].isin(noisy.candidates["event_id"])]
    assert noisy.candidates["reliability"].sum() < same_candidates["reliability"].sum()
