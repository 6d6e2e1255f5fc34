import gzip
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT
from loopback import Busy, go_direct, mirrors, no_network, serving

from clusterrates.config.settings import Config, Downloads
from clusterrates.errors import InputError
from clusterrates.kepler import addresses
from clusterrates.kepler.downloads import fetch_inputs, input_paths
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.kepler.noise_tables import file_names

KOIS, FPP = "dr25_kois_archive.txt", "q1_q17_dr25_koifpp.txt"
FILES = {KOIS: b"kepid,koi_period\n" + b"1,2.5\n" * 50, FPP: b"kepoi_name,fpp_prob\n" + b"K1,0.5\n" * 50}


@pytest.fixture(autouse=True)
def _direct(monkeypatch):
    go_direct(monkeypatch)


def config(url, inputs=None, **downloads):
    return Config(
        catalogs={"dr25": {}},
        inputs=inputs or {"planets": KOIS, "fpp": f"sub/{FPP}", "published": "bryson2020"},
        downloads={"enabled": True, "mirrors": mirrors(url)} | downloads,
    )


def kept(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_are_fetched_once_after_their_size_is_stated(tmp_path, capsys):
    with serving(FILES) as server:
        fetch_inputs(config(server.url, enabled=False), tmp_path)
        assert not server.requests
        fetch_inputs(config(server.url), tmp_path)
        fetch_inputs(config(server.url), tmp_path)
    assert kept(tmp_path) == FILES and (tmp_path / "sub" / FPP).exists()
    assert server.requests == {KOIS: 1, FPP: 1}
    assert server.paths[FPP].startswith("/github/stevepur/DR25-occurrence-tutorial/5eda15c")
    assert capsys.readouterr().err.startswith("Downloading 2 file(s), about 1.3 MB")


@pytest.mark.parametrize(
    ("fault", "message"),
    [("failed", "503"), ("truncated", "cut off"), ("truncated without length", "cut off"), ("web page", "web page")],
)
def test_a_bad_response_is_tried_again_and_never_kept(tmp_path, fault, message):
    with serving(FILES, {KOIS: [fault] * 5}) as server:
        with pytest.raises(InputError, match=f"(?s)1 input file.*{KOIS}.*{message}"):
            fetch_inputs(config(server.url), tmp_path, quiet=True)
        assert kept(tmp_path) == {FPP: FILES[FPP]}
        fetch_inputs(config(server.url), tmp_path, quiet=True)
    assert kept(tmp_path) == FILES


def test_retry_after_is_honoured_between_tries_and_between_files(tmp_path):
    with serving(FILES, {KOIS: [Busy(429, 1), Busy(503), Busy(503, 1)]}) as server:
        with pytest.raises(InputError, match=f"(?s)1 input file.*{KOIS}.*503"):
            fetch_inputs(config(server.url), tmp_path, quiet=True)
        assert server.requests == {KOIS: 3, FPP: 1}
        assert server.too_early == 0


@pytest.mark.parametrize("wait", [3600, "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_server_that_asks_for_too_long_a_wait_is_asked_no_more(tmp_path, wait):
    with serving(FILES, {KOIS: [Busy(429, wait)]}) as server:
        with pytest.raises(InputError, match=f"(?s)2 input file.*429 with Retry-After: {wait}.*limit of 60 s"):
            fetch_inputs(config(server.url), tmp_path, quiet=True)
        assert server.requests == {KOIS: 1}


def test_a_garbled_retry_after_is_passed_over(tmp_path):
    with serving(FILES, {KOIS: [Busy(429, "soon")]}) as server:
        fetch_inputs(config(server.url), tmp_path, quiet=True)
    assert kept(tmp_path) == FILES


def download_noise(url, stars, data):
    noise = {"source": "fits", "download": True, "if_missing": "cdpp"}
    settings = Config(catalogs={"dr25": {}}, noise=noise, downloads={"mirrors": mirrors(url)})
    return prepare_noise(list(stars), settings, data, quiet=True)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Busy(429), "429 Too Many Requests"),
        (Busy(429, 3600), "Retry-After: 3600"),
        (Busy(500), "500"),
        (Busy(403), "403"),
        ("web page", "web page"),
        ("plain message", "error message"),
        ("truncated", "cut off"),
    ],
)
def test_fits_downloads_stop_when_the_server_keeps_failing(tmp_path, fault, cause):
    stars = range(1, 301)
    files = {name: b"SIMPLE  = T" for star in stars for name in file_names(star)}
    with serving(files, {name: [fault] * 3 for name in files}) as server:
        with pytest.raises(InputError, match=f"FITS downloads stopped.*{cause}"):
            download_noise(server.url, stars, tmp_path)
        assert len(server.requests) <= 20


