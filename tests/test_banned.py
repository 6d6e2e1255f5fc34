"""The events that DR25 banned from its catalog, which its TCE table and the Robovetter still pass."""

from pathlib import Path

import pandas as pd
import pytest

import clusterrates
from clusterrates.kepler.banned import is_banned

PASSING = {"006677841-03", "006677841-04", "008956706-06", "009301564-01"}


def test_they_are_what_separates_the_tce_table_from_the_koi_table(kepler):
    events = pd.read_csv(kepler / "tces_obs.csv.gz").rename(columns={"TCE_ID": "event_id"})
    kois = pd.read_csv(kepler / "archive/q1_q17_dr25_koi.csv", comment="#")
    koi_events = [f"{koi.kepid:09}-{koi.koi_tce_plnt_num:02.0f}" for koi in kois.itertuples()]
    banned, passing = is_banned(events), events["Disp"] == "PC"
    assert banned.sum() == 20
    assert set(events["event_id"][banned & passing]) == PASSING
    assert events["event_id"][passing & ~banned].isin(koi_events).all()


@pytest.mark.parametrize(
    ("event", "period", "expected"),
    [("009301564-01", 383.9, True), ("009301564-01", 12.0, False), ("009301564-02", 383.9, False)],
)
def test_both_the_id_and_the_period_must_match(event, period, expected):
    assert is_banned(pd.DataFrame({"event_id": [event], "period": [period]})).tolist() == [expected]


@pytest.mark.parametrize(("preset", "counted"), [("default", False), ("paper", True)])
def test_only_the_papers_method_can_count_them(kepler, tmp_path, preset, counted):
    (tmp_path / "config.toml").write_text(
        f"""
        extends = '{Path(__file__).parent / "kepler/stand_in.toml"}'
        method = {{ preset = "{preset}", missing_fpp = "similar" }}  # which keeps a candidate that has no KOI
        events.observed = {{ kind = "observed", table = "tces_obs.csv.gz" }}
        catalogs.dr25.vetting_fits = "published_fits.csv"
        star_cuts.teff = [5820, 5850]  # KIC 9301564 has 5832 K
        """
    )
    survey = clusterrates.load_survey(tmp_path / "config.toml", data=kepler)
    assert len(survey.candidates) > 10
    assert ("009301564-01" in set(survey.candidates["event_id"])) == counted
    reported = [examples for _, reason, _, examples in survey.left_out if "banned" in reason]
    assert any("009301564-01" in examples for examples in reported) != counted
