"""Whether the model "systems" finds the truth of surveys from the independent simulator, each with another truth.

python scripts/validate_systems.py --out out/systems

Each survey's row is kept in that folder, so a second call goes on where the first stopped.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import clusterrates as cr
from clusterrates.inference.summaries import LEVELS
from clusterrates.populations.clustered import ClusteredSystems

DOMAIN = {"period": [3, 300], "radius": [0.5, 10], "spacing": "log"}
SHAPE = {"super_earth_width": 0.3, "sub_neptune_width": 0.25, "beta": -1.0, "period_turnover": 10.0}
# The ranges of the truths.
RANGES = {"share": (0.2, 0.95), "F0": (0.9, 2.0), "inclination": (0.5, 5), "eccentricity": (0.01, 0.08)}
# What the simulator's systems lack.
ABSENT = dict.fromkeys(["hot_share", "period_clustering", "radius_clustering", "period_gap", "spacing"], 0)


def truth_and_fit(seed: int, out: Path, all_free: bool, particles: int) -> pd.DataFrame:
    """A row for each quantity of one survey."""
    file = out / f"{seed}.csv"
    if file.exists():
        return pd.read_csv(file)
    rng = np.random.default_rng(seed)
    truth = {name: rng.uniform(*limits) for name, limits in RANGES.items()}
    share = truth.pop("share")
    # The simulator's hosts have a Poisson number of planets, which may be none.
    truth["host_share"] = share * -np.expm1(-truth["F0"] / share)
    simulation = {
        "truth": {"F0": truth["F0"], **SHAPE},
        "host_share": share,
        "mutual_inclination": truth["inclination"],
        "effects": {"detection_order": True, "orbits": {"eccentricity": {"rayleigh": truth["eccentricity"]}}},
    }
    config = {
        "seed": seed,
        "simulation": simulation,
        "domain": DOMAIN,
        "detection_order": True,
        "catalogs": {"dr25": {"thresholds": "dr25"}},
        "models": {"truth": "radius_valley"},
    }
    model = {"kind": "systems", "fixed": {} if all_free else ABSENT}
    fit = cr.fit(cr.load_survey(config), model, seed=seed, quiet=True, abc={"particles": particles})
    quantiles = [np.quantile(fit.posterior[name], list(LEVELS.values())) for name in truth]
    rows = pd.DataFrame(quantiles, columns=list(LEVELS)).assign(seed=seed, quantity=list(truth), truth=truth.values())
    rows = rows.assign(particles=fit.posterior["F0"].attrs["effective_samples"], passed=fit.check().passed)
    rows["is_marked"] = [bool(fit.posterior[name].attrs["at_prior_limit"]) for name in truth]
    rows.to_csv(file, index=False)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--surveys", type=int, default=20)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--particles", type=int, default=250)
    parser.add_argument("--all-free", action="store_true", help="also fit the five parameters whose truth is 0")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    one_survey = partial(truth_and_fit, out=options.out, all_free=options.all_free, particles=options.particles)
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        rows = pd.concat(pool.map(one_survey, range(1, options.surveys + 1)))

    priors = {parameter.name: parameter.high - parameter.low for parameter in ClusteredSystems.parameters}
    judged = rows.assign(
        in_68=rows["truth"].between(rows["lower_68"], rows["upper_68"]),
        in_95=rows["truth"].between(rows["lower_95"], rows["upper_95"]),
        bias=2 * (rows["median"] - rows["truth"]) / (rows["upper_68"] - rows["lower_68"]),
        of_prior=(rows["upper_95"] - rows["lower_95"]) / (0.95 * rows["quantity"].map(priors)),
    ).groupby("quantity", sort=False)
    widths = judged["of_prior"].agg(median_width="median", greatest_width="max")
    print(judged[["in_68", "in_95", "is_marked"]].sum().join(judged["bias"].mean()).join(widths).round(2))
    fits = rows.drop_duplicates("seed")
    print(
        f"{fits['passed'].sum()} of {len(fits)} pass their check. The fewest particles: {fits['particles'].min():.0f}"
    )


if __name__ == "__main__":
    main()
