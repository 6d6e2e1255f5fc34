"""Four published analyses, from their own files, against their published values."""

from pathlib import Path

import numpy as np
import pytest

import clusterrates as cr

CONFIGS = Path(__file__).with_name("surveys")
# By config and model: each value with its upper and lower error. Slopes are per unit logarithm, as published.
PUBLISHED = {
    ("cls", "bins"): {"rate_3_1": (0.141, 0.02, 0.02), "rate_4_1": (0.089, 0.03, 0.03)},
    ("cls", "turnover"): {
        "beta": (-0.86, 0.41, 0.41),
        "semi_major_axis_turnover": (3.6, 2.0, 1.8),
        "gamma": (1.59, 0.36, 0.33),
    },
    ("cls", "map"): {"from_2_to_8_au": (0.141, 0.02, 0.02)},
    ("cls", "metallicity"): {"feh_slope": (1.9, 0.2, 0.2)},
    ("petigura2013", "map"): {"Gamma_earth": (0.019, 0.019, 0.010)},
    ("mayor2011", "broken"): {
        "period_break": (2040, 1160, 1130),
        "beta_1": (0.64, 0.27, 0.15),
        "alpha": (-0.44, 0.05, 0.05),
    },
    ("epos_dr25", "broken"): {"period_break": (13, 4, 3)},
}


@pytest.mark.parametrize("name", ["cls", "mayor2011", "epos_dr25", "petigura2013"])
def test_the_published_values_are_matched_within_their_errors(run_config, shared, name):
    results = run_config(CONFIGS / f"{name}.toml", data=shared / "surveys").results
    convergence = results.tables["convergence"]
    assert (convergence["effective_samples"] >= np.where(convergence["model"] == "map", 600, 10_000)).all()
    for (config, model), values in PUBLISHED.items():
        for quantity, (value, plus, minus) in values.items() if config == name else ():
            ours = np.median(results.posterior(name, model=model)[quantity]) + quantity.startswith(("alpha", "beta"))
            assert value - minus < ours < value + plus, quantity


def test_petiguras_rate_of_earths_with_exact_radii(shared):
    survey = cr.load_survey(CONFIGS / "petigura2013.toml", shared / "surveys")
    fit = cr.fit(survey, "map", poisson={"radius_uncertainty": False})
    assert 0.040 - 0.019 < fit.posterior["Gamma_earth"].median() < 0.040 + 0.031


def test_surveys_of_the_same_stars_under_other_ids_are_not_joined(shared):
    surveys = [cr.load_survey(CONFIGS / f"{name}.toml", shared / "surveys") for name in ("epos_dr25", "petigura2013")]
    with pytest.raises(cr.ClusterratesError, match="seem to list the same planets"):
        cr.fit(surveys, domain={"period": (50, 400), "radius": (1, 2.5)})


def test_errors_that_a_config_names_and_leaves_off_stay_off_in_the_library(shared):
    config = {"extends": str(CONFIGS / "petigura2013.toml"), "poisson": {"radius_uncertainty": False}}
    survey = cr.load_survey(config, shared / "surveys")
    options = {"domain": {"radius": (1, 4)}, "quick_look": True}
    assert cr.fit(survey, **options).survey.nodes["radius"][0] == 1
    assert cr.fit(survey, poisson={"radius_errors": "stellar"}, **options).survey.nodes["radius"][0] < 1
