from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.vetting import forms, trials
from clusterrates.vetting.candidates import select_candidates
from clusterrates.vetting.fitted import Vetting
from clusterrates.vetting.fitting import fit_completeness, fit_false_alarms, fit_surfaces
from clusterrates.vetting.ranges import Ranges
from clusterrates.vetting.residuals import binned_residuals
from clusterrates.vetting.surfaces import evaluate, false_alarm_reliability
from clusterrates.vetting.trials import Trials

PAPER, DEFAULT = Method(preset="paper"), Method()


def given(rows):
    return fit_surfaces({}, rows.reindex(columns=["surface", "parameter", "median", "plus", "minus"]), None, True, None)


def observe(rate, count, seed, periods=(50, 600), mes=(7, 30)):
    rng = np.random.default_rng(seed)
    period, strength = rng.uniform(*periods, count), np.exp(rng.uniform(*np.log(mes), count))
    return Trials(period, strength, 1.0 * (rng.random(count) < rate(period, strength)), np.ones(count))


def completeness(period, mes):
    return 0.97 * expit((620 - period) / 110) * expit((mes - 6 - period / 200) / 1.5)


def effectiveness(period, mes):
    return 0.995 * expit((mes - 3 + period / 300) / 2)


def observed_rate(period, mes):
    return 0.8 * expit((period - 100 - 5 * mes) / 50)


def test_published_test_points(kepler):
    fits = pd.read_csv(kepler / "published_fits.csv").query("score_cut == 0")
    fpwg, dr25 = (given(fits[fits["catalog"] == name]) for name in ("fpwg", "dr25"))
    found = false_alarm_reliability(fpwg, [200, 365, 365, 122.3858681], [25, 10, 8, 35.94064])[0]
    assert found == pytest.approx([0.99618492, 0.69823124, 0.44771181, 0.99982523], abs=1e-6)
    assert evaluate(dr25, "vetting_completeness", 365, 10) == pytest.approx(0.832, abs=5e-4)


@pytest.mark.parametrize("form", [forms.COMPLETENESS_FORM, forms.LOGISTIC_EFFECTIVENESS, forms.OBSERVED_RATE_FORM])
def test_coefficients_invert_and_their_jacobian_keeps_the_prior_flat(form):
    theta = np.random.default_rng(1).uniform(form.prior.low, form.prior.high, (5, len(form.parameters)))
    back, log_jacobian = form.theta(form.coefficients(theta))
    assert back == pytest.approx(theta)
    steps = 1e-6 * np.eye(theta.shape[1])
    numerical = [np.linalg.slogdet(form.coefficients(t + steps) - form.coefficients(t[None]))[1] for t in theta]
    assert np.ptp(log_jacobian + numerical) < 1e-3


def test_completeness_is_recovered_within_its_errors():
    events = observe(completeness, 4000, 1, (1, 500), (3, 30))
    posterior = fit_completeness(events, np.random.default_rng(1))
    at = np.array([100, 365, 365]), np.array([8, 8, 20])
    draws = evaluate(posterior, "vetting_completeness", *at, np.arange(2000))
    assert (np.abs(draws.mean(axis=0) - completeness(*at)) < 3 * draws.std(axis=0)).all()
    assert draws.std(axis=0).max() < 0.03
    counts = binned_residuals(posterior, {"vetting_completeness": events})["counts"].sum(["surface", "period", "mes"])
    assert counts.to_numpy()[:3] == pytest.approx([4000, events.successes.sum(), events.successes.sum()], rel=0.01)


@pytest.mark.parametrize("capped", [True, False])
def test_false_alarm_reliability_is_recovered(capped):
    data = observe(effectiveness, 3000, 2), observe(observed_rate, 1500, 3)
    posterior = fit_false_alarms(*data, None, capped, np.random.default_rng(1))
    at = np.array([150, 365, 500]), np.array([8, 8, 15])
    e, f = effectiveness(*at), observed_rate(*at)
    draws = false_alarm_reliability(posterior, *at, np.arange(2000))
    assert "effectiveness_k" in posterior
    assert (np.abs(draws.mean(axis=0) - (1 - f / (1 - f) * (1 - e) / e)) < 3 * draws.std(axis=0)).all()


