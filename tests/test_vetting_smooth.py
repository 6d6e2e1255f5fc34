"""The default surfaces, subsamples' offsets and the residual check, against known truth and the real DR25 events."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.vetting.fitted import Vetting
from clusterrates.vetting.gaussian_process import Likelihood, fit_log_odds
from clusterrates.vetting.given import check_given
from clusterrates.vetting.nodes import Nodes
from clusterrates.vetting.ranges import Ranges
from clusterrates.vetting.residuals import LEAST_P_VALUE, binned_residuals
from clusterrates.vetting.stages import case_trials, fit_vetting, observed_events
from clusterrates.vetting.surfaces import COMPLETENESS, SURFACES, evaluate, parameter_table
from clusterrates.vetting.trials import Trials

DEFAULT = Method()
EVERYTHING = Ranges((0, 800), (0, 800), None)
DRAWS = np.arange(1000)
STARS = np.arange(60_000)
# Of the planets, the first third of the stars have this share. False alarms fall on all stars alike.
RICH, RICH_SHARE = STARS[:20_000], 0.75


def completeness(period, mes):
    """Not of the paper's form: it dips near 370 d."""
    return 0.97 * expit((mes - 4 - period / 200) / 2) * (1 - 0.25 * np.exp(-(((period - 370) / 40) ** 2)))


def effectiveness(period, mes):
    return 1 - 0.06 * (mes / 7) ** -3 * (period / 300) ** 0.15


def false_alarms(count, rng):
    """Chance alignments, a pile-up at 372 d, and variable stars."""
    sources = [740 * rng.beta(4, 3.5, count), rng.normal(372, 10, count), 0.5 + rng.exponential(2, count)]
    period = np.choose(rng.choice(3, count, p=[0.65, 0.25, 0.1]), sources)
    mes = 7.1 + 5 * rng.pareto(3, count)
    passed = rng.random(count) > effectiveness(period, mes)
    return pd.DataFrame({"period": period, "mes": mes, "passed": passed, "star_id": rng.choice(STARS, count)})


def planets(count, rng):
    period = np.exp(rng.triangular(np.log(0.5), np.log(15), np.log(900), count)).clip(max=700)
    star = np.where(rng.random(count) < RICH_SHARE, rng.choice(RICH, count), rng.choice(STARS[len(RICH) :], count))
    return pd.DataFrame(
        {"period": period, "mes": 7.1 + rng.lognormal(1.7, 1.4, count), "passed": True, "star_id": star}
    )


def survey(seed, scale=1.0):
    """Judged events of every kind, where `real` marks the planets."""
    rng = np.random.default_rng(seed)
    count = round(12_000 * scale)
    injected = pd.DataFrame({"period": rng.uniform(0.5, 500, count), "expected_mes": rng.lognormal(2.4, 0.5, count)})
    injected["passed"] = rng.random(count) < completeness(injected["period"], injected["expected_mes"])
    parts = [
        injected.assign(kind="injected", real=False, star_id=0),
        false_alarms(round(5000 * scale), rng).assign(kind="scrambled", real=False),
        false_alarms(round(2500 * scale), rng).assign(kind="observed", real=False),
        planets(round(2500 * scale), rng).assign(kind="observed", real=True),
    ]
    judged = pd.concat(parts, ignore_index=True)
    return judged.assign(event_id=judged.index.astype(str), not_transit_like=~judged["passed"], radius=2.0)


def fit(judged, surfaces=SURFACES, method=DEFAULT):
    trials = case_trials(judged, None, surfaces, 0, method, EVERYTHING)
    posterior = fit_vetting(trials, pd.DataFrame(), method, np.random.default_rng(1))
    return Vetting(posterior, observed_events(judged, 0, method, EVERYTHING)), trials


def given(table):
    return Vetting(fit_vetting({}, table, DEFAULT, None))


def candidates_of(judged):
    return judged[(judged["kind"] == "observed") & judged["passed"]]


