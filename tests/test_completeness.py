import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from clusterrates.analysis.instellation import group_stars, sum_by_instellation
from clusterrates.config.settings import HabitableZone
from clusterrates.simulation.stars import simulate_stars
from clusterrates.tables.standard import CDPP, DURATIONS, LIMB_DARKENING
from clusterrates.transit import geometry as transit
from clusterrates.transit.efficiency import MES_NODES, GammaEfficiency
from clusterrates.transit.noise import binomial_window, cdpp_noise
from clusterrates.transit.smearing import SLOPE_NODES, smearing_matrices, smearing_shape
from clusterrates.transit.star_sum import add_sums, sum_samples, sum_stars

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
def test_window_is_binomial_at_whole_orbits(duty_cycle):
    orbits = np.arange(0.0, 30)
    assert binomial_window(orbits, duty_cycle) == pytest.approx(stats.binom.sf(2, orbits, duty_cycle), abs=1e-12)
    assert not binomial_window(np.array([0.5, 1.5, 1.99]), duty_cycle).any()


@pytest.mark.parametrize(("slope", "node"), [(10, 20), (20, 81), (28, 50)])
def test_smearing_equals_quadrature(slope, node):
    curve = np.random.default_rng(0).random(len(MES_NODES))
    share = stats.beta(*smearing_shape(SLOPE_NODES[slope])).ppf((np.arange(20_000) + 0.5) / 20_000)
    expected = np.interp(share * MES_NODES[node], MES_NODES, curve).mean()
    assert smearing_matrices()[slope, node] @ curve == pytest.approx(expected, abs=2e-4)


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
            chance = binomial_window(row.data_span / at, row.duty_cycle) * transit.transit_probability(star, at)
            central = 1.003 * transit.central_depth(star, RADIUS[None])[0] * np.sqrt(transits) / noise
            mes = np.minimum(central, MES_NODES[-1])[:, None] * share
            expected[i] += chance * (0.94 * stats.gamma.cdf(mes, 30.87, scale=0.271) * vetted(period, mes)).mean(axis=1)
    summed = sum_stars(stars[:5], PERIOD, RADIUS, GammaEfficiency())[0]
    found = np.einsum("prm,pm->pr", summed, vetted(PERIOD[:, None], MES_NODES))
    assert found == pytest.approx(expected, rel=0.01, abs=1e-3 * expected.max())


def test_blocks_and_overlapping_samples_add_up(stars):
    samples = pd.DataFrame({"all": True, "cool": stars["teff"] < 5600, "small": stars["radius"] < 0.9})
    arguments = PERIOD, RADIUS, GammaEfficiency()
    total = add_sums(*(sum_samples(stars[rows], samples[rows], *arguments) for rows in (slice(25), slice(25, None))))
    for name, members in samples.items():
        alone = sum_stars(stars[members], *arguments)[0]
        assert total["detections"].sel(sample=name).to_numpy() == pytest.approx(alone, rel=1e-5, abs=1e-9)


def test_a_noise_source_replaces_cdpp_only_for_its_stars(stars):
    def quieter(block, period, duration):
        depth, window = cdpp_noise(block, period, duration)
        depth[20:] = np.nan
        return depth / 2, window

    changed = stars.copy()
    changed.loc[:19, list(CDPP)] /= 2
    found = sum_stars(stars, PERIOD, RADIUS, GammaEfficiency(), quieter)
    assert found == pytest.approx(sum_stars(changed, PERIOD, RADIUS, GammaEfficiency()), rel=1e-6)


def test_instellation_grid_counts_the_planets_that_the_period_grid_does(stars):
    zone, efficiency = HabitableZone(), GammaEfficiency()
    held, zero = (
        sum_by_instellation(stars, group_stars(stars), zone, bound, efficiency, None)["detections"].sum(["mes", "teff"])
        for bound in ("constant", "zero")
    )
    period = np.geomspace(10, 500, 1500)
    flux = transit.instellation(stars, np.tile(period, (len(stars), 1)))
    each = sum_stars(stars, period, np.array([2.5]), efficiency, group=np.arange(len(stars)), groups=len(stars))
    inside = (flux > 0.2) & (flux < 2.2)
    expected = -integrate.trapezoid(each.sum(axis=(2, 3)) * inside, flux).sum()
    assert float(zero.isel(radius=-1).integrate("instellation")) == pytest.approx(expected, rel=0.02)
    assert (held >= zero).all() and held.sum() > 1.05 * zero.sum()
