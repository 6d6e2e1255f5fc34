"""Other transit missions, against planets that are placed on orbits one by one; and every starter config."""

import made_up
import numpy as np
import pandas as pd
import pytest
import reports
import toy
from astropy import constants
from astropy import units as u
from scipy.special import expit

import clusterrates as cr
from clusterrates.cli import main
from clusterrates.errors import InputError

TESS_LIKE = {
    "baseline": 27.4,
    "duty_cycle": 0.9,
    "fewest_transits": 2,
    "noise": {"cdpp_1h": 1.0, "cdpp_2h": 2.0},
    "efficiency": {"logistic": {"plateau": 0.9, "steepness": 1.0, "midpoint": 9.0}},
}
# Baseline, duty cycle, fewest transits, the factor in the MES, and the efficiency.
CONSTANTS = {
    "mission": (27.4, 0.9, 2, 1.0, lambda mes: 0.9 * expit(mes - 9)),
    "k2": (80.0, 1.0, 3, 0.9488, lambda mes: 0.6619 / (1 + np.exp(-0.6231 * (mes - 10.9072)))),
}


def simulated_stars(count):
    rng = np.random.default_rng(1)
    radius, noise = rng.uniform(0.5, 1.2, count), 200 * rng.lognormal(0, 0.5, count)
    columns = {"radius": radius, "mass": radius**1.1, "cdpp_1h": noise, "cdpp_2h": noise / np.sqrt(2)}
    return pd.DataFrame({"star_id": np.arange(count), **columns})


def chance_found(stars, period, radius, kind, rng):
    """For one planet on each row of `stars`, with its own phase and gaps."""
    baseline, duty_cycle, fewest, factor, efficiency = CONSTANTS[kind]
    mass, star_radius = stars["mass"].to_numpy() * u.M_sun, stars["radius"].to_numpy() * u.R_sun
    orbit = np.cbrt(constants.G * mass * (period * u.day / (2 * np.pi)) ** 2)
    closeness = (star_radius / orbit).to_value(1)
    transits = rng.binomial(np.ceil(baseline / period - rng.random(len(stars))).astype(int), duty_cycle)
    noise = stars["cdpp_1h"].to_numpy() / np.sqrt(24 * period / np.pi * closeness)
    mes = factor * 1e6 * (radius * u.R_earth / star_radius).to_value(1) ** 2 / noise * np.sqrt(transits)
    return closeness * (transits >= fewest) * efficiency(mes)


@pytest.mark.parametrize(
    ("kind", "mission", "periods"),
    [("mission", TESS_LIKE, (1.5, 6, 11, 20)), ("k2", {"base": "k2", "noise": TESS_LIKE["noise"]}, (1.5, 9, 25))],
)
def test_completeness_is_that_of_planets_placed_one_by_one(kind, mission, periods):
    stars = simulated_stars(2000)
    grid = cr.Survey(stars=stars, mission=mission).completeness
    many = pd.concat([stars] * 10)
    for period in periods:
        for radius in (2.2, 4, 10):
            node = grid.sel(period=period, radius=radius, method="nearest")
            each = chance_found(many, float(node["period"]), float(node["radius"]), kind, np.random.default_rng(2))
            assert float(node) == pytest.approx(each.sum() / 10, rel=0.04)


@pytest.mark.parametrize(
    ("stars", "mission", "message"),
    [
        (simulated_stars(9).drop(columns="cdpp_2h"), TESS_LIKE, "no column 'cdpp_2h'"),
        (simulated_stars(9).drop(columns="mass"), TESS_LIKE, "neither logg nor mass"),
        (
            simulated_stars(9).assign(cdpp_1h=-1.0),
            TESS_LIKE,
            "star 0, column 'cdpp_1h': expected a finite number above 0",
        ),
        (simulated_stars(9), TESS_LIKE | {"baseline": None}, "no column 'data_span'"),
        (simulated_stars(9), {"baseline": 27}, "needs fewest_transits and noise and efficiency"),
        (simulated_stars(9), "tess", "expected kepler, k2 or a table"),
        (None, TESS_LIKE, "needs the table of the stars"),
    ],
)
def test_what_a_mission_lacks_is_named(stars, mission, message):
    with pytest.raises(InputError, match=message):
        cr.Survey(stars=stars, mission=mission)