def count_false_alarms(vetting, candidates):
    """How many of these candidates are false alarms, how many R_FA predicts, and that prediction's variance."""
    unreliability = 1 - vetting.false_alarm_reliability(candidates["period"], candidates["mes"], DRAWS)
    predicted = unreliability.sum(axis=1)
    variance = predicted.var() + (unreliability * (1 - unreliability)).sum(axis=1).mean()
    return np.array([(~candidates["real"]).sum(), predicted.mean(), variance])


@pytest.fixture(scope="module")
def surveys():
    return [(judged, *fit(judged)) for judged in map(survey, range(5))]


def test_the_gaussian_matches_exact_sampling_where_failures_are_rare():
    """Importance sampling of the exact posterior, under the same prior, for E and the share on four nodes."""
    rng = np.random.default_rng(1)
    nodes = Nodes(np.array([10.0, 400]), np.array([7.0, 20]))
    period, mes = np.array([10.0, 10, 400, 400]), np.array([7.0, 20, 7, 20])
    rejected = Trials(period, mes, np.array([58.0, 40, 392, 149]), np.array([60.0, 40, 400, 150]))
    observed = Trials(period, mes, np.array([20.0, 3, 142, 35]), np.array([80.0, 100, 150, 50]))
    found = fit_log_odds([Likelihood(rejected, nodes, 1), Likelihood(observed, nodes, 2)], nodes)

    standard = rng.standard_normal((200_000, 8))
    x = found.mean + 1.4 * standard @ np.linalg.cholesky(found.covariance).T
    e = expit(x[:, :4])
    log_weight = (standard**2).sum(axis=1) / 2 - (x @ np.linalg.inv(found.prior_covariance) * x).sum(axis=1) / 2
    for trials, rate in ((rejected, e), (observed, e * expit(x[:, 4:]))):
        log_weight += np.log(rate) @ trials.successes + np.log1p(-rate) @ trials.failures
    weight = np.exp(log_weight - log_weight.max())
    mean = np.average(x, axis=0, weights=weight)
    deviation = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weight))
    assert np.abs((found.mean - mean) / deviation).max() < 0.1
    assert np.sqrt(found.covariance.diagonal()) == pytest.approx(deviation, rel=0.15)


def test_completeness_is_recovered_and_its_errors_are_the_right_size(surveys):
    period, mes = np.meshgrid([20, 100, 200, 300, 370, 450], [7, 9, 12, 20, 40])
    draws = np.array([vetting.completeness(period, mes, DRAWS) for _, vetting, _ in surveys])
    error = draws.mean(axis=1) - completeness(period, mes)
    assert np.abs(error.mean(axis=0)).max() < 0.04
    assert 0.6 < np.sqrt(np.mean((error / draws.std(axis=1)) ** 2)) < 1.4


@pytest.mark.parametrize(
    "where",
    ["period < 10", "10 < period < 200", "period > 200 and mes < 9", "period > 200 and mes > 9", "355 < period < 390"],
)
def test_reliability_predicts_how_many_candidates_are_false_alarms(surveys, where):
    true, predicted, variance = sum(
        count_false_alarms(vetting, candidates_of(judged).query(where)) for judged, vetting, _ in surveys
    )
    assert abs(predicted - true) < 2.5 * np.sqrt(variance) < max(25, 0.4 * true)


def test_true_surfaces_pass_the_residual_check_and_a_wrong_one_fails(surveys):
    for _, vetting, trials in surveys:
        assert (binned_residuals(vetting.posterior, trials)["p_value"] > 0.01).all()
    judged, vetting, _ = surveys[0]
    no_variable_stars = judged[(judged["period"] > 5) | judged["passed"]]
    trials = case_trials(no_variable_stars, None, SURFACES, 0, DEFAULT, EVERYTHING)
    residuals = binned_residuals(vetting.posterior, trials).sel(surface="observed_rate")
    assert residuals["p_value"] < LEAST_P_VALUE
    assert residuals["deviate"].sel(period=slice(0, 5)).min() < -4
    assert residuals["counts"].sel(count="trials").sum() == (no_variable_stars["kind"] == "observed").sum()


