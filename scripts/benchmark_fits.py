"""Time FITS files to summed completeness against KeplerPORTs: CPU time on one core, on the paper's 57 x 61 grid.

    python scripts/benchmark_fits.py KEPLERPORTS_CHECKOUT [--stars N]

The stars are copies of the checkout's one real pair of files, 2.5 MB a star, in a temporary folder.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from peers import EXAMPLE_STAR, cpu_seconds, time_keplerports

from clusterrates.arrays import Array
from clusterrates.config.settings import Config
from clusterrates.kepler.mission import dr25
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.kepler.noise_tables import file_names
from clusterrates.simulation.stars import simulate_stars
from clusterrates.transit.star_sum import sum_stars
from clusterrates.vetting.surfaces import COMPLETENESS_FORM

PERIOD = np.linspace(50, 400, 57)  # d
RADIUS = np.linspace(0.75, 2.5, 61)  # Earth radii


def copy_files(checkout: Path, star_ids: list[int], folder: Path) -> None:
    """Give each star a copy of the example's two FITS files, with its own id in the header."""
    folder.mkdir()
    originals = [(checkout / name).read_bytes() for name in file_names(EXAMPLE_STAR)]
    for star_id in star_ids:
        for name, content in zip(file_names(star_id), originals, strict=True):
            relabelled = content.replace(b"KEPLERID=%21d" % EXAMPLE_STAR, b"KEPLERID=%21d" % star_id, 1)
            (folder / name).write_bytes(relabelled)


def summed_grids(stars: pd.DataFrame, data: Path, checkout: Path, cache: str, cases: int) -> Array:
    """All the work: read the files, write the cache, read it back, sum the stars and apply each case's V."""
    config = Config.model_validate({"catalogs": {"dr25": {}}, "noise": {"source": "fits", "cache": cache}})
    star_ids = stars["star_id"].to_numpy()
    noise = prepare_noise(star_ids, config, data, quiet=True)
    if noise.problems:
        raise SystemExit(next(iter(noise.problems.values())))
    mission = dr25(checkout)
    detections = sum_stars(stars, PERIOD, RADIUS, mission, noise.source(star_ids))[0]
    theta = np.outer(np.linspace(1, 0.9, cases), [parameter.start for parameter in COMPLETENESS_FORM.parameters])
    period, mes = np.meshgrid(PERIOD, mission.mes_nodes, indexing="ij")
    vetting = COMPLETENESS_FORM.rate(theta, COMPLETENESS_FORM.points(period.ravel(), mes.ravel()))
    return np.einsum("prm,cpm->cpr", detections, vetting.reshape(cases, *period.shape))


def main() -> None:
    """Print the time for each star, ours and KeplerPORTs'."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of github.com/nasa/KeplerPORTs")
    parser.add_argument("--stars", type=int, default=512)
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    count = arguments.stars
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    theirs = time_keplerports(checkout, PERIOD, RADIUS)
    print(f"KeplerPORTs: {1e3 * theirs:.1f} ms a star for each case")
    stars = simulate_stars(count, np.random.default_rng(1))
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        copy_files(checkout, stars["star_id"].tolist(), data / "fits")
        summed_grids(stars[:4], data, checkout, "warm-up.zarr", 1)  # Imports and compiling, as KeplerPORTs is spared.
        for label, cache, cases in [("from FITS", "a", 1), ("from FITS", "b", 16), ("from the cache", "b", 16)]:
            ours = cpu_seconds(summed_grids, stars, data, checkout, f"{cache}.zarr", cases) / count
            print(f"{cases:2} case(s) {label}: {1e3 * ours:.2f} ms a star, {cases * theirs / ours:,.0f} times as fast")
        size = sum(file.stat().st_size for file in (data / "a.zarr").rglob("*") if file.is_file())
        print(f"Cache: {size / count / 1e3:.0f} kB a star")


if __name__ == "__main__":
    main()
