"""Surveys on other axes than period and radius: reading them, their errors, and their whole run."""

import made_up
import numpy as np
import pandas as pd
import pytest
import reports
import toy
from astropy import units as u
from astropy.table import QTable
from made_up import DOMAIN, ORBIT, SIZE, TRUTH

import clusterrates as cr
from clusterrates.errors import InputError

STARS = made_up.stars(500, 1)
FOUND, GRIDS = made_up.planets(STARS, 1), made_up.grids(STARS, (21, 21))
SUMMED = GRIDS.sum("star_id").rename("summed_completeness")
BINS = {"kind": "bins", "flat": True}


def rate(survey, **options):
    return float(cr.fit(survey, BINS, **options).rate().mean())


def test_every_form_of_a_grid_gives_the_same_rate(tmp_path):
    mean = GRIDS.mean("star_id").rename("mean_completeness").to_dataframe().reset_index()
    np.savetxt(tmp_path / "bare.txt", mean[[SIZE, ORBIT, "mean_completeness"]])
    GRIDS.to_dataframe().to_csv(tmp_path / "each.csv")
    GRIDS.to_netcdf(tmp_path / "each.nc")
    searches = [
        {"completeness": GRIDS},
        {"completeness": tmp_path / "each.csv"},
        {"completeness": tmp_path / "each.nc"},
        {"completeness": SUMMED.T},
        {"completeness": mean, "star_count": 500},
        {
            "completeness": {"path": tmp_path / "bare.txt", "header": [SIZE, ORBIT, "mean_completeness"]},
            "star_count": 500,
        },
    ]
    rates = [rate(cr.Survey(FOUND, **search)) for search in searches]
    assert rates == pytest.approx([rate(cr.Survey(FOUND, SUMMED))] * len(searches), rel=1e-6)


def test_logarithms_and_a_border_of_bins_are_read(tmp_path):
    edges = [np.log(np.geomspace(*limits, count)) for limits, count in zip(DOMAIN.values(), (6, 9), strict=True)]
    inner = np.random.default_rng(0).uniform(0.1, 1, (5, 8))
    np.savez(
        tmp_path / "grid",
        ln_a_edges=edges[0],
        log10_m_edges=edges[1] / np.log(10),
        ln_p=np.log(np.pad(inner, 1, constant_values=1e-9)),
    )
    columns = {ORBIT: "ln_a_edges", SIZE: "log10_m_edges", "mean_completeness": "ln_p"}
    grid = cr.Survey(FOUND, {"path": tmp_path / "grid.npz", "columns": columns}, star_count=500).completeness
    assert grid[1:-1, 1:-1].to_numpy() == pytest.approx(500 * inner)
    assert grid[SIZE][[0, -1]].to_numpy() == pytest.approx(DOMAIN[SIZE])


def test_units_are_converted_and_errors_take_their_values_unit():
    table = QTable.from_pandas(FOUND)
    table[ORBIT] = (FOUND[ORBIT].to_numpy() * u.au).to(u.km)
    table[SIZE] = (FOUND[SIZE].to_numpy() * u.M_earth).to(u.M_jup)
    table["mass_plus"] = table[SIZE].value / 10
    read = cr.Survey(table, SUMMED).candidates
    assert read[[ORBIT, SIZE]].to_numpy() == pytest.approx(FOUND[[ORBIT, SIZE]].to_numpy())
    assert read["mass_plus"].to_numpy() == pytest.approx(FOUND[SIZE].to_numpy() / 10)


