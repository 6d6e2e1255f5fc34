"""The sum over stars, against quadrature and published values."""

import fcntl
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from clusterrates.errors import InputError
from clusterrates.kepler.detection_tables import FILES
from clusterrates.kepler.mission import dr25, smearing_shape
from clusterrates.simulation.stars import simulate_stars
from clusterrates.tables.standard import CDPP, DURATIONS, LIMB_DARKENING
from clusterrates.transit import geometry as transit
from clusterrates.transit.efficiency import EfficiencyCurve, MesGrid
from clusterrates.transit.mission import Mission
from clusterrates.transit.noise import cdpp_noise
from clusterrates.transit.star_sum import sum_stars
from clusterrates.transit.window import binomial_window

DR25 = dr25()
MES_NODES = DR25.mes_nodes
PERIOD, RADIUS = np.array([20.0, 100, 365, 600]), np.array([0.8, 1.5, 2.5, 8])


@pytest.fixture(scope="module")
def stars():
    return simulate_stars(60, np.random.default_rng(1))


def test_geometry_and_depth_of_kic_3429335():
    limb = dict(zip(LIMB_DARKENING, (0.4869, 0.0534, 0.5129, -0.3007), strict=True))
    star, period = pd.DataFrame([{"radius": 0.798, "logg": 4.578, **limb}]), np.array([[60.0, 150, 250, 365]])
    assert transit.central_duration(star, period)[0] == pytest.approx([5.918, 8.032, 9.523, 10.803], abs=1e-3)
    assert 1000 * transit.transit_probability(star, period)[0] == pytest.approx([12.911, 7.009, 4.986, 3.874], abs=1e-3)
    assert transit.central_depth(star, np.array([[1.5, 2, 2.5]]))[0] == pytest.approx(
        [363.9, 646.92, 1010.78], abs=0.01
    )


def test_the_earth_gets_one_earth_flux():
    sun = pd.DataFrame([{"radius": 1.0, "logg": 4.437, "teff": 5778.0}])
    assert transit.instellation(sun, np.array([365.25])) == pytest.approx(1)
    assert transit.period_at_instellation(sun, np.array([0.25])) == pytest.approx(365.25 * 2**1.5)


@pytest.mark.parametrize("duty_cycle", [0.0, 0.3, 0.87, 1.0])
@pytest.mark.parametrize("fewest", [1, 2, 3, 5])
def test_window_is_binomial_at_whole_orbits(duty_cycle, fewest):
    orbits = np.arange(0.0, 30)
    expected = stats.binom.sf(fewest - 1, orbits, duty_cycle)
    assert binomial_window(orbits, duty_cycle, fewest) == pytest.approx(expected, abs=1e-12)
    assert not binomial_window(np.array([0.25, 0.75, 0.995]) * (fewest - 1), duty_cycle, fewest).any()


@pytest.mark.parametrize(("slope", "node"), [(10, 20), (20, 81), (28, 50)])
def test_smearing_equals_quadrature(slope, node):
    curve = np.random.default_rng(0).random(len(MES_NODES))
    share = stats.beta(*smearing_shape(DR25.smearing.nodes[slope])).ppf((np.arange(20_000) + 0.5) / 20_000)
    expected = np.interp(share * MES_NODES[node], MES_NODES, curve).mean()
    assert DR25.smearing.matrices(MES_NODES)[slope, node] @ curve == pytest.approx(expected, abs=2e-4)


def test_sum_equals_star_by_star_quadrature(stars):
    def vetted(period, mes):
        return 1 / (1 + np.exp((period - 500) / 100)) / (1 + np.exp(6 - mes))

    expected = np.zeros((4, 4))
    for index in range(5):
        star = stars.iloc[[index]]
        row = star.iloc[0]
        share = stats.beta(*smearing_shape(row.cdpp_slope_long)).ppf((np.arange(2000) + 0.5) / 2000)
        for i, period in enumerate(PERIOD):
            at = np.array([period])
            noise = np.interp(transit.central_duration(star, at), DURATIONS, row[list(CDPP)].to_numpy(float))
            transits = max(3, row.duty_cycle * row.data_span / period)
            chance = binomial_window(row.data_span / at, row.duty_cycle, 3) * transit.transit_probability(star, at)
            central = 1.003 * transit.central_depth(star, RADIUS[None])[0] * np.sqrt(transits) / noise
            mes = np.minimum(central, MES_NODES[-1])[:, None] * share
            expected[i] += chance * (0.94 * stats.gamma.cdf(mes, 30.87, scale=0.271) * vetted(period, mes)).mean(axis=1)
    summed = sum_stars(stars[:5], PERIOD, RADIUS, DR25)[0]
    found = np.einsum("prm,pm->pr", summed, vetted(PERIOD[:, None], MES_NODES))
    assert found == pytest.approx(expected, rel=0.01, abs=1e-3 * expected.max())


