"""Joint fits of made-up surveys, against quadrature and the truth."""

import made_up
import numpy as np
import pandas as pd
import pytest
from made_up import DOMAIN, ORBIT, SIZE

import clusterrates as cr
from clusterrates.completeness.grid import domain_grid
from clusterrates.errors import InputError
from clusterrates.inference.agreement import Agreement, agreement_table
from clusterrates.steps import evaluate
from clusterrates.survey.joint import JointSurvey

QUIET, NOISY = made_up.stars(150, 1, 2, "Q"), made_up.stars(600, 2, 15, "N")
ONE_BIN = {"kind": "bins", "flat": True, f"{ORBIT}_edges": DOMAIN[ORBIT], f"{SIZE}_edges": DOMAIN[SIZE]}


def survey(stars, seed=1, rate=0.6):
    return cr.Survey(made_up.planets(stars, seed, rate), made_up.grids(stars), stars)


def assert_agrees_with_quadrature(posterior, found, summed):
    for name, exact in made_up.exact_quantiles(found, summed).items():
        sigma = (exact[2] - exact[0]) / 2
        assert np.abs(np.quantile(posterior[name], [0.16, 0.5, 0.84]) - exact).max() < 0.1 * sigma, name


def test_a_joint_fit_on_other_axes_agrees_with_quadrature():
    first, found = survey(QUIET), made_up.planets(NOISY, 2)
    second = cr.Survey(found, made_up.grids(NOISY).mean("star_id"), star_count=len(NOISY))
    fit = cr.fit([first, second], domain=DOMAIN)
    summed = made_up.grids(pd.concat([QUIET, NOISY]), (81, 81)).sum("star_id")
    assert_agrees_with_quadrature(fit.posterior, pd.concat([first.candidates, found]), summed)
    assert set(fit.posterior) == {"F0", "alpha", "beta"}
    assert len(fit.plot().axes) == 8


def test_a_survey_may_cover_only_a_part_of_the_domain():
    inner, outer = ({ORBIT: limits, SIZE: DOMAIN[SIZE]} for limits in ((0.1, 1.5), (0.8, 10)))
    parts = [
        cr.Survey(made_up.planets(stars, 3), made_up.grids(stars, domain=own))
        for stars, own in ((NOISY, inner), (QUIET, outer))
    ]
    fit = cr.fit(parts)
    assert fit.domain == DOMAIN and not fit.posterior["F0"].attrs["extrapolated"]
    near, far = (made_up.grids(stars, (601, 61)).sum("star_id") for stars in (NOISY, QUIET))
    summed = near * (near[ORBIT] < 1.5) + far * (far[ORBIT] > 0.8)
    found = pd.concat([parts[0].candidates.query(f"{ORBIT} < 1.5"), parts[1].candidates.query(f"{ORBIT} > 0.8")])
    assert_agrees_with_quadrature(fit.posterior, found, summed.isel({ORBIT: slice(None, None, 2)}))
    with pytest.raises(InputError, match=r"Together the surveys cover semi_major_axis 0.1 to 10 au"):
        cr.fit(parts, domain={ORBIT: (0.1, 20)})


def test_a_corner_that_no_survey_covers_marks_the_rate():
    inner = {ORBIT: (0.1, 1), SIZE: DOMAIN[SIZE]}
    heavy = {ORBIT: DOMAIN[ORBIT], SIZE: (500, 3000)}
    parts = [
        cr.Survey(made_up.planets(own, 3), made_up.grids(own, domain=part))
        for own, part in ((QUIET, inner), (NOISY, heavy))
    ]
    fit = cr.fit(parts, ONE_BIN)
    assert fit.rate().attrs["extrapolated"] and not fit.rate(semi_major_axis=(0.2, 0.9)).attrs["extrapolated"]


def test_shared_stars_count_once():
    found = made_up.planets(NOISY, 1)

    def of(stars):
        return cr.Survey(found[found["star_id"].isin(stars["star_id"])], made_up.grids(stars), stars)

    with pytest.warns(UserWarning, match="200 stars of survey 2, such as N200.* are in survey 1 too"):
        joint = cr.fit([of(NOISY[:400]), of(NOISY[200:])], ONE_BIN).rate()
    whole = cr.fit(of(NOISY), ONE_BIN).rate()
    assert [joint.mean(), joint.std()] == pytest.approx([float(whole.mean()), float(whole.std())], rel=0.02)

    # A summed grid cannot give up stars, so the other survey does.
    summed = cr.Survey(of(NOISY[200:]).candidates, made_up.grids(NOISY[200:]).sum("star_id"), NOISY[200:])
    with pytest.warns(UserWarning, match="200 stars of survey 1"):
        assert cr.fit([of(NOISY[:400]), summed], ONE_BIN).rate().std() == pytest.approx(float(whole.std()), rel=0.02)


def test_shared_stars_that_cannot_be_left_out_are_refused():
    whole = survey(NOISY)
    summed = made_up.grids(NOISY).sum("star_id")
    rng = np.random.default_rng(1)
    again = whole.candidates.drop(columns="star_id")[::3]
    again[[ORBIT, SIZE]] *= rng.lognormal(0, [0.003, 0.1], (len(again), 2))
    remeasured = cr.Survey(again, summed)
    for parts, message in (
        ([whole, whole], "share 600 stars.*all that survey 2 has"),
        ([whole, cr.Survey(whole.candidates, summed)], "which would count twice"),
        ([whole, cr.Survey(whole.candidates.drop(columns="star_id"), summed)], r"seem to list the same planets"),
        ([whole, remeasured], r"the same planets: \d+ pairs, such as p\d+ and p\d+, agree in semi_major_axis and mass"),
    ):
        with pytest.raises(InputError, match=message):
            cr.fit(parts)


def test_surveys_on_different_axes_are_refused_by_name():
    other = cr.Survey(
        made_up.planets(NOISY, 1).rename(columns={ORBIT: "period"}), made_up.grids(NOISY).rename({ORBIT: "period"})
    )
    with pytest.raises(InputError, match="on semi_major_axis and mass, and south has period and mass"):
        cr.fit({"north": survey(QUIET), "south": other})


def p_value(seed, rate):
    joint = JointSurvey({"quiet": survey(QUIET, seed), "noisy": survey(NOISY, seed + 1000, rate)})
    (tabulated,) = evaluate([joint.tabulate(domain_grid(DOMAIN, joint.settings.domain))])
    return Agreement(agreement_table(tabulated, DOMAIN, True, np.random.default_rng(seed))).p_value


def test_the_agreement_is_calibrated_and_sees_a_doubled_rate():
    alike = np.array([p_value(seed, 0.6) for seed in range(25)])
    assert 0.35 < alike.mean() < 0.65 and (alike < 0.01).sum() <= 1
    assert max(p_value(seed, 1.4) for seed in range(3)) < 0.01