def test_the_false_alarm_rate_never_passes_the_effectiveness(surveys):
    posterior = surveys[0][1].posterior
    period, mes = np.meshgrid(np.geomspace(0.1, 2000, 40), np.geomspace(1, 10_000, 20))
    e, f = (evaluate(posterior, surface, period, mes, DRAWS[:100]) for surface in SURFACES[1:])
    assert ((f > 0) & (f < e) & (e < 1)).all()


def test_subsamples_follow_their_own_ratio_of_planets_to_false_alarms(surveys):
    for stars in (RICH, STARS[len(RICH) :]):
        own, whole = np.zeros((2, 3))
        for judged, vetting, _ in surveys:
            candidates = candidates_of(judged).query("period > 100")
            candidates = candidates[candidates["star_id"].isin(stars)]
            own += count_false_alarms(vetting.of_stars(stars), candidates)
            whole += count_false_alarms(vetting, candidates)
        assert abs(own[1] - own[0]) < 2.5 * np.sqrt(own[2])
        assert abs(whole[1] - whole[0]) > 3 * np.sqrt(own[2])


def test_a_subsample_is_repeatable_and_less_certain_the_smaller_it_is(surveys):
    vetting = surveys[0][1]

    def log_odds(subsample):
        reliability = subsample.false_alarm_reliability(150, 8, DRAWS)
        return np.log(reliability / (1 - reliability))

    widths = [log_odds(vetting.of_stars(STARS[::step])).std() for step in (1, 5, 50, len(STARS))]
    assert widths[0] == log_odds(vetting).std()
    assert (np.diff(widths) > 0).all()
    assert (log_odds(vetting.of_stars(RICH).of_stars(RICH[:5000])) == log_odds(vetting.of_stars(RICH[:5000]))).all()


def test_a_table_of_parameters_gives_the_same_surfaces_back(surveys, tmp_path):
    vetting = surveys[0][1]
    parameter_table(vetting.posterior).sample(frac=1, random_state=1).to_csv(tmp_path / "fits.csv")
    table = pd.read_csv(tmp_path / "fits.csv")
    check_given(table, "fits.csv")
    period, mes = np.meshgrid(np.geomspace(0.3, 900, 30), np.geomspace(5, 300, 10))
    for surface in SURFACES:
        expected = evaluate(vetting.posterior, surface, period, mes)
        assert evaluate(given(table).posterior, surface, period, mes) == pytest.approx(expected, abs=1e-12)

    varied = given(table).with_stated_errors(np.random.default_rng(1))
    ratio = varied.completeness(100, 9, DRAWS).std() / vetting.completeness(100, 9, DRAWS).std()
    assert 0.45 < ratio < 1.2
    with pytest.raises(InputError, match="every node of a smooth surface"):
        check_given(table[1:], "fits.csv")


@pytest.mark.parametrize("scale", [0.01, 0.035, 0.1])
def test_few_events_still_give_a_fit_that_covers_the_truth(scale):
    for seed in range(2):
        vetting, _ = fit(survey(seed, scale))
        for surface, truth in ((COMPLETENESS, completeness), ("effectiveness", effectiveness)):
            low, high = np.quantile(evaluate(vetting.posterior, surface, 250, 9, DRAWS), [0.002, 0.998])
            assert low < truth(250, 9) < high


def test_vetting_that_makes_no_mistake_can_be_fitted():
    judged = survey(1, 0.1)
    judged["passed"] = judged["real"] | (judged["kind"] == "injected")
    vetting, _ = fit(judged.assign(not_transit_like=~judged["passed"]))
    assert vetting.completeness(100, 10) > 0.99
    assert vetting.false_alarm_reliability(100, 10) > 0.99


def test_the_papers_forms_converge_on_few_events():
    """As many as 2,000 stars give. Most of the prior then fits them, and the posterior has many modes."""
    vetting, _ = fit(survey(0, 0.035), [COMPLETENESS], Method(preset="paper"))
    low, high = np.quantile(vetting.completeness(200, 10, DRAWS), [0.002, 0.998])
    assert low < completeness(200, 10) < high
