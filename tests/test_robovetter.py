"""The Robovetter on made-up events whose verdicts can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from clusterrates.errors import InputError
from clusterrates.kepler.robovetter import METRICS, TESTED_METRICS, read_metrics, vet, write_verdicts
from clusterrates.kepler.robovetter.output import flag_names
from clusterrates.kepler.thresholds import DR25

# Every tested metric is so far below its threshold that no draw trips it.
CLEAN = (
    dict.fromkeys(METRICS.required, 0)
    | dict.fromkeys(TESTED_METRICS.values(), -1e4)
    | {"star_id": 1, "ntrans": 10, "nrealt": 10, "ngoodt": 10, "cent_score": 1.0, "mes": 10.0, "new_mes": 100.0}
    | {"period": 100.0, "epoch": 140.0, "duration": 6.0, "depth": 500.0, "depth_alt": 500.0, "sma": 0.4, "rstar": 1.0}
    | {"mod_sig_pri_dv": 10.0, "mod_sig_pri_alt": 10.0}
)
SECONDARY = {"modshiftval4_dv": 1e4, "mod_sig_sec_dv": 5.0}
OCCULTATION = SECONDARY | {"alb_dv": 0.3, "rp_dv": 12.0, "mod_depth_pri_dv": 0.01, "mod_depth_sec_dv": 1e-4}
DRAWS = 100_000


def table(*changes):
    rows = [CLEAN | {"planet_number": number} | change for number, change in enumerate(changes, start=1)]
    return pd.DataFrame([row | {"event_id": f"{row['star_id']:09}-{row['planet_number']:02}"} for row in rows])


def flags(metrics):
    return [flag_names(mask) for mask in vet(metrics, DR25, 0, 1).minor_flags]


@pytest.mark.parametrize(
    ("change", "passed", "names"),
    [
        ({}, True, ""),
        ({"lpp_dv": 2.2}, True, ""),
        ({"lpp_dv": 2.21, "shape_metric": 2.0}, False, "LPP_DV"),
        ({"ngoodt": 2, "iflag1": 1, "iflag3": 1, "cflag0": 1}, False, "INDIV_TRANS_CHASES_SKYE---CENT_KIC_POS"),
        ({"ses_to_mes": 0.9}, False, "INCONSISTENT_TRANS"),
        ({"ses_to_mes": 0.9, "period": 90.0}, True, ""),
        (SECONDARY, False, "MOD_SEC_DV"),
        (OCCULTATION, True, "MOD_SEC_DV---PLANET_OCCULT_DV"),
        (SECONDARY | {"mod_ph_sec_dv": 0.5, "mod_fa2_dv": 6.0}, True, "MOD_SEC_DV---PLANET_PERIOD_IS_HALF_DV"),
        ({"halo_ghost": 5.0, "ephem_disp": 1}, False, "HALO_GHOST---EPHEM_MATCH"),
    ],
)
def test_single_events(change, passed, names):
    verdict = vet(table(change), DR25, 0, 1).iloc[0]
    assert (verdict.passed, flag_names(verdict.minor_flags)) == (passed, names)
    assert np.isnan(verdict.score)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"cent_score": 0.3, "cent_disp": 1}, 0.3),
        ({"lpp_dv": 2.0}, norm.cdf(0.2 / (0.539777 * 100**0.0224711 * 10**-0.337094))),
        ({"lpp_dv": 2.4}, norm.cdf(-0.2 / (0.316058 * 100**0.0455007 * 10**-0.293555))),
        # Both limits on the albedo apply to one draw of it.
        (OCCULTATION | {"alb_dv_perr": 1.0, "alb_dv_merr": -0.5}, norm.cdf(0.7) - norm.cdf(-0.6)),
        # One draw of the period trips either test, never neither.
        ({"period": 89.0, "period_err": 2.0, "ses_to_mes": 1e4, "oesig_dv": 1e4}, 0.0),
        # The period is redrawn until it is positive.
        ({"period": 50.0, "period_err": 80.0, "ses_to_mes": 1e4}, 1 - norm.sf(0.5) / norm.cdf(50 / 80)),
    ],
)
def test_scores_equal_the_exact_probability(change, expected):
    score = vet(table(change), DR25, DRAWS, 1).score[0]
    assert score == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / DRAWS))


@pytest.mark.parametrize("draws", [1, 63, 64, 65])
def test_scores_count_exactly_the_draws_asked_for(draws):
    metrics = table({}, {"star_id": 2, "ephem_disp": 1}, {"star_id": 3, "cent_score": 0.5})
    passes = vet(metrics, DR25, draws, 1).score * draws
    np.testing.assert_allclose(passes, [draws, 0, round(passes[2])])


def test_a_stars_events_are_drawn_together():
    # The second event is rejected whenever the first is, and is otherwise its secondary or a residual.
    metrics = table({"lpp_dv": 2.2}, {"epoch": 190.0}, {"period": 37.3})
    np.testing.assert_allclose(vet(metrics, DR25, DRAWS, 1).score, [0, 0, 1])


def test_rules_between_events_follow_star_and_planet_number():
    metrics = table(
        {"planet_number": 7, "epoch": 190.0},
        {"star_id": 2, "lpp_dv": 9.0, "planet_number": 1},
        {"star_id": 3, "planet_number": 2},
        {"planet_number": 3},
        {"star_id": 2, "period": 200.0, "planet_number": 4},
        {"star_id": 3, "period": 100.001, "planet_number": 5},
    )
    assert flags(metrics) == ["IS_SEC_TCE", "LPP_DV", "", "HAS_SEC_TCE", "SAME_NTL_PERIOD", "RESIDUAL_TCE"]


def test_an_empty_table_gives_no_verdicts():
    assert vet(table({}).iloc[:0], DR25, 100, 1).shape == (0, 7)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (table({}, {"lpp_alt": np.nan}), "lpp_alt, got nan for event 000000001-02"),
        (table({"depth_err": np.inf}), "depth_err"),
        (table({"cent_disp": 2}), "0 or 1 in column cent_disp"),
        (table({"period": 0.0}), "above 0 in column period"),
        (table({"mes": "high"}), "numbers in column mes"),
        (table({}).drop(columns="sma"), "missing the columns sma"),
        (table({}, {"planet_number": 1}), "two rows for planet number 1 of star 1"),
    ],
)
def test_bad_metrics_are_refused(metrics, message):
    with pytest.raises(InputError, match=message):
        vet(metrics, DR25, 0, 1)


@pytest.mark.parametrize(
    ("thresholds", "draws", "message"),
    [(DR25 | {"lp": 1.0}, 0, "'lp'"), ({}, 0, "sweet"), (DR25 | {"shape": np.nan}, 0, "shape"), (DR25, -1, "draws")],
)
def test_bad_settings_are_refused(thresholds, draws, message):
    with pytest.raises(InputError, match=message):
        vet(table({}), thresholds, draws, 1)


def test_a_blank_in_a_file_names_the_file(tmp_path):
    table({"halo_ghost": np.nan}).to_csv(tmp_path / "metrics.csv", index=False)
    with pytest.raises(InputError, match=r"metrics\.csv.*halo_ghost"):
        read_metrics(tmp_path / "metrics.csv")


def test_writing_makes_folders_and_leaves_no_partial_file(tmp_path):
    metrics = table({}, {"star_id": 2, "shape_metric": 1.5})
    verdicts, path = vet(metrics, DR25, 100, 1), tmp_path / "new" / "out.txt"
    write_verdicts(metrics, verdicts, path)
    assert path.read_text().splitlines()[1:] == [
        "000000001-01 1.000 PC 0 0 0 0 ",
        "000000002-02 0.000 FP 0 1 0 0 DEEP_V_SHAPED",
    ]
    with pytest.raises(InputError, match="cannot write"):
        write_verdicts(metrics, verdicts, path.parent)
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]
