"""The package as a notebook uses it: a Survey, a Fit, and questions asked afterwards."""

import re
import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import toy
import xarray as xr
from astropy.table import Table
from conftest import ROOT
from scipy import integrate

import clusterrates as cr
from clusterrates.errors import InputError

SIMULATED = {"simulation": {"stars": 25_000}, "catalogs": {"dr25": {"thresholds": "dr25"}}}


@pytest.fixture(scope="module")
def fit():
    return cr.fit(toy.survey(toy.candidates(1)), "power_law", domain=toy.DOMAIN)


@pytest.fixture(scope="module")
def simulated():
    return cr.load_survey(SIMULATED)


def test_the_readmes_ten_lines_run_write_nothing_and_start_no_cluster(tmp_path):
    toy.candidates(1).to_csv(tmp_path / "candidates.csv", index=False)
    toy.grid().to_dataframe().to_csv(tmp_path / "completeness.csv")
    lines = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    assert len(list(filter(None, lines.splitlines()))) <= 10
    script = f"{lines}\nimport sys\nprint('distributed' in sys.modules, len(figure.axes))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["False 5"], done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"candidates.csv", "completeness.csv"}


def test_a_fit_answers_for_any_box_and_point(fit):
    theta = {name: float(fit.posterior[name][3, 7]) for name in toy.TRUTH}
    rate = fit.rate(period=(20, 90), radius=(1, 3))
    assert float(rate[3, 7]) == pytest.approx(
        integrate.dblquad(lambda p, r: toy.power_law(p, r, **theta), 1, 3, 20, 90)[0]
    )
    assert (rate.attrs["extrapolated"], fit.rate(period=(60, 90)).attrs["extrapolated"]) == (1, 0)
    assert float(fit.density(period=80, radius=2)[3, 7]) == pytest.approx(160 * toy.power_law(80, 2, **theta))
    assert fit.density(period=[60, 80, 100], radius=2).sizes == {**fit.posterior.sizes, "period": 3}


@pytest.mark.parametrize("axis", toy.DOMAIN)
def test_a_distribution_adds_up_to_f0(fit, axis):
    draws = fit.distribution(axis)
    assert integrate.trapezoid(draws, np.log(draws[axis])).mean() == pytest.approx(
        float(fit.posterior["F0"].mean()), rel=0.03
    )


def test_a_table_with_units_a_path_and_a_transposed_grid_give_the_same_fit(fit, tmp_path):
    planets = toy.candidates(1)
    table = Table.from_pandas(planets)
    table["period"] = (planets["period"].to_numpy() * u.day).to(u.hour)
    table["radius"] = (planets["radius"].to_numpy() * u.R_earth).to(u.R_jup)
    toy.grid().to_dataframe().to_csv(tmp_path / "grid.csv")
    for completeness in (tmp_path / "grid.csv", toy.grid().T):
        other = cr.fit(
            cr.Survey(candidates=table, completeness=completeness), domain=dict(reversed(toy.DOMAIN.items()))
        )
        assert float(other.posterior["F0"].median()) == pytest.approx(float(fit.posterior["F0"].median()), rel=0.01)


def test_selecting_stars_of_a_grid_for_each_keeps_their_own_rate():
    rng = np.random.default_rng(1)
    stars = pd.DataFrame({"star_id": np.arange(400), "teff": np.repeat([4500.0, 5800.0], 200)})
    each = xr.full_like(toy.grid(nodes=(8, 8)), 0.5).expand_dims(star_id=stars["star_id"].to_numpy())
    planets = toy.candidates(1, stars=300_000)[:330]
    planets["star_id"] = np.concatenate([rng.integers(0, 200, 300), rng.integers(200, 400, 30)])
    survey = cr.Survey(candidates=planets, completeness=each, stars=stars)
    cool = survey.select(teff=(3900, 5300))
    assert (len(cool.stars), len(cool.candidates), len(survey.candidates)) == (200, 300, 330)
    assert (float(survey.completeness.max()), float(cool.completeness.max())) == pytest.approx((200, 100))
    assert float(cr.fit(cool).rate().median()) == pytest.approx(3, rel=0.02)
    with pytest.raises(InputError, match="1 star ids, such as '0', that are not in the table of stars"):
        cr.Survey(candidates=planets, completeness=each, stars=stars[1:])


