import gzip
import pickle
import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest
from archive_layouts import HOURS, fits_file, for_star
from loopback import go_direct, mirrors, serving

from clusterrates.config.settings import Config
from clusterrates.errors import StoreError
from clusterrates.kepler import noise_cache
from clusterrates.kepler.noise_files import FitsFiles
from clusterrates.kepler.noise_tables import file_names
from clusterrates.workflow.keys import key_of

PERIOD = np.linspace(1, 700, 1400)


@cache
def depth_file(scale):
    return fits_file(0, "ONESIGDEP", [(PERIOD, scale * (100 + PERIOD + hours)) for hours in HOURS])


@cache
def window_file(scale=1):
    return fits_file(0, "WINFUNC", [(PERIOD, scale * (1 - PERIOD / 1000))] * 14)


def files_of(star, scale=None):
    contents = depth_file(scale or star), window_file()
    return {name: for_star(content, star) for name, content in zip(file_names(star), contents, strict=True)}


def put(data, *stars, scale=None):
    (data / "fits").mkdir(parents=True, exist_ok=True)
    for star in stars:
        for name, content in files_of(star, scale).items():
            (data / "fits" / name).write_bytes(content)


def prepare(data, stars, url=None):
    downloads = {"noise": {"download": True}, "downloads": {"mirrors": mirrors(url)}} if url else {}
    return noise_cache.prepare_noise(np.array(stars), Config(catalogs={"dr25": {}}, **downloads), data, quiet=True)


def assert_serves(noise, scales):
    """Each star has the depths of its own file; a scale of NaN stands for a star that is lacking."""
    source = pickle.loads(pickle.dumps(noise.source(np.array(list(scales)))))
    period, duration = (np.tile(row, (len(scales), 1)) for row in ([0.7, 200, 900], [1.5, 4.0, 14.99]))
    depth, window = source(pd.DataFrame({"star_id": list(scales)}), period, duration)
    scale = np.array(list(scales.values()), float)[:, None]
    np.testing.assert_allclose(depth, scale * (100 + period.clip(1, 700) + duration), rtol=1e-3)
    np.testing.assert_allclose(window, 0 * scale + 1 - period.clip(1, 700) / 1000, atol=3e-4)


@pytest.fixture(autouse=True)
def reads(monkeypatch):
    """The stars whose files are asked for, with blocks of two stars."""
    go_direct(monkeypatch)
    monkeypatch.setattr(noise_cache, "BLOCK_STARS", 2)
    stars, read = [], FitsFiles.read
    monkeypatch.setattr(FitsFiles, "read", lambda self, star: stars.append(star) or read(self, star))
    return stars


def test_files_are_read_once_and_the_cache_outlives_them(tmp_path, reads):
    put(tmp_path, 1, 2, 3, 4)
    first = prepare(tmp_path, [4, 1, 3])
    second = prepare(tmp_path, [1, 2, 3])
    assert sorted(reads) == [1, 2, 3, 4]
    assert key_of(first.source([1, 3])) == key_of(second.source([3, 1])) != key_of(second.source([1, 2]))
    shutil.rmtree(tmp_path / "fits")
    last = prepare(tmp_path, [1, 2, 3, 4, 5])
    assert list(last.problems) == [5] and "kplr000000005_dr25_window.fits not found" in last.problems[5]
    assert_serves(last, {4: 4, 5: np.nan, 2: 2, 3: 3, 1: 1})


def test_a_replaced_file_is_read_again_and_changes_the_key(tmp_path):
    put(tmp_path, 1, 2)
    before = prepare(tmp_path, [1, 2])
    put(tmp_path, 2, scale=7)
    after = prepare(tmp_path, [1, 2])
    assert_serves(after, {1: 1, 2: 7})
    index = after.store.load("index")
    assert len(set(index["block"].to_numpy())) == 2
    assert key_of(before.source([1])) == key_of(after.source([1]))
    assert key_of(before.source([1, 2])) != key_of(after.source([1, 2]))


