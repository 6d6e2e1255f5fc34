"""The Robovetter against the output of NASA's program."""

import gzip

import numpy as np
import pandas as pd
import pytest

from clusterrates.kepler.robovetter import read_metrics, vet, write_verdicts
from clusterrates.kepler.robovetter.scatter import POWER_LAWS
from clusterrates.kepler.thresholds import DR25, NAMED_THRESHOLDS


@pytest.fixture(scope="module")
def inputs(shared):
    return {name: read_metrics(shared / "robovetter" / f"{name}_input.txt") for name in ("sup", "systems")}


def without_scores(text):
    header, *lines = text.splitlines()
    return [header, *(line.split(" ")[:1] + line.split(" ")[2:] for line in lines)]


def scores(text):
    return np.array([float(line.split()[1]) for line in text.splitlines()[1:]])


def output(metrics, thresholds, draws, folder):
    write_verdicts(metrics, vet(metrics, thresholds, draws, seed=1), folder / "out.txt")
    return (folder / "out.txt").read_text()


@pytest.mark.parametrize("catalog", NAMED_THRESHOLDS)
@pytest.mark.parametrize("name", ["sup", "systems"])
def test_flags_and_scores_equal_nasas(shared, inputs, tmp_path, name, catalog):
    ours = output(inputs[name], NAMED_THRESHOLDS[catalog], 10_000, tmp_path)
    theirs = (shared / "robovetter" / f"{name}_expected_{catalog}.txt").read_text()
    assert without_scores(ours) == without_scores(theirs)
    difference = scores(ours) - scores(theirs)
    assert np.abs(difference).max() <= 0.035
    assert abs(difference.mean()) < 0.001


def test_rare_rules_equal_nasas(shared, tmp_path):
    ours = output(read_metrics(shared / "robovetter" / "shuffled_input.txt.gz"), DR25, 0, tmp_path)
    with gzip.open(shared / "robovetter" / "shuffled_flags_dr25.txt.gz", "rt") as theirs:
        assert without_scores(ours) == without_scores(theirs.read())


def test_published_archive_is_read(kepler, inputs):
    published = read_metrics(kepler / "archive" / "kplr_dr25_sup_robovetter_input.tar.gz")
    edited = ["ntrans", "nrealt", "ngoodt", "new_mes"]
    pd.testing.assert_frame_equal(published.drop(columns=edited), inputs["sup"].drop(columns=edited))
    assert not vet(published, DR25, 0, 1).passed.any()


def test_scatter_is_the_kepler_teams(shared):
    table = pd.read_csv(shared / "robovetter" / "metric_scatter.csv", index_col=["metric", "side"])
    assert set(POWER_LAWS) == set(table.index.get_level_values("metric"))
    for metric, laws in POWER_LAWS.items():
        np.testing.assert_allclose(laws, table.loc[metric].loc[["plus", "minus"]], rtol=1e-5)


def test_a_stars_verdicts_ignore_row_order_and_other_stars(inputs):
    metrics = inputs["systems"]
    whole = vet(metrics, DR25, 4000, seed=7)
    part = metrics[metrics.star_id % 3 == 0].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(vet(part, DR25, 4000, seed=7), whole.loc[part.index], check_exact=True)
    assert (vet(metrics, DR25, 4000, seed=8).score != whole.score).mean() > 0.1
