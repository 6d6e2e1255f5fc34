"""Candidates and transit fits in the files that archives serve: each is read rightly, or refused with its cause."""

import gzip
import io

import h5py
import numpy as np
import pandas as pd
import pytest
import toy
from astropy import units as u
from astropy.io import fits, votable
from astropy.table import MaskedColumn, QTable, Table

from clusterrates import load_config, load_survey
from clusterrates.errors import InputError
from clusterrates.loading.ledger import Ledger
from clusterrates.loading.planets import read_planets
from clusterrates.loading.stars import read_stars, sample_stars
from clusterrates.tables.candidates import read_candidates
from clusterrates.tables.cuts import passes
from clusterrates.tables.stars import read_star_properties

CLEAN = pd.DataFrame(
    {
        "event_id": ["X1", "X2", "X3"],
        "period": [56.5, 123.25, 269.75],
        "radius": [1.25, np.nan, 2.5],
        "reliability": [0.5, 0.75, 1.0],
    }
)
CSV = CLEAN.to_csv(index=False)
IN_HOURS = CLEAN.assign(period=24 * CLEAN["period"])
STARS = pd.DataFrame({"Host": ["H1", "H2"], "Teff": [4526, 4711]})
RULE = "-" * 80
README = f"""File Summary:
table2.dat      22        3   Candidates

Byte-by-byte Description of file: table2.dat
{RULE}
   Bytes Format Units   Label     Explanations
{RULE}
   1-  2  A2    ---     event_id    Candidate
   4- 10  F7.1  h       period      Period
  12- 15  F4.2  Rgeo    radius      ? Radius
  17- 20  F4.2  ---     reliability Reliability
{RULE}
"""
DAT = "X1  1356.0 1.25 0.50\nX2  2958.0      0.75\nX3  6474.0 2.50 1.00\n"


def vizier(frame, units):
    header, *rows = frame.to_csv(index=False, sep="\t").splitlines()
    rule = "\t".join(["----"] * len(units))
    return "\n".join(["#Table\tJ_made_up:", "#Name: J/made/up", header, "\t".join(units), rule, *rows, "", ""])


def with_units():
    return Table.from_pandas(IN_HOURS, units={"period": u.h, "radius": u.R_earth})


def by_astropy(kind, **options):
    return lambda path: with_units().write(path, format=kind, **options)


def as_text(text):
    return lambda path: path.write_text(text)


def workbook(path):
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame(["Notes, by me; see below"]).to_excel(book, sheet_name="Notes", header=False, index=False)
        IN_HOURS.rename(columns={"period": "Period (h)"}).to_excel(book, sheet_name="Planets", startrow=2, index=False)


def fits_text_table(path):
    columns = [
        fits.Column("event_id", "A2", array=CLEAN["event_id"].to_numpy(str)),
        fits.Column("period", "F8.1", unit="h", array=IN_HOURS["period"]),
        fits.Column("radius", "F6.2", array=CLEAN["radius"].fillna(-9)),
        fits.Column("reliability", "F4.2", array=CLEAN["reliability"]),
    ]
    part = fits.TableHDU.from_columns(columns)
    part.header["TNULL3"] = "-9.00"
    part.writeto(buffer := io.BytesIO())
    path.write_bytes(buffer.getvalue().replace(b"'-9.00 ", b"'NaN   ").replace(b"-9.00", b"NaN  "))


def fits_of_two_tables(path):
    parts = [fits.table_to_hdu(table) for table in map(Table.from_pandas, (STARS, CLEAN))]
    fits.HDUList([fits.PrimaryHDU(), *parts]).writeto(path)


def hdf5_columns(path):
    with h5py.File(path, "w") as file:
        for name, values in IN_HOURS.items():
            file[name] = values.tolist()
        file["period"].attrs["units"] = "h"


def cds(path, rows=DAT):
    path.with_name("ReadMe").write_text(README)
    path.write_text(rows)


def votable_with_status(path, status):
    document = votable.from_table(with_units())
    document.resources[0].infos.append(votable.tree.Info(name="QUERY_STATUS", value=status))
    document.to_xml(str(path))


def with_row_under_header(frame, row):
    return frame.to_csv(index=False).replace("\n", f"\n{row}\n", 1)


