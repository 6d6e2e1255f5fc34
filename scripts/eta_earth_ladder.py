"""η⊕ on the stand-in, from the settings of Bryson et al. 2021 to those of eta_earth.toml, one change a step.

python scripts/eta_earth_ladder.py --data ../shared/kepler
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import clusterrates as cr

START = {
    "extends": str(Path(__file__).parents[1] / "tests/kepler/refit.toml"),
    "habitable_zone": {},
    # More than usual, so that small steps show.
    "poisson": {"radius_errors": "independent", "resamples": 400},
}
LADDER: dict[str, dict[str, Any]] = {
    "The paper preset, with errors that arise after detection": {},
    "Exact radii and instellations": {"poisson": {"radius_uncertainty": False}},
    "An inverted event counts once": {"method": {"inverted_weight": 1}},
    "No drop list on observed events": {"method": {"drop_inverted_from_observed": False}},
    "F counts only false alarms and candidates": {"method": {"observed_rate_events": "false_alarms_and_candidates"}},
    "Candidates with no FPP are kept": {"method": {"missing_fpp": "similar"}},
    "V, E and F are drawn in each resample": {"method": {"vetting_uncertainty": True}},
    "Banned events are left out": {"method": {"drop_banned": True}},
    "No events are called artifacts by hand": {"method": {"artifacts": []}},
    "F is capped at E, and not held under it by a prior": {"method": {"constraint": "cap"}},
    # All else that the presets differ in is stated by now, or bears only on score cuts.
    "A prior's limit may move, such as γ's": {
        "method": {
            "preset": "default",
            "surfaces": "logistic",
            "fit_positions": "corners",
            "effectiveness_form": "paper",
        }
    },
    "Logistics at the events themselves": {"method": {"fit_positions": "events"}},
    "Smooth V, E and F: **the defaults**": {"method": {"surfaces": "smooth", "effectiveness_form": "auto"}},
    "Errors by their source": {"poisson": {"radius_uncertainty": True, "radius_errors": "by_source"}},
    "The bias of transit fits": {"poisson": {"radius_errors": "transit_fits"}},
    "Eccentric orbits": {"orbits": {"eccentricity": {"beta": [0.867, 3.03]}}},
    "Detection order": {"detection_order": {}},
    "Unresolved companions": {"companions": {}},
    "The stars' common scale": {"habitable_zone": {"stellar_scale": True}},
    "Stars up to 6000 K only: **eta_earth.toml**": {"habitable_zone": {"rate_teff": [4800, 6000]}},
}


def eta_earth(survey: cr.Survey, extrapolation: str) -> str:
    """The conservative zone's rate, with any mark of a prior's limit."""
    errors = {"instellation_errors": "stellar"} if survey.settings.poisson.radius_uncertainty else {}
    domain = {"instellation": (0.2, 2.2), "radius": (0.5, 2.5)}
    fit = cr.fit(survey.extrapolated(extrapolation), "habitable_zone", domain=domain, poisson=errors, quiet=True)
    draws = fit.posterior["eta_conservative"]
    low, median, high = np.quantile(draws, [0.16, 0.5, 0.84])
    return f"{median:.3f} +{high - median:.2f} −{median - low:.2f}{' ‡' * draws.attrs['at_prior_limit']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    print("| Step | Constant | Zero |\n|---|---|---|")
    config: dict[str, Any] = dict(START)
    for step, changes in LADDER.items():
        config |= {section: config.get(section, {}) | keys for section, keys in changes.items()}
        survey = cr.load_survey(config, data)
        print(f"| {step} | {eta_earth(survey, 'constant')} | {eta_earth(survey, 'zero')} |", flush=True)


if __name__ == "__main__":
    main()
