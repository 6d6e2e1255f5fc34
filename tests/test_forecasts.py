"""Forecasts and exports, against surveys that are simulated planet by planet, and closed forms."""

import made_up
import numpy as np
import pandas as pd
import pytest
import toy
from made_up import DOMAIN, ORBIT, SIZE
from scipy import stats

import clusterrates as cr
from clusterrates.cli import main
from clusterrates.errors import InputError

PLANNED = made_up.stars(900, 7, 3, "P")


@pytest.fixture(scope="module")
def fit():
    stars = made_up.stars(400, 1)
    return cr.fit(cr.Survey(made_up.planets(stars, 1), made_up.grids(stars)))


@pytest.fixture(scope="module")
def forecast(fit):
    return fit.predict(cr.Survey(completeness=made_up.grids(PLANNED)))


def test_the_count_has_the_uncertainty_of_the_fit_and_of_counting(fit, forecast):
    summed = made_up.grids(PLANNED).sum("star_id")
    draws = fit.posterior.isel(draw=slice(0, None, 40)).to_dataframe()
    means = np.array([made_up.expected_count(summed, **row) for row in draws.to_dict("records")])
    assert forecast.expected.isel(draw=slice(0, None, 40)).to_numpy().ravel() == pytest.approx(means, rel=0.01)
    assert float(forecast.count.var()) == pytest.approx(
        float(forecast.expected.var() + forecast.expected.mean()), rel=0.05
    )
    assert forecast.count.quantile(0.005) < len(made_up.planets(PLANNED, 5)) < forecast.count.quantile(0.995)
    assert "68% interval" in repr(forecast) and len(forecast.plot().axes) == 3


def test_synthetic_catalogs_are_like_simulated_ones(forecast):
    catalogs = forecast.catalogs(200)
    sizes = catalogs.groupby("catalog").size()
    assert [sizes.mean(), sizes.std()] == pytest.approx(
        [float(forecast.count.mean()), float(forecast.count.std())], rel=0.15
    )
    for axis in DOMAIN:
        assert stats.ks_2samp(catalogs[axis], made_up.planets(PLANNED, 5)[axis]).statistic < 0.12
        table = forecast.distribution(axis)
        counted = np.histogram(catalogs[axis], [*table["low"], table["high"].iloc[-1]])[0] / 200
        assert counted == pytest.approx(table["mean"].to_numpy(), rel=0.08)
    assert catalogs.equals(forecast.catalogs(200)) and not catalogs.equals(forecast.catalogs(200, seed=2))


def test_a_forecast_keeps_to_what_both_cover_unless_it_is_told(fit):
    wide = {ORBIT: (1.0, 30.0), SIZE: (10.0, 3000.0)}
    survey = cr.Survey(completeness=made_up.grids(PLANNED, domain=wide))
    usual, asked = fit.predict(survey), fit.predict(survey, domain={ORBIT: (1, 30)})
    assert usual.domain == {ORBIT: (1, 10), SIZE: DOMAIN[SIZE]} and not usual.count.attrs["extrapolated"]
    assert asked.count.attrs["extrapolated"] and "extrapolated" in repr(asked)
    with pytest.raises(InputError, match="has the axes period, radius, and the fit needs semi_major_axis and mass"):
        fit.predict(toy.survey(toy.candidates(1)))


def share(power, limits, whole):
    return (
        np.diff(np.power(limits, power + 1), axis=0)[0]
        / np.diff(np.power(np.array(whole)[:, None], power + 1), axis=0)[0]
    )


def test_exports_hold_each_cells_rate(grid_run, tmp_path, capsys):
    posterior = grid_run.results.posterior("mine")
    rate, alpha, beta = (posterior[name].to_numpy().ravel() for name in ("F0", "alpha", "beta"))
    tables = {}
    for name in ("exosims", "sag13"):
        assert main(["export", str(grid_run.out), "--format", name, "--out", str(tmp_path / name)]) == 0
        table = tables[name] = pd.read_csv(tmp_path / name)
        for row in table.itertuples():
            periods, radii = np.array([[row.P_min], [row.P_max]]), np.array([[row.R_min], [row.R_max]])
            exact = rate * share(beta, periods, toy.DOMAIN["period"]) * share(alpha, radii, toy.DOMAIN["radius"])
            assert abs(row.Occ - np.median(exact)) < 0.3 * exact.std()

    exosims, sag13 = tables.values()
    assert list(exosims) == ["P_min", "P_max", "R_min", "R_max", "Occ"]
    assert exosims["Occ"].sum() == pytest.approx(np.median(rate), rel=0.01)
    # EXOSIMS takes the edges from the distinct values, and reshapes Occ with the radius running fastest.
    shape = exosims["P_min"].nunique(), exosims["R_min"].nunique()
    assert (exosims["R_min"].to_numpy().reshape(shape) == np.unique(exosims["R_min"])).all()
    assert sorted(set(sag13["P_min"])) == [40, 80, 160, 320] and set(sag13["R_max"]) == {1, 1.5, 2.25, 3.375}
    assert sag13.loc[~sag13["extrapolated"], "P_min"].tolist() == [80, 80, 160, 160]
    assert "12 of the 16 cells reach beyond what was fitted" in capsys.readouterr().out


def test_an_export_replaces_only_an_export(grid_run, tmp_path, capsys):
    arguments = ["export", str(grid_run.out), "--format", "exosims", "--out", str(tmp_path / "a.csv")]
    assert main(arguments) == main([*arguments, "--limits", "period", "60", "100"]) == 0
    assert pd.read_csv(tmp_path / "a.csv")["P_max"].max() == 100
    (tmp_path / "a.csv").write_text("my notes")
    assert main(arguments) == 2 and (tmp_path / "a.csv").read_text() == "my notes"
    assert "already exists" in capsys.readouterr().err


def test_exports_of_other_axes_and_of_limits(fit):
    assert list(cr.export(fit, "exosims")) == ["a_min", "a_max", "M_min", "M_max", "Occ"]
    with pytest.raises(InputError, match="SAG13's bins are in period and radius, and this fit has semi_major_axis"):
        cr.export(fit, "sag13")
    empty = cr.fit(toy.survey(toy.candidates(1).query("radius > 1.2")), "bins")
    with pytest.raises(InputError, match="only an upper limit"):
        cr.export(empty, "exosims")
    with pytest.warns(UserWarning):
        limits = cr.export(empty, "sag13").query("is_upper_limit")
    assert len(limits) and limits["Occ"].isna().all() and (limits["upper_limit"] > 0).all()
