"""Completeness, the Poisson fits and ABC against their peers, side by side, in CPU seconds on one core.

python scripts/benchmark_stages.py --data ../shared/kepler --keplerports PATH/TO/KeplerPORTs
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from benchmark_commands import HEADER, measure
from peers import cpu_seconds, plain_emcee_fit, stock_abc_fit, time_keplerports
from threadpoolctl import threadpool_limits

import clusterrates
from clusterrates.arrays import Array
from clusterrates.completeness.grid import Grid
from clusterrates.inference.likelihood import log_likelihood
from clusterrates.inference.observations import observe
from clusterrates.inference.poisson import WALKERS
from clusterrates.inference.resampling import RESAMPLES_A_BATCH
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.loading.searched import Searched
from clusterrates.loading.surveys import SurveySteps
from clusterrates.steps import evaluate
from clusterrates.survey.survey import Survey
from clusterrates.transit import kernel, star_sum
from clusterrates.transit.completeness import BLOCK_STARS

CONFIG = Path(__file__).parents[1] / "tests/kepler/published_fits.toml"
rng = np.random.default_rng(1)


def row(stage: str, peer: float, ours: float, note: str) -> None:
    print(f"| {stage} | {peer:,.0f} | {ours:.2f} | {peer / ours:,.0f} | {note} |", flush=True)


def make_cases(steps: SurveySteps, grid: Grid) -> list[Survey]:
    """The 16 cases, each with its completeness applied."""
    config, main = steps.inputs.config, steps.inputs.questions[0]
    cases = evaluate([steps.survey(name, cut, main, grid) for name, cut in product(config.catalogs, config.score_cuts)])
    for case in cases:
        case.settings = config.fit_settings
        case.summed_completeness()
    return cases


def peak_flops(dtype: type) -> float:
    matrix: Array = np.ones((1500, 1500), dtype)
    return 2 * 1500**3 / min(cpu_seconds(np.matmul, matrix, matrix) for _ in range(3))


def star_kernel_flops(searched: Searched, period: Array, radius: Array) -> float:
    """Counts the two multiply-adds for each MES node that a star reaches, and no padding."""
    mission = searched.completeness.mission
    mes_grid = mission.efficiency.mes_grid
    with patch.object(kernel, "star_kernel") as recorded:
        star_sum.sum_stars(searched.stars.table[:BLOCK_STARS], period, radius, mission)
    arguments = recorded.return_value.call_args.args
    mes = arguments[1][:, None] * arguments[2]
    reached = np.minimum((mes - mes_grid.first) // mes_grid.step + 3, len(mes_grid.nodes))
    operations = 4 * np.where(mes > mes_grid.first, reached, 0).sum(dtype=float)
    return operations / cpu_seconds(kernel.star_kernel(mes_grid, orbits=1), *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that published_fits.toml reads")
    parser.add_argument("--keplerports", type=Path, required=True, help="a checkout of nasa/KeplerPORTs")
    parser.add_argument("--particles", type=int, default=100, help="for both ABC fits; stock pyabc takes minutes")
    options = parser.parse_args()
    steps = SurveySteps(read_inputs(clusterrates.load_config(CONFIG), options.data, quiet=True))
    searched = steps.searched
    setup = steps.setup(steps.inputs.questions[0], "poisson", True)
    stars = len(searched.stars.table)
    period, radius = setup.grid.nodes.values()
    star_sum.sum_stars(searched.stars.table[:1], period, radius, searched.completeness.mission)

    print("| Stage | Peer (CPU s) | Ours (CPU s) | Ratio | Peer's figure from |\n|---|---|---|---|---|")
    start = time.process_time()
    cases = make_cases(steps, setup.grid)
    ours, each = time.process_time() - start, time_keplerports(options.keplerports, period, radius)
    peers = [each * stars * len(cases)]
    row("Completeness, 16 cases", peers[-1], ours, f"{each:.3f} s a star and case, 10 timed")

    start = time.process_time()
    fits = [
        clusterrates.fit(case, reliability=corrected, quiet=True).posterior
        for case in cases
        for corrected in (False, True)
    ]
    ours = time.process_time() - start
    least = min(values.attrs["effective_samples"] for fit in fits for values in fit.values())
    each = float(np.mean([cpu_seconds(plain_emcee_fit, observe(case, setup), rng) for case in cases[::4]]))
    peers.append(each * 101 * len(cases))
    row(
        f"Poisson, 16 × 101 fits, at least {least:,.0f} effective samples",
        peers[-1],
        ours,
        f"{each:.2f} s a fit, 4 timed",
    )

    proposals = clusterrates.fit(cases[0], method="abc").posterior.attrs["proposals"]
    start = time.process_time()
    small = clusterrates.fit(cases[0], method="abc", abc={"particles": options.particles})
    threshold = small.posterior.attrs["threshold"][-1]
    ours, start = time.process_time() - start, time.process_time()
    drawn, reached = stock_abc_fit(observe(cases[0], setup), stars, options.particles, threshold)
    stock = time.process_time() - start
    row(f"ABC, {options.particles} particles, threshold {threshold:.2f}", stock, ours, f"a whole run, to {reached:.2f}")
    peers.append(8 * proposals * stock / drawn)
    print(f"\n{HEADER}")
    with tempfile.TemporaryDirectory() as out:
        whole = measure("The whole run", "run", CONFIG, "--data", options.data, "--out", out)
    print(
        f"\nThe peers' stages of that run take {sum(peers):,.0f} CPU s, or {sum(peers) / whole:,.0f} times as many.\n"
    )

    problem = observe(cases[0], setup)
    likelihood = log_likelihood(setup.model, problem, np.ones((RESAMPLES_A_BATCH, len(problem.candidates))))
    vectors = rng.normal((0.45, 0.7, -0.8), 0.05, (RESAMPLES_A_BATCH, WALKERS, 3))
    seconds = cpu_seconds(lambda: [likelihood(vectors) for _ in range(1000)]) / 1000
    rates = {
        "Sum over stars (single precision)": (star_kernel_flops(searched, period, radius), peak_flops(np.float32)),
        "Poisson likelihood (double)": (
            2 * problem.completeness.size * RESAMPLES_A_BATCH * WALKERS / seconds,
            peak_flops(float),
        ),
    }
    print((pd.DataFrame(rates, ["GFLOP/s", "matrix product's GFLOP/s"]).T / 1e9).round(1))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