def test_k2_is_refused_beyond_its_efficiency_and_a_star_left_out_takes_its_candidates():
    stars = simulated_stars(50).assign(cdpp_1h=lambda own: own["cdpp_1h"].mask(own["star_id"] == 3))
    found = toy.table([5.0, 9.0], [2.0, 3.0]).assign(star_id=[3, 4])
    with pytest.warns(UserWarning, match="missing cdpp_1h|on a star that was left out"):
        survey = cr.Survey(found, stars=stars, mission={"base": "k2", "noise": TESS_LIKE["noise"]})
    assert len(survey.stars) == 49 and survey.candidates["star_id"].tolist() == [4]
    with pytest.raises(InputError, match="covers period 0 to 26 d, and the fit needs 1 to 40"):
        cr.fit(survey, domain={"period": (1, 40)})


def test_kepler_is_a_mission_too():
    vetted = cr.load_survey({"simulation": {"stars": 5000}, "catalogs": {"a": {"thresholds": "dr25"}}})
    unvetted = cr.Survey(stars=vetted.stars, mission="kepler").completeness
    ratio = vetted.completeness.sel(period=60, radius=2.5, method="nearest")
    ratio = ratio / unvetted.interp(period=ratio["period"], radius=2.5)
    assert 0.85 < ratio < 1


def write_transit_survey(folder, kind):
    stars, rng = simulated_stars(40_000), np.random.default_rng(3)
    hosts = stars.loc[stars.index.repeat(rng.poisson(0.6, len(stars)))]
    longest = {"mission": 12, "k2": 26}[kind]
    period, radius = (
        made_up.power_law(rng, len(hosts), -0.6, 1, longest),
        made_up.power_law(rng, len(hosts), -1.4, 1.5, 8),
    )
    found = toy.table(period, radius).assign(star_id=hosts["star_id"].to_numpy())
    found[rng.random(len(hosts)) < chance_found(hosts, period, radius, kind, rng)].to_csv(
        folder / "candidates.csv", index=False
    )
    stars.to_csv(folder / "stars.csv", index=False)


def write_velocity_survey(folder, prefix):
    def in_period(table):
        return table.rename(columns={made_up.ORBIT: "period"}).assign(
            period=lambda own: 10 * 300 ** (np.log(own["period"] / 0.1) / np.log(100))
        )

    folder.mkdir(exist_ok=True)
    stars = made_up.stars(1000, len(prefix), prefix=prefix)
    grids = made_up.grids(stars, (12, 12))
    tables = {
        "candidates": made_up.planets(stars, len(prefix)),
        "injections": made_up.injections(stars, 1),
        "star_completeness": grids.to_dataframe().reset_index(),
        "mean_completeness": grids.mean("star_id").to_dataframe("mean_completeness").reset_index(),
    }
    for name, table in tables.items():
        in_period(table).to_csv(folder / f"{name}.csv", index=False)
    stars.to_csv(folder / "stars.csv", index=False)


@pytest.mark.parametrize("kind", ["mean-grid", "star-grids", "injections", "mission", "k2", "joint"])
def test_each_starter_runs_as_it_is_written_and_finds_the_truth(run_config, tmp_path, kind):
    if kind in CONSTANTS:
        write_transit_survey(tmp_path, kind)
    for folder, prefix in {"joint": {"north": "N", "south": "South"}}.get(
        kind, {} if kind in CONSTANTS else {".": "HD"}
    ).items():
        write_velocity_survey(tmp_path / folder, prefix)
    assert main(["init", str(tmp_path / "mine.toml"), "--kind", kind]) == 0
    results = run_config(tmp_path / "mine.toml", data=tmp_path).results
    for catalog in results.config.catalogs:
        rate = results.posterior(catalog)["F0"]
        assert abs(rate.median() - 0.6) < 3 * rate.std() < 0.2
    if kind == "joint":
        assert results.tables["agreement"]["p_value"][0] > 0.01 and "agreement_1" in reports.draw_all(results)
        alone = [results.posterior(name)["F0"].std() for name in ("north", "south")]
        assert results.posterior("both")["F0"].std() < 0.8 * min(alone)


def test_the_kepler_starter_is_the_built_in_config(tmp_path):
    assert main(["init", str(tmp_path / "mine.toml"), "--kind", "kepler"]) == 0
    assert cr.load_config(tmp_path / "mine.toml").catalogs == cr.load_config("kepler-dr25").catalogs
