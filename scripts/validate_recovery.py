"""How often the 95% interval holds the simulator's truth, for each model, subsamples and the habitable zone.

python scripts/validate_recovery.py --out out/recovery
"""

import argparse
from pathlib import Path
from typing import Any

import clusterrates
from clusterrates.populations.registry import MODELS

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
# validate_demographics.py tests these.
ELSEWHERE = ("map", "sloped_valley")


def configs() -> dict[str, dict[str, Any]]:
    models = {name: name for name, kind in MODELS.items() if not kind.stellar_columns and name not in ELSEWHERE}
    models |= {"own": f"{EXAMPLES}/my_science.py:TaperedPowerLaw"}
    checks = {name: {"extends": str(EXAMPLES / "base.toml"), "models": {name: kind}} for name, kind in models.items()}
    return checks | {
        name: {"extends": str(EXAMPLES / f"{name}.toml")} for name in ("subsamples", "habitable_zone", "radii")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--surveys", type=int, default=20)
    parser.add_argument("--pool", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=configs(), default=configs())
    options = parser.parse_args()
    print("| Fit | Quantities | Fewest surveys with the truth inside | For |\n|---|---|---|---|")
    for name in options.only:
        sizes = {"surveys": options.surveys, "pool": options.pool}
        results = clusterrates.calibrate(
            configs()[name], out=options.out / name, corrected_only=True, quiet=True, **sizes
        )
        table = results.tables["calibration"]
        if "extrapolation" in table:
            table = table[table["extrapolation"] == "bracket"]
        worst = table.loc[table["coverage_95"].idxmin()]
        inside = round(worst["coverage_95"] * options.surveys)
        print(f"| `{name}` | {len(table)} | {inside} of {options.surveys} | `{worst['quantity']}` |", flush=True)


if __name__ == "__main__":
    main()
