"""The archive's files as published, against astropy's and pandas' own readers."""

import tarfile

import numpy as np
import pandas as pd
import pytest
from astropy.io import ascii

from clusterrates.kepler.columns import ALIASES, ID_ALIASES
from clusterrates.tables import standard as tables
from clusterrates.tables.reader import read_ids, read_table
from clusterrates.tables.schema import Schema


def read(path, schema, **options):
    return read_table(path, schema, aliases=ALIASES.get(schema.name), **options)


def assert_same(ours, theirs, names):
    for our_name, their_name in names.items():
        np.testing.assert_array_equal(ours[our_name], theirs[their_name], our_name)


def test_tce_table(kepler):
    path = kepler / "archive/kplr_dr25_inj3_tces.txt"
    theirs = ascii.read(path, format="ipac").to_pandas()
    names = {"event_id": "TCE_ID", "star_id": "KIC", "period": "period", "mes": "MES", "radius": "Rp"}
    assert_same(read(path, tables.EVENTS), theirs, names | {"expected_mes": "Expected_MES", "radius_ratio": "Rp/Rs"})
    theirs["passed"] = theirs["Disp"] == "PC"
    assert_same(
        read(path, tables.DISPOSITIONS), theirs, {"passed": "passed", "score": "Score", "not_transit_like": "NTL"}
    )


def test_robovetter_input(kepler):
    path = kepler / "archive/kplr_dr25_sup_robovetter_input.tar.gz"
    with tarfile.open(path) as bundle:
        theirs = ascii.read(bundle.extractfile(bundle.next()).read().decode(), format="ipac").to_pandas()
    assert_same(read(path, Schema("metrics", ()), extra=theirs.columns), theirs, {name: name for name in theirs})


@pytest.mark.parametrize("run", ["inj3", "sup"])
def test_robovetter_output(kepler, run):
    path = kepler / f"archive/kplr_dr25_{run}_robovetter_output.txt"
    theirs = pd.read_csv(path, sep=" ", skiprows=1, header=None, usecols=range(4))
    theirs[2] = theirs[2] == "PC"
    assert_same(
        read(path, tables.DISPOSITIONS), theirs, {"event_id": 0, "score": 1, "passed": 2, "not_transit_like": 3}
    )


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("archive/q1_q17_dr25_koi.csv", tables.PLANETS),
        ("archive/q1_q17_dr25_koifpp.txt", tables.FPP),
        ("dr25_stellar_cool_dwarfs.csv.gz", tables.STARS),
    ],
)
def test_archive_csv(kepler, name, schema):
    ours, theirs = read(kepler / name, schema), pd.read_csv(kepler / name, comment="#", dtype=str)
    for column in ours:
        parse = str if column == "name" else float
        np.testing.assert_array_equal(
            ours[column], [*map(parse, theirs[ALIASES[schema.name].get(column, [column])[0]])]
        )


@pytest.mark.parametrize("name", ["DR2PapTable1", "GKSPCPapTable1_Final", "GKSPCPapTable2_Final"])
def test_berger_tables(kepler, name):
    path = kepler / f"archive/{name}.txt.gz"
    theirs = pd.read_csv(path, sep="&", comment="\\")
    some = theirs.select_dtypes("number").columns[[0, 2, -1]]
    np.testing.assert_allclose(read(path, Schema("Berger", ()), extra=some), theirs[some], rtol=1e-15)


@pytest.mark.parametrize("run", ["inv", "scr1", "scr2", "scr3"])
def test_drop_lists(kepler, run):
    path = kepler / f"archive/kplr_droplist_{run}.txt"
    assert read_ids(path, tables.EVENT_ID, ID_ALIASES).tolist() == pd.read_csv(path, comment="#")["TCE_ID"].tolist()


def test_lists_without_a_header(kepler):
    recovered = kepler / "archive/DR25-Injected-Recovered-OnTarget-Planet-TCEs-1-1-Prat.txt"
    assert read_ids(recovered, tables.EVENT_ID).tolist() == recovered.read_text().split()
    noisy = kepler / "archive/DR25_DEModel_NoisyTargetList.txt"
    np.testing.assert_array_equal(read_ids(noisy, tables.STAR_ID), np.loadtxt(noisy))
