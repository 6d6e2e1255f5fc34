import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from archive_layouts import berger, ipac, tarred, zipped
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from clusterrates.errors import InputError
from clusterrates.kepler.columns import ID_ALIASES, padded_event_ids
from clusterrates.tables import files
from clusterrates.tables.reader import read_ids as read_any_ids
from clusterrates.tables.reader import read_table as read_any_table
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import EVENT_ID, PERIOD, SCORE, STAR_ID

# As a run reads the tables that it joins on ids.
read_table = partial(read_any_table, spell_ids=padded_event_ids)
read_ids = partial(read_any_ids, aliases=ID_ALIASES, spell_ids=padded_event_ids)

COLUMNS = (EVENT_ID, STAR_ID, PERIOD, Column("radius", unit="R_earth"), Column("passed", "flag"), SCORE)
SCHEMA = Schema("test events", COLUMNS, key=("event_id",))
CLEAN = """event_id,star_id,period,radius,passed,score
000757450-01,757450,8.25,1.5,true,0.75
010811496-02,10811496,1203.125,,false,0
"""
EXPECTED = pd.DataFrame(
    {
        "event_id": ["000757450-01", "010811496-02"],
        "star_id": [757450, 10811496],
        "period": [8.25, 1203.125],
        "radius": [1.5, np.nan],
        "passed": [True, False],
        "score": [0.75, 0.0],
    }
)
HEADER, FIRST, SECOND = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.txt"

    def write(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def by_astropy(frame, kind, units=None):
    table = Table.from_pandas(frame.astype({"passed": int}), units=units)
    table.write(buffer := io.StringIO() if kind.startswith("ascii") else io.BytesIO(), format=kind)
    return buffer.getvalue()


def by_numpy(frame):
    np.savetxt(buffer := io.StringIO(), frame.to_numpy(float), header=" ".join(frame))
    return buffer.getvalue()


FORMATS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "quoted with index": lambda frame: frame.to_csv(quoting=1),
    "tsv": lambda frame: frame.to_csv(index=False, sep="\t"),
    "spaces": lambda frame: frame.to_csv(index=False, sep=" ", na_rep="nan"),
    "berger": berger,
    "ipac": lambda frame: ipac(frame.astype({"passed": int})),
    "parquet": lambda frame: frame.to_parquet(),
    "ecsv": lambda frame: by_astropy(frame, "ascii.ecsv"),
    "fits": lambda frame: by_astropy(frame, "fits"),
}
AS_SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1203", "1.203").replace(";757450", ";757.450"),
    "thousands commas": CLEAN.replace("1203.125", '"1,203.125"').replace(",757450", ',"757,450"'),
    "padding": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace(HEADER, "Event ID,STAR_ID,Period (days),Radius [R_earth],Passed,Score"),
    "title": "Events with period and radius,,,,,\nMade in 2020\n\n" + CLEAN,
    "blank rows": f"\n{HEADER}\n,,,,,\n{FIRST}\n  \n{SECOND}\n\n",
    "comments": f"# COLUMN period: Period\n#\n{HEADER}\n{FIRST}\n# left out\n{SECOND}\n",
    "commented header": "# " + CLEAN,
    "latin-1 comment": "# Jos\xe9\n".encode("latin-1") + CLEAN.encode(),
    "ids": CLEAN.replace("000757450-01,757450", "757450-1,000757450").replace(",10811496", ",10811496.0"),
    "flags": CLEAN.replace("true", "CANDIDATE").replace("false", "False Positive"),
    "row of dashes": CLEAN.replace(HEADER, f"{HEADER}\n,-,-,-,,-"),
    "blanks": CLEAN.replace(",,", ",N/A,"),
    "vizier": f"{HEADER}\n,,d,Rgeo,,\n--,--,--,--,--,--\n{FIRST}\n{SECOND}\n".replace(",", "\t"),
    "cell of two lines": f'{HEADER},note\n{FIRST},"one, and\ntwo"\n{SECOND},\n',
    "mrt": by_astropy(EXPECTED, "ascii.mrt"),
    "mrt with cr": by_astropy(EXPECTED, "ascii.mrt").replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped("table.csv", CLEAN),
    "tar": tarred("table.csv", CLEAN.encode()),
    "ipac with blank cells and its own null": (
        "|    event_id|  star_id|   period|radius|passed|score| note|\n"
        "|        char|      int|   double|double|  char|double|char|\n"
        "|            |         |   (days)|      |      |     |     |\n"
        "|        null|     null|     null|  -999|  null| null| null|\n"
        " 000757450-01    757450      8.25    1.5     PC  0.75   a b \n"
        " 010811496-02  10811496  1203.125   -999     FP     0\n"
    ),
    "ipac out of line": "|event_id|star_id|period|radius|passed|score|\n"
    + f"{FIRST}\n{SECOND}\n".replace(",,", ",null,").replace(",", " "),
}
REFUSED = {
    "text": (CLEAN.replace("1.5", "about 1"), "line 2, column 'radius': expected a number, got 'about 1'"),
    "range": ("# note\n" + CLEAN.replace("false,0", "false,1.2"), "line 4, column 'score'.* 0 to 1, got '1.2'"),
    "zero period": (CLEAN.replace("8.25", "0"), "line 2, column 'period'.*above 0"),
    "infinite": (CLEAN.replace("1.5", "1e999"), "finite number, got '1e999'"),
    "rounded id": (CLEAN.replace(",757450", ",7.57E+05"), "whole number, got '7.57E\\+05'"),
    "blank id": (CLEAN.replace("000757450-01", ""), "expected an id, got an empty cell"),
    "error value as id": (CLEAN.replace("000757450-01", "#N/A"), "line 2.*expected an id"),
    "total row": (CLEAN + "Total,1,1,1,1,1\n", "line 4.*expected an id, got 'Total'"),
    "flag": (CLEAN.replace("false", "maybe"), "line 3, column 'passed'.*'maybe'"),
    "duplicate": (CLEAN + FIRST.replace("000757450-01", "757450-1"), "line 4: event_id 000757450-01 .* on line 2"),
    "short row": (CLEAN.replace(",0.75", ""), "line 2: expected 6 cells like the header, got 5"),
    "long row": (CLEAN.replace("1203.125", "1203,125"), "line 3: expected 6 cells like the header, got 7"),
    "open quote": (f'{HEADER},note\n{FIRST},"one\n{SECOND},\n', "line 2: a quotation mark is never closed"),
    "comma of two meanings": (CLEAN.replace("1.5", '"1,500"'), "expected a number, got '1,500'"),
    "two decimal marks": (EUROPEAN.replace("1,5", "1.500"), "decimal comma.*'1.500'"),
    "data above the header": (f"{FIRST}\n{HEADER}\n{SECOND}\n", "line 1: data stand above the header"),
    "missing column": (CLEAN.replace("period", "periods"), "no column 'period'.*other headers are: periods"),
    "repeated column": (CLEAN.replace("score", "radius"), "'radius' and 'radius' could each be radius"),
    "unit": (CLEAN.replace("period", "period (kg)"), "unit 'kg' cannot be converted to d"),
    "logarithm": (by_astropy(EXPECTED, "ascii.ecsv", {"period": "dex(d)"}), "cannot be converted to d"),
    "factor": (by_astropy(EXPECTED, "fits", {"score": "1e-3"}), "'0.001' cannot be converted to a plain number"),
    "no rows": (HEADER, "no rows"),
    "empty": ("", "is empty"),
    "web page": ("<!DOCTYPE html><html>", "web page"),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8"),
    "latin-1 id": (CLEAN.replace("000757450", "\xe9").encode("latin-1"), "expected UTF-8 text"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "damaged or cut off"),
    "cut ipac": (FORMATS["ipac"](EXPECTED)[:-4], "ends within a row"),
    "cut fits": (by_astropy(EXPECTED, "fits")[:5800], "cannot be read as FITS"),
    "cut parquet": (EXPECTED.to_parquet()[:-20], "cannot be read as Parquet"),
    "workbook": (zipped("[Content_Types].xml", ""), "workbook"),
}


