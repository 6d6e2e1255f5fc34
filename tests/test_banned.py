"""The events that DR25 banned from its catalog, which its TCE table and the Robovetter still pass."""

from pathlib import Path

import pandas as pd
import pytest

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


def test_the_default_method_leaves_them_out_and_says_so(run_config, kepler, tmp_path):
    (tmp_path / "config.toml").write_text(
        f"""
        extends = '{Path(__file__).parent / "kepler/stand_in.toml"}'
        events.observed = {{ kind = "observed", table = "tces_obs.csv.gz" }}
        catalogs.dr25.vetting_fits = "published_fits.csv"
        star_cuts.teff = [5800, 5900]  # KIC 9301564 has 5832 K
        poisson.bootstrap = 50
        """
    )
    out = run_config(tmp_path / "config.toml", data=kepler).out
    candidates = (out / "tables/candidates.csv").read_text()
    assert "009301564-01" not in candidates and candidates.count("\n") > 10
    left_out = (out / "tables/left_out.csv").read_text().splitlines()
    assert any("banned" in line and "009301564-01" in line for line in left_out)
