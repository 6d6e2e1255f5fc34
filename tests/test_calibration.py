"""A small seeded calibration of the whole chain, and one with a wrong completeness that must fail it."""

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

CONFIG = {"simulation": {}, "catalogs": {"high_completeness": {"thresholds": "high_completeness"}}}
SURVEYS, POOL = 16, 2


def is_calibrated(table):
    """The full calibration's limits, widened by three standard errors of so few surveys."""
    rows = table[table["reliability"] & table["quantity"].isin(["F0", "alpha", "beta"])]
    assert len(rows) == 3 and (rows["surveys"] == SURVEYS).all()
    unbiased = rows["bias"].abs() < 0.35 + 3 / np.sqrt(SURVEYS)
    return (unbiased & (rows["coverage_68"] > 0.58 - 3 * np.sqrt(0.58 * 0.42 / SURVEYS))).all()


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("calibration")


def test_corrected_rates_are_unbiased_and_uncorrected_ones_are_not(client, out):
    table = clusterrates.calibrate(CONFIG, out=out, surveys=SURVEYS, pool=POOL, client=client, quiet=True).tables[
        "calibration"
    ]
    assert is_calibrated(table)
    assert not is_calibrated(table.assign(reliability=~table["reliability"]))


def test_a_wrong_completeness_fails(client, out):
    inputs = read_inputs(clusterrates.load_config(CONFIG), ".", quiet=True)
    mission = replace(dr25(), efficiency=EfficiencyCurve(lambda mes: 0.6 * gamma_efficiency(mes), MES_GRID))
    wrong = replace(inputs.searched, completeness=replace(inputs.searched.completeness, mission=mission))
    plan = calibration_plan(replace(inputs, searched=wrong), SURVEYS, POOL, True)
    results = carry_out(plan, out, client, "local", None, quiet=True, replace=True)
    assert not is_calibrated(results.tables["calibration"])


def test_abc_recovers_the_truth(client, tmp_path):
    config = CONFIG | {"abc": {"particles": 200, "min_acceptance": 0.01}}
    options = {"surveys": 4, "pool": 1, "abc": True, "corrected_only": True}
    table = clusterrates.calibrate(config, out=tmp_path, client=client, quiet=True, **options).tables["calibration"]
    rows = table[(table["method"] == "abc") & table["quantity"].isin(["F0", "alpha", "beta"])]
    assert len(rows) == 3 and (rows["coverage_95"] >= 0.75).all()


def test_real_data_cannot_be_calibrated(tmp_path):
    with pytest.raises(InputError, match="simulation"):
        clusterrates.calibrate("bryson2020", out=tmp_path)
