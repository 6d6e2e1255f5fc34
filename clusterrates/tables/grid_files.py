"""Completeness that is stored as a matrix with its axes: a FITS image, an .npz, netCDF or HDF5."""

import io
import zipfile
from pathlib import Path

import numpy as np
import xarray as xr

from clusterrates.errors import InputError
from clusterrates.tables import files
from clusterrates.tables.formats import FITS, HDF5

Arrays = dict[str, xr.Variable]


def read_arrays(path: Path, content: bytes, image_name: str) -> Arrays:
    """A file's arrays by name, each with any attribute `units`. There are none if it holds no matrix.

    A FITS image that has no name of its own is called `image_name`.
    """
    arrays: Arrays = {}
    with files.reading(path, "a grid"), files.only_truncation_warnings():
        if content.startswith(FITS):
            arrays = _fits_image(path, content, image_name)
        elif content.startswith(files.ZIP) and zipfile.ZipFile(io.BytesIO(content)).namelist()[0].endswith(".npy"):
            arrays = {name: _unlabelled(name, array) for name, array in np.load(io.BytesIO(content)).items()}
        elif content.startswith((HDF5, b"CDF\x01", b"CDF\x02")):
            options = {"engine": "h5netcdf", "phony_dims": "sort"} if content.startswith(HDF5) else {"engine": "scipy"}
            dataset = xr.load_dataset(io.BytesIO(content), decode_times=False, decode_timedelta=False, **options)
            for name, array in dataset.variables.items():
                is_labelled = not any(str(dim).startswith("phony_dim") for dim in array.dims)
                arrays[str(name)] = array if is_labelled else _unlabelled(str(name), array.values, array.attrs)
    return arrays if any(array.ndim > 1 for array in arrays.values()) else {}


def _unlabelled(name: str, values: np.ndarray, attrs: dict | None = None) -> xr.Variable:
    """An array that shares no dimension with any other, since its file does not say which axis is which."""
    return xr.Variable([f"{name} {axis}" for axis in range(values.ndim)], values, attrs)


def _fits_image(path: Path, content: bytes, image_name: str) -> Arrays:
    from astropy.io import fits
    from astropy.wcs import WCS

    images = [part for part in fits.open(io.BytesIO(content)) if part.is_image and part.header.get("NAXIS") == 2]
    if len(images) > 1:
        raise InputError(f"{path} holds {len(images)} images. Write the completeness to a file of its own.")
    if not images:
        return {}
    header = images[0].header
    arrays = {}
    for axis in (1, 2):
        has_step = f"CDELT{axis}" in header or f"CD{axis}_{axis}" in header
        if not has_step or any(f"{keyword}{axis}" not in header for keyword in ("CTYPE", "CRPIX", "CRVAL")):
            raise InputError(f"{path} does not describe its axis {axis}. Give CTYPE, CRPIX, CRVAL and CDELT for each.")
        nodes = WCS(header, fix=False).sub([axis]).wcs_pix2world(np.arange(header[f"NAXIS{axis}"]), 0)[0]
        # The standard cuts the name of a logarithmic axis to four letters, as in PERI-LOG.
        name = header[f"CTYPE{axis}"].removesuffix("-LOG")
        arrays[name] = xr.Variable(f"axis {axis}", nodes, {"units": header.get(f"CUNIT{axis}", "")})
    attrs = {"units": header.get("BUNIT", ""), "long_name": header.get("BTYPE", "")}
    return arrays | {image_name: xr.Variable(("axis 2", "axis 1"), images[0].data.astype(float), attrs)}