VIZIER = vizier(IN_HOURS, [" ", "h", "Rgeo", " "])
SERVED = {
    "cds": cds,
    "workbook": workbook,
    "votable": lambda path: votable_with_status(path, "OK"),
    "binary votable": by_astropy("votable", tabledata_format="binary2"),
    "hdf5": by_astropy("hdf5", path="data/planets", serialize_meta=True),
    "hdf5 columns": hdf5_columns,
    "fits text table": fits_text_table,
    "fits of two tables": fits_of_two_tables,
    "parquet with an index": lambda path: CLEAN.set_index("event_id").to_parquet(path),
    "vizier of two tables": as_text(vizier(STARS, [" ", "K"]) + VIZIER),
    "units in the archive's notes": as_text("# COLUMN period:  Orbital Period [hours]\n#\n" + IN_HOURS.to_csv()),
    "row of units": as_text(with_row_under_header(IN_HOURS, ",[hr],Earth,")),
    "commented-out row": as_text(CSV + "# X4,10,1,1\n#a note, in short\n"),
}
REFUSED = {
    "vizier cut short": (as_text(VIZIER + "#INFO\tWarning=truncated result (maxtup=3)\n"), "truncated"),
    "votable cut short": (lambda path: votable_with_status(path, "OVERFLOW"), "truncated"),
    "cds without its last row": (lambda path: cds(path, DAT[:42]), "truncated.* 2 of the 3 rows"),
    "cds cut within a row": (lambda path: cds(path, DAT[:-3]), "ends within a row"),
    "two tables that fit": (as_text(VIZIER + VIZIER), "holds 2 tables"),
    "logarithm": (as_text(vizier(CLEAN, [" ", "[d]", " ", " "])), r"'dex\(d\)' cannot be converted"),
    "length as a probability": (as_text(with_row_under_header(CLEAN, ",d,Rgeo,Rgeo")), "to a plain number"),
    "star's radius": (as_text(CLEAN.assign(corrected_prad=2).to_csv()), "'radius' and 'corrected_prad' could each"),
    "star's radius alone": (as_text(CSV.replace("radius", "radius [Rsun]")), "Earth radii, which is a star's"),
    "partial reliability": (as_text(CLEAN.assign(totalReliability=0.4).to_csv()), "'totalReliability' could each"),
    "row or id behind #": (as_text(CSV.replace("X2", "#X2")), "line 3.* commented out, or one whose id begins with #"),
}


@pytest.mark.parametrize("kind", SERVED)
def test_a_served_file_reads_like_the_clean_one(tmp_path, kind):
    SERVED[kind](tmp_path / "table2.dat")
    pd.testing.assert_frame_equal(read_candidates(tmp_path / "table2.dat"), CLEAN, rtol=1e-14)


@pytest.mark.parametrize("kind", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, kind):
    write, message = REFUSED[kind]
    write(tmp_path / "table2.dat")
    with pytest.raises(InputError, match=f"table2.dat.*{message}"):
        read_candidates(tmp_path / "table2.dat")


def test_a_packed_cds_table_finds_its_readme(tmp_path):
    (tmp_path / "ReadMe").write_text(README)
    (tmp_path / "table2.dat.gz").write_bytes(gzip.compress(DAT.encode()))
    pd.testing.assert_frame_equal(read_candidates(str(tmp_path / "table2.dat.gz")), CLEAN, rtol=1e-14)


@pytest.mark.parametrize("ids", [["X1", "#2", "X3"], ["#1", "#2", "#3"], ["700-1", "700-01", "007"]])
def test_ids_are_kept_as_written(tmp_path, ids):
    CLEAN.assign(event_id=ids).to_csv(tmp_path / "table.csv", index=False)
    assert read_candidates(tmp_path / "table.csv")["event_id"].tolist() == ids


def test_a_first_row_without_numbers_is_not_taken_for_units(tmp_path):
    (tmp_path / "table.csv").write_text("event_id,period,radius,reliability,type\nX0,,,,K\nX1,5,1,1,G\n")
    assert read_candidates(tmp_path / "table.csv")["event_id"].tolist() == ["X0", "X1"]


def test_a_quoted_id_may_begin_with_a_hash(tmp_path):
    (tmp_path / "table.csv").write_text(CSV.replace("X2", '"#X2"'))
    assert read_candidates(tmp_path / "table.csv")["event_id"].tolist() == ["X1", "#X2", "X3"]


def test_a_mapped_radius_does_not_take_the_stars_errors(tmp_path):
    joined = CLEAN.assign(prad=3.0, radius_plus=0.03, radius_minus=0.03, prad_err2=-0.5)
    joined.to_csv(tmp_path / "joined.csv", index=False)
    candidates = read_candidates(tmp_path / "joined.csv", {"radius": "prad"})
    assert candidates.filter(like="radius").iloc[0].to_dict() == {"radius": 3.0, "radius_minus": 0.5}


def test_a_mapped_header_may_state_its_unit_or_that_it_is_a_logarithm():
    table = IN_HOURS.rename(columns={"period": "P_hours"}).assign(logP=2.0)
    assert read_candidates(table, {"period": "P_hours"})["period"].tolist() == pytest.approx(CLEAN["period"])
    with pytest.raises(InputError, match="'logP' is a logarithm"):
        read_candidates(table, {"period": "logP"})