@pytest.mark.parametrize("kind", AS_SAVED)
def test_files_as_people_save_them_read_like_the_clean_one(write, kind):
    pd.testing.assert_frame_equal(read_table(write(AS_SAVED[kind]), SCHEMA), EXPECTED, check_exact=True)


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(write, kind):
    content, message = REFUSED[kind]
    with pytest.raises(InputError, match=f"table.txt.*{message}"):
        read_table(write(content), SCHEMA)


ROWS = st.tuples(
    st.integers(1, 999_999_999),
    st.floats(1e-3, 1e6),
    st.floats(-1e9, 1e9) | st.just(np.nan),
    st.booleans(),
    st.floats(0, 1),
)
TABLES = st.lists(ROWS, min_size=1, max_size=6, unique_by=lambda row: row[0]).map(
    lambda rows: pd.DataFrame([(f"{row[0]:09}-01", *row) for row in rows], columns=list(EXPECTED))
)


@pytest.mark.parametrize("kind", FORMATS)
@given(table=TABLES, order=st.permutations(list(EXPECTED)))
def test_any_table_comes_back_exactly(write, kind, table, order):
    pd.testing.assert_frame_equal(read_table(write(FORMATS[kind](table[order])), SCHEMA), table, check_exact=True)


@given(cell=st.text("0123456789.,eE+- x", max_size=7))
def test_a_cell_is_read_as_python_reads_it_or_refused(write, cell):
    path = write(CLEAN.replace("1.5", f'"{cell}"'))
    try:
        expected = float(cell) if cell.strip(" -") else np.nan
    except ValueError:
        expected = None
    try:
        np.testing.assert_equal(read_table(path, SCHEMA)["radius"][0], expected)
    except InputError:
        assert expected is None or not np.isfinite(expected)


