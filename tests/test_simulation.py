"""The simulated survey, against quadrature, the sum over stars, and the real DR25."""

import re

import numpy as np
import pandas as pd
import pytest
from astropy.io import ascii
from conftest import ROOT
from scipy import stats
from scipy.integrate import trapezoid

import clusterrates
from clusterrates.errors import InputError
from clusterrates.kepler.columns import ALIASES
from clusterrates.kepler.mission import dr25
from clusterrates.kepler.robovetter import METRICS, vet
from clusterrates.kepler.thresholds import DR25, NAMED_THRESHOLDS
from clusterrates.simulation.light_curves import observe
from clusterrates.simulation.planets import background_rate, transiting_planets
from clusterrates.simulation.search import search, signals_of_strength
from clusterrates.simulation.stars import simulate_stars
from clusterrates.simulation.survey import simulate_labelled, simulate_observed, simulate_vetting_sets
from clusterrates.simulation.world import Conditions, World
from clusterrates.tables.reader import read_table
from clusterrates.tables.standard import EVENTS, PLANETS, STARS
from clusterrates.transit.noise import noise_and_window
from clusterrates.transit.star_sum import sum_stars
from clusterrates.vetting import surfaces
from clusterrates.vetting.fitting import fit_surfaces

SURVEYS = 12


def power_law(stars, period, radius):
    """F0 = 0.45 on 50-400 d and 0.75-2.5 Earth radii."""
    shape = 1.7 * radius**0.7 / (2.5**1.7 - 0.75**1.7) * 0.2 * period**-0.8 / (400**0.2 - 50**0.2)
    return np.where((period >= 50) & (period <= 400) & (radius >= 0.55) & (radius <= 3.2), 0.45 * shape, np.nan)


def assert_poisson(count, expected):
    assert abs(count - expected) < 4 * np.sqrt(expected)


def detections(stars, period, radius):
    return sum_stars(stars, period, radius, dr25())[0].sum(axis=-1)


@pytest.fixture(scope="module")
def stars():
    return simulate_stars(57_015, np.random.default_rng(1))


@pytest.fixture(scope="module")
def surveys(stars):
    return [simulate_labelled(stars, power_law, np.random.default_rng(seed)) for seed in range(SURVEYS)]


@pytest.fixture(scope="module")
def observed(surveys):
    """All the surveys' events, with their truth and each catalog's disposition."""
    return pd.concat(
        events[["star_id", "period", "mes", "radius"]]
        .assign(kind=truth.kind, true_radius=truth.radius, fpp=planets.fpp)
        .assign(ratio_error=planets.radius_ratio_plus / planets.radius_ratio)
        .assign(**{name: vet(events, limits, 0, 1).passed for name, limits in NAMED_THRESHOLDS.items()})
        for events, planets, truth in surveys
    ).reset_index(drop=True)


@pytest.fixture(scope="module")
def sets(stars):
    return simulate_vetting_sets(stars, np.random.default_rng(2))


@pytest.mark.parametrize("count", [1, 2000])
def test_tables_follow_their_schemas_and_hold_no_truth(count, tmp_path):
    rng = np.random.default_rng(3)
    stars = simulate_stars(count, rng)
    events, planets = simulate_observed(stars, power_law, rng)
    sets = simulate_vetting_sets(stars, rng)
    assert list(sets) == ["injected", "inverted", "scrambled_1", "scrambled_2", "scrambled_3"]
    assert set(stars) == {column.name for column in STARS.columns} | {"mass", "feh", "teff_err"}
    assert set(planets) == {column.name for column in PLANETS.columns} - {"score", "planet_number"}
    assert planets.event_id.equals(events.event_id)
    for name, table in {"observed": events, **sets}.items():
        assert set(table) == {column.name for column in (*EVENTS.columns, *METRICS.columns)}
        assert (table.expected_mes.notna() == (name == "injected")).all()
        assert len(vet(table, DR25, 64, 1)) == len(table)
    for table, schema in [(stars, STARS), (events, EVENTS), (events, METRICS), (planets, PLANETS)]:
        if len(table):
            table.to_csv(tmp_path / "table.csv", index=False)
            assert len(read_table(tmp_path / "table.csv", schema)) == len(table)