def test_the_authors_own_table_needs_the_planets_radius_and_the_whole_reliability(kepler):
    path = kepler / "archive/dr25_GK_PCs.csv.gz"
    columns = {"event_id": "kepoi_name", "period": "koi_period"}
    for ours, theirs in {"radius": "corrected_prad", "reliability": "totalReliability"}.items():
        with pytest.raises(InputError, match=theirs):
            read_candidates(path, columns)
        columns[ours] = theirs
    np.testing.assert_allclose(read_candidates(path, columns)["radius"], pd.read_csv(path)["corrected_prad"])


def test_a_dataframe_needs_only_the_two_axes_and_is_not_changed():
    table = pd.DataFrame({"period": [10, 20], "radius": [1.0, 2.0], "radius_minus": -0.1, "teff": 5000}, ["b", "c"])
    before = table.copy()
    candidates = read_candidates(table)
    assert candidates.iloc[1].to_dict() == {
        "event_id": "c",
        "period": 20.0,
        "radius": 2.0,
        "radius_minus": 0.1,
        "teff": 5000,
        "reliability": 1.0,
    }
    candidates.loc[0, ["radius", "teff"]] = 0
    pd.testing.assert_frame_equal(table, before)
    assert read_candidates(table.set_axis(["b", "b"]))["event_id"].tolist() == ["0", "1"]
    assert read_candidates(table.assign(name="one host"))["event_id"].tolist() == ["b", "c"]
    assert read_candidates(table.iloc[:0]).empty


@pytest.mark.parametrize("header", ["Rel", "totalReliability", "fpp_prob"])
def test_reliability_is_not_assumed_beside_a_column_that_looks_meant(header):
    with pytest.raises(InputError, match=f"no column 'reliability', but has '{header}'"):
        read_candidates(CLEAN.rename(columns={"reliability": header}))


@pytest.mark.parametrize("kind", [Table, QTable])
def test_an_astropy_tables_units_and_masks_are_honoured(kind):
    radius = MaskedColumn([1.0, 5.0], mask=[False, True], unit=u.R_jup)
    table = kind({"name": [b"b", b"c"], "period": [1, 2] * u.yr, "radius": radius, "flux": np.ones((2, 3))})
    candidates = read_candidates(table)
    np.testing.assert_allclose(candidates[["period", "radius"]], [[365.25, 71492 / 6378.1], [730.5, np.nan]])
    assert candidates["event_id"].tolist() == ["b", "c"]
    assert table["period"].unit == u.yr and table["period"].value[0] == 1 and table["name"].dtype.kind == "S"


def test_what_is_no_table_is_refused():
    with pytest.raises(InputError, match="a path, a DataFrame or an astropy Table, got a list"):
        read_candidates([1, 2])


def test_star_properties_keep_every_column(tmp_path):
    stars = pd.DataFrame({"kepid": [2050233807328471424, 7], "teff (K)": [5000, 0], "kind": ["K", "G"], "age": 2.5})
    stars.to_csv(tmp_path / "stars.csv", index=False)
    for source in (stars, tmp_path / "stars.csv", Table.from_pandas(stars)):
        read = read_star_properties(source)
        assert read["star_id"].tolist() == [2050233807328471424, 7] and set(stars) < set(read)
        assert passes(read, {"teff": (4000, 6000), "kind": ["K"], "age": (2.5, 3)}, "select").tolist() == [True, False]
    with pytest.raises(InputError, match="star_id HD 1 is already on row 1"):
        read_star_properties(pd.DataFrame({"star_id": ["HD 1", "HD 1"]}))


def random_candidates(count, period_decimals, radius_decimals, seed=1):
    rng = np.random.default_rng(seed)
    period = np.exp(rng.uniform(0, 6, count)).round(period_decimals)
    radius = rng.lognormal(0.7, 0.3, count).round(radius_decimals)
    return pd.DataFrame({"event_id": [f"p{row}" for row in range(count)], "period": period, "radius": radius})


def test_one_planet_under_two_ids_is_refused():
    table = random_candidates(100, 4, 2)
    with pytest.raises(InputError, match="one planet twice, as p7 and Kepler-7 b"):
        read_candidates(pd.concat([table, table.iloc[[7]].assign(event_id="Kepler-7 b")]))
    table["star_id"] = table.index // 2
    refitted = table.iloc[[7]].eval("period = period * 1.000001\nradius = radius * 1.01").assign(event_id="again")
    with pytest.raises(InputError, match="as p7 and again"):
        read_candidates(pd.concat([table, refitted]))