def test_a_noise_source_replaces_cdpp_only_for_its_stars(stars):
    def quieter(block, period, duration):
        depth, window = cdpp_noise(block, period, duration, DR25)
        depth[20:] = np.nan
        return depth / 2, window

    changed = stars.copy()
    changed.loc[:19, list(CDPP)] /= 2
    found = sum_stars(stars, PERIOD, RADIUS, DR25, quieter)
    assert found == pytest.approx(sum_stars(changed, PERIOD, RADIUS, DR25), rel=1e-6)


def test_groups_hold_their_own_stars(stars):
    cool = (stars["teff"] < 5600).to_numpy()
    grouped = sum_stars(stars, PERIOD, RADIUS, DR25, group=np.where(cool, 2, 0), groups=3)
    assert grouped[2] == pytest.approx(sum_stars(stars[cool], PERIOD, RADIUS, DR25)[0], rel=1e-6)
    assert grouped[0] == pytest.approx(sum_stars(stars[~cool], PERIOD, RADIUS, DR25)[0], rel=1e-6)
    assert not grouped[1].any()


def test_completeness_is_held_or_zero_past_a_period(stars):
    plain = sum_stars(stars, PERIOD, RADIUS, DR25)[0]
    limited = sum_stars(stars, PERIOD, RADIUS, DR25, held_beyond=100, zero_beyond=400)[0]
    assert limited[:3] == pytest.approx(plain[[0, 1, 1]], rel=1e-6)
    assert plain[3].any() and not limited[3].any()


@pytest.mark.parametrize("mes_grid", [MesGrid(0.5, 0.25, 159), MesGrid(1, 0.75, 31)])
def test_another_mission_uses_none_of_keplers_constants(stars, mes_grid):
    def efficiency(mes):
        return 0.66 * expit(0.6 * (mes - 11))

    mission = Mission(
        name="short",
        noise_durations=(4.0,),
        noise_columns=("noise",),
        searched_durations=(4, 4),
        limb_darkening=True,
        fewest_transits=2,
        mes_correction=0.9,
        efficiency=EfficiencyCurve(efficiency, mes_grid),
    )
    stars = stars.assign(noise=stars["cdpp_06p0"], data_span=80.0)[list(mission.star_columns)]
    assert not [column for column in stars if "cdpp" in column]
    period, radius = np.array([2.0, 10, 40, 80]), np.array([1.5, 2.5, 8])

    duty_cycle, noise = (stars[column].to_numpy()[:, None] for column in ("duty_cycle", "noise"))
    seen = stats.binom.sf(1, 80 / period, duty_cycle) * transit.transit_probability(stars, period[None])
    mes_per_ppm = 0.9 * np.sqrt(np.maximum(2, duty_cycle * 80 / period)) / noise
    mes = mes_per_ppm[:, :, None] * transit.central_depth(stars, radius[None])[:, None]
    expected = np.einsum("sp,spr->pr", seen, efficiency(mes))
    assert sum_stars(stars, period, radius, mission)[0].sum(axis=-1) == pytest.approx(expected, rel=0.025)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise_durations": DURATIONS[::-1]}, "increasing"),
        ({"noise_columns": CDPP[1:]}, "each of 14 durations, got 13"),
        ({"fewest_transits": 0}, "1 or more"),
    ],
)
def test_an_inconsistent_mission_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(DR25, **change)


@pytest.fixture
def detection_tables(kepler, tmp_path):
    for name in FILES:
        shutil.copyfile(kepler / "archive" / name, tmp_path / name)
    return tmp_path


def test_a_pickled_mission_needs_only_its_star_columns(stars, detection_tables):
    for mission in (DR25, dr25(detection_tables)):
        sent = pickle.loads(pickle.dumps(mission))
        found = sum_stars(stars[list(sent.star_columns)], PERIOD, RADIUS, sent)
        np.testing.assert_array_equal(found, sum_stars(stars, PERIOD, RADIUS, mission))


def test_detection_tables_are_read_where_a_file_cannot_be_locked(detection_tables, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    with (detection_tables / FILES[2]).open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # HDF5's own flock now fails, as it does on Lustre.
        assert dr25(detection_tables).efficiency.coefficients.shape[1:] == (81, 3)


@pytest.mark.parametrize("name", FILES)
def test_a_wrong_detection_table_is_named(detection_tables, name):
    (detection_tables / name).write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=name):
        dr25(detection_tables)
