"""Nothing that a user has is lost to a second run, and a failing step ends only what needs it."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
import small_runs
import xarray as xr
from small_runs import contents, stamps, write_catalog

import clusterrates
from clusterrates.cli import main
from clusterrates.errors import ClusterratesError, InputError, StoreError
from clusterrates.store.groups import Store

analysis, tables_only = small_runs.analysis, small_runs.tables_only
POSTERIOR = "poisson/first/0/corrected/posterior"
# It fails only where the candidates are weighted by their reliability.
FRAGILE = """
def gate(candidates, completeness, rng):
    return {"F1": [1 / int(candidates["reliability"].min()), 2]}
"""


@pytest.fixture
def copy(analysis, tmp_path):
    """A finished analysis that has been moved, with its config and data."""
    return analysis.copy_to(tmp_path)


@pytest.fixture
def would_continue(copy, capsys):
    """Whether the command would go ahead in the copy's folder. A refusal must name --replace and change nothing."""

    def ask(*arguments, out=copy.out):
        before = contents(out)
        command = ["run", *map(str, arguments), "--out", str(out)]
        if main([*command, "--dry-run"]) == 0:
            return True
        assert main([*command, "--workers", "1"]) == 1
        assert "--replace" in capsys.readouterr().err
        assert contents(out) == before
        return False

    return ask


def as_mapping(copy):
    return tomllib.loads(copy.config.read_text()) | {"estimators": {"gate": f"{copy.data}/gate.py:gate"}}


def test_the_folders_own_config_continues_it_edited_moved_or_named_another_way(
    analysis, copy, would_continue, monkeypatch
):
    copy.edit("poisson.bootstrap = 50", "poisson.bootstrap = 60\nseed = 5")
    write_catalog(copy.data, "second", seed=9)
    assert would_continue(*copy.arguments)
    monkeypatch.chdir(copy.data)
    assert would_continue("config.toml", out=Path("..", copy.out.name))
    # Only the output folder has moved.
    assert would_continue(*analysis.arguments)


def test_another_config_or_none_stops(copy, would_continue):
    other = copy.data / "other.toml"
    other.write_text(copy.config.read_text().replace("catalogs.second", "catalogs.renamed"))
    assert not would_continue(other, "--data", copy.data)
    assert would_continue(other, "--data", copy.data, "--replace")
    before = contents(copy.out)
    with pytest.raises(StoreError, match=r"another config \(.*config\.toml\).*--replace"):
        clusterrates.run(out=copy.out, workers=1)
    assert contents(copy.out) == before


def test_another_seed_or_other_data_stops(copy, would_continue, tmp_path):
    assert not would_continue(*copy.arguments, "--seed", 2)
    assert would_continue(*copy.arguments, "--seed", 1)
    elsewhere = shutil.copytree(copy.data, tmp_path / "elsewhere")
    assert would_continue(copy.config, "--data", elsewhere)
    write_catalog(elsewhere, "first", seed=9)
    assert not would_continue(copy.config, "--data", elsewhere)


def test_a_mapping_continues_only_its_own_settings_unless_it_may_replace(copy, client, tables_only):
    options = {"data": copy.data, "out": copy.out, "client": client, "quiet": True}
    config = as_mapping(copy)
    clusterrates.run(copy.config, **options)
    before = stamps(copy.out)
    clusterrates.run(clusterrates.load_config(config), **options)
    del config["catalogs"]["second"]
    with pytest.raises(StoreError, match="replace=True"):
        clusterrates.run(config, **options)
    assert stamps(copy.out).keys() == before.keys()
    clusterrates.run(config, replace=True, **options)
    assert set(clusterrates.open_results(copy.out).rates["catalog"]) == {"first"}
    assert not (copy.out / "results.zarr/poisson/second").exists()
    assert stamps(copy.out)[POSTERIOR] == before[POSTERIOR]


