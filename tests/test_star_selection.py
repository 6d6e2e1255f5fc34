import numpy as np
import pandas as pd
import pytest
from archive_layouts import berger

from clusterrates.config.settings import StarSelection
from clusterrates.errors import InputError
from clusterrates.kepler.stellar import select_stars

DR25 = {f"limbdark_coeff{order}": 0.1 for order in (1, 2, 3, 4)} | {
    "dataspan": 1000.0,
    "dutycycle": 0.6,
    "dutycycle_post": 0.6,
    "timeoutsumry": 1,
    "cdppslplong": -0.4,
    "cdppslpshrt": -0.6,
    "radius": 9.0,
    "dist": 100.0,
    "teff_prov": "KIC0",
}
ISOCHRONE = {"iso_teff": 3900.0, "iso_logg": 4.5, "iso_feh": 0.1, "iso_mass": 0.7, "iso_gof": 0.99, "iso_age": 5.0} | {
    "iso_rad": 0.8,
    "iso_rad_err1": 0.02,
    "iso_rad_err2": -0.03,
}
# Star 1 is on the kept side of every limit. Each other star fails one cut.
FAILURES = {
    2: ("RUWE", 1.21, "max_ruwe"),
    3: ("RUWE", np.nan, "max_ruwe"),
    4: ("iso_gof", 0.98, "min_goodness_of_fit"),
    5: ("binaryFlag", 1, "binary_flags"),
    6: ("iso_logg", 4.2, "dwarfs_only"),
    7: ("KIC", 7, "noisy_targets"),
    8: ("limbdark_coeff3", np.nan, None),
    9: ("dutycycle", np.nan, None),
    10: ("dutycycle_post", 0.41, "max_duty_cycle_loss"),
    11: ("dutycycle", 0.59, "min_duty_cycle"),
    12: ("dataspan", 999.0, "min_data_span"),
    13: ("timeoutsumry", 0, "complete_search_only"),
    14: ("iso_teff", 6000.0, "teff"),
}
FILES = {name: f"{name}.txt" for name in ("stellar", "supplement", "berger2018", "berger2020_inputs", "berger2020")}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stars")
    ids = np.arange(16, 0, -1)
    stars = pd.DataFrame({"KIC": ids, "kepid": ids, "RUWE": 1.2, "binaryFlag": 2, **DR25, **ISOCHRONE}, index=ids)
    for star, (column, value, _) in FAILURES.items():
        stars.loc[star, column] = value
    stars.loc[16, ["iso_teff", "dutycycle"]] = -999, 87  # impossible, in a star that is not kept
    stars[["kepid", *DR25]].to_csv(folder / "stellar.txt", index=False)
    (folder / "supplement.txt").write_text("kepid,dist\n1,250\n")
    (folder / "berger2018.txt").write_bytes(berger(stars.drop(16)[["KIC", "binaryFlag"]]))
    (folder / "berger2020_inputs.txt").write_bytes(berger(stars[["KIC", "RUWE"]]))
    (folder / "berger2020.txt").write_bytes(berger(stars.drop(15)[["KIC", *ISOCHRONE]]))
    (folder / "noisy.txt").write_text("# Format: %09d\n000000007\n")
    return folder


def select(data, extra=(), **changes):
    return select_stars(StarSelection(**(FILES | {"noisy_targets": "noisy.txt"} | changes)), data, extra)


def test_each_step_removes_its_star_and_properties_are_bergers(data):
    stars, counts = select(data)
    assert [count for _, count in counts] == [16, 15, 15, 14, *range(12, 0, -1)]
    expected = {"star_id": 1, "radius": 0.8, "radius_minus": -0.03, "teff": 3900, "mass": 0.7, "feh": 0.1}
    assert stars[list(expected)].to_dict("records") == [expected]


@pytest.mark.parametrize("cut", sorted({cut for *_, cut in FAILURES.values() if cut}))
def test_each_cut_can_be_turned_off(data, cut):
    stars, _ = select(data, **{cut: None if cut == "noisy_targets" else False})
    assert stars["star_id"].tolist() == [1, *(star for star, failure in FAILURES.items() if failure[2] == cut)]


def test_extra_columns_come_from_any_table(data):
    stars, _ = select(data, ["dist", "iso_age", "teff_prov", "ruwe", "teff", "radius_err1"], min_data_span=500.0)
    assert stars["dist"].tolist() == [250, 100]
    assert stars.loc[0, ["iso_age", "teff_prov", "ruwe", "radius_err1"]].tolist() == [5, "KIC0", 1.2, 0.02]
    with pytest.raises(InputError, match="has a column 'colour'"):
        select(data, ["colour"])


def test_a_selection_of_no_stars_names_the_step(data):
    with pytest.raises(InputError, match="no star after the step 'Data span ≥ 2000 d'"):
        select(data, min_data_span=2000.0)


def test_bergers_tables_give_the_reference_counts(kepler, tmp_path):
    archive = kepler / "archive"
    ids = pd.read_csv(archive / "DR2PapTable1.txt.gz", sep="&", usecols=["KIC"])
    ids.assign(**DR25).to_parquet(tmp_path / "stellar.parquet")
    selection = StarSelection(
        stellar=str(tmp_path / "stellar.parquet"),
        berger2018="DR2PapTable1.txt.gz",
        berger2020_inputs="GKSPCPapTable1_Final.txt.gz",
        berger2020="GKSPCPapTable2_Final.txt.gz",
    )
    counts = [count for _, count in select_stars(selection, archive)[1]]
    assert [counts[2], *counts[5:8]] == [177_798, 162_224, 160_638, 105_120]
