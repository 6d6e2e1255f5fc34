"""Completeness as a table, bins, an image, a matrix or a DataArray."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy import units as u
from astropy.io import fits
from astropy.table import QTable

from clusterrates.errors import InputError
from clusterrates.tables.grids import read_grid

PERIOD, RADIUS = np.array([50.0, 100, 150, 200]), np.array([1.0, 1.5, 2])
VALUES = 1e4 * RADIUS / PERIOD[:, None]
GRID = xr.DataArray(VALUES, {"period": PERIOD, "radius": RADIUS}, name="summed_completeness")
LONG = GRID.to_dataframe().reset_index()
CANDIDATES = pd.DataFrame({"period": np.linspace(50, 200, 100), "radius": 1.5, "reliability": 1.0})
IN_HOURS = GRID.assign_coords(period=("period", 24 * PERIOD, {"units": "h"}))
IMAGE = {"CTYPE1": "PERIOD", "CRPIX1": 2, "CRVAL1": 2400, "CDELT1": 1200, "CUNIT1": "h"}
IMAGE |= {"CTYPE2": "RADIUS", "CRPIX2": 1, "CRVAL2": 1, "CDELT2": 0.5, "CUNIT2": "earthRad"}


def npz(path, **arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


def image(path, header=IMAGE, values=VALUES.T):
    fits.PrimaryHDU(values, fits.Header(header)).writeto(path)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"period": PERIOD, "radius": RADIUS, "summed_completeness": VALUES.T})


def bins():
    rows = [(p, 4 * p, r, 2.25 * r, 1000 * r / p) for p in (10, 40) for r in (1, 2.25)]
    return pd.DataFrame(rows, columns=["period_lo", "period_hi", "radius_min", "radius_max", "summed_completeness"])


FILES = {
    "shuffled rows": lambda path: LONG.sample(frac=1, random_state=1).to_csv(path),
    "fits table": lambda path: QTable.from_pandas(LONG).write(path, format="fits"),
    "hdf5 table": lambda path: QTable.from_pandas(LONG).write(path, format="hdf5", path="grid"),
    "matrix as csv": lambda path: GRID.to_pandas().to_csv(path),
    "transposed matrix as csv": lambda path: GRID.T.to_pandas().to_csv(path),
    "image": image,
    "npz": lambda path: npz(path, period=PERIOD, radius=RADIUS[::-1], summed_completeness=VALUES.T[::-1], n=5),
    "npz of meshes": lambda path: npz(
        path, **dict(zip(GRID.dims, np.meshgrid(PERIOD, RADIUS), strict=True)), summed_completeness=VALUES.T
    ),
    "hdf5": hdf5,
    "netcdf 3": lambda path: IN_HOURS.T.to_netcdf(path, engine="scipy"),
    "netcdf 4": lambda path: IN_HOURS.T.to_netcdf(path, engine="h5netcdf"),
}
IN_MEMORY = {
    "DataArray": IN_HOURS.T.isel(radius=[2, 0, 1]).rename(None),
    "DataFrame": GRID.to_dataframe(),
    "pivot": GRID.to_pandas(),
    "QTable": QTable.from_pandas(LONG.eval("period = 24 * period"), units={"period": u.h}),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_the_grid(tmp_path, kind):
    FILES[kind](tmp_path / "grid")
    xr.testing.assert_allclose(read_grid(tmp_path / "grid", CANDIDATES), GRID, rtol=1e-12)


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_an_object_gives_the_grid(kind):
    xr.testing.assert_allclose(read_grid(IN_MEMORY[kind], CANDIDATES), GRID, rtol=1e-12)


def test_the_users_array_is_not_shared():
    assert not np.shares_memory(read_grid(GRID, CANDIDATES).to_numpy(), VALUES)


def test_an_image_may_have_a_logarithmic_axis(tmp_path):
    image(tmp_path / "grid", IMAGE | {"CTYPE1": "PERI-LOG", "CRPIX1": 1, "CDELT1": 2400 * np.log(2)})
    np.testing.assert_allclose(read_grid(tmp_path / "grid", CANDIDATES)["period"], [100, 200, 400, 800])


def test_bins_have_nodes_at_their_centres_and_outer_edges(tmp_path):
    values = [[100, 225], [25, 56.25]]
    npz(tmp_path / "grid", period_edges=[10, 40, 160], radius=[1, 2, 3], summed_completeness=np.full((2, 3), 200))
    assert read_grid(tmp_path / "grid", CANDIDATES)["period"].values.tolist() == [10, 20, 80, 160]
    grid = read_grid(bins(), CANDIDATES)
    assert grid["period"].values.tolist() == [10, 20, 80, 160]
    assert grid["radius"].values.tolist() == [1, 1.5, 3.375, 5.0625]
    np.testing.assert_array_equal(grid, np.pad(values, 1, "edge"))


def test_each_stars_own_probabilities_keep_their_dimension_first():
    stars = xr.DataArray([1e-3, 2e-3], {"star_id": ["HD 1", "HD 2"]})
    grid = read_grid(GRID * stars, CANDIDATES)
    assert grid.dims == ("star_id", "period", "radius")
    np.testing.assert_allclose(grid.sel(star_id="HD 2"), 2e-3 * VALUES)
    with pytest.raises(InputError, match="not percent"):
        read_grid(100 * GRID * stars, CANDIDATES)


@pytest.mark.parametrize(
    ("source", "columns", "message"),
    [
        (0 * GRID, {}, "zero everywhere"),
        (GRID.where(GRID < 400), {}, "blank, infinite or negative"),
        (GRID / 25_000, {}, "mean over stars"),
        (GRID / 250, {}, "imply 2.. planets a star.*percent"),
        (GRID.assign_attrs(units="%"), {}, "in percent"),
        (LONG.assign(mean_completeness=50), {"summed_completeness": "mean_completeness"}, "is a mean"),
        (LONG.iloc[1:], {}, "not a whole grid"),
        (xr.DataArray(VALUES, dims=GRID.dims), {}, "no column 'period'"),
        (GRID.expand_dims(mes=[7, 8]), {}, "has the dimensions mes, period, radius"),
        (bins().iloc[:0], {}, "not a whole grid"),
        (bins(), {"period": "period_lo"}, "'period_lo' is one edge of a bin"),
        (bins().drop(columns="period_hi"), {}, "no column 'period_hi'"),
        (bins().eval("period_hi = period_hi / 2"), {}, "leave gaps"),
    ],
)
def test_a_wrong_grid_is_refused(source, columns, message):
    with pytest.raises(InputError, match=message):
        read_grid(source, CANDIDATES, columns)


def test_a_matrix_whose_axes_are_in_doubt_is_refused(tmp_path):
    npz(tmp_path / "square", period=PERIOD[:3], radius=RADIUS, summed_completeness=VALUES[:3])
    with pytest.raises(InputError, match="do not show which dimension"):
        read_grid(tmp_path / "square", CANDIDATES)
    image(tmp_path / "bare", {})
    with pytest.raises(InputError, match="does not describe its axis 1"):
        read_grid(tmp_path / "bare", CANDIDATES)


def test_a_true_rate_of_fifty_planets_a_star_is_accepted():
    rng = np.random.default_rng(1)
    period, radius = rng.uniform(50, 200, 500), rng.uniform(1, 2, 500)
    is_found = rng.random(500) < (1e4 * radius / period) / 400
    found = pd.DataFrame({"period": period, "radius": radius, "reliability": 1.0})[is_found]
    # Ten stars with 500 planets between them.
    assert read_grid(10 * GRID / 400, found).max() == 10