def test_a_calibration_and_a_run_do_not_replace_each_other(client, tmp_path, monkeypatch):
    # Only the folder's record matters here, so nothing is fitted.
    monkeypatch.setattr("clusterrates.workflow.graph.compute", lambda *_: {})
    monkeypatch.setattr("clusterrates.workflow.driver._report_files", lambda *_: {})
    config = tmp_path / "config.toml"
    config.write_text('simulation.stars = 2000\ncatalogs.dr25.thresholds = "dr25"')
    options = {"out": tmp_path / "out", "client": client, "quiet": True}
    calibration = {"surveys": 3, "pool": 1, "corrected_only": True}
    clusterrates.calibrate(config, **calibration, **options)
    with pytest.raises(StoreError, match=r"results of `calibrate`.*--replace"):
        clusterrates.run(config, **options)
    for change in ({"surveys": 2}, {"corrected_only": False}, {"seed": 2}):
        with pytest.raises(StoreError, match="--replace"):
            clusterrates.calibrate(config, **calibration | change, **options)
    more = clusterrates.calibrate(config, **calibration | {"surveys": 4}, **options)
    assert len(more.outputs("calibration")) == 4
    command = ["calibrate", str(config), "--out", str(options["out"]), "--seed", "2", "--workers", "1", "--quiet"]
    assert (main([*command, "--surveys", "2"]), main([*command, "--surveys", "2", "--replace"])) == (1, 0)
    assert clusterrates.open_results(options["out"]).config.seed == 2


def test_a_store_that_recorded_no_source_is_continued_only_by_the_same_analysis(analysis, copy, would_continue):
    store = Store(copy.out / "results.zarr")
    with store.writing():
        store.save("run", "as in format 1", xr.Dataset(attrs={"record": store.load("run").attrs["record"]}))
    assert would_continue(*analysis.arguments)
    copy.edit("bootstrap = 50", "bootstrap = 60")
    assert not would_continue(*copy.arguments)


def test_steps_whose_record_is_damaged_are_kept_from_another_analysis(copy, would_continue):
    (copy.out / "results.zarr/run/zarr.json").write_text("{")
    assert would_continue(*copy.arguments)
    assert not would_continue(*copy.arguments, "--seed", 2)


def test_a_copy_without_its_hidden_files_is_refused_before_it_is_changed(copy):
    (copy.out / ".clusterrates-files.json").unlink()
    before = contents(copy.out)
    copy.edit("bootstrap = 50", "bootstrap = 60")
    with pytest.raises(StoreError, match="was not written by clusterrates"):
        copy.run(copy.out, workers=1)
    assert contents(copy.out) == before


@pytest.mark.parametrize("by_link", [False, True])
def test_an_input_among_the_outputs_is_not_overwritten(copy, by_link):
    mine = shutil.copy(copy.data / "first.csv", copy.out / "tables/candidates.csv")
    (copy.data / "link.csv").symlink_to(mine)
    copy.edit("first.csv", "link.csv" if by_link else f"../{copy.out.name}/tables/candidates.csv")
    before = contents(copy.out)
    with pytest.raises(StoreError, match=r"candidates\.csv is an input of this run"):
        copy.run(copy.out, workers=1, replace=True)
    assert contents(copy.out) == before


def test_an_input_in_the_store_or_a_file_for_the_folder_is_refused(copy):
    with pytest.raises(StoreError, match="is a file, and a folder is needed"):
        copy.run(copy.config, workers=1)
    shutil.copy(copy.data / "grid.csv", copy.out / "results.zarr" / POSTERIOR)
    copy.edit("grid.csv", f"../{copy.out.name}/results.zarr/{POSTERIOR}/grid.csv")
    with pytest.raises(StoreError, match=r"grid\.csv is an input of this run"):
        copy.run(copy.out, workers=1)


def test_a_failed_rerun_leaves_the_whole_result_and_is_continued(analysis, copy, client, tables_only, capsys):
    working = (copy.data / "gate.py").read_text()
    (copy.data / "gate.py").write_text(FRAGILE)
    write_catalog(copy.data, "first", seed=9)
    before = contents(copy.out)
    with pytest.raises(ClusterratesError, match=r"(?s)2 of .*ZeroDivisionError.*earlier results .* are unchanged"):
        copy.run(copy.out, client=client, quiet=True, replace=True)
    assert before.items() <= contents(copy.out).items()
    old = clusterrates.open_results(analysis.out)
    assert clusterrates.open_results(copy.out).rates.equals(old.rates)
    new = clusterrates.open_results(copy.out, incomplete=True).posterior("first")
    assert not new.equals(old.posterior("first"))
    assert (copy.out / "incomplete/tables/rates.csv").is_file()
    assert main(["status", str(copy.out)]) == 0
    assert "Failed: estimators/gate/first/0/corrected/posterior" in capsys.readouterr().out

    (copy.data / "gate.py").write_text(working)
    copy.run(copy.out, client=client)
    # The estimator's two results on the changed catalog.
    assert "\n2 steps computed" in capsys.readouterr().out
    in_place = xr.open_zarr(copy.out / "results.zarr", group=POSTERIOR, consolidated=False)
    assert in_place["F0"].equals(new["F0"])
    assert not (copy.out / "incomplete").exists()


