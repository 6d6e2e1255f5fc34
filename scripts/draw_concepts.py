"""The figure of docs/concepts.md, from a simulated survey.

python scripts/draw_concepts.py
"""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

import clusterrates as cr
from clusterrates.inference.figures.axes import BLUE, ORANGE, colour_bar, logarithmic

OUT = Path(__file__).parents[1] / "docs/images/concepts.png"
STARS = 57_015
# Spread evenly in the logarithms of period and radius.
TRUTH = {"F0": 0.6, "alpha": -1, "beta": -1}
SHOWN_STARS = 1000


def main() -> None:
    config = {"simulation": {"stars": STARS, "truth": TRUTH}, "catalogs": {"lenient": {"thresholds": "fpwg"}}}
    survey = cr.load_survey(config)
    domain = survey.domain
    figure, (exist, found, rates) = pyplot.subplots(1, 3, figsize=(12.5, 3.7), layout="constrained")

    rng = np.random.default_rng(1)
    count = round(TRUTH["F0"] * SHOWN_STARS)
    planets = [low * (high / low) ** rng.random(count) for low, high in domain.values()]
    exist.plot(*planets, ".", color="0.4", markersize=3)
    exist.set_title(f"The planets of {SHOWN_STARS:,} stars")

    share = 100 * survey.completeness / STARS
    lines = found.contour(
        share["period"], share["radius"], share.T, [0.01, 0.1, 0.3, 0.6], colors="0.55", linewidths=0.8
    )
    found.clabel(lines, fmt="%g%%")
    candidates = survey.candidates
    dots = found.scatter(
        candidates["period"], candidates["radius"], 14, candidates["reliability"], cmap="plasma_r", vmin=0, vmax=1
    )
    colour_bar(found, dots, "Reliability")
    found.set_title(f"The candidates of {STARS:,}, and the completeness")
    for axes in (exist, found):
        for which, (axis, limits) in zip("xy", domain.items(), strict=True):
            logarithmic(axes, which, axis, limits)

    for label, reliability, colour in (("Completeness only", False, ORANGE), ("And reliability", True, BLUE)):
        draws = cr.fit(survey, reliability=reliability).posterior["F0"].to_numpy().ravel()
        rates.hist(draws, 50, density=True, histtype="stepfilled", alpha=0.6, color=colour, label=label)
    rates.axvline(TRUTH["F0"], color="black", linestyle="--", label="Truth")
    rates.set(title="The rate, corrected for", xlabel="Planets per star", xlim=(0, None), yticks=[])
    rates.legend(frameon=False)
    figure.savefig(OUT, dpi=110)


if __name__ == "__main__":
    main()
