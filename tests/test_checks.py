"""The check of a fit, the comparison of models, the valley and the quick look, against simulated truth."""

import numpy as np
import populations_known as known
import pytest
import toy
from matplotlib import pyplot
from scipy import stats

import clusterrates as cr

ERRORS = {"radius_errors": "stellar"}


@pytest.fixture(scope="module")
def valley_survey():
    rng = np.random.default_rng(4)
    stars = known.stars(4000, rng)
    return cr.Survey(known.candidates(stars, known.two_peaks(), rng, false_share=0), known.grids(stars), stars)


@pytest.fixture(scope="module")
def fits(valley_survey):
    return {
        model: cr.fit(valley_survey, model, domain=known.DOMAIN, poisson=ERRORS)
        for model in ("power_law", "sloped_valley")
    }


def test_the_valley_is_found_in_a_population_of_another_form(fits):
    fit = fits["sloped_valley"]
    for name, truth in zip(("valley_radius", "valley_slope"), known.valley_of(known.two_peaks()), strict=True):
        assert abs(fit.posterior[name].median() - truth) < 3 * fit.posterior[name].std() < 0.09
    # It is the minimum of the very density that the fit gives.
    radius = np.geomspace(1.5, 2.2, 400)
    some = fit.thinned(50)
    lowest = some.density(period=10, radius=radius).idxmin("radius")
    assert lowest.to_numpy() == pytest.approx(some.posterior["valley_radius"].to_numpy(), rel=2e-3)


def test_a_power_law_fitted_to_a_valley_fails_first_and_says_where(fits):
    check = fits["power_law"].check()
    assert not check.passed and check.p_values["radius"] < 0.01
    assert repr(fits["power_law"]).startswith("WARNING: The model does not fit")
    box = check.worst_box
    found = fits["power_law"].survey.candidates
    inside = found["period"].between(*box["period"]) & found["radius"].between(*box["radius"])
    assert check.worst_counts[0] == pytest.approx(inside.sum(), abs=0.01)


def test_p_values_of_a_true_model_are_uniform():
    p_values = []
    for seed in range(40):
        planets = toy.candidates(seed, stars=120_000)
        planets["reliability"] = np.random.default_rng(seed).uniform(0.4, 1, len(planets))
        p_values.append(cr.fit(toy.survey(planets, 120_000), seed=seed, quick_look=True).check().p_values)
    for test in p_values[0]:
        assert stats.kstest([own[test] for own in p_values], "uniform").pvalue > 0.01, test


def test_models_are_ranked_with_an_error(fits):
    table = cr.compare(*fits.values())
    assert list(table.index) == ["SlopedValley", "PowerLaw"]
    assert table.loc["PowerLaw", "difference"] < -5 * table.loc["PowerLaw", "error"] < 0
    assert 8 < table.loc["SlopedValley", "effective_parameters"] < 20


def test_leaving_one_out_gives_what_refitting_would():
    """In one flat bin the posterior without a candidate is a gamma, whose mean is known."""
    planets = toy.candidates(3)[:12]
    survey = cr.Survey(planets, 0 * toy.grid() + 200)
    one_bin = {"kind": "bins", "period_edges": [50, 400], "radius_edges": [0.75, 2.5], "flat": True}
    table = cr.compare(one=cr.fit(survey, one_bin), again=cr.fit(survey, one_bin, seed=2))
    per_unit = 12 / 200 / (np.log(8) * np.log(10 / 3) * planets["period"] * planets["radius"])
    assert table["elpd"].to_numpy() == pytest.approx(np.log(per_unit).sum() - 13, abs=0.15)


def test_fits_to_other_data_are_not_compared(fits, valley_survey):
    narrower = cr.fit(valley_survey, domain={"period": (2, 100), "radius": (1, 4)}, quick_look=True)
    with pytest.raises(cr.ClusterratesError, match="different data"):
        cr.compare(fits["power_law"], narrower)


def test_a_quick_look_is_near_the_posterior_and_says_what_it_is():
    planets = toy.candidates(2, stars=200_000)
    planets["reliability"] = np.random.default_rng(2).uniform(0.2, 1, len(planets))
    quick, full = (cr.fit(toy.survey(planets, 200_000), quick_look=choice) for choice in (True, False))
    for name in ("F0", "alpha", "beta"):
        assert abs(quick.posterior[name].median() - full.posterior[name].median()) < 0.25 * full.posterior[name].std()
        assert float(quick.posterior[name].std()) == pytest.approx(float(full.posterior[name].std()), rel=0.1)
    assert "Quick look" in repr(quick) and "Quick look" not in repr(full)


@pytest.mark.parametrize(("kind", "panels"), [(None, 4), ("map", 1), ("valley", 2), ("check", 3)])
def test_each_figure_has_its_panels(fits, kind, panels):
    figure = fits["sloped_valley"].plot(kind)
    assert len({axes.get_subplotspec() for axes in figure.axes if axes.get_subplotspec()}) >= panels
    pyplot.close(figure)


def test_a_figure_that_a_fit_lacks_is_named(fits):
    with pytest.raises(cr.ClusterratesError, match=r"no figure of valley\. It has map"):
        fits["power_law"].plot("valley")


def test_a_long_fit_shows_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr("clusterrates.progress._DELAY", 1e-9)
    survey = toy.survey(toy.candidates(1))
    cr.fit(survey, quiet=True)
    assert capsys.readouterr().err == ""
    cr.fit(survey)
    assert "Fitting PowerLaw" in capsys.readouterr().err