def test_unknown_axes_are_taken_as_they_are_and_in_the_domains_order():
    names = {ORBIT: "separation", SIZE: "q"}
    survey = cr.Survey(
        FOUND.rename(columns=names).assign(q=lambda own: own["q"] * 1e-6),
        SUMMED.rename(names).assign_coords(q=lambda own: own["q"] * 1e-6).T,
    )
    fit = cr.fit(
        survey, domain={"separation": DOMAIN[ORBIT], "q": (3e-5, 3e-3)}, rates={"near": {"separation": [0.1, 1]}}
    )
    assert set(fit.posterior) == {"F0", "alpha", "beta", "near"}
    for name, truth in TRUTH.items():
        assert abs(fit.posterior[name].median() - truth) < 3 * fit.posterior[name].std()
    assert fit.posterior["near"].to_numpy() == pytest.approx(fit.rate(separation=(0.1, 1)).to_numpy())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cr.Survey(FOUND.assign(mass=FOUND[SIZE] / 317.8), SUMMED), "look like Jupiter masses"),
        (
            lambda: cr.Survey(FOUND.rename(columns={SIZE: "mass (R_jup)"}), SUMMED),
            "'R_jup' cannot be converted to M_earth",
        ),
        (lambda: cr.Survey(FOUND.assign(msini=1.0), SUMMED), "'mass' and 'msini' could each be"),
        (lambda: cr.Survey(FOUND, SUMMED.rename(mass="radius")), "no column 'radius'.*mass"),
        (lambda: cr.Survey(FOUND, SUMMED / 500), "mean over stars.*star_count"),
        (lambda: cr.Survey(FOUND, SUMMED, star_count=500), "not a mean chance from 0 to 1"),
        (lambda: cr.Survey(FOUND, SUMMED / 500, STARS[:9], star_count=500), "star_count is 500.* 9 rows"),
        (lambda: cr.Survey(FOUND), "one of completeness, injections and mission"),
        (
            lambda: cr.fit(cr.Survey(FOUND, SUMMED), domain=toy.DOMAIN),
            "has the axes semi_major_axis, mass, and the fit needs period",
        ),
        (lambda: cr.fit(cr.Survey(FOUND, SUMMED), "radius_valley"), "needs the axis radius"),
        (lambda: cr.fit(cr.Survey(FOUND, SUMMED), rates={"a": {"period": [1, 2]}}), "rates.a.period names no axis"),
        (lambda: cr.fit(cr.Survey(FOUND, SUMMED), poisson={"radius_errors": "stellar"}), "radius_errors names no axis"),
        (lambda: cr.fit(cr.Survey(FOUND, SUMMED), poisson={"mass_errors": "stellar"}), "without mass errors"),
        (
            lambda: cr.fit(cr.Survey(FOUND, SUMMED), {"kind": "bins", "radius_edges": [1, 2]}),
            "radius_edges names no axis",
        ),
        (lambda: cr.fit(cr.Survey(FOUND, SUMMED), {"fixed": {"F0": 1}}), "fixed.F0"),
        (
            lambda: cr.Survey(
                FOUND.rename(columns={ORBIT: "gap (au)"}),
                SUMMED.assign_coords({ORBIT: SUMMED[ORBIT].assign_attrs(units="arcsec")}).rename({ORBIT: "gap"}),
            ),
            "gives gap in au, and .* in arcsec",
        ),
    ],
)
def test_a_mismatch_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ({"mass": [1, 9]}, "expected two axes, got mass"),
        ({"periods": [1, 9]}, "Did you mean period"),
        ({"period": [1, 9], "radius": [1, 2], "mass": [1, 9]}, "Set an inherited one to false"),
        ({"period": [1, 9], "mass": [9, 1]}, "domain.mass: expected increasing"),
        ({"period": [1, 9], "mass": [1, 9], "radius_nodes": 20}, "radius_nodes names no axis"),
    ],
)
def test_a_config_names_two_axes(domain, message):
    with pytest.raises(InputError, match=message):
        cr.load_config({"catalogs": {"a": {"candidates": "a", "injections": "b"}}, "domain": domain})


def test_a_config_keeps_its_axes_and_kepler_has_only_its_own():
    values = {
        "catalogs": {"a": {"candidates": "a", "injections": "b"}},
        "domain": {"y": [1, 2], "x": [3, 4], "x_nodes": 9},
    }
    config = cr.load_config(cr.load_config(values).model_dump(mode="json"))
    assert list(config.domain.region.items()) == [("y", (1, 2)), ("x", (3, 4))]
    with pytest.raises(InputError, match=r"has period and mass, and catalogs.dr25 has period and radius"):
        cr.load_config({"extends": "simulated", "domain": {"period": [1, 9], "radius": False, "mass": [1, 9]}})


