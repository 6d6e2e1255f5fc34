"""Coverage of the map, the valley and stellar trends, and how often the check rejects a model, on simulated surveys.

python scripts/validate_demographics.py --seeds 100

The surveys come from tests/populations_known.py, which uses none of the product's code. Each has its own truth, stars,
false alarms and errors in radius.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import clusterrates as cr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
known = import_module("populations_known")

STARS = 3000
BOXES = {
    "the domain": known.DOMAIN,
    "1.5 to 10 d, 1 to 1.8 R⊕": {"period": (1.5, 10), "radius": (1, 1.8)},
    "10 to 100 d, 1 to 1.8 R⊕": {"period": (10, 100), "radius": (1, 1.8)},
    "10 to 50 d, 2 to 3 R⊕": {"period": (10, 50), "radius": (2, 3)},
}
Rows = list[dict[str, Any]]


def fitted(survey: cr.Survey, model: Any, seed: int) -> cr.Fit:
    """The fit with every correction."""
    return cr.fit(survey, model, domain=known.DOMAIN, seed=seed, quiet=True, poisson={"radius_errors": "stellar"})


def surveyed(per_log: Any, rng: np.random.Generator, **slopes: float) -> cr.Survey:
    """A survey of new stars."""
    stars = known.stars(STARS, rng)
    return cr.Survey(known.candidates(stars, per_log, rng, **slopes), known.grids(stars), stars)


def covers(name: str, draws: Any, truth: float) -> dict[str, Any]:
    """Where the truth lies among the draws."""
    low, median, high = np.quantile(draws, [0.16, 0.5, 0.84])
    return {"what": name, "share": low <= truth <= high, "bias": 2 * (median - truth) / (high - low)}


def rejects(name: str, fit: cr.Fit) -> dict[str, Any]:
    """Whether the check fails."""
    return {"what": f"check rejects: {name}", "share": not fit.check().passed}


def a_valley(seed: int) -> tuple[Any, cr.Survey]:
    """A population with a valley, and a survey of it."""
    rng = np.random.default_rng([seed, 1])
    per_log = known.two_peaks(rng.uniform(1.7, 1.9), rng.uniform(-0.13, 0), rng.uniform(0.13, 0.16))
    return per_log, surveyed(per_log, rng)


def of_the_map(seed: int) -> Rows:
    """Rates in boxes."""
    per_log, survey = a_valley(seed)
    fit = fitted(survey, "map", seed)
    rows = [covers(f"map: {name}", fit.rate(**box), known.rate_in(per_log, **box)) for name, box in BOXES.items()]
    return [*rows, rejects("the map", fit)]


def of_the_valley(seed: int) -> Rows:
    """Its radius and slope."""
    per_log, survey = a_valley(seed)
    fit = fitted(survey, "sloped_valley", seed)
    truths = dict(zip(("valley_radius", "valley_slope"), known.valley_of(per_log), strict=True))
    return [covers(name, fit.posterior[name], truth) for name, truth in truths.items()]


def of_the_trends(seed: int) -> Rows:
    """Two slopes at once, and the rate for the Sun."""
    rng = np.random.default_rng([seed, 2])
    slopes = {"feh_slope": rng.uniform(0, 2), "teff_slope": rng.uniform(-3, 1)}
    model = {"kind": "power_law", "stars": {"feh": "exponential", "teff": "power"}}
    fit = fitted(surveyed(known.power_law(), rng, **slopes), model, seed)
    rows = [covers(f"trends: {name}", fit.posterior[name], truth) for name, truth in (slopes | {"F0": 0.7}).items()]
    return [*rows, rejects("a true power law with trends", fit)]


def of_the_check(seed: int) -> Rows:
    """A true model, and a wrong one."""
    true = fitted(surveyed(known.power_law(), np.random.default_rng([seed, 3])), "power_law", seed)
    wrong = fitted(a_valley(seed)[1], "power_law", seed)
    return [rejects("a true power law", true), rejects("a power law fitted to a valley", wrong)]


PARTS = {"map": of_the_map, "valley": of_the_valley, "trends": of_the_trends, "check": of_the_check}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many surveys to simulate for each part")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for part in options.only:
            rows = pd.DataFrame([row for own in pool.map(PARTS[part], range(options.seeds)) for row in own])
            print(rows.groupby("what", sort=False).mean().round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
