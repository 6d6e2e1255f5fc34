"""Eccentricity, companions, detection order and fitted radii, against brute force and the independent simulator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import toy
from scipy import stats
from scipy.special import roots_jacobi

import clusterrates as cr
from clusterrates.config.effects import Eccentricity, Effects
from clusterrates.kepler.mission import dr25
from clusterrates.simulation.planets import transiting_planets
from clusterrates.simulation.search import search
from clusterrates.simulation.stars import simulate_stars
from clusterrates.simulation.world import World
from clusterrates.transit.geometry import central_duration
from clusterrates.transit.noise import cdpp_noise
from clusterrates.transit.star_sum import sum_stars

KIPPING = {"eccentricity": {"beta": [0.867, 3.03]}}
DOMAIN = {"period": (50, 400), "radius": (0.9, 2.5)}
STARS = simulate_stars(8000, np.random.default_rng(1))


def beta_nodes(a, b):
    x, weights = roots_jacobi(12, b - 1, a - 1)
    return (x + 1) / 2, weights / weights.sum()


@pytest.mark.parametrize(
    ("setting", "nodes"),
    [
        ({"beta": (0.867, 3.03)}, beta_nodes(0.867, 3.03)),
        ({"rayleigh": 0.1}, (stats.rayleigh.ppf((np.arange(12) + 0.5) / 12, scale=0.1), np.full(12, 1 / 12))),
    ],
)
def test_eccentric_completeness_is_the_mean_over_e_and_omega(setting, nodes):
    stars, mission = STARS[:200], dr25()
    grid = np.geomspace(5, 450, 7), np.geomspace(0.7, 3, 9)
    mean = 0
    for e, weight in zip(*nodes, strict=True):
        for omega in np.pi * ((np.arange(6) + 0.5) / 6 - 0.5):
            nearer = 1 + e * np.sin(omega)

            def noise(own, period, _, longer=np.sqrt(1 - e**2) / nearer):  # noqa: B008
                return cdpp_noise(own, period, np.clip(longer * central_duration(own, period), 1.5, 14.99), mission)

            mean += weight / 6 * nearer / (1 - e**2) * sum_stars(stars, *grid, mission, noise)[0].sum(axis=-1)
    ours = sum_stars(stars, *grid, mission, eccentricity=Eccentricity(**setting))[0].sum(axis=-1)
    matters = mean > 0.01 * mean.max(axis=1, keepdims=True)
    assert ours[matters] == pytest.approx(mean[matters], rel=0.005)
    assert sum_stars(stars, *grid, mission)[0].sum(axis=-1)[matters] != pytest.approx(mean[matters], rel=0.005)


def rate(stars, period, radius):
    """Three planets a star in the domain, and none past 1.35 times its largest radius."""
    shape = 1 / (period * np.log(8)) / 1.6
    return np.where((period > 50) & (period < 400) & (radius > 0.6) & (radius < 3.375), 3 * shape, 0)


def pooled(world, surveys=60, exact=True):
    """The planets of many surveys as one survey's, with their apparent or else their fitted radii."""
    rng = np.random.default_rng(2)
    stars = STARS.assign(radius_plus=0.0, radius_minus=0.0)
    tables = []
    for number in range(surveys // 20 if world.mutual_inclination is None else surveys):
        boost = 20 if world.mutual_inclination is None else 1
        found = search(stars, transiting_planets(stars, rate, rng, world, boost), rng, world)
        tables.append(found.assign(star_id=1000 * found["star_row"] + number))
    found = pd.concat(tables, ignore_index=True)
    ratio = found["ratio"] * np.sqrt(found["light"]) if exact else found["fitted_ratio"]
    radius = 109.08 * ratio * STARS["radius"].to_numpy()[found["star_row"]]
    errors = {f"radius_light_curve_{side}": radius * found["ratio_error"] for side in ("plus", "minus")}
    errors |= {f"radius_stellar_{side}": 0.0 for side in ("plus", "minus")}
    candidates = found[["star_id", "period", "mes"]].assign(
        event_id=found.index, radius=radius, reliability=1.0, **errors
    )
    return cr.Survey.from_source(candidates, cr.Survey(stars=STARS, mission="kepler").source, STARS)


def over_truth(survey, **options):
    model = {"priors": {"F0": [0, 1000]}}
    return float(cr.fit(survey, model, domain=DOMAIN, quick_look=True, **options).posterior["F0"].median()) / (3 * 60)


@pytest.mark.parametrize(
    ("sections", "systems", "uncorrected"),
    [
        ({"orbits": KIPPING}, {}, (1.04, 1.15)),
        ({"companions": True}, {}, (1.15, 1.5)),
        ({"detection_order": True}, {"mutual_inclination": 0.3}, (0.8, 0.94)),
    ],
    ids=["eccentricity", "companions", "order"],
)
def test_each_correction_removes_the_bias_of_its_effect(sections, systems, uncorrected):
    survey = pooled(World(Effects(**sections), **systems))
    assert over_truth(survey.with_effects(**sections)) == pytest.approx(1, abs=0.05)
    assert uncorrected[0] < over_truth(survey) < uncorrected[1]


def test_radii_from_transit_fits_need_their_own_shifts():
    survey = pooled(World(blind_fits=True), exact=False)
    assert over_truth(survey, poisson={"radius_errors": "transit_fits"}) == pytest.approx(1, abs=0.04)
    assert over_truth(survey, poisson={"radius_errors": "by_source"}) < 0.95


def test_a_given_share_of_later_planets_loses_what_zink_found_of_strong_signals():
    survey = cr.Survey(stars=STARS[:100], mission="kepler")
    ratio = survey.with_effects(detection_order={"later_share": 0.5}).completeness / survey.completeness
    giants = ratio.isel(radius=-1)
    assert giants.sel(period=20, method="nearest") == pytest.approx((1 + 0.9276 / 0.9825) / 2, abs=0.008)
    assert giants.sel(period=300, method="nearest") == pytest.approx((1 + 0.7456 / 0.9051) / 2, abs=0.008)


def test_a_fit_with_companions_passes_its_check():
    world = World(Effects(companions=True))
    survey = pooled(world, 20).with_effects(companions=True)
    survey = survey.from_source(survey.candidates.sample(400, random_state=1), survey.source, STARS)
    check = cr.fit(survey, domain=DOMAIN).check()
    assert check.passed and check.expected.sum() == pytest.approx(check.observed.sum(), rel=0.02)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda _: toy.survey(toy.candidates(1)).with_effects(orbits=KIPPING), "ready-made"),
        (lambda survey: survey.with_effects(orbits={"eccentricity": {}}), "give one of beta"),
        (lambda survey: survey.with_effects(orbit=KIPPING), "Did you mean orbits"),
        (lambda survey: survey.with_effects(detection_order=True).completeness, "needs each candidate's"),
        (lambda survey: cr.fit(survey.with_effects(companions=True), method="abc"), "cannot allow for companions"),
        (
            lambda _: cr.Survey(stars=STARS, mission=replace(dr25(), later_efficiency=None)).with_effects(
                detection_order=True
            ),
            "is not known for",
        ),
        (
            lambda _: cr.load_config({"catalogs": {"a": {"candidates": "a", "completeness": "b"}}, "orbits": KIPPING}),
            "has a ready completeness, to which eccentricity",
        ),
    ],
)
def test_an_effect_that_cannot_be_applied_is_refused(ask, words):
    with pytest.raises(cr.ClusterratesError, match=words):
        ask(cr.Survey(stars=STARS[:50], mission="kepler"))
