import shutil

import pytest
import small_runs
from small_runs import stamps, tables, write_catalog

import clusterrates
from clusterrates.cli import main
from clusterrates.workflow.driver import describe, plan_run
from clusterrates.workflow.local import LocalWorkers

analysis, tables_only = small_runs.analysis, small_runs.tables_only

SIMULATED = {
    "simulation": {"stars": 25_000},
    "catalogs": {"dr25": {"thresholds": "dr25"}},
    "method": {"fit_positions": "centroids", "score_draws": 100},
    "abc": {"score_cuts": [0], "particles": 100, "min_acceptance": 0.1},
}


def rewritten(before, out):
    return {name for name, stamp in stamps(out).items() if before.get(name) != stamp}


def test_a_rerun_starts_no_workers_and_writes_nothing(analysis, monkeypatch, capsys):
    def files():
        return {path: path.stat().st_mtime_ns for path in analysis.out.glob("[!.]*/**/*") if path.is_file()}

    for method in ("warm_up", "start"):
        monkeypatch.setattr(LocalWorkers, method, lambda _: pytest.fail("workers were started"))
    before = files()
    analysis.run(analysis.out)
    assert "\n0 steps computed" in capsys.readouterr().out
    assert files() == before


def test_a_changed_catalog_recomputes_only_what_depends_on_it(analysis, client, tables_only, tmp_path, capsys):
    copy = analysis.copy_to(tmp_path)
    before = stamps(copy.out)
    write_catalog(copy.data, "second", seed=7)
    expected = {name for name in before if "/second/" in name or name.startswith("paired_differences")}
    assert main(["run", *map(str, copy.arguments), "--out", str(copy.out), "--dry-run"]) == 0
    assert f"{len(expected)} steps would be computed" in capsys.readouterr().out
    assert stamps(copy.out) == before
    copy.run(copy.out, client=client, quiet=True)
    assert rewritten(before, copy.out) == expected | {"run"}
    old, new = (clusterrates.open_results(out) for out in (analysis.out, copy.out))
    assert new.posterior("first").equals(old.posterior("first"))
    assert not new.posterior("second").equals(old.posterior("second"))


def test_changed_thresholds_leave_the_stars_and_other_catalogs_alone():
    def keys(thresholds):
        config = SIMULATED | {"catalogs": SIMULATED["catalogs"] | {"mine": {"thresholds": thresholds}}}
        run, _ = describe(plan_run(clusterrates.load_config(config), ".", quiet=True), {})
        return run.keys

    before, after = keys("high_reliability"), keys("high_completeness")
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {name for name in before if "/mine/" in name or name.startswith("paired_differences")}
    assert {"stars/domain", "poisson/dr25/0/corrected/posterior"} <= before.keys() - changed


def test_damaged_results_are_computed_again(analysis, client, tmp_path, capsys):
    out = analysis.copy_to(tmp_path).out
    store, before = out / "results.zarr", stamps(out)
    damaged = {"poisson/first/0/corrected/posterior", "cases/second/0/candidates", "run"}
    chunk = store / "poisson/first/0/corrected/posterior/F0/c/0/0"
    chunk.write_bytes(chunk.read_bytes()[:100])
    (store / "cases/second/0/candidates/period/c/0").unlink()
    shutil.rmtree(out / "tables")
    assert main(["status", str(out)]) == 0
    assert f"{len(before) - 3} of {len(before) - 1} steps are done" in capsys.readouterr().out
    with pytest.raises(clusterrates.ClusterratesError, match="damaged"):
        clusterrates.open_results(out).posterior("first")
    for metadata in (store / "zarr.json", store / "run/zarr.json"):
        metadata.write_text('{"zarr')
    analysis.run(out, client=client, quiet=True)
    assert rewritten(before, out) == damaged
    assert tables(out) == tables(analysis.out)


def test_one_worker_and_two_give_the_same_tables(client, tables_only, tmp_path):
    clusterrates.run(SIMULATED, out=tmp_path / "one", workers=1, quiet=True)
    clusterrates.run(SIMULATED, out=tmp_path / "two", client=client, quiet=True)
    assert "abc," in tables(tmp_path / "one")["rates.csv"]
    assert tables(tmp_path / "one") == tables(tmp_path / "two")


def test_status_of_a_finished_run_and_of_none(analysis, tmp_path, capsys):
    assert main(["status", str(analysis.out)]) == 0
    assert "is finished" in capsys.readouterr().out
    assert main(["status", str(tmp_path)]) == 1
    assert "Give the folder" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
