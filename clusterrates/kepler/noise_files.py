"""Each star's two FITS files, from a folder or straight from the archive."""

import os
import zlib
from functools import partial
from pathlib import Path

from clusterrates.arrays import Array
from clusterrates.config.settings import Config
from clusterrates.errors import InputError
from clusterrates.kepler import noise_tables as fits
from clusterrates.kepler.addresses import address_of
from clusterrates.tables.files import read_content

NO_STAMP = -1
# Files in a row that the host may fail before the run stops. Trying every star would take days.
_PATIENCE = 8


class FitsFiles:
    """The files under `noise.folder`, at any depth and gzipped or not, and the archive's if the config allows."""

    def __init__(self, config: Config, data: Path) -> None:
        self.folder = data / config.noise.folder
        self.download = config.noise.download
        self._downloads = config.downloads
        # In reverse order, so that a plain file is preferred to its gzipped twin.
        self._paths = {
            name.removesuffix(".gz"): (folder, name)
            for folder, _, names in os.walk(self.folder, followlinks=True)
            for name in sorted(names, reverse=True)
        }
        if self.download:
            from clusterrates.kepler.transfer import Downloader

            self._downloader = Downloader(data, patience=_PATIENCE)

    def absent(self, star_id: int) -> list[str]:
        """The names of the star's files that the folder lacks."""
        return [name for name in fits.file_names(star_id) if name not in self._paths]

    def stamp(self, star_id: int) -> int:
        """A number that changes when either file in the folder does."""
        try:
            states = [Path(*self._paths[name]).stat() for name in fits.file_names(star_id)]
        except KeyError, OSError:
            return NO_STAMP
        return zlib.crc32(repr([(state.st_size, state.st_mtime_ns) for state in states]).encode())

    def read(self, star_id: int) -> Array | str:
        """The star's codes, shape (2, durations, periods), or why there are none.

        A host that keeps failing raises InputError. Its files are not missing, and the rates must not depend on it.
        """
        absent = self.absent(star_id)
        if absent and not self.download:
            return f"{' and '.join(absent)} not found in {self.folder}"
        try:
            contents = [
                self._fetch(star_id, name, kind) if name in absent else self._read_file(name)
                for name, kind in zip(fits.file_names(star_id), fits.COLUMNS, strict=True)
            ]
            return fits.compact(star_id, *contents)
        except ValueError as error:
            return str(error)

    def _read_file(self, name: str) -> bytes:
        try:
            return read_content(Path(*self._paths[name]))
        except InputError as error:
            raise ValueError(str(error)) from None

    def _fetch(self, star_id: int, name: str, kind: str) -> bytes:
        from clusterrates.kepler.transfer import GivenUpError, TransferError

        address = address_of(name, self._downloads)
        if address is None:
            raise ValueError(f"{name} has no known address")
        try:
            return self._downloader.fetch(address, check=partial(fits.sample, star_id, kind=kind))
        except GivenUpError as error:
            raise InputError(
                f"The FITS downloads stopped at {address.location} ({error}). The same command continues later from "
                "the stars that are cached. Or give another address under [downloads], or set noise.download = false."
            ) from None
        except TransferError as error:
            raise ValueError(f"{name} was not downloaded from {address.location}: {error}") from None