def test_a_seed_fixes_the_survey(stars, surveys):
    events, planets = simulate_observed(stars, power_law, np.random.default_rng(0))
    pd.testing.assert_frame_equal(events, surveys[0].events, check_exact=True)
    pd.testing.assert_frame_equal(planets, surveys[0].planets, check_exact=True)


def test_found_planets_agree_with_the_sum_over_stars(stars):
    def rate(stars, period, radius):
        return 12 * np.nan_to_num(power_law(stars, period, radius))

    rng = np.random.default_rng(4)
    found = pd.concat(search(stars, transiting_planets(stars, rate, rng), rng) for _ in range(5))
    for periods in [(50, 150), (150, 400)]:
        for radii in [(0.75, 1.5), (1.5, 2.5)]:
            period, radius = np.geomspace(*periods, 15), np.geomspace(*radii, 21)
            density = 5 * rate(None, period[:, None], radius) * detections(stars, period, radius)
            count = (found.period.between(*periods) & found.radius.between(*radii)).sum()
            assert_poisson(count, trapezoid(trapezoid(density, radius), period))


def test_three_transits_must_fall_on_data(stars):
    # Three to four orbits, so that the phase gives three transits as often as four.
    star, count, rng = stars.iloc[:1].assign(data_span=1300.0, duty_cycle=0.8), 20_000, np.random.default_rng(5)
    period = 1300 / rng.uniform(3, 4, count)
    signals = signals_of_strength(star, np.zeros(count, int), period, np.full(count, 100.0), rng)
    window = (stats.binom.sf(2, 3, 0.8) + stats.binom.sf(2, 4, 0.8)) / 2
    found = sum(len(search(star, signals, rng)) for _ in range(10)) / (10 * count)
    assert found == pytest.approx(0.94 * window, rel=0.03)


def test_the_simulator_uses_none_of_the_completeness_code():
    for path in (ROOT / "clusterrates/simulation").glob("*.py"):
        assert not re.search(r"clusterrates\.(transit|completeness|kepler\.mission)", path.read_text()), path


def test_signals_are_recovered_as_keplers_injections_were(stars):
    """Christiansen 2017's fit to the real injections."""
    rng = np.random.default_rng(10)
    count = 40_000
    signals = signals_of_strength(stars, np.arange(count), np.full(count, 20.0), rng.uniform(4, 16, count), rng)
    injected = observe(stars, signals, rng)["expected_mes"]
    edges = np.arange(5.0, 15)
    share = np.histogram(search(stars, signals, rng)["expected_mes"], edges)[0] / np.histogram(injected, edges)[0]
    assert share == pytest.approx(0.94 * stats.gamma.cdf(edges[:-1] + 0.5, 30.87, scale=0.271), abs=0.03)


def test_strong_signals_are_measured_as_real_injections_were(kepler):
    real = ascii.read(kepler / "archive/kplr_dr25_inj3_tces.txt", format="ipac").to_pandas()
    real = real.query("logg > 4 and Ts < 6300 and 24 < Expected_MES < 100")
    low, median, high = np.log(np.quantile(real["MES"] / real["Expected_MES"], [0.16, 0.5, 0.84]))
    assert np.exp(median) == pytest.approx(Conditions().template_match, abs=0.015)
    assert (high - low) / 2 == pytest.approx(Conditions().match_scatter, abs=0.02)


def implied_over_measured(stars, events):
    """The MES of a central transit with each event's fitted radius ratio, over the event's own."""
    hosts = stars.set_index("star_id").loc[events["star_id"]]
    one_sigma_depth, _ = noise_and_window(hosts, events["period"].to_numpy(), dr25(), None)
    return 1e6 * events["radius_ratio"].to_numpy() ** 2 / one_sigma_depth / events["mes"].to_numpy()


