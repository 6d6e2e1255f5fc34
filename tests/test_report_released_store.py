"""A store that release 0.1.0 wrote opens and is redrawn whole, with the numbers that it had."""

import json
import os
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import clusterrates
from clusterrates.errors import StoreError
from clusterrates.results.estimates import select

RELEASE = "6bbd2ca"
CONFIG = {
    "simulation": {"stars": 25_000},
    "catalogs": {"dr25": {"thresholds": "dr25"}, "hc": {"thresholds": "high_completeness"}},
    "method": {"fit_positions": "centroids", "score_draws": 200},
    "poisson": {"bootstrap": 50},
    "abc": {"score_cuts": [0], "particles": 100, "min_acceptance": 0.1},
    "models": {
        "bins": {"kind": "bins", "period_edges": [50, 400], "radius_edges": [0.75, 0.85, 1.1, 2.5]},
        "capped": {"kind": "power_law", "priors": {"F0": [0, 0.4]}},
    },
    "subsamples": {"hot": {"teff": [5600, 6000]}},
    "habitable_zone": {},
}
# The release's figures are left blank, since drawing them would take longer than all its fits.
RUN = """
import json, sys
from functools import partial
import clusterrates
from clusterrates.report import build
from clusterrates.report.figures.drawing import Drawing

jobs = build.figure_jobs
build.figure_jobs = lambda results: [partial(Drawing, job.args[0], b"", b"", b"", (1, 1)) for job in jobs(results)]
assert clusterrates.__file__.startswith(sys.argv[2])
clusterrates.run(json.loads(sys.argv[1]), out="out", workers=2, quiet=True)
"""


def read_tables(out):
    return {path.stem: pd.read_csv(path) for path in (out / "tables").glob("*.csv")}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The folder that the release wrote."""
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "-C", ROOT, "archive", "--output", folder / "code.tar", RELEASE, "clusterrates", "configs"]
    if not shutil.which("git") or subprocess.run(archive, capture_output=True).returncode:
        pytest.skip(f"the git history with {RELEASE} is not here")
    with tarfile.open(folder / "code.tar") as code:
        code.extractall(folder, filter="data")
    command = [sys.executable, "-c", RUN, json.dumps(CONFIG), str(folder)]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}, check=True)
    return folder / "out"


@pytest.fixture(scope="module")
def redrawn(released):
    out = shutil.copytree(released, released.with_name("redrawn"))
    clusterrates.redraw(out, workers=2, quiet=True)
    return out


def test_every_file_is_written_again_and_no_result_changes(released, redrawn):
    before, after = files_in(released), files_in(redrawn)
    assert {name for name in before if name.startswith(("figures", "tables"))} <= after.keys()
    assert all(after[name].startswith(b"%PDF") for name in before if name.endswith(".pdf"))
    results = [name for name in before if name.startswith("results.zarr") and "/." not in name]
    assert len(results) > 100
    assert [name for name in results if after[name] != before[name]] == []
    assert "An earlier release." in after["report.html"].decode()


def test_every_released_table_and_column_has_its_numbers(released, redrawn):
    old_tables, new_tables = read_tables(released), read_tables(redrawn)
    assert {"binned_rates", "habitable_zone", "paired_differences", "model_comparison"} < old_tables.keys()
    limits = select(new_tables["all_rates"], model="bins", is_upper_limit=True)
    assert 0 < len(limits) < len(select(new_tables["all_rates"], model="bins"))
    for name, old in old_tables.items():
        new = new_tables[name]
        if name == "binned_rates":
            new = select(new, sample="all").reset_index(drop=True)
        elif name in ("separations", "paired_differences"):
            # The release compared upper limits too.
            labels = [label for label in ("method", "reliability", "quantity") if label in old]
            methods = ["poisson", "abc"] if "method" in old else "poisson"
            dropped = pd.MultiIndex.from_frame(select(limits, sample="all", method=methods)[labels])
            old = old[~pd.MultiIndex.from_frame(old[labels]).isin(dropped)].reset_index(drop=True)
        elif name in ("rates", "all_rates"):
            # And it gave their medians.
            blank = [column for column in ("median", "plus", "minus", "lower_68", "lower_95") if column in old]
            old.loc[new["is_upper_limit"], blank] = np.nan
        # No mark is lost. The next test has those that are gained.
        marks = [mark for mark in ("extrapolated", "at_prior_limit") if mark in old]
        assert (new[marks] >= old[marks]).all(axis=None)
        old = old.drop(columns=marks)
        pd.testing.assert_frame_equal(new[list(old)], old, rtol=1e-9, check_dtype=False, obj=name)


def test_its_derived_rates_and_habitable_zone_gain_their_marks(released):
    results = clusterrates.open_results(released)
    capped = results.posterior("dr25", reliability=False, model="capped")
    assert capped.attrs["axes"] == ["period", "radius"]
    assert {name for name in capped if capped[name].attrs["extrapolated"]} == {"zeta_earth", "eta_earth_sag13"}
    assert all(capped[name].attrs["at_prior_limit"] for name in ("F0", "F1", "Gamma_earth"))
    # The simulated stars are no hotter than 6000 K, and the rate is quoted up to 6300 K.
    zone = results.tables["habitable_zone"]
    assert zone["extrapolated"].equals(zone["quantity"].str.startswith("eta_"))


def test_its_subsamples_empty_bins_become_limits(released):
    results = clusterrates.open_results(released)
    bins = select(results.tables["binned_rates"], sample="hot", catalog="dr25", reliability=False, method="poisson")
    hot = results.get("candidates", catalog="dr25").query("5600 <= teff < 6000 and 50 <= period <= 400")
    counts = np.histogram(hot["radius"], CONFIG["models"]["bins"]["radius_edges"])[0]
    assert counts.min() == 0 < counts.max()
    assert bins["candidates"].tolist() == counts.tolist()
    assert bins["is_upper_limit"].tolist() == (counts == 0).tolist()

    # Had the cut been on a column that the store lacks, the draws alone would tell the same.
    record = results.record | {"config": results.record["config"] | {"subsamples": {"hot": {"feh": [0, 1]}}}}
    unknown = clusterrates.Results(record, results.load).posterior("dr25", reliability=False, sample="hot")
    assert [draws.attrs["is_upper_limit"] for draws in unknown.values()] == (counts == 0).tolist()


def test_its_residuals_gain_their_deviates(released):
    residuals = clusterrates.open_results(released).get("residuals", catalog="dr25")
    trials, successes, expected = (
        residuals["counts"].sel(count=["trials", "successes", "expected"]).transpose("count", ...)
    )
    many = (expected > 8) & (trials - expected > 8)
    gaussian = (successes - expected) / np.sqrt(expected * (1 - expected / trials))
    assert many.sum() > 5
    np.testing.assert_allclose(residuals["deviate"].where(many), gaussian.where(many), atol=0.3)
    np.testing.assert_allclose(residuals["period_edges"][:-1] + 25, residuals["period"])


def test_the_papers_values_stand_only_beside_the_papers_domain(released):
    results = clusterrates.open_results(released)
    config = results.record["config"]
    config = config | {"inputs": {"published": {"path": "bryson2020"}}, "models": {"law": {"kind": "power_law"}}}
    for longest, shown in ((400, 1), (300, 0)):
        domain = config["domain"] | {"period": [50, longest]}
        record = results.record | {"config": config | {"domain": domain}, "published": [{"quantity": "F0"}]}
        assert len(clusterrates.Results(record, results.load).published) == shown


def test_a_later_format_is_refused():
    with pytest.raises(StoreError, match="Upgrade"):
        clusterrates.Results({"format": 3}, print)