@pytest.mark.parametrize("unit", [1, 1 / 24.1])
@pytest.mark.parametrize(("count", "decimals"), [(20_000, (3, 2)), (3000, (1, 1)), (300, (0, 1))])
def test_planets_that_agree_by_rounding_are_all_kept(count, decimals, unit):
    table = random_candidates(count, *decimals)
    table[["period", "radius"]] *= unit
    assert table.duplicated(["period", "radius"]).any()
    assert len(read_candidates(table.assign(star_id=table.index // 3))) == count


KOIS = pd.DataFrame(
    {
        "kepid": [5, 6, 7],
        "koi_tce_plnt_num": 1,
        "koi_period": [54.1492, 25.9053, 26.3502],
        "koi_max_mult_ev": 12.0,
        "koi_score": 0.9,
        "koi_prad": 2.0,
        "koi_ror": [0.022459, 0.028122, 0.028917],
    }
)


def config_with(**inputs):
    return {"inputs": {"stars": "stars.csv"} | inputs, "catalogs": {"mine": {"thresholds": "dr25"}}}


def read_kois(folder, table, **columns):
    table.to_csv(folder / "kois.csv", index=False)
    ledger = Ledger(folder)
    config = load_config(config_with(planets={"path": folder / "kois.csv", "columns": columns}))
    return read_planets(config, ledger), ledger


def test_of_a_cumulative_table_only_the_dr25_search_is_used(tmp_path):
    older = KOIS.iloc[:2].assign(kepid=[5, 9], koi_period=8.5, koi_tce_delivname="q1_q16_tce")
    planets, ledger = read_kois(tmp_path, pd.concat([older, KOIS.assign(koi_tce_delivname="q1_q17_dr25_tce")]))
    assert planets["event_id"].tolist() == ["000000005-01", "000000006-01", "000000007-01"]
    assert [row[1:3] for row in ledger.left_out] == [("not of the DR25 search (koi_tce_delivname)", 2)]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        (KOIS.drop(columns="koi_ror"), {}, 'other headers are: koi_prad.* radius_ratio = "HEADER"'),
        (KOIS, {"radius_ratio": "koi_score"}, "'koi_score' is the score, so it cannot be radius_ratio.*koi_prad"),
        (KOIS, {"radius_ratio": "koi_prad"}, "median radius_ratio is 2"),
        (KOIS.assign(koi_tce_delivname=["q1_q12_tce", "q1_q16_tce", ""]), {}, "mixes searches .koi_tce_delivname"),
        (pd.concat([KOIS, KOIS.iloc[:1].assign(koi_tce_plnt_num=2)]), {}, "000000005-01 and 000000005-02"),
    ],
)
def test_doubtful_transit_fits_are_refused(tmp_path, table, columns, message):
    with pytest.raises(InputError, match=message):
        read_kois(tmp_path, table, **columns)


def test_no_two_real_kois_are_taken_for_one(kepler):
    config = load_config(config_with(planets=kepler / "archive/q1_q17_dr25_koi.csv"))
    assert len(read_planets(config, Ledger(kepler))) == 8054


def test_a_stars_range_is_checked_only_if_it_passes_the_cuts(tmp_path):
    stars = pd.DataFrame({"kepid": [1, 2, 3], "teff": [5000, -999, 7000], "logg": [4.5, 4.5, 99], "radius": 0.9})
    for name in ("dataspan", "dutycycle", "cdppslplong", "cdppslpshrt", *(f"limbdark_coeff{n}" for n in "1234")):
        stars[name] = 0.5
    for hours in (1.5, 2, 2.5, 3, 3.5, 4.5, 5, 6, 7.5, 9, 10.5, 12, 12.5, 15):
        stars[f"rrmscdpp{hours:04.1f}".replace(".", "p")] = 50
    table = Table.from_pandas(stars, units={"radius": u.def_unit("solar")})
    table.write(tmp_path / "stars.csv", format="ascii.ipac")

    def sample(teff):
        config, ledger = load_config(config_with() | {"star_cuts": {"teff": teff}}), Ledger(tmp_path)
        return sample_stars(*read_stars(config, ledger), config, ledger, None).table

    assert sample([3900, 6000])[["star_id", "radius"]].to_numpy().tolist() == [[1, 0.9]]
    with pytest.raises(InputError, match="star 3, column 'logg': expected a number from -1 to 9"):
        sample([3900, 8000])


def test_a_survey_takes_paths_in_a_mapping_and_keeps_every_id(tmp_path):
    CLEAN.assign(event_id=["700-1", "#b", "X3"], radius=2.0).to_csv(tmp_path / "planets.csv", index=False)
    toy.grid().to_dataframe().to_csv(tmp_path / "grid.csv")
    catalog = {"candidates": tmp_path / "planets.csv", "completeness": tmp_path / "grid.csv"}
    survey = load_survey({"catalogs": {"mine": catalog}})
    assert set(survey.candidates["event_id"]) == {"700-1", "#b", "X3"}
