"""A small seeded calibration of the whole chain, which a wrong completeness or too narrow intervals must fail."""

from dataclasses import replace

import numpy as np
import pytest

import clusterrates
from clusterrates.errors import InputError
from clusterrates.kepler.mission import MES_GRID, dr25, gamma_efficiency
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.transit.efficiency import EfficiencyCurve
from clusterrates.workflow.calibration_steps import calibration_plan
from clusterrates.workflow.driver import carry_out

# Few stars and many planets: about 190 candidates a survey, so that 15% is two σ.
CONFIG = {
    "simulation": {"stars": 20_000, "truth": {"F0": 1.2}},
    "catalogs": {"high_completeness": {"thresholds": "high_completeness"}},
    "domain": {"radius": [1.4, 2.8]},
}
SURVEYS, POOL = 16, 4


def faults(fits):
    """The full calibration's limits, widened by three standard errors of so few surveys."""
    fits = fits[fits["reliability"] & fits["quantity"].isin(["F0", "alpha", "beta"])]
    assert len(fits) == 3 * SURVEYS
    sigmas = (fits["median"] - fits["truth"]) / ((fits["plus"] + fits["minus"]) / 2)
    found = {
        "biased": sigmas.groupby(fits["quantity"]).mean().abs().max() > 0.25 + 3 / np.sqrt(SURVEYS),
        "too narrow": np.sqrt((sigmas**2).mean()) > 1 + 3 / np.sqrt(2 * len(fits)),
        "too wide": np.sqrt((sigmas**2).mean()) < 1 - 3 / np.sqrt(2 * len(fits)),
    }
    return {name for name, is_found in found.items() if is_found}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("calibration")


@pytest.fixture(scope="module")
def fits(client, out):
    options = {"surveys": SURVEYS, "pool": POOL, "client": client, "quiet": True}
    return clusterrates.calibrate(CONFIG, out=out, **options).tables["calibration_surveys"]


def test_corrected_rates_are_calibrated_and_uncorrected_ones_are_not(fits):
    assert not faults(fits)
    assert "biased" in faults(fits.assign(reliability=~fits["reliability"]))


def test_intervals_half_as_wide_fail(fits):
    assert "too narrow" in faults(fits.assign(plus=fits["plus"] / 2, minus=fits["minus"] / 2))


@pytest.mark.parametrize("factor", [0.85, 1.15])
def test_a_completeness_that_is_15_per_cent_wrong_fails(client, out, fits, factor):
    inputs = read_inputs(clusterrates.load_config(CONFIG), ".", quiet=True)
    mission = replace(dr25(), efficiency=EfficiencyCurve(lambda mes: factor * gamma_efficiency(mes), MES_GRID))
    wrong = replace(inputs.searched, completeness=replace(inputs.searched.completeness, mission=mission))
    plan = calibration_plan(replace(inputs, searched=wrong), SURVEYS, POOL, True)
    results = carry_out(plan, out, client, "local", None, quiet=True, replace=True)
    assert "biased" in faults(results.tables["calibration_surveys"])


def test_abc_recovers_the_truth(client, tmp_path):
    config = CONFIG | {"abc": {"particles": 200, "min_acceptance": 0.01}}
    options = {"surveys": 4, "pool": 1, "abc": True, "corrected_only": True}
    table = clusterrates.calibrate(config, out=tmp_path, client=client, quiet=True, **options).tables["calibration"]
    rows = table[(table["method"] == "abc") & table["quantity"].isin(["F0", "alpha", "beta"])]
    assert len(rows) == 3 and (rows["coverage_95"] >= 0.75).all()


def test_real_data_cannot_be_calibrated(tmp_path):
    with pytest.raises(InputError, match="simulation"):
        clusterrates.calibrate("bryson2020", out=tmp_path)