@pytest.mark.parametrize("source", ["independent", "stellar"])
def test_errors_on_both_axes_are_taken_out_of_a_narrow_population(source):
    """A log-normal population, measured with errors as wide as itself."""

    class Blob(cr.Population):
        parameters = (
            cr.Parameter("rate", 0, 5, 1),
            cr.Parameter("width_x", 0.1, 1, 0.4),
            cr.Parameter("width_y", 0.1, 1, 0.4),
        )

        def density(self, theta, x, y):
            along = [
                np.exp(-0.5 * (np.log(v) / theta[w]) ** 2) / (v * theta[w]) for v, w in ((x, "width_x"), (y, "width_y"))
            ]
            return theta["rate"] / (2 * np.pi) * along[0] * along[1]

    def chance(x, y):
        return np.minimum(1, 0.3 * x**-0.7 * y**0.9)

    rng = np.random.default_rng(4)
    true = np.exp(rng.normal(0, [[0.3], [0.25]], (2, rng.poisson(3000))))
    measured = true * np.exp(rng.normal(0, [[0.3], [0.2]], true.shape))
    x, y = measured[:, rng.random(true.shape[1]) < chance(*(measured if source == "stellar" else true))]
    errors = {
        "x_plus": x * np.expm1(0.3),
        "x_minus": x * -np.expm1(-0.3),
        "y_plus": y * np.expm1(0.2),
        "y_minus": y * -np.expm1(-0.2),
    }
    nodes = np.geomspace(0.1, 10, 30)
    grid = pd.DataFrame(3000 * chance(nodes[:, None], nodes), pd.Index(nodes, name="x"), pd.Index(nodes, name="y"))
    survey = cr.Survey(pd.DataFrame({"x": x, "y": y, **errors}), grid)

    from clusterrates.config.settings import FitSettings
    from clusterrates.inference.likelihood import peak
    from clusterrates.inference.observations import observe
    from clusterrates.inference.setup import make_setup
    from clusterrates.steps import evaluate

    def best(poisson):
        model = Blob({"x": (0.45, 2.2), "y": (0.55, 1.8)})
        setup = make_setup(model, FitSettings(poisson=poisson), survey.coverage, "poisson", True)
        return peak(model, observe(evaluate([survey.tabulate(setup.grid)])[0], setup))

    assert best({"x_errors": source, "y_errors": source}) == pytest.approx([1, 0.3, 0.25], rel=0.12)
    assert best({"y_errors": source})[1] > 0.38


def test_with_every_reliability_one_the_fit_is_made_once(run_config, tmp_path):
    FOUND.to_csv(tmp_path / "found.csv", index=False)
    SUMMED.to_dataframe().to_csv(tmp_path / "grid.csv")
    config = {"catalogs": {"rv": {"candidates": "found.csv", "completeness": "grid.csv"}}, "domain": DOMAIN}
    results = run_config(
        config | {"abc": {"score_cuts": [0], "particles": 200, "min_acceptance": 0.03}}, data=tmp_path
    ).results
    assert sum(name.startswith("work/poisson") for name in results.record["keys"]) == 1
    assert results.posterior("rv", reliability=False).equals(results.posterior("rv"))
    assert results.posterior("rv").equals(cr.fit(cr.load_survey(config, tmp_path)).posterior)
    medians = results.rates.pivot_table("median", "quantity", "method")
    assert medians["abc"].to_numpy() == pytest.approx(medians["poisson"].to_numpy(), abs=0.06)

    assert set(results.rates["quantity"]) == set(TRUTH)
    page = reports.undrawn_files(results)["report.html"].decode().split("The whole configuration")[0]
    assert "0.1–10\N{NO-BREAK SPACE}au" in page
    assert not [word for word in ("Γ", "η⊕", "R⊕", "radius", "Without reliability", "no score cut") if word in page]
    assert "figure03_candidates" in reports.draw_all(results)
