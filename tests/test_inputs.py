"""Bad input stops a run before any cluster starts, and rows that are left out are counted."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import toy

import clusterrates
from clusterrates.config.files import load_config
from clusterrates.errors import InputError
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.simulation.stars import simulate_stars
from clusterrates.vetting import forms

GIVEN = {"dispositions": {"observed": "verdicts.csv"}, "vetting_fits": "fits.csv"}
CONFIG = {"inputs": {"stars": "stars.csv", "planets": "planets.csv"}, "catalogs": {"mine": GIVEN}}


@pytest.fixture
def data(tmp_path):
    """Thirty planets on the first thirty of fifty stars, with given vetting fits."""
    stars = simulate_stars(50, np.random.default_rng(1)).assign(star_id=np.arange(1, 51), radius=1.0)
    stars.assign(kind=["G", "K"] * 25).to_csv(tmp_path / "stars.csv", index=False)
    planets = pd.DataFrame({"kepid": np.arange(1, 31), "koi_tce_plnt_num": 1, "koi_period": np.linspace(60, 380, 30)})
    planets.assign(mes=12.0, koi_ror=0.015, fpp=0.1).to_csv(tmp_path / "planets.csv", index=False)
    verdicts = pd.DataFrame({"TCE_ID": [f"{star}-1" for star in range(1, 31)], "Disp": "PC"})
    verdicts.to_csv(tmp_path / "verdicts.csv", index=False)
    surfaces = {
        "vetting_completeness": forms.COMPLETENESS_FORM,
        "effectiveness": forms.CONSTANT_EFFECTIVENESS,
        "observed_rate": forms.OBSERVED_RATE_FORM,
    }
    rows = [
        ("mine", cut, name, p.name, p.start) for cut in (0, 0.5) for name in surfaces for p in surfaces[name].parameters
    ]
    pd.DataFrame(rows, columns=["catalog", "score_cut", "surface", "parameter", "median"]).to_csv(tmp_path / "fits.csv")
    toy.write_survey(tmp_path)
    return tmp_path


def edit(path, change):
    change(pd.read_csv(path, dtype=object)).to_csv(path, index=False)


def put(column, row, value):
    return lambda table: table.assign(**{column: table[column].where(table.index != row, value)})


def refusal(config, data):
    no_cluster = patch(
        "clusterrates.workflow.local.LocalWorkers.start", side_effect=AssertionError("a cluster started")
    )
    with no_cluster, pytest.raises(InputError) as caught:
        clusterrates.run(config, out=data / "out", data=data)
    assert not (data / "out/results.zarr").exists()
    return str(caught.value)


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        ("stars.csv", lambda table: table.drop(columns="logg"), ["stars.csv", "logg", "Add the column"]),
        ("stars.csv", lambda table: table.drop(columns="cdpp_06p0"), ["stars.csv", "rrmscdpp06p0"]),
        ("stars.csv", put("radius", 3, "big"), ["stars.csv", "radius", "big"]),
        ("stars.csv", put("star_id", 3, "1"), ["stars.csv", "star_id 1", "Keep one"]),
        ("stars.csv", put("duty_cycle", 3, "87"), ["stars.csv", "duty_cycle", "87"]),
        ("planets.csv", put("kepid", 3, "1"), ["planets.csv", "000000001-01"]),
        ("planets.csv", lambda table: table.drop(columns="fpp"), ["FPP", "inputs.fpp"]),
        ("planets.csv", lambda table: table.assign(kepid=table["kepid"] + "000"), ["planets.csv", "star ids match"]),
        ("verdicts.csv", put("Disp", 3, "maybe"), ["verdicts.csv", "Disp", "maybe"]),
        (
            "verdicts.csv",
            lambda table: table.assign(TCE_ID="x" + table["TCE_ID"]),
            ["catalogs.mine", "event ids match"],
        ),
        ("fits.csv", lambda table: table[table["parameter"] != "kx"], ["fits.csv", "kx"]),
        ("fits.csv", lambda table: table.assign(catalog="other"), ["fits.csv", "'mine'"]),
        ("fits.csv", put("median", 5, "98"), ["fits.csv", "A = 98"]),
    ],
)
def test_a_bad_file_is_named(data, file, change, words):
    edit(data / file, change)
    message = refusal(CONFIG, data)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"inputs": {"stars": "nowhere.csv", "planets": "planets.csv"}}, ["nowhere.csv", "--data"]),
        ({"domain": {"period": [400, 50]}}, ["domain.period", "increasing"]),
        ({"domain": {"perid": [50, 400]}}, ["domain", "perid", "Did you mean period"]),
        ({"domain": {"period": [10, 400]}}, ["cover 50 to 600", "false_alarm_periods"]),
        ({"domain": {"period": [1, 400], "spacing": "linear", "period_nodes": 57}}, ["too far apart"]),
        ({"catalogs": {"mine": {"thresholds": "fpw"}}}, ["catalogs.mine.thresholds: expected one of dr25"]),
        ({"habitable_zone": {"instellation": [0.2, 30]}}, ["the vetting fits cover"]),
        ({"score_cuts": [0, 0.5]}, ["no score", "candidate_score"]),
        ({"catalogs": {"mine": {"dispositions": GIVEN["dispositions"]}}}, ["nothing to fit vetting_completeness"]),
        ({"catalogs": {"mine": {"thresholds": "dr25"}}}, ["events.observed.metrics"]),
        ({"sweep": {}}, ["sweep needs Robovetter metrics"]),
        ({"subsamples": {"hot": {"teff": [7000, 8000]}}}, ["'hot'", "Widen"]),
        ({"subsamples": {"G": {"kind": [1, 2]}}}, ["subsamples.G", "holds text"]),
        ({"subsamples": {"old": {"age": [5, 10]}}}, ["stars.csv", "age"]),
        ({"models": {"m": "powerlaw"}}, ["models.m", "power_law"]),
        ({"models": {"m": "nowhere.py:Model"}}, ["models.m", "nowhere.py"]),
        ({"models": {"m": {"kind": "bins", "period_edges": [60, 400]}}}, ["period_edges", "start and end"]),
        ({"models": {"m": {"priors": {"gamma": [0, 1]}}}}, ["priors.gamma", "F0, alpha, beta"]),
        ({"rates": {"alpha": {"period": [50, 60], "radius": [1, 2]}}}, ["rates.alpha"]),
    ],
)
def test_a_bad_setting_is_named(data, changes, words):
    message = refusal(CONFIG | changes, data)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        (lambda table: table[1:], {}, "not a whole grid"),
        (lambda table: table.assign(summed_completeness=0.01), {}, "mean over stars"),
        (lambda table: table, {"domain": {"period": [20, 400]}}, "covers period 50 to 400"),
        (lambda table: table, {"score_cuts": [0.5]}, "Remove score_cuts"),
    ],
)
def test_a_bad_completeness_grid_is_named(data, change, settings, words):
    config = toy.write_survey(data)
    edit(data / "completeness.csv", change)
    assert words in refusal(config | settings, data)


def test_radius_errors_are_needed_from_the_stars_or_the_transit_fits(data):
    edit(data / "stars.csv", lambda table: table.drop(columns=["radius_plus", "radius_minus"]))
    assert "without radius errors" in refusal(CONFIG | {"poisson": {"radius_uncertainty": True}}, data)


def test_a_model_that_does_not_broadcast_is_refused(data):
    class Stepped(clusterrates.Population):
        parameters = (clusterrates.Parameter("level", 0, 1, 0.1),)

        def density(self, theta, period, radius):
            return theta["level"] if period < 100 else 0

    assert "np.where" in refusal(CONFIG | {"models": {"stepped": Stepped}}, data)


def test_rows_without_values_are_counted_and_a_stars_planets_leave_with_it(data):
    edit(data / "stars.csv", lambda table: put("cdpp_03p0", 1, "")(put("logg", 0, "")(table)))
    edit(data / "planets.csv", put("koi_ror", 5, ""))
    survey = read_inputs(load_config(CONFIG | {"subsamples": {"K": {"kind": ["K"]}}}), data, quiet=True)
    assert [row[:3] for row in survey.ledger.left_out] == [
        ("stars.csv", "missing logg", 1),
        ("stars.csv", "missing CDPP", 1),
        ("planets.csv", "not on the sample's stars", 2),
        ("planets.csv", "missing radius", 1),
        ("catalogs.mine", "passing events with no usable transit fit", 1),
    ]
    assert survey.searched.stars.samples.sum().tolist() == [48, 24]
    assert survey.searched.signals["radius"].tolist() == pytest.approx([0.015 * 109.4419] * 27)


@pytest.mark.parametrize(("method", "signals"), [({}, 31), ({"preset": "paper"}, 30)])
def test_an_event_without_a_fit_is_kept_by_default_only(data, method, signals):
    events = pd.DataFrame({"TCE_ID": ["1-1", "40-1"], "KIC": [1, 40], "period": [60, 99], "MES": 9, "Rp": [9, 1.3]})
    events.to_csv(data / "events.csv", index=False)
    config = CONFIG | {"events": {"observed": {"kind": "observed", "table": "events.csv"}}, "method": method}
    found = read_inputs(load_config(config), data, quiet=True).searched.signals
    assert len(found) == signals and found["radius"][0] == pytest.approx(0.015 * 109.4419)
    assert found["radius"][30:].tolist() == [1.3] * (signals - 30)


def test_a_coarse_grid_is_interpolated_without_overstating_small_planets():
    fine = toy.grid()
    coarse = clusterrates.Survey(candidates=toy.candidates(1), completeness=toy.grid(nodes=(8, 12)))
    assert clusterrates.fit(coarse).survey.completeness.to_numpy() == pytest.approx(fine, rel=0.025)
