"""Completeness from injections, against the truth of made-up surveys."""

import made_up
import numpy as np
import pandas as pd
import pytest
from made_up import DOMAIN, ORBIT, SIZE

import clusterrates as cr
from clusterrates.completeness.grid import Grid
from clusterrates.errors import InputError
from clusterrates.steps import evaluate

STARS = made_up.stars(200, 1)
GRID = Grid("coarse", DOMAIN, {axis: np.geomspace(*limits, 41) for axis, limits in DOMAIN.items()})


def errors_in_sigmas(stars, seeds, **design):
    """The error of the expected count of the true population: as a share, and in its own stated σ."""
    truth = made_up.expected_count(made_up.grids(stars, (41, 41)).sum("star_id"))
    orbit, mass = GRID.nodes.values()
    density = made_up.TRUTH["F0"] * made_up.unit_density(
        made_up.TRUTH["alpha"], made_up.TRUTH["beta"], orbit[:, None], mass
    )
    found = []
    for seed in range(seeds):
        survey = cr.Survey(injections=made_up.injections(stars, seed, **design))
        (tabulated,) = evaluate([survey.tabulate(GRID)])
        best = made_up.integral(density * tabulated.completeness_draws()[0], orbit, mass)
        scatter = made_up.integral(density * tabulated.completeness_draws(np.arange(60)), orbit, mass).std()
        found.append((best / truth - 1, (best - truth) / scatter))
    return np.transpose(found)


@pytest.mark.parametrize("design", ["even", "unequal", "tilted", "lattice", "near the threshold"])
def test_it_is_unbiased_and_knows_its_own_error_wherever_the_injections_lie(design):
    shares, sigmas = errors_in_sigmas(STARS, 30, design=design)
    # Tilted injections leave the noisy stars' light planets unmeasured, so there the thresholds' form decides.
    assert abs(shares.mean()) < (0.045 if design == "tilted" else 0.02)
    assert 0.4 < sigmas.std() < 1.4


def test_counting_in_cells_would_be_biased_by_such_designs():
    even, unequal = (made_up.injections(STARS, 1, 200, design)["recovered"].mean() for design in ("even", "unequal"))
    assert unequal > 1.08 * even


def test_one_injection_a_star_is_enough():
    shares, sigmas = errors_in_sigmas(made_up.stars(3000, 2), 12, each=1)
    assert abs(shares.mean()) < 0.025 and 0.5 < sigmas.std() < 1.7


def test_few_injections_widen_the_rate():
    stars = made_up.stars(4000, 3)
    found = made_up.planets(stars, 3)
    few = made_up.injections(stars, 3, 1).groupby("star_id").head(1)
    one_bin = {"kind": "bins", "flat": True, f"{ORBIT}_edges": DOMAIN[ORBIT], f"{SIZE}_edges": DOMAIN[SIZE]}
    rates = [
        cr.fit(cr.Survey(found, **search), one_bin, domain=DOMAIN).posterior["rate_1_1"]
        for search in ({"injections": few}, {"completeness": made_up.grids(stars, (15, 15))})
    ]
    # The error of a share p of n injections, less what each one's place explains of its outcome.
    added = np.sqrt(rates[0].var() / rates[0].mean() ** 2 - rates[1].var() / rates[1].mean() ** 2)
    share = few["recovered"].mean()
    assert 0.4 < added / np.sqrt((1 - share) / share / len(few)) < 1.1


def test_the_order_of_the_rows_and_the_kind_of_id_do_not_matter():
    stars = STARS.assign(star_id=np.arange(200))
    table = made_up.injections(stars, 1)
    shuffled = table.sample(frac=1, random_state=1).astype({"star_id": float})
    found = made_up.planets(stars, 1).astype({"star_id": str})
    first, second = (cr.Survey(found, injections=own, stars=stars).completeness for own in (table, shuffled))
    assert first.to_numpy() == pytest.approx(second.to_numpy(), rel=1e-6)


def test_selected_stars_have_their_own_completeness():
    survey = cr.Survey(made_up.planets(STARS, 1), injections=made_up.injections(STARS, 1, 300), stars=STARS)
    quiet = survey.select(noise=(0, 3))
    truth = made_up.grids(STARS[STARS["noise"] < 3]).sum("star_id")
    assert made_up.expected_count(quiet.completeness) == pytest.approx(made_up.expected_count(truth), rel=0.025)
    assert set(quiet.candidates["star_id"]) < set(quiet.stars["star_id"])


def test_a_fits_own_survey_can_be_shown_and_fitted_again():
    fit = cr.fit(cr.Survey(made_up.planets(STARS, 1), injections=made_up.injections(STARS, 1)), "bins", domain=DOMAIN)
    assert "semi_major_axis 0.1 to 10 au" in repr(fit.survey)
    inner = cr.fit(fit.survey, "bins", domain={ORBIT: (0.1, 2)})
    assert inner.posterior.sizes["chain"] == 100 and inner.rate().median() < fit.rate().median()


def test_either_of_two_orbits_in_both_tables_can_be_fitted():
    def with_period(table):
        return table.assign(period=365.25 * table[ORBIT] ** 1.5)

    survey = cr.Survey(with_period(made_up.planets(STARS, 1)), injections=with_period(made_up.injections(STARS, 1)))
    by_period = {"period": tuple(365.25 * np.array(DOMAIN[ORBIT]) ** 1.5), SIZE: DOMAIN[SIZE]}
    rates = [cr.fit(survey, {"kind": "bins", "flat": True}, domain=own).rate().median() for own in (DOMAIN, by_period)]
    assert float(rates[0]) == pytest.approx(float(rates[1]), rel=0.04)


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        ("mass > 100", r"covers mass 9\d.* to 3\d+.* M_earth, and the fit needs 30"),
        ("mass > 300 or semi_major_axis < 1", "25% of it has no injection, within semi_major_axis 1 to 10 au, mass 30"),
        ("not 0.3 < semi_major_axis < 2", "no injection, within semi_major_axis 0.316"),
    ],
)
def test_a_domain_that_the_injections_do_not_cover_is_refused(kept, message):
    survey = cr.Survey(made_up.planets(STARS, 1), injections=made_up.injections(STARS, 1).query(kept))
    with pytest.raises(InputError, match=message):
        cr.fit(survey, domain=DOMAIN)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda table: table[table["star_id"] != "HD 7"],
            "1 star ids, such as 'HD 7', that are not in the table of inj",
        ),
        (lambda table: table.assign(star_id=table["star_id"].str.replace(" ", "")), "'HD 0'.*ids are like 'HD0'"),
        (lambda table: table.assign(recovered=False), "no recovered injection"),
        (lambda table: table.assign(recovered=0.5), "column 'recovered': expected true or false"),
        (lambda table: table.assign(mass=table["mass"].where(table["recovered"])), "has no mass in .* rows"),
        (lambda table: table.assign(mass=100.0), "only one mass"),
        (lambda table: table.rename(columns={"mass": "radius"}), "no column 'mass'.*radius"),
    ],
)
def test_a_table_that_does_not_match_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        cr.Survey(made_up.planets(STARS, 1), injections=change(made_up.injections(STARS, 1, 5)), stars=STARS)


def test_a_host_that_was_not_searched_is_refused():
    stranger = pd.concat(
        [made_up.planets(STARS, 1), pd.DataFrame({"star_id": ["GJ 1"], ORBIT: 1, SIZE: 99, "event_id": "x"})]
    )
    with pytest.raises(InputError, match="1 hosts, such as 'GJ 1'"):
        cr.Survey(stranger, injections=made_up.injections(STARS, 1, 5))