def test_fits_downloads_stop_without_a_network(tmp_path):
    with no_network() as url, pytest.raises(InputError, match=r"FITS downloads stopped.*did not answer"):
        download_noise(url, range(1, 101), tmp_path)


def test_files_that_the_archive_lacks_or_holds_damaged_do_not_stop_the_others(tmp_path):
    with serving({file_names(star)[0]: b"SIMPLE  = T" for star in range(1, 21)}) as server:
        problems = download_noise(server.url, range(1, 41), tmp_path).problems
    assert all("cut off" in problems[star] for star in range(1, 21))
    assert all("404" in problems[star] for star in range(21, 41))


def test_an_archive_that_the_server_holds_cut_off_is_not_kept(tmp_path):
    name = "GKSPCPapTable1_Final.txt.gz"
    with serving({name: gzip.compress(FILES[KOIS])}, {name: ["short"] * 3}) as server:
        with pytest.raises(InputError, match="damaged or cut off"):
            fetch_inputs(config(server.url, {"stars": name}), tmp_path, quiet=True)
        assert not kept(tmp_path)


def test_a_file_that_is_not_there_is_asked_for_once(tmp_path):
    with serving({FPP: FILES[FPP]}) as server, pytest.raises(InputError, match="404"):
        fetch_inputs(config(server.url), tmp_path, quiet=True)
    assert server.requests[KOIS] == 1


def test_without_a_network_every_missing_file_and_its_place_is_named(tmp_path):
    with no_network() as url, pytest.raises(InputError, match="did not answer") as caught:
        fetch_inputs(config(url), tmp_path, quiet=True)
    assert str(tmp_path / KOIS) in str(caught.value) and str(tmp_path / "sub" / FPP) in str(caught.value)
    assert not kept(tmp_path)


def test_an_address_can_be_a_local_file_or_another_url(tmp_path):
    (tmp_path / "mine.csv").write_bytes(FILES[KOIS])
    with serving({"other.txt": FILES[FPP]}) as server:
        overrides = {KOIS: "../mine.csv", FPP: f"{server.url}/other.txt"}
        fetch_inputs(config(server.url, addresses=overrides), tmp_path / "data", quiet=True)
    assert kept(tmp_path / "data") == FILES


def test_published_files_pass_their_checksums_and_changed_ones_fail(kepler, tmp_path, monkeypatch):
    archive = kepler / "archive"
    files = {path.name: path.read_bytes() for path in archive.iterdir() if path.name in addresses.KNOWN}
    files["DR2PapTable1.txt"] = gzip.decompress((archive / "DR2PapTable1.txt.gz").read_bytes())
    assert len(files) == 14
    assert all(len(content) == addresses.KNOWN[name].size for name, content in files.items())
    events = {str(number): {"kind": "scrambled", "table": name} for number, name in enumerate(files)}
    everything = Config(catalogs={"dr25": {}}, events=events, downloads={"enabled": True})
    with serving(files | {FPP: files[FPP].replace(b"9.748", b"9.749")}) as server:
        moved = {name: replace(known, location=f"{server.url}/{name}") for name, known in addresses.KNOWN.items()}
        monkeypatch.setattr(addresses, "KNOWN", moved)
        with pytest.raises(InputError, match=f"(?s)1 input file.*{FPP}.*checksum"):
            fetch_inputs(everything, tmp_path, quiet=True)
    assert kept(tmp_path).keys() == files.keys() - {FPP}


def test_every_input_of_the_kepler_config_has_a_frozen_address():
    kepler = Config(**tomllib.loads((ROOT / "configs/kepler-dr25.toml").read_text()))
    names = {Path(path).name for path in input_paths(kepler)} - {"bryson2020"}
    assert len(names) == 28
    assert all(addresses.address_of(name, Downloads()).checksum for name in names)


def test_fits_files_are_in_the_archives_folders():
    address = addresses.address_of("kplr003429335_dr25_window.fits", Downloads())
    assert address.location.endswith("/data/KeplerData/003/003429/003429335/tps/kplr003429335_dr25_window.fits")


def test_with_nothing_missing_requests_is_not_imported(tmp_path):
    (tmp_path / KOIS).write_bytes(FILES[KOIS])
    code = (
        "import sys, pathlib; from clusterrates.config.settings import Config;"
        "from clusterrates.kepler import downloads;"
        "downloads.fetch_inputs(Config.model_validate_json(sys.argv[1]), pathlib.Path(sys.argv[2]));"
        "sys.exit('requests' in sys.modules)"
    )
    with no_network() as url:
        settings = config(url, {"planets": KOIS}).model_dump_json(exclude_unset=True)
        assert subprocess.run([sys.executable, "-c", code, settings, tmp_path]).returncode == 0