def test_a_flat_effectiveness_is_chosen_and_has_the_beta_posterior():
    rejected = observe(lambda period, mes: 0.99, 3000, 4)
    posterior = fit_false_alarms(rejected, observe(observed_rate, 1500, 3), None, True, np.random.default_rng(1))
    exact = stats.beta(rejected.successes.sum() + 1, 3001 - rejected.successes.sum())
    levels = [0.16, 0.5, 0.84]
    assert np.quantile(posterior["effectiveness_E"], levels) == pytest.approx(exact.ppf(levels), abs=0.15 * exact.std())


@pytest.mark.parametrize("capped", [True, False])
def test_where_the_data_put_f_above_e_the_cap_gives_zero_and_the_prior_bends_the_fit(capped):
    """E is 0.6 and F rises to 0.8, which no mixture of planets and false alarms could give."""
    data = observe(lambda period, mes: 0.6, 1000, 5), observe(observed_rate, 300, 6)
    posterior = fit_false_alarms(*data, True, capped, np.random.default_rng(1))
    period, mes = data[1].period, data[1].mes

    # The paper's formulas, written out from its parameters.
    names = ["effectiveness_E", *(f"observed_rate_{name}" for name in ("x0", "k", "A", "phi_deg"))]
    e, x0, k, amplitude, phi = (posterior[name].to_numpy()[0, :300, None] for name in names)
    x, y = (period - 50) / 550, (mes - 7) / 23
    rotated = (x - 0.5) * np.cos(np.radians(phi)) - (y - 0.5) * np.sin(np.radians(phi)) + 0.5
    f = amplitude * expit(-k * (rotated - x0))
    unclipped = 1 - f / (1 - f) * (1 - e) / e

    assert false_alarm_reliability(posterior, period, mes, np.arange(300)) == pytest.approx(unclipped.clip(min=0))
    if capped:
        assert (unclipped < 0).mean() > 0.3
    else:
        assert unclipped.min() >= 0


def test_stated_errors_become_draws_within_the_limits():
    rows = [("effectiveness", "E", 0.99, 0.02, 0.01), ("observed_rate", "x0", 0.7, 0.03, 0.06)]
    rows += [
        ("observed_rate", name, value, np.nan, np.nan) for name, value in (("k", 14), ("A", 0.9), ("phi_deg", 200))
    ]
    stated = Vetting(given(pd.DataFrame(rows, columns=["surface", "parameter", "median", "plus", "minus"])))
    varied = stated.with_stated_errors(np.random.default_rng(1))
    draws = varied.posterior
    assert np.quantile(draws["observed_rate_x0"], [0.16, 0.5, 0.84]) == pytest.approx([0.64, 0.7, 0.73], abs=0.006)
    assert 0.999 < draws["effectiveness_E"].max() <= 1
    assert (draws["observed_rate_k"] == 14).all()
    assert varied.false_alarm_reliability(365, 8) == stated.false_alarm_reliability(365, 8)
    assert varied.false_alarm_reliability(365, 8, np.arange(100)).std() > 0.01


@pytest.mark.parametrize(
    ("keys", "surfaces"),
    [
        ({}, "smooth"),
        ({"fit_positions": "centroids"}, "smooth"),
        ({"preset": "paper", "surfaces": "smooth"}, "smooth"),
        ({"preset": "paper"}, "logistic"),
        ({"effectiveness_form": "auto"}, "logistic"),
        ({"constraint": "cap"}, "logistic"),
        ({"fit_positions": "corners"}, "logistic"),
    ],
)
def test_keys_of_the_logistic_forms_select_them(keys, surfaces):
    method = Method(**keys)
    assert method.surfaces == surfaces
    assert Method(**method.model_dump()) == method


def test_smooth_surfaces_refuse_keys_that_they_would_ignore():
    with pytest.raises(ValueError, match="belong to the logistic forms"):
        Method(surfaces="smooth", constraint="prior")


