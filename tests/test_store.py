import errno
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from small_runs import contents

from clusterrates.errors import StoreError
from clusterrates.store import layout, lease
from clusterrates.store.groups import FORMAT_VERSION, Store
from clusterrates.store.runs import Run, Runs
from clusterrates.workflow.outputs import Outputs

DATA = xr.Dataset({"z": ("x", np.arange(1.0, 500)), "a": ((), 2.0)}, attrs={"units": "d"})


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "out" / "results.zarr")
    with store.writing():
        store.save("fits/one", "key", DATA)
        yield store


def test_a_dataset_comes_back_only_under_its_key(store):
    xr.testing.assert_identical(store.load("fits/one", "key"), DATA)
    assert list(store.load("fits/one")) == ["z", "a"]
    assert not store.holds("fits/one", "other")
    with pytest.raises(StoreError, match="stale"):
        store.load("fits/one", "other")


def test_xarray_reads_the_store_and_its_format(store):
    tree = xr.open_datatree(store.path, engine="zarr", consolidated=False)
    assert tree.attrs["clusterrates_format"] == FORMAT_VERSION
    np.testing.assert_array_equal(tree["fits/one"]["z"], DATA["z"])


@pytest.mark.parametrize("file", ["z/c/0", "z/zarr.json", "zarr.json"])
@pytest.mark.parametrize("damage", ["deleted", "truncated", "null", "changed"])
def test_damage_is_noticed_and_saving_repairs_it(store, file, damage):
    path = store.path / "fits/one" / file
    data = path.read_bytes()
    path.unlink()
    changed = data.replace(b'"d"', b'"h"') if file == "zarr.json" else data[:-1] + bytes([data[-1] ^ 1])
    if damage != "deleted":
        path.write_bytes({"truncated": data[: len(data) // 2], "null": b"null", "changed": changed}[damage])
    assert not store.holds("fits/one", "key")
    store.save("fits/one", "key", DATA)
    xr.testing.assert_identical(store.load("fits/one", "key"), DATA)


def test_attempts_at_one_step_may_race_with_each_other_and_with_readers(store):
    def attempt(key):
        store.save("fits/raced", key, DATA)

    def repeat_and_read(key):
        attempt(key)
        return store.holds("fits/raced", key)

    with ThreadPoolExecutor(6) as pool:
        for key in map(str, range(5)):
            list(pool.map(attempt, [key] * 6))
            assert all(pool.map(repeat_and_read, [key] * 6))


def test_a_second_writer_is_refused_and_harms_nothing(store):
    with pytest.raises(StoreError, match="Another run"), Store(store.path).writing():
        pass
    store.save("fits/two", "key", DATA)
    assert store.names() == ["fits/one", "fits/two"]


def test_a_dead_runs_worker_cannot_write(tmp_path):
    first, second = Store(tmp_path / "results.zarr"), Store(tmp_path / "results.zarr")
    with first.writing():
        on_worker = pickle.loads(pickle.dumps(first))
    # As SIGKILL leaves it.
    first.lease.scratch.mkdir(parents=True)
    on_worker.save("fit", "old", DATA)
    with second.writing():
        second.save("fit", "new", DATA)
        with pytest.raises(StoreError, match="no longer holds"):
            on_worker.save("fit", "old", DATA)
        assert second.holds("fit", "new")


@pytest.mark.parametrize("content", [None, b"", b'{"zarr_for', b"[]"])
def test_damaged_root_metadata_is_repaired(tmp_path, content):
    store = Store(tmp_path / "results.zarr")
    with store.writing():
        store.save("fit", "key", DATA)
    whole = (root := store.path / "zarr.json").read_bytes()
    root.unlink()
    if content is not None:
        root.write_bytes(content)
    with store.writing():
        assert root.read_bytes() == whole
        assert store.holds("fit", "key")


def test_other_stores_and_later_formats_are_refused(tmp_path):
    DATA.to_zarr(theirs := tmp_path / "theirs.zarr", consolidated=False)
    with pytest.raises(StoreError, match="not a clusterrates store"), Store(theirs).writing():
        pass
    (theirs / "zarr.json").write_text(json.dumps({"attributes": {"clusterrates_format": FORMAT_VERSION + 1}}))
    with pytest.raises(StoreError, match="Upgrade"):
        Store(theirs).check_ours()


@pytest.mark.parametrize(("below", "message"), [("", "is a file"), ("deeper", "cannot be written")])
def test_a_file_in_place_of_the_folder(tmp_path, below, message):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(StoreError, match=message), Store(tmp_path / "file" / below / "results.zarr").writing():
        pass
    assert (tmp_path / "file").read_text() == "mine"


def test_users_files_in_the_store_survive(store):
    shutil.copytree(store.path / "fits/one", store.path / "fits/backup")
    (store.path / "fits/notes.txt").write_text("beside")
    for text, key in (("first", "key"), ("second", "new")):
        (store.path / "fits/one/z/notes.txt").write_text(text)
        assert store.holds("fits/one", key)
        store.save("fits/one", f"{key}er" if text == "second" else "new", DATA)
    assert store.names() == ["fits/one"]
    store.remove("fits/one")
    assert {path.read_text() for path in store.path.parent.rglob("notes.txt*")} == {"beside", "first", "second"}
    assert (store.path / "fits/backup/z/c/0").exists()


def test_only_our_own_unedited_outputs_are_removed(store):
    outputs, folder = Outputs(store), store.path.parent
    outputs.write("1", dict.fromkeys(["tables/kept.csv", "tables/dropped.csv", "tables/edited.csv"], b"1"))
    for name in ("edited", "mine"):
        (folder / f"tables/{name}.csv").write_text("mine")
    assert not outputs.current("1")
    outputs.write("2", {"tables/kept.csv": b"2"})
    assert outputs.current("2")
    assert {path.stem for path in (folder / "tables").iterdir()} == {"kept", "edited", "mine"}
    with pytest.raises(StoreError, match=r"mine\.csv was not written by"):
        outputs.write("3", {"tables/kept.csv": b"3", "tables/mine.csv": b"3"})
    assert (folder / "tables/kept.csv").read_text() == "2"


def test_a_file_in_place_of_an_output_folder(store):
    (store.path.parent / "tables").write_text("mine")
    with pytest.raises(StoreError, match="tables was not written by"):
        Outputs(store).write("1", {"tables/rates.csv": b"1"})


def test_outputs_are_recognised_without_their_manifest(store):
    outputs, files = Outputs(store), {"tables/rates.csv": b"1"}
    outputs.write("1", files)
    (store.path.parent / ".clusterrates-files.json").write_text("[nul")
    outputs.write("1", files)
    assert outputs.current("1")


def test_a_grid_is_chunked_and_xarray_opens_it_lazily(store):
    values = np.random.default_rng(1).random((60, 60, 200))
    store.save("stars/domain", "key", xr.Dataset({"detections": (("period", "radius", "MES"), values)}))
    lazy = xr.open_zarr(store.path, group="stars/domain", consolidated=False)["detections"]
    assert lazy.data.npartitions > 1
    # A corner is read without the chunks that lie elsewhere, and one that is missing is not taken for zeros.
    max((store.path / "stars/domain/detections/c").glob("*/*/*")).unlink()
    np.testing.assert_array_equal(lazy[:2, :2, :2], values[:2, :2, :2])
    assert np.isnan(lazy[-1, -1, -1])


@pytest.mark.filterwarnings("error")
def test_text_tables_and_packed_inputs_come_back_unchanged(store):
    runs = Runs(store)
    table = pd.DataFrame({"id": ["#1", "星"], "n": [1, 2], "kept": [True, False], "x": [0.1, np.nan]})
    labelled = xr.Dataset({"x": ("sample", [0.123456789, 2])}, {"sample": ["all", "K"], "note": ("sample", ["a", "b"])})
    labelled["x"].encoding = {"dtype": "int16", "scale_factor": 0.1}
    runs.save("table", "key", table)
    runs.save("labelled", "key", labelled)
    pd.testing.assert_frame_equal(runs.load("table", "key"), table, check_dtype=False)
    xr.testing.assert_identical(runs.load("labelled", "key"), labelled)


def test_a_store_of_format_1_opens_and_holding_it_changes_nothing(tmp_path):
    # Written by release 0.1.0, with its empty lock file.
    shutil.unpack_archive(Path(__file__).with_name("format_1_group.zip"), tmp_path)
    store, before = Store(tmp_path / "results.zarr"), contents(tmp_path)
    with store.writing():
        xr.testing.assert_identical(store.load("fits/one", "key"), DATA)
    assert contents(tmp_path) == before
    assert json.loads(before[Path("results.zarr/zarr.json")])["attributes"] == {"clusterrates_format": 1}


def test_a_worker_that_loses_the_store_in_mid_write_adds_nothing(tmp_path, monkeypatch):
    first, second = Store(tmp_path / "results.zarr"), Store(tmp_path / "results.zarr")
    first.lease.scratch.mkdir(parents=True)
    write = layout.write

    def overtaken(*arguments):
        with second.writing():
            write(*arguments)
        write(*arguments)

    monkeypatch.setattr(layout, "write", overtaken)
    with pytest.raises(StoreError, match="no longer holds"):
        first.save("fit", "old", DATA)
    assert second.names() == []


@pytest.fixture
def like_lustre(monkeypatch):
    """A file system with no flock, which also refuses to exchange two names."""

    def no_flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_flock)
    monkeypatch.setattr("filelock._filesystem._exchange._rename_call", lambda: (lambda *_: errno.EINVAL, 0))


def test_without_flock_a_live_holder_is_respected_and_a_killed_one_is_not(tmp_path, like_lustre):
    store = Store(tmp_path / "results.zarr")
    hold = f"""
import pathlib, sys
from clusterrates.store.lease import Lease
with Lease(pathlib.Path({str(store.path)!r})).hold():
    print(flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert store.lease.holders_note() == ""
        with pytest.raises(StoreError, match="Another run"), store.writing():
            pass
        holder.kill()
    assert store.lease.holders_note() is None
    with store.writing():
        store.save("fit", "key", DATA)
    assert [path.name for path in tmp_path.iterdir()] == ["results.zarr"]


@pytest.mark.parametrize("left", ["on another node", "before it had written its name"])
def test_a_silent_holder_is_replaced(tmp_path, like_lustre, monkeypatch, left):
    monkeypatch.setattr(lease, "SILENT_SECONDS", 1.2)
    store, lock = Store(tmp_path / "results.zarr"), tmp_path / ".results.zarr.lease"
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "another-node")
        with store.writing():
            marker = lock.read_text()
    lock.write_text(marker if left == "on another node" else "")
    with store.writing():
        store.save("fit", "key", DATA)
    assert store.holds("fit", "key")


def test_a_kill_at_any_rename_leaves_one_whole_run(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def run_of(version, *names):
        return Run({"keys": dict.fromkeys(names, version) | {"same": "same"}, "outputs": []}, {})

    def compute(runs, run):
        for name, key in run.keys.items():
            if not runs.holds(name, key):
                runs.save(name, key, xr.Dataset(attrs={"version": key}))

    old, new = run_of("old", "a/changed", "b/dropped"), run_of("new", "a/changed", "c/added")
    ready = Runs(Store(tmp_path / "ready/results.zarr"))
    with ready.store.writing():
        compute(ready, old)
        ready.finish(old)
        compute(ready, new)
    rename, seen = Path.rename, []
    for allowed in range(100):
        runs = Runs(Store(shutil.copytree(tmp_path / "ready", tmp_path / str(allowed)) / "results.zarr"))
        renames = []

        def rename_or_die(source, target, renames=renames, allowed=allowed):
            renames.append(source)
            if len(renames) > allowed:
                raise Killed
            return rename(source, target)

        with runs.store.writing(), monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "rename", rename_or_die)
            runs.finish(new)
        seen.append(run := runs.finished())
        assert all(runs.load(name, key).attrs["version"] == key for name, key in run.keys.items())
        assert not {"old", "new"} <= {runs.store.key(name) for name in runs.store.names()}
        with runs.store.writing():
            runs.settle()
        assert runs.store.names() == sorted([*run.keys, "run"])
        if len(renames) <= allowed:
            break
    assert seen[0] == old and seen[1:] == [new] * (len(seen) - 1) and 8 < len(seen) < 100