def test_fitted_radii_imply_the_mes_that_real_ones_do(stars, sets, kepler):
    real_stars = read_table(kepler / "stars.csv.gz", STARS, aliases=ALIASES[STARS.name])
    survey = clusterrates.load_survey(ROOT / "tests/kepler/published_fits.toml", kepler)
    planets = survey.candidates.assign(radius_ratio=lambda own: own["radius"] / own["star_radius"] / 109.44)
    scrambled = pd.concat(
        read_table(kepler / f"tces_scr{number}.csv.gz", EVENTS, aliases=ALIASES[EVENTS.name]).pipe(
            lambda table, number=number: table[~table["event_id"].isin(dropped(kepler, number))]
        )
        for number in (1, 2, 3)
    )
    events, _, truth = simulate_labelled(stars, power_law, np.random.default_rng(11), World(blind_fits=True))
    pairs = [
        (planets, events[truth["kind"] == "planet"], "mes < 12"),
        (scrambled[scrambled["star_id"].isin(real_stars["star_id"])], sets["scrambled_1"], "mes < 12 and period > 50"),
    ]
    for real, simulated, weak in pairs:
        expected = np.median(implied_over_measured(real_stars, real.query(weak)))
        assert np.median(implied_over_measured(stars, simulated.query(weak))) == pytest.approx(expected, rel=0.06)


def dropped(kepler, number):
    return (kepler / f"archive/kplr_droplist_scr{number}.txt").read_text().split()


def test_aligned_systems_have_more_multiples_and_as_many_planets(stars):
    apart, aligned = (
        transiting_planets(
            stars, power_law, np.random.default_rng(12), World(mutual_inclination=tilt, host_share=share)
        )
        for tilt, share in [(None, 1), (1.0, 0.5)]
    )
    assert len(aligned) == pytest.approx(len(apart), rel=0.08)
    assert aligned["star_row"].duplicated().sum() > 5 * apart["star_row"].duplicated().sum()


@pytest.mark.parametrize(("hottest", "width", "planets"), [(6000, 9.0, 0.5), (4100, 9.0, 100.0), (6000, 0.02, 0.2)])
def test_thinning_follows_rates_confined_to_few_stars_or_a_narrow_bin(stars, hottest, width, planets):
    def rate(rows, period, radius):
        inside = (rows.teff.to_numpy() < hottest) & (period > 1) & (period < 1 + width) & (radius > 1) & (radius < 2)
        return inside * planets / width

    transiting = transiting_planets(stars.assign(teff_err=0.0), rate, np.random.default_rng(6))
    hosts, period = stars[stars.teff < hottest], np.linspace(1, 1 + width, 500)
    radius_over_orbit = (0.0046523 * hosts.radius / np.cbrt(hosts.mass)).sum() * (period / 365.25) ** (-2 / 3)
    assert_poisson(len(transiting), planets / width * trapezoid(radius_over_orbit, period))
    assert stars.teff.iloc[transiting.star_row].max() < hottest
    assert stats.kstest(transiting.impact, "uniform").pvalue > 1e-3


def test_a_peak_that_the_probes_miss_raises_the_envelope(stars, monkeypatch):
    monkeypatch.setattr("clusterrates.simulation.planets._find_envelope", lambda *_: np.full(48 * 24, 0.02))
    test_thinning_follows_rates_confined_to_few_stars_or_a_narrow_bin(stars, 6000, 9.0, 0.5)


def test_the_background_fills_only_what_the_rate_leaves_unclaimed(stars):
    planets = transiting_planets(stars, lambda _, p, r: np.where(p < 20, 0, np.nan), np.random.default_rng(7))
    period, radius = np.geomspace(20, 1500, 300), np.geomspace(0.3, 15, 300)
    transits = (0.0046523 * stars.radius / np.cbrt(stars.mass)).sum() * (period / 365.25) ** (-2 / 3)
    assert planets.period.min() >= 20
    assert_poisson(
        len(planets), trapezoid(trapezoid(background_rate(period[:, None], radius), radius) * transits, period)
    )


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        (lambda _, period, radius: -period, "0 or more"),
        (lambda _, period, radius: np.inf * period, "finite"),
        (lambda _, period, radius: 1.0, "shape"),
        (lambda _, period, radius: 1e6 * period, "too high"),
    ],
)
def test_impossible_rates_are_refused(stars, rate, message):
    with pytest.raises(InputError, match=message):
        simulate_observed(stars, rate, np.random.default_rng(8))


@pytest.mark.parametrize("catalog", ["dr25", "fpwg"])
def test_fpps_are_calibrated(observed, catalog):
    passing = observed[observed[catalog] & (observed.kind != "false_alarm")]
    for _, group in passing.groupby(pd.cut(passing.fpp, [-1, 0.02, 0.2, 0.6, 1]), observed=True):
        spread = np.sqrt((group.fpp * (1 - group.fpp)).sum())
        assert abs((group.kind != "planet").sum() - group.fpp.sum()) < 4 * spread