def test_files_may_be_nested_and_gzipped(tmp_path):
    (folder := tmp_path / "fits/000/000000/000000001/tps").mkdir(parents=True)
    for name, content in files_of(1).items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(content))
    assert_serves(prepare(tmp_path, [1]), {1: 1})


def test_without_files_nothing_is_written(tmp_path):
    noise = prepare(tmp_path, [1, 2])
    assert list(noise.problems) == [1, 2] and not list(tmp_path.iterdir())
    assert_serves(noise, {1: np.nan})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-5000], "cut off"),
        (lambda content: content[:3000], "cut off"),
        (lambda _: b"<html>", "not FITS"),
        (lambda content: for_star(content, 9), "KEPLERID 9"),
        (lambda _: for_star(depth_file(1), 2), "not two 32-bit columns, PERIOD and WINFUNC"),
        (lambda _: for_star(window_file(2), 2), "impossible values"),
        (lambda _: for_star(window_file(np.nan), 2), "impossible values"),
        (lambda content: content[:8000] + bytes(800) + content[8800:], "periods out of order"),
    ],
)
def test_a_damaged_file_is_reported_by_star_and_tried_again(tmp_path, spoil, message):
    put(tmp_path, 1, 2)
    path = tmp_path / "fits" / file_names(2)[1]
    path.write_bytes(spoil(path.read_bytes()))
    noise = prepare(tmp_path, [1, 2])
    assert list(noise.problems) == [2] and message in noise.problems[2]
    assert_serves(noise, {1: 1, 2: np.nan})
    put(tmp_path, 2)
    assert_serves(prepare(tmp_path, [1, 2]), {1: 1, 2: 2})


def test_an_unknown_depth_counts_as_in_keplerports(tmp_path):
    put(tmp_path, 1, scale=np.nan)
    depth, _ = prepare(tmp_path, [1]).source([1])(pd.DataFrame({"star_id": [1]}), np.array([[99.0]]), np.array([[5.0]]))
    assert depth[0, 0] == pytest.approx(1e5, rel=2e-4)


def test_a_damaged_block_is_never_used(tmp_path, reads):
    put(tmp_path, 1, 2, 3)
    noise = prepare(tmp_path, [1, 2, 3])
    chunk = noise.store.path / noise.source([1]).blocks[0][0] / "code/c/0/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-1] + b"?")
    with pytest.raises(StoreError, match="damaged"):
        assert_serves(noise, {1: 1})
    reads.clear()
    assert_serves(prepare(tmp_path, [1, 2, 3]), {1: 1, 2: 2, 3: 3})
    assert sorted(reads) == [1, 2] and not chunk.exists()


def test_an_interrupted_run_is_resumed(tmp_path, reads, monkeypatch):
    put(tmp_path, 1, 2, 3)
    read = FitsFiles.read

    def interrupted(self, star):
        if star == 3:
            raise KeyboardInterrupt
        return read(self, star)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FitsFiles, "read", interrupted)
        prepare(tmp_path, [1, 2, 3])
    assert_serves(prepare(tmp_path, [1, 2, 3]), {1: 1, 2: 2, 3: 3})
    assert sorted(reads) == [1, 2, 3]


def test_downloads_are_retried_and_only_the_cache_is_kept(tmp_path):
    put(tmp_path, 1)
    faults = {file_names(2)[0]: ["failed", "truncated"], file_names(3)[1]: ["truncated without length", "web page"]}
    with serving(files_of(2) | files_of(3), faults) as server:
        noise = prepare(tmp_path, [1, 2, 3, 4], server.url)
        assert list(noise.problems) == [4] and "404" in noise.problems[4]
        server.files |= files_of(4)
        server.requests.clear()
        assert_serves(prepare(tmp_path, [1, 2, 3, 4], server.url), {1: 1, 2: 2, 3: 3, 4: 4})
    assert server.requests == dict.fromkeys(file_names(4), 1)
    assert {path.name for path in tmp_path.rglob("*.fits")} == set(file_names(1))
