"""Trends in stellar columns, against simulated truth and quadrature."""

import made_up
import numpy as np
import populations_known as known
import pytest
from conftest import ROOT
from scipy.special import logsumexp

import clusterrates as cr

SLOPES = {"feh_slope": 1.5, "teff_slope": -2.0}
BOTH = {"feh": "exponential", "teff": "power"}
FEH = {"kind": "power_law", "stars": {"feh": "exponential"}}


def survey_of(change=lambda stars, is_host: stars, **slopes):
    rng = np.random.default_rng(1)
    stars = known.stars(1500, rng)
    found = known.candidates(stars, known.power_law(), rng, **slopes, false_share=0, error=1e-9)
    return cr.Survey(found, known.grids(stars), change(stars, stars["star_id"].isin(found["star_id"])))


@pytest.fixture(scope="module")
def survey():
    return survey_of(**SLOPES)


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "power_law"},
        {"kind": "bins", "period_edges": [1.5, 10, 100], "radius_edges": [1, 4], "flat": False},
        {"kind": "map", "period_edges": np.geomspace(1.5, 100, 9).tolist(), "radius_edges": [1, 1.5, 2, 3, 4]},
        {"kind": f"{ROOT}/docs/examples/my_science.py:TaperedPowerLaw"},
    ],
    ids=["power_law", "bins", "map", "own"],
)
def test_any_model_finds_both_slopes(survey, model):
    fit = cr.fit(survey, model | {"stars": BOTH}, domain=known.DOMAIN, quick_look=model["kind"] == "bins")
    for name, truth in SLOPES.items():
        assert abs(fit.posterior[name].median() - truth) < 3 * fit.posterior[name].std() < abs(truth)
    factor = 10 ** (0.2 * fit.posterior["feh_slope"]) * (5000 / 5778) ** fit.posterior["teff_slope"]
    assert fit.rate(feh=0.2, teff=5000).to_numpy() == pytest.approx((fit.rate() * factor).to_numpy(), rel=1e-5)


def test_the_slope_is_that_of_a_sum_over_every_star(survey):
    """With the shape held at the truth and the amplitude integrated out, the slope's posterior is one line."""
    fit = cr.fit(survey, FEH | {"fixed": {"alpha": -1.6, "beta": -0.6}}, domain=known.DOMAIN)
    axes = [np.geomspace(*limits, 60) for limits in known.DOMAIN.values()]
    seen = known.chance(survey.stars["noise"].to_numpy()[:, None, None], *np.ix_(*axes)) * known.power_law()(
        *np.ix_(*axes)
    )
    exposure = np.trapezoid(np.trapezoid(seen))
    inside = survey.candidates.query("1 <= radius <= 4")
    feh = survey.stars["feh"].to_numpy()
    slopes = np.linspace(0.5, 2.5, 600)
    log_weight = np.log(10) * slopes * feh[inside["star_id"].astype(int)].sum()
    log_weight -= len(inside) * logsumexp(np.log(10) * np.outer(slopes, feh), b=exposure, axis=1)
    running = np.cumsum(np.exp(log_weight - log_weight.max()))
    expected = np.interp([0.16, 0.5, 0.84], running / running[-1], slopes)
    # The groups of stars leave out about a hundredth of the column's variance.
    assert np.quantile(fit.posterior["feh_slope"], [0.16, 0.5, 0.84]) == pytest.approx(
        expected, abs=0.15 * np.ptp(expected)
    )


def test_a_reference_far_from_the_stars_does_not_pull_the_slope():
    shifted = survey_of(lambda stars, _: stars.assign(far=stars["feh"] + 3), feh_slope=1.5)
    near, far = (
        cr.fit(shifted, {"stars": {column: "exponential"}}, domain=known.DOMAIN).posterior[f"{column}_slope"]
        for column in ("feh", "far")
    )
    assert abs(near.median() - far.median()) < 0.1 * near.std()


def test_injections_serve_a_trend_in_a_column_that_is_named_like_an_axis():
    stars = made_up.stars(1500, 1).assign(mass=np.random.default_rng(1).uniform(0.5, 1.5, 1500))
    found = made_up.planets(stars, 1, 0.6 * stars["mass"].to_numpy() ** 1.5)
    survey = cr.Survey(found, injections=made_up.injections(stars, 1), stars=stars)
    fit = cr.fit(survey, {"stars": {"mass": "power"}}, domain=made_up.DOMAIN)
    assert abs(fit.posterior["mass_slope"].median() - 1.5) < 3 * fit.posterior["mass_slope"].std() < 0.8
    assert fit.rate(mass=(30, 300), star_mass=1.4).median() > 1.3 * fit.rate(mass=(30, 300)).median()


def test_a_wrong_form_of_trend_fails_the_check_in_that_column():
    rng = np.random.default_rng(2)
    stars = known.stars(3000, rng)
    found = known.candidates(stars.assign(feh=np.abs(stars["feh"] + 0.05)), known.power_law(), rng, feh_slope=1.5)
    check = cr.fit(cr.Survey(found, known.grids(stars), stars), FEH, domain=known.DOMAIN).check()
    assert not check.passed and "stars with feh near" in check.verdict


def followed_up(is_host):
    return np.random.default_rng(3).random(len(is_host)) < np.where(is_host, 0.59, 0.2)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (lambda stars, better: {"feh_err": np.where(better, 0.04, 0.15)}, r"their errors \(feh_err\)"),
        (
            lambda stars, better: {"feh_source": np.where(better, "spectrum", "colours")},
            "feh_source is 'spectrum' for 5",
        ),
        (lambda stars, better: {"feh": stars["feh"].where(better)}, "it is known for 5"),
    ],
    ids=["errors", "source", "blanks"],
)
def test_a_column_that_hosts_have_from_another_method_is_refused(columns, words):
    survey = survey_of(lambda stars, is_host: stars.assign(**columns(stars, followed_up(is_host))))
    for ask in (lambda: cr.fit(survey, FEH, domain=known.DOMAIN), lambda: survey.select(feh=(0, 1))):
        with pytest.raises(cr.ClusterratesError, match=f"measured differently for hosts.*{words}"):
            ask()


def test_errors_that_only_follow_the_value_are_no_reason_to_refuse():
    survey = survey_of(lambda stars, _: stars.assign(feh_err=0.1 + 0.1 * stars["feh"].round(1)), feh_slope=3)
    assert len(survey.select(feh=(0, 1)).stars) > 500


@pytest.mark.parametrize(
    ("trends", "words"),
    [
        ({"feh": "power"}, "reference above 0"),
        ({"age": "power"}, "no column 'age'"),
        ({"feh": "linear"}, "exponential"),
        ({"kind": "power"}, "holds text"),
        ({"one": "power"}, "all the stars have the same value"),
        ({"gaps": "exponential"}, "stars lack"),
    ],
)
def test_a_trend_that_cannot_be_fitted_says_why(trends, words):
    survey = survey_of(lambda stars, _: stars.assign(kind="G", one=2.0, gaps=stars["feh"].mask(stars.index % 50 == 0)))
    with pytest.raises(cr.ClusterratesError, match=words):
        cr.fit(survey, {"stars": trends}, domain=known.DOMAIN)
