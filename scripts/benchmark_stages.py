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

from clusterrates.analysis.vetting import fit_vetting, make_case
from clusterrates.arrays import Array
from clusterrates.config.files import load_config
from clusterrates.config.settings import ABC
from clusterrates.inference.abc.fit import fit_abc
from clusterrates.inference.poisson import BATCH, WALKERS, WEIGHTING, fit_poisson, log_likelihood
from clusterrates.inference.problem import Case
from clusterrates.loading.grids import domain_grid
from clusterrates.loading.survey import StarSurvey, Survey
from clusterrates.transit import kernel
from clusterrates.transit.efficiency import FIRST_MES, MES_STEP
from clusterrates.transit.star_sum import add_sums, sum_samples, sum_stars
from clusterrates.vetting.candidates import select_candidates
from clusterrates.workflow.driver import read_inputs
from clusterrates.workflow.star_steps import BLOCK_STARS

CONFIG = Path(__file__).parents[1] / "tests/kepler/published_fits.toml"
rng = np.random.default_rng(1)


def row(stage: str, peer: float, ours: float, note: str) -> None:
    print(f"| {stage} | {peer:,.0f} | {ours:.2f} | {peer / ours:,.0f} | {note} |", flush=True)


def make_cases(survey: Survey, searched: StarSurvey) -> list[Case]:
    """The 16 cases, each with its completeness applied."""
    config, grid, stars = survey.config, domain_grid(survey.config), searched.stars
    period, radius = grid.nodes.values()
    blocks = (slice(first, first + BLOCK_STARS) for first in range(0, len(stars.table), BLOCK_STARS))
    summed = add_sums(
        *(sum_samples(stars.table[b], stars.samples[b], period, radius, searched.efficiency) for b in blocks)
    )
    cases = []
    for (name, catalog), cut in product(searched.catalogs.items(), config.score_cuts):
        vetting = fit_vetting({}, catalog.given[cut], config.method, name, cut, rng)
        candidates = select_candidates(searched.signals, catalog.verdicts["observed"], vetting, cut, config.method)
        cases.append(make_case(candidates, summed, vetting, grid.window))
        cases[-1].completeness()
    return cases


def peak_flops(dtype: type) -> float:
    matrix: Array = np.ones((1500, 1500), dtype)
    return 2 * 1500**3 / min(cpu_seconds(np.matmul, matrix, matrix) for _ in range(3))


def star_kernel_flops(searched: StarSurvey, period: Array, radius: Array) -> float:
    """Counts the two multiply-adds for each MES node that a star reaches, and no padding."""
    with patch.object(kernel, "add_stars") as recorded:
        sum_stars(searched.stars.table[:BLOCK_STARS], period, radius, searched.efficiency)
    arguments = recorded.call_args.args
    mes = arguments[1][:, None] * arguments[2][..., None]
    nodes = np.where(mes > FIRST_MES, np.minimum((mes - FIRST_MES) // MES_STEP + 3, kernel.NODES), 0)
    return 4 * nodes.sum(dtype=float) / cpu_seconds(kernel.add_stars, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that published_fits.toml reads")
    parser.add_argument("--keplerports", type=Path, required=True, help="a checkout of nasa/KeplerPORTs")
    parser.add_argument("--particles", type=int, default=100, help="for both ABC fits; stock pyabc takes minutes")
    options = parser.parse_args()
    survey = read_inputs(load_config(CONFIG), options.data, quiet=True)
    searched, model, settings = survey.searched, survey.models["power_law"], survey.config.poisson
    assert searched
    stars, (period, radius) = len(searched.stars.table), domain_grid(survey.config).nodes.values()
    sum_stars(searched.stars.table[:1], period, radius, searched.efficiency)

    print("| Stage | Peer (CPU s) | Ours (CPU s) | Ratio | Peer's figure from |\n|---|---|---|---|---|")
    start = time.process_time()
    cases = make_cases(survey, searched)
    ours, each = time.process_time() - start, time_keplerports(options.keplerports, period, radius)
    peers = [each * stars * len(cases)]
    row("Completeness, 16 cases", peers[-1], ours, f"{each:.3f} s a star and case, 10 timed")

    start = time.process_time()
    fits = [fit_poisson(model, c, w, False, survey.boxes, settings, rng) for c in cases for w in WEIGHTING.values()]
    ours = time.process_time() - start
    least = min(values.attrs["effective_samples"] for fit in fits for values in fit.values())
    each = float(np.mean([cpu_seconds(plain_emcee_fit, case.problem(), rng) for case in cases[::4]]))
    peers.append(each * 101 * len(cases))
    row(
        f"Poisson, 16 × 101 fits, at least {least:,.0f} effective samples",
        peers[-1],
        ours,
        f"{each:.2f} s a fit, 4 timed",
    )

    proposals = fit_abc(model, cases[0], True, survey.boxes, survey.config.abc, rng).attrs["proposals"]
    start = time.process_time()
    threshold = fit_abc(model, cases[0], True, survey.boxes, ABC(particles=options.particles), rng).attrs["threshold"][
        -1
    ]
    ours, start = time.process_time() - start, time.process_time()
    drawn, reached = stock_abc_fit(cases[0].problem(), stars, options.particles, threshold)
    stock = time.process_time() - start
    row(f"ABC, {options.particles} particles, threshold {threshold:.2f}", stock, ours, f"a whole run, to {reached:.2f}")
    peers.append(8 * proposals * stock / drawn)
    print(f"\n{HEADER}")
    with tempfile.TemporaryDirectory() as out:
        whole = measure("The whole run", "run", CONFIG, "--data", options.data, "--out", out)
    print(
        f"\nThe peers' stages of that run take {sum(peers):,.0f} CPU s, or {sum(peers) / whole:,.0f} times as many.\n"
    )

    problem = cases[0].problem()
    likelihood = log_likelihood(model, problem, np.ones((BATCH, len(problem.planets))))
    vectors = rng.normal((0.45, 0.7, -0.8), 0.05, (BATCH, WALKERS, 3))
    seconds = cpu_seconds(lambda: [likelihood(vectors) for _ in range(1000)]) / 1000
    rates = {
        "Sum over stars (single precision)": (star_kernel_flops(searched, period, radius), peak_flops(np.float32)),
        "Poisson likelihood (double)": (2 * problem.completeness.size * BATCH * WALKERS / seconds, peak_flops(float)),
    }
    print((pd.DataFrame(rates, ["GFLOP/s", "matrix product's GFLOP/s"]).T / 1e9).round(1))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