def test_a_client_gives_the_same_numbers(simulated, client):
    here, there = (cr.fit(simulated, client=where).posterior for where in (None, client))
    xr.testing.assert_allclose(here, there)
    assert abs(float(here["F0"].median()) - 0.45) < 3 * float(here["F0"].std())


def test_a_batch_runs_fits_come_back_whole_and_are_those_of_the_library(full_run):
    results = full_run.results
    survey = cr.load_survey(results.config)
    hot = survey.select(teff=(5300, 6000))
    zone = {"instellation": (0.2, 12.0), "radius": (0.5, 2.5)}
    bins = {"kind": "bins", "period_edges": [50, 200, 400], "radius_edges": [0.75, 1.1, 2.5]}
    pairs = [
        (results.fit("dr25"), cr.fit(survey)),
        (results.fit("dr25", sample="G & hot"), cr.fit(hot)),
        (results.fit("dr25", model="2 x 2 bins"), cr.fit(survey, bins)),
        (
            results.fit("dr25", model="habitable_zone", extrapolation="zero"),
            cr.fit(survey.extrapolated("zero"), "habitable_zone", domain=zone),
        ),
    ]
    for stored, fresh in pairs:
        ours, theirs = (each.rate(radius=(1.6, 2.2)) for each in (stored, fresh))
        assert abs(ours.median() - theirs.median()) < 0.15 * theirs.std()
        assert stored.survey.summed_completeness().sum() == pytest.approx(
            float(fresh.survey.summed_completeness().sum()), 1e-4
        )
        assert len(stored.plot().axes) == 5 + len(stored.model.stellar_columns)


def test_summaries_are_useful_and_keep_text_as_text(fit, simulated):
    assert re.search(r"F0 +0\.\d+ \+0\.\d+ -0\.\d+ +planets per star", repr(fit))
    assert re.search(r"eta_earth_sag13 .* extrapolated", repr(fit)) and "<table" in fit._repr_html_()
    assert re.search(r"dr25.*Stars +25,000", repr(simulated), re.S)
    named = cr.Survey.from_source(simulated.candidates, simulated.source, label=("<script>", 0))
    assert "&lt;script&gt;" in named._repr_html_()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: cr.fit(fit.survey, "powerlaw"), "expected power_law"),
        (lambda fit: cr.fit(fit.survey, domain={"period": (400, 50)}), "0 < low < high"),
        (lambda fit: cr.fit(fit.survey, domain={"period": (10, 400)}), "covers period 50 to 400"),
        (lambda fit: cr.fit(fit.survey, domain={"period": (50, 400), "mass": (1, 2)}), "has the axes"),
        (lambda fit: cr.fit(fit.survey, method="mcmc"), '"poisson" or "abc"'),
        (lambda fit: cr.fit(fit.survey, poisson={"resample": 200}), "Did you mean resamples"),
        (lambda fit: cr.fit(fit.survey.candidates), "expected a clusterrates.Survey"),
        (lambda fit: fit.survey.select(teff=(1, 2)), "no table of stars"),
        (lambda fit: fit.rate(peroid=(50, 60)), "not 'peroid'"),
        (lambda fit: fit.rate(period=(1, 2) * u.yr), "two plain numbers"),
        (lambda fit: fit.rate(period=(1, 1e300), radius=(1, 1e300)), "not a finite number"),
        (lambda fit: fit.density(period=80), "needs a value of radius"),
        (lambda fit: cr.load_survey(SIMULATED, catalog="fpwg"), "expected the catalog 'dr25'"),
    ],
)
def test_a_mistake_is_named(fit, call, words):
    with pytest.raises(InputError, match=words):
        call(fit)