def judged(kind, *rows):
    """Thirty copies of each (period, MES, passed, score, not transit-like)."""
    table = pd.DataFrame(list(rows) * 30, columns=["period", "mes", "passed", "score", "not_transit_like"])
    return table.assign(kind=kind, radius=2.0, expected_mes=table["mes"], event_id="x")


def test_cells_are_closed_above_and_sit_at_their_corners():
    events = judged(
        "injected", (20.0, 9.0, True, 0.5, False), (20.1, 9.1, True, 0.9, False), (30, 30.5, True, 1, False)
    )
    cells = trials.injection_trials(events, 0.6, PAPER, Ranges())
    filled = np.array([cells.period, cells.mes, cells.successes, cells.total])[:, cells.total > 0].T
    assert len(cells.total) == 1500 and filled.tolist() == [[10, 8, 0, 30], [20, 9, 30, 30]]
    assert set(trials.injection_trials(events, 0.6, DEFAULT, Ranges()).period) == {20.0, 20.1, 30}
    assert set(trials.injection_trials(events, 0.6, Method(surfaces="logistic"), Ranges()).period) == {20.0, 20.1}


def test_the_papers_weights_and_denominators():
    inverted = judged("inverted", (100.0, 8.0, False, 0.0, True), (595.0, 8.0, False, 0.0, True))
    assert [trials.effectiveness_trials(inverted, 0, m, Ranges()).total.sum() for m in (DEFAULT, PAPER)] == [60, 90]
    rows = (
        (100.0, 8.0, False, 0.0, True),
        (100, 8, False, 0, False),
        (100, 8, True, 0.5, False),
        (100, 8, True, 1, False),
    )
    found = [trials.observed_trials(judged("observed", *rows), 0.6, method, Ranges()) for method in (DEFAULT, PAPER)]
    assert [(each.successes.sum(), each.total.sum()) for each in found] == [(30, 60), (30, 120)]


def test_events_that_count_three_times_do_not_fail_the_residual_check():
    rng = np.random.default_rng(1)
    events = pd.DataFrame({"period": rng.uniform(50, 600, 5000), "mes": rng.uniform(7, 30, 5000), "radius": 2.0})
    events = events.assign(kind=rng.choice(["inverted", "scrambled"], 5000), passed=rng.random(5000) < 0.05)
    truth = given(pd.DataFrame([("effectiveness", "E", 0.95)], columns=["surface", "parameter", "median"]))
    counted = trials.effectiveness_trials(events, 0, PAPER, Ranges())
    assert binned_residuals(truth, {"effectiveness": counted})["p_value"] > 0.05
    assert binned_residuals(truth, {"effectiveness": replace(counted, dispersion=1)})["p_value"] < 0.001


def test_too_few_events_are_refused():
    with pytest.raises(InputError, match="Only 5 injected events"):
        trials.injection_trials(judged("injected", (20.0, 9.0, True, 1, False))[:5], 0, DEFAULT, Ranges())


def test_scores_and_missing_fpps_by_default_and_in_the_paper():
    rate = {"x0": 0.68, "k": 14, "A": 0.98, "phi_deg": -158}
    rows = [("effectiveness", "E", 1.0), *(("observed_rate", *pair) for pair in rate.items())]
    surfaces = given(pd.DataFrame(rows, columns=["surface", "parameter", "median"]))
    radius = np.repeat([1.0, 10.0], 40)
    signals = pd.DataFrame({"event_id": np.arange(80), "period": 100.0, "mes": 9.0, "radius": radius})
    signals = signals.assign(fpp=np.where(radius > 5, 0.6, 0.1), reference_score=np.where(radius > 5, 1, 0))
    signals.loc[[0, 79], "fpp"] = np.nan
    verdicts = signals[["event_id"]].assign(passed=True, score=1.0)
    own, paper = (
        select_candidates(signals, verdicts, surfaces, 0.5, m).set_index("event_id") for m in (DEFAULT, PAPER)
    )
    assert (len(own), len(paper)) == (80, 40)
    assert own.loc[[0, 79], "reliability"].tolist() == pytest.approx([0.9, 0.4])
    assert paper.loc[79, "reliability"] == 0 and own["fpp_filled"].sum() == 2
