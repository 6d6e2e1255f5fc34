"""The real pair of FITS files, against KeplerPORTs and astropy."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from archive_layouts import HOURS
from astropy.io import fits
from scipy import stats
from scipy.interpolate import interp1d

from clusterrates.config.effects import Eccentricity
from clusterrates.config.settings import Config
from clusterrates.kepler.mission import dr25
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.kepler.noise_tables import PERIODS, sample
from clusterrates.tables.standard import LIMB_DARKENING
from clusterrates.transit import geometry as transit
from clusterrates.transit.noise import searched_duration
from clusterrates.transit.star_sum import sum_stars

STAR = pd.DataFrame(
    {"star_id": [3429335], "radius": 0.798, "logg": 4.578, "data_span": 1458.93, "duty_cycle": 0.874}
    | {"cdpp_slope_long": -0.4564, "cdpp_slope_short": -0.7051}
    | dict(zip(LIMB_DARKENING, (0.4869, 0.0534, 0.5129, -0.3007), strict=True))
)


@pytest.fixture(scope="module")
def source(kepler, tmp_path_factory):
    config = Config(catalogs={"dr25": {}}, noise={"folder": str(kepler / "archive")})
    return prepare_noise(STAR["star_id"], config, tmp_path_factory.mktemp("noise")).source(STAR["star_id"])


def nearest(kepler, kind, period):
    with fits.open(kepler / f"archive/kplr003429335_dr25_{kind}.fits") as parts:
        tables = [(part.data.field(0).astype(float), part.data.field(1).astype(float)) for part in parts[1:]]
    return np.array([interp1d(x, y, "nearest")(period.clip(x[0], x[-1])) for x, y in tables])


def detection_probability(kepler, source, star, period, radius):
    summed = sum_stars(star, period, radius, dr25(kepler / "archive"), source)[0].sum(axis=-1)
    return summed / transit.transit_probability(star, period[None]).T


@pytest.mark.parametrize("kind", ["onesigdepth", "window"])
def test_the_parser_gives_astropys_values(kepler, kind):
    content = (kepler / f"archive/kplr003429335_dr25_{kind}.fits").read_bytes()
    np.testing.assert_array_equal(sample(3429335, content, kind), nearest(kepler, kind, PERIODS))


def test_the_cache_is_close_to_the_files_at_any_period_and_duration(kepler, source):
    rng = np.random.default_rng(1)
    period, duration = np.exp(rng.uniform(np.log(10), np.log(800), 20_000)), rng.uniform(1.5, 14.99, 20_000)
    exact = [
        [
            np.interp(hours, HOURS, values)
            for hours, values in zip(duration, nearest(kepler, kind, period).T, strict=True)
        ]
        for kind in ("onesigdepth", "window")
    ]
    depth, window = source(STAR, period[None], duration[None])
    errors = np.array([depth[0] / exact[0] - 1, window[0] - exact[1]])
    assert (np.abs(errors).max(axis=1) < 0.01).all()
    assert (errors.std(axis=1) < 0.001).all()
    assert (np.abs(errors.mean(axis=1)) < 1e-4).all()


def test_detection_probability_is_within_a_hundredth_of_keplerports(kepler, source):
    names = {"star_radius": "radius", "cdppslplong": "cdpp_slope_long", "cdppslpshrt": "cdpp_slope_short"}
    reference = pd.read_csv(kepler / "expected/keplerports_kic3429335.csv").rename(columns=names)
    properties, compared = ["logg", *names.values()], 0
    for values, rows in reference.groupby(properties):
        star = STAR.assign(**dict(zip(properties, values, strict=True)))
        expected = rows.pivot(index="period", columns="planet_radius", values="p_detect")
        period, radius = expected.index.to_numpy(float), expected.columns.to_numpy(float)
        depth, _ = source(star, period[None], searched_duration(star, period[None], dr25()))
        below = 1.003 * transit.central_depth(star, radius[None]) / depth.T < 29
        errors = (detection_probability(kepler, source, star, period, radius) - expected.to_numpy())[below]
        assert np.abs(errors).max() < 0.01
        compared += below.sum()
    assert compared > 150


def test_the_reference_test_vector(kepler, source):
    period, radius = np.array([60.0, 150, 250, 365]), np.array([1.5, 2, 2.5])
    depth, window = source(STAR, period[None], searched_duration(STAR, period[None], dr25()))
    np.testing.assert_allclose(depth[0], [38.400, 53.811, 64.782, 73.141], rtol=2e-4)
    np.testing.assert_allclose(window[0], [1, 1, 0.9908, 0.8778], atol=1e-4)
    expected = [[0.5284, 0.0764, 0.0134, 0.0026], [0.9152, 0.7714, 0.5790, 0.3655], [0.9720, 0.9343, 0.8717, 0.7331]]
    np.testing.assert_allclose(detection_probability(kepler, source, STAR, period, radius).T, expected, atol=1e-3)


def test_xarray_opens_a_block(source):
    block = xr.open_zarr(source.store.path, group=source.blocks[0][0], consolidated=False, chunks=None)
    assert block["code"].shape == (1, 2, 14, len(PERIODS))


def test_eccentric_orbits_take_their_noise_from_the_files(kepler, source):
    mission, grid = dr25(kepler / "archive"), (np.geomspace(20, 400, 6), np.geomspace(0.6, 2.5, 10))
    mean = 0
    for e in stats.rayleigh.ppf((np.arange(10) + 0.5) / 10, scale=0.2):
        for nearer in 1 + e * np.sin(np.pi * ((np.arange(6) + 0.5) / 6 - 0.5)):
            longer = np.sqrt(1 - e**2) / nearer

            def noise(star, period, duration, longer=longer):
                eccentric = np.clip(longer * transit.central_duration(star, period), 1.5, 14.99)
                return source(star, period, eccentric)[0], source(star, period, duration)[1]

            mean += nearer / (1 - e**2) / 60 * sum_stars(STAR, *grid, mission, noise)[0].sum(axis=-1)
    ours = sum_stars(STAR, *grid, mission, source, eccentricity=Eccentricity(rayleigh=0.2))[0].sum(axis=-1)
    assert (np.abs(ours - mean) / mean.max(axis=1, keepdims=True)).max() < 0.02
