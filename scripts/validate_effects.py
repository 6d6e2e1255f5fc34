"""The bias that each correction removes, on simulated surveys that have every effect.

python scripts/validate_effects.py --out out/effects

Every row fits the same surveys, so rows differ by far less chance than each has by itself.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import clusterrates as cr

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
# By config, the quantity that is judged.
QUANTITIES = {"every_effect": "F0", "every_effect_zone": "eta_conservative"}
TURNED_OFF: dict[str, dict[str, Any]] = {
    "nothing": {},
    "eccentricity": {"orbits": {"eccentricity": False}},
    "companions": {"companions": False},
    "detection_order": {"detection_order": False},
    "transit_fits": {"poisson": {"radius_errors": "by_source"}},
    "radius_errors": {"poisson": {"radius_uncertainty": False}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--surveys", type=int, default=18)
    parser.add_argument("--only", nargs="+", choices=QUANTITIES, default=list(QUANTITIES))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    sizes = {"surveys": options.surveys, "pool": 6, "workers": options.workers}
    print("| Quantity | Turned off | Change of the median | Change of the bias (σ) |\n|---|---|---|---|")
    for example in options.only:
        path, quantity = EXAMPLES / f"{example}.toml", QUANTITIES[example]
        truth = {"extends": str(path), "simulation": {"effects": cr.load_config(path).effects.model_dump()}}
        fits = {}
        for name, changes in TURNED_OFF.items():
            out = options.out / example / name
            results = cr.calibrate(truth | changes, out=out, corrected_only=bool(changes), quiet=True, **sizes)
            rows = results.tables["calibration_surveys"].query("quantity == @quantity").set_index("seed")
            fits[name] = rows[rows["reliability"]]
            if not changes:
                fits["reliability"] = rows[~rows["reliability"]]
        corrected = fits.pop("nothing")
        sigma = (corrected["plus"] + corrected["minus"]) / 2
        for name, own in fits.items():
            change = np.expm1(np.log(own["median"] / corrected["median"]).mean())
            sigmas = ((own["median"] - corrected["median"]) / sigma).mean()
            print(f"| {quantity} | {name} | {change:+.1%} | {sigmas:+.2f} |", flush=True)


if __name__ == "__main__":
    main()