def test_a_report_that_cannot_be_drawn_leaves_the_finished_results(analysis, copy, client, monkeypatch):
    monkeypatch.setattr("clusterrates.workflow.driver._report_files", lambda *_: 1 / 0)
    copy.edit("0.25", "0.35", "gate.py")
    with pytest.raises(ZeroDivisionError):
        copy.run(copy.out, client=client, quiet=True)
    assert stamps(copy.out) == stamps(analysis.out)


def test_a_failing_step_ends_only_what_needs_it(client, tmp_path, capsys):
    first = small_runs.not_yet_run(tmp_path)
    (first.data / "gate.py").write_text(FRAGILE)
    with pytest.raises(ClusterratesError) as raised:
        first.run(first.out, client=client, quiet=True)
    failed = [f"estimators/gate/{catalog}/0/corrected/posterior" for catalog in ("first", "second")]
    assert all(name in str(raised.value) for name in failed) and "gate.py, line 3" in str(raised.value)
    results = clusterrates.open_results(first.out)
    assert [entry["name"] for entry in results.record["failures"]] == failed
    assert {"kind": "posterior", "method": "gate", "catalog": "first"}.items() <= results.record["failures"][0].items()
    assert not any(name in json.dumps([results.record["outputs"], results.record["keys"]]) for name in failed)
    made = set(zip(results.rates["method"], results.rates["reliability"], strict=True))
    assert made == {("poisson", True), ("poisson", False), ("gate", False)}
    assert (first.out / "report.html").is_file()

    assert main(["run", *map(str, first.arguments), "--out", str(first.out), "--workers", "1", "--quiet"]) == 1
    printed = capsys.readouterr().err
    assert all(name in printed for name in failed) and "Traceback" not in printed

    # A rerun with other failures would lose results that this one has.
    first.edit("1 / int(", "1 / (1 - int(", "gate.py")
    first.edit(".min())", ".min()))", "gate.py")
    with pytest.raises(ClusterratesError, match="are unchanged"):
        first.run(first.out, client=client, quiet=True)
    assert clusterrates.open_results(first.out).record == results.record


def test_a_failure_reaches_the_steps_that_need_it_and_keeps_its_type(copy, client, tables_only, tmp_path):
    driver = os.getpid()

    class Unsampleable(clusterrates.Population):
        parameters = (clusterrates.Parameter("level", low=0, high=1, start=0.01),)

        def density(self, theta, period, radius):
            # It passes the check before the run.
            if os.getpid() != driver:
                raise InputError("only in the fit")
            return theta["level"] + 0 * period * radius

    config = as_mapping(copy) | {"models": {"power_law": "power_law", "mine": Unsampleable}}
    del config["catalogs"]["second"]
    with pytest.raises(InputError, match=r"(?s)models/mine/poisson/first/0/corrected/posterior.*only in the fit"):
        clusterrates.run(config, data=copy.data, out=tmp_path / "new", client=client, quiet=True)
    results = clusterrates.open_results(tmp_path / "new")
    assert {entry["model"] for entry in results.record["failures"]} == {"mine"}
    assert "model_comparison" in {entry["kind"] for entry in results.record["failures"]}
    assert results.posterior("first").equals(clusterrates.open_results(copy.out).posterior("first"))


def test_long_chinese_names_are_stored_apart(copy, client, tables_only):
    names = ["星" * 29 + last for last in "甲乙"]
    copy.edit('estimators.gate = "gate.py:gate"', "\n".join(f'estimators."{name}" = "gate.py:gate"' for name in names))
    results = copy.run(copy.out, client=client, quiet=True)
    assert set(results.rates["method"]) == {"poisson", *names}
    assert len(list((copy.out / "results.zarr/estimators").glob("*/first"))) == 2
