"""bryson2020.toml at its first score cut, from a loopback archive of simulated data to the paper's tables."""

import json

import numpy as np
import pandas as pd
from conftest import ROOT, blank_figures
from loopback import go_direct, mirrors, serving
from simulated_archive import TRUE_F0, simulated_archive

import clusterrates
from clusterrates.kepler.robovetter import vet
from clusterrates.kepler.thresholds import NAMED_THRESHOLDS


def test_the_papers_config_runs_from_the_archive(tmp_path, monkeypatch):
    go_direct(monkeypatch)
    files, stars, observed = simulated_archive(1500, np.random.default_rng(1))
    first = stars["star_id"][0]
    faults = {
        "dr25_stellar_archive.txt.zip": ["failed"],
        "kplr_dr25_inj1_tces.txt": ["truncated"],
        "q1_q17_dr25_koifpp.txt": ["web page"],
        f"kplr{first:09d}_dr25_window.fits": ["failed"],
        f"kplr{first:09d}_dr25_onesigdepth.fits": ["truncated"],
    }
    expected_requests = dict.fromkeys(files, 1) | dict.fromkeys(faults, 2)
    with serving(files, faults) as server, blank_figures():
        (config := tmp_path / "loopback.toml").write_text(
            f"extends = {json.dumps(str(ROOT / 'configs/bryson2020.toml'))}\n"
            "score_cuts = [0]\n[abc]\nparticles = 200\nmin_acceptance = 0.02\n[noise]\ndownload = true\n"
            "[downloads.mirrors]\n" + "".join(f'"{old}" = "{new}"\n' for old, new in mirrors(server.url).items())
        )
        clusterrates.run(config, out=tmp_path / "out", data=tmp_path / "data", quiet=True)

    # Only the selected stars' FITS files are asked for, each once, and none is kept.
    assert server.requests == expected_requests
    kept = [path for path in (tmp_path / "data").rglob("*") if path.name in files]
    assert len(kept) == 28 and all(path.read_bytes() == files[path.name] for path in kept)

    counts = pd.read_csv(tmp_path / "out/tables/candidate_counts.csv").set_index(["catalog", "score_cut"])
    on_sample = observed["star_id"].isin(stars["star_id"])
    assert len(counts) == 4
    for catalog, thresholds in NAMED_THRESHOLDS.items():
        assert counts.loc[(catalog, 0), "total"] == (vet(observed, thresholds, 0, 1)["passed"] & on_sample).sum()

    rates = pd.read_csv(tmp_path / "out/tables/rates.csv").query("quantity == 'F0' and reliability")
    assert rates["method"].value_counts().to_dict() == {"poisson": 4, "abc": 4}
    uncut = rates[rates["score_cut"] == 0]
    assert (uncut["median"] - 3 * uncut["minus"] < TRUE_F0).all() and (
        uncut["median"] + 3 * uncut["plus"] > TRUE_F0
    ).all()
    assert (uncut["plus"] < uncut["median"] / 2).all()

    noise = pd.read_csv(tmp_path / "out/tables/star_noise.csv")
    assert noise["star_id"].tolist() == stars["star_id"].tolist() and set(noise["source"]) == {"fits"}
