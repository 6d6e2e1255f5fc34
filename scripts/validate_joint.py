"""Bias and coverage of joint fits of two made-up radial-velocity surveys, with completeness from injections.

python scripts/validate_joint.py --seeds 100

The surveys come from tests/made_up.py, which uses none of the product's code. Each seed has new stars, planets and
injections. Those are few, so that their sampling error matters, and unevenly shared among the stars.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import clusterrates as cr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
made_up = import_module("made_up")


def fit_one(seed: int) -> list[dict[str, object]]:
    """Where the truth lies in each parameter's posterior."""
    surveys = []
    for number, (count, noise, each, design) in enumerate([(200, 2, 10, "unequal"), (700, 15, 2, "even")]):
        own_seed = 2 * seed + number
        stars = made_up.stars(count, own_seed, noise, prefix=f"survey {number} star ")
        injections = made_up.injections(stars, own_seed, each, design)
        surveys.append(cr.Survey(made_up.planets(stars, own_seed), injections=injections, stars=stars))
    with threadpool_limits(1):
        fit = cr.fit(surveys, domain=made_up.DOMAIN, seed=seed)
    p_value = fit.agreement().p_value
    rows = []
    for name, truth in made_up.TRUTH.items():
        draws = fit.posterior[name].to_numpy()
        place = {"rank": (draws < truth).mean(), "sigmas": (np.median(draws) - truth) / draws.std()}
        rows.append({"quantity": name, "p_value": p_value, **place})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many pairs of surveys to simulate")
    with ProcessPoolExecutor() as pool:
        rows = pd.DataFrame([row for own in pool.map(fit_one, range(parser.parse_args().seeds)) for row in own])
    rows["coverage_68"] = rows["rank"].between(0.16, 0.84)
    rows["coverage_95"] = rows["rank"].between(0.025, 0.975)
    print(rows.groupby("quantity")[["sigmas", "coverage_68", "coverage_95"]].mean().round(2))
    print(f"The agreement's p-value is under 0.05 in {(rows['p_value'] < 0.05).mean():.0%} of the pairs.")


if __name__ == "__main__":
    main()