@pytest.mark.parametrize("kind", FORMATS)
@given(place=st.floats(0, 1), junk=st.binary(max_size=3), lost=st.integers(0, 3))
def test_damage_never_crashes_the_reader(write, kind, place, junk, lost):
    content = write(FORMATS[kind](EXPECTED)).read_bytes()
    at = int(place * len(content))
    try:
        assert set(SCHEMA.required) <= set(read_table(write(content[:at] + junk + content[at + lost :]), SCHEMA))
    except InputError as error:
        assert "table.txt" in str(error)


@pytest.mark.parametrize("kind", ["ascii.ecsv", "ascii.ipac", "ascii.mrt", "fits", "parquet"])
def test_declared_units_are_converted(tmp_path, kind):
    units = {"period": "h", "radius": "solRad", "score": "%"}
    Table.from_pandas(EXPECTED.astype({"passed": int}), units=units).write(tmp_path / "table", format=kind)
    table = read_table(tmp_path / "table", SCHEMA)
    np.testing.assert_allclose(
        table.loc[0, ["period", "radius", "score"]].tolist(), [8.25 / 24, 1.5 * 695_700 / 6378.1, 0.0075], 1e-5
    )


def test_the_users_mapping_beats_our_name_which_beats_an_alias(write):
    path = write("KIC,Rp,radius,Prad,kind\n1,2,3,4,dwarf\n")
    schema, aliases = (
        Schema("test", (STAR_ID, Column("radius"), SCORE)),
        {"star_id": ("KIC",), "radius": ("Rp", "Prad")},
    )
    table = read_table(path, schema, aliases=aliases, extra=["Kind", "rp"])
    assert table.to_dict("list") == {"star_id": [1], "radius": [3.0], "Kind": ["dwarf"], "rp": [2.0]}
    assert read_table(path, schema, aliases=aliases, columns={"radius": "prad"})["radius"][0] == 4
    for options, message in [
        ({"extra": ["age"]}, "no column 'age'"),
        ({"columns": {"score": "grade"}}, "no column 'grade'"),
        ({"columns": {"Rp": "radius"}}, "maps 'Rp', which is not a column"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path, schema, aliases=aliases, **options)
    with pytest.raises(InputError, match="'Rp' and 'Prad' could each be radius"):
        read_table(write("KIC,Rp,Prad\n1,2,4\n"), schema, aliases=aliases)


def test_numpys_text_keeps_integers(write):
    table = EXPECTED[["star_id", "period"]]
    pd.testing.assert_frame_equal(read_table(write(by_numpy(table)), Schema("test", (STAR_ID, PERIOD))), table)


@pytest.mark.parametrize("start", ["", "# A list\n#\n", "TCE_ID\n", "\ufeffdropped\r\n", "# TCE_ID\n"])
def test_a_list_of_ids_has_a_header_or_none(write, start):
    assert read_ids(write(start + "757450-1\n\n010811496-02\n"), EVENT_ID).tolist() == EXPECTED["event_id"].tolist()


def test_other_lists_of_ids(write):
    assert read_ids(write("000757450\n"), STAR_ID).tolist() == [757450]
    assert read_ids(write(CLEAN), STAR_ID).tolist() == [757450, 10811496]
    assert read_ids(write("757450-1 FP 0 0.036\n"), EVENT_ID).tolist() == ["000757450-01"]
    assert len(read_ids(write("# nothing to drop\nTCE_ID\n"), EVENT_ID)) == 0
    for content in ("757450-1 757450-2\n", "757450-1,757450-2\n"):
        with pytest.raises(InputError, match="one id"):
            read_ids(write(content), EVENT_ID)


def test_missing_files_and_archives_of_several_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_table(tmp_path / "absent.csv", SCHEMA)
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(InputError, match=r"packs 2 files \(a.csv, b.csv\)"):
        read_table(tmp_path / "two.zip", SCHEMA)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lambda content: zipped("a", content)])
def test_size_is_limited_when_unpacked(write, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="past the limit of 10,000 bytes"):
        read_table(write(pack(CLEAN.encode() * 1000)), SCHEMA)


def test_rows_and_columns_are_limited(write):
    with pytest.raises(InputError, match="10,000,000 lines"):
        read_table(write("1\n" * 10_000_001), SCHEMA)
    with pytest.raises(InputError, match="2,000 columns"):
        read_table(write(CLEAN.replace("\n", ",x" * 2000 + "\n")), SCHEMA)


def test_text_tables_do_not_import_astropy(write):
    code = (
        "import sys; from clusterrates.tables import reader, schema, standard as tables;"
        "reader.read_table(sys.argv[1], schema.Schema('', (tables.PERIOD,))); sys.exit('astropy' in sys.modules)"
    )
    path = write(AS_SAVED["ipac with blank cells and its own null"])
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0
