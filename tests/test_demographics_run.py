"""A batch run of a map, a trend and a model that does not fit: what it leads with, and what it stores."""

import numpy as np
import populations_known as known
import pytest

import clusterrates as cr
from clusterrates.report import console

CELLS = {"period_edges": np.geomspace(1.5, 100, 9).tolist(), "radius_edges": np.geomspace(1, 4, 13).tolist()}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demographics")
    rng = np.random.default_rng(1)
    stars = known.stars(2000, rng).assign(radius=1.0, logg=4.437)
    known.candidates(stars, known.two_peaks(), rng, feh_slope=1, false_share=0).to_csv(
        folder / "found.csv", index=False
    )
    stars.to_csv(folder / "stars.csv", index=False)
    known.grids(stars).to_netcdf(folder / "grids.nc", engine="h5netcdf")
    return folder


CONFIG = {
    "catalogs": {"mine": {"candidates": "found.csv", "completeness": "grids.nc", "stars": "stars.csv"}},
    "domain": {axis: list(limits) for axis, limits in known.DOMAIN.items()},
    "models": {
        "map": {"kind": "map", **CELLS, "stars": {"feh": "exponential"}},
        "plain": "power_law",
        "bins": {"kind": "bins", "period_edges": [1.5, 10, 100], "radius_edges": [1, 4]},
        "inner": {"kind": "power_law", "domain": {"period": [1.5, 10]}},
    },
    "rates": {"hot": {"period": [1.5, 10]}},
    "subsamples": {"cool": {"teff": [4000, 5200]}},
}


@pytest.fixture(scope="module")
def run(run_config, data):
    return run_config(CONFIG, drawn=True, data=data)


def test_the_console_and_the_page_lead_with_the_misfit_and_then_with_what_was_asked(run):
    printed = console.summary(run.results)
    assert printed.startswith("WARNING") and "plain for mine: The model does not fit" in printed
    asked = printed[printed.index("What was asked") : printed.index("Candidates")]
    assert all(name in asked for name in ("hot (map)", "hot (bins)", "feh_slope (map)", "F0 (map, stars cool)"))
    assert "of map are for a star with feh 0." in asked
    page = (run.out / "report.html").read_text()
    assert page.index("does not fit") < page.index("What was asked") < page.index("The population of map")
    assert "could not be drawn" not in page and "gives no errors or source for feh" in page
    assert {"misfit_1.png", "population_1.png"} <= {path.name for path in (run.out / "figures").iterdir()}


def test_earth_is_left_out_of_a_domain_far_from_it(run):
    assert not {"Gamma_earth", "zeta_earth", "eta_earth_sag13"} & set(run.results.tables["all_rates"]["quantity"])


def test_the_stored_map_is_the_librarys(run, data):
    stored = cr.open_results(run.out).fit("mine", model="map")
    direct = cr.fit(cr.load_survey(CONFIG, data), CONFIG["models"]["map"])
    box = {"period": (4, 44), "radius": (1.1, 2), "feh": 0.1}
    assert stored.rate(**box).to_numpy() == pytest.approx(direct.rate(**box).to_numpy(), rel=1e-4)
    assert stored.check().p_values == direct.check().p_values


def test_the_tables_rank_the_models_of_one_domain_and_list_every_check(run):
    ranked = run.results.tables["model_comparison"].set_index("model")
    assert set(ranked.index) == {"map", "plain", "bins"} and ranked["elpd"].idxmax() == "map"
    assert np.isnan(ranked.loc["map", "AIC"]) and np.isfinite(ranked.loc["plain", "AIC"])
    checks = run.results.tables["checks"].query("reliability and sample == 'all'")
    assert set(checks.query("model == 'map'")["test"]) == {"all", "counts", "period", "radius", "plane", "feh"}


def test_candidates_have_their_instellation_and_their_hosts_columns(run):
    table = run.results.tables["candidates"]
    assert {"teff", "feh", "star_radius"} <= set(table)
    sunlike = (table["teff"] / 5778) ** 4 * (table["period"] / 365.25) ** (-4 / 3)
    assert table["instellation"].to_numpy() == pytest.approx(sunlike.to_numpy(), rel=0.01)