def test_mimics_come_on_top_of_the_true_planets(stars, observed):
    rng = np.random.default_rng(9)
    alone = sum(len(search(stars, transiting_planets(stars, power_law, rng), rng)) for _ in range(SURVEYS))
    assert abs((observed.kind == "planet").sum() - alone) < 4 * np.sqrt(2 * alone)


def test_radii_scatter_by_their_stated_errors(stars, surveys, observed):
    hosts = stars.set_index("star_id").loc[observed.star_id].reset_index()
    error = np.hypot(observed.ratio_error, hosts.radius_plus / hosts.radius)
    # Weak signals are found only if their noise makes them deeper.
    is_strong = (observed.kind == "planet") & (observed.mes > 20)
    sigmas = (np.log(observed.radius / observed.true_radius) / error)[is_strong]
    assert abs(sigmas.mean()) < 0.1 and sigmas.std() == pytest.approx(1, abs=0.03)
    events, planets, _ = surveys[0]
    np.testing.assert_allclose(109.4419 * planets.radius_ratio * hosts.radius[: len(events)], events.radius, rtol=1e-6)


def test_observed_false_alarms_are_like_the_scrambled_ones(observed, sets):
    scrambled = pd.concat(sets[f"scrambled_{number}"] for number in (1, 2, 3))
    alarms = observed[observed.kind == "false_alarm"]
    for column in ("period", "mes", "radius"):
        assert stats.ks_2samp(alarms[column], scrambled[column]).pvalue > 1e-3


def test_obvious_binaries_are_rejected(observed):
    assert observed.dr25[observed.kind == "binary"].mean() < 0.02
    assert not observed.dr25[observed.kind == "secondary_eclipse"].any()


def test_sizes_are_dr25s(observed, sets):
    sizes = [len(table) for table in sets.values()]
    np.testing.assert_allclose(sizes, [16_212, 1014, 1079, 1079, 1079], rtol=0.12)
    passing = observed[list(NAMED_THRESHOLDS)]
    np.testing.assert_allclose(passing.sum() / SURVEYS, [1894, 1849, 1928, 1976], rtol=0.04)
    in_domain = passing[observed.period.between(50, 400) & observed.radius.between(0.75, 2.5)]
    np.testing.assert_allclose(in_domain.sum() / SURVEYS, [108, 99, 122, 128], rtol=0.2)


def test_stars_are_as_sensitive_as_the_real_ones(stars, kepler):
    real = read_table(kepler / "stars.csv.gz", STARS, aliases=ALIASES[STARS.name])
    period, radius = np.array([50.0, 150, 400]), np.array([1.5, 2, 2.5])
    np.testing.assert_allclose(detections(stars, period, radius), detections(real, period, radius), rtol=0.08)


def published(kepler, catalog, score_cut, surface, period, mes):
    fits = pd.read_csv(kepler / "published_fits.csv")
    rows = fits[(fits.catalog == catalog) & (fits.score_cut == score_cut)]
    medians = fit_surfaces({}, rows, None, True, None)
    return surfaces.evaluate(medians, surface, period.to_numpy(), mes.to_numpy())[0]


@pytest.mark.parametrize("catalog", NAMED_THRESHOLDS)
def test_injections_pass_as_in_dr25(sets, kepler, catalog):
    events = sets["injected"].query("expected_mes < 30")
    verdicts = vet(events, NAMED_THRESHOLDS[catalog], 500, 1)
    for score_cut, tolerance in [(0, 0.04), (0.6, 0.08), (0.9, 0.12)]:
        real = published(kepler, catalog, score_cut, surfaces.COMPLETENESS, events.period, events.expected_mes)
        excess = (verdicts.passed & (verdicts.score >= score_cut)) - real
        assert excess.groupby([events.period > 250, events.expected_mes > 10]).mean().abs().max() < tolerance


@pytest.mark.parametrize("catalog", NAMED_THRESHOLDS)
def test_false_alarms_pass_as_in_dr25(observed, kepler, catalog):
    alarms = observed.query("kind == 'false_alarm' and 50 < period < 600 and mes < 30")
    real = 1 - published(kepler, catalog, 0, surfaces.EFFECTIVENESS, alarms.period, alarms.mes).mean()
    assert 0.5 < alarms[catalog].mean() / real < 1.5
