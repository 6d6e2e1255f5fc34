"""One simulated survey of whole systems, timed beside EPOS's.

python scripts/benchmark_systems.py --data ../shared/kepler --epos PYTHON
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import clusterrates as cr
from clusterrates.inference.setup import make_setup
from clusterrates.inference.stages import fit_steps
from clusterrates.inference.systems.forward import Observer
from clusterrates.inference.systems.statistics import bin_edges, histograms
from clusterrates.inference.systems.steps import prepare
from clusterrates.populations.clustered import ClusteredSystems
from clusterrates.steps import evaluate

CONFIG = Path(__file__).parents[1] / "tests/kepler/systems.toml"
# Near the posterior's medians. EPOS's example has systems on 40% of the stars.
THETA = {
    **{"host_share": 0.58, "inclination": 1.1, "hot_share": 0.27, "hot_inclination": 45.0, "eccentricity": 0.02},
    **{"period_clustering": 0.8, "radius_clustering": 0.7, "period_gap": 0.85, "spacing": 7.0, "rate_scale": 1.0},
}
REPEATS = 300


def seconds_a_star(data: Path) -> float:
    """The median CPU time to draw, detect and count one catalog, over the number of stars."""
    survey = cr.load_survey(CONFIG, data)
    setup = make_setup(ClusteredSystems(survey.domain), survey.settings, survey.coverage, "abc", True)
    assert setup.shape and survey.stars is not None
    tabulation = survey.tabulate(setup.grid)
    tabulated, shape = evaluate([tabulation, fit_steps(tabulation, setup.shape, "shape", 1)])
    rng = np.random.default_rng(1)
    observer, edges = Observer(tabulated, prepare(tabulated, shape, setup, rng).model), bin_edges(survey.domain)
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        catalog = observer.catalog(THETA, rng)
        assert catalog
        histograms(catalog, edges)
        times.append(time.process_time() - start)
    print(f"Ours: {1e3 * np.median(times):.1f} ms for {len(survey.stars):,} stars.")
    return float(np.median(times)) / len(survey.stars)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that tests/kepler/systems.toml reads")
    parser.add_argument("--epos", type=Path, required=True, help="a Python that can import EPOS")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        ours = seconds_a_star(options.data)
        command = [options.epos.absolute(), Path(__file__).with_name("epos_systems.py").absolute()]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        theirs = json.loads(Path(scratch, "epos.json").read_text())
    print(f"EPOS: {1e3 * theirs['seconds']:.0f} ms for {theirs['stars']:,} stars.")
    print(f"Ratio, a star: {theirs['seconds'] / theirs['stars'] / ours:.1f}")


if __name__ == "__main__":
    main()
