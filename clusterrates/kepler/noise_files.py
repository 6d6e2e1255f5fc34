"""Each star's two FITS files, from a folder or straight from the archive."""

import os
import tempfile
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
# Without a network, trying every star would take days.
_MOST_UNANSWERED = 16


class FitsFiles:
    """The files under `noise.folder`, at any depth and gzipped or not, and the archive's if the config allows."""

    def __init__(self, config: Config, data: Path) -> None:
        self.folder, self.download = data / config.noise.folder, config.noise.download
        self._data, self._downloads, self._unanswered = data, config.downloads, 0
        self._paths = {
            name.removesuffix(".gz"): (folder, name)
            for folder, _, names in os.walk(self.folder, followlinks=True)
            for name in sorted(names, reverse=True)
        }

    def absent(self, star_id: int) -> list[str]:
        return [name for name in fits.file_names(star_id) if name not in self._paths]

    def stamp(self, star_id: int) -> int:
        """A number that changes when either file in the folder does."""
        try:
            states = [Path(*self._paths[name]).stat() for name in fits.file_names(star_id)]
        except (KeyError, OSError):
            return NO_STAMP
        return zlib.crc32(repr([(state.st_size, state.st_mtime_ns) for state in states]).encode())

    def read(self, star_id: int) -> Array | str:
        """The star's codes, or why there are none."""
        if (absent := self.absent(star_id)) and not self.download:
            return f"{' and '.join(absent)} not found in {self.folder}"
        try:
            contents = [
                self._fetch(star_id, name, kind) if name in absent else read_content(Path(*self._paths[name]))
                for name, kind in zip(fits.file_names(star_id), fits.COLUMNS, strict=True)
            ]
            return fits.compact(star_id, *contents)
        except (ValueError, InputError) as error:
            return str(error)

    def _fetch(self, star_id: int, name: str, kind: str) -> bytes:
        from clusterrates.kepler.transfer import TransferError, UnreachableError, transfer

        address = address_of(name, self._downloads)
        if address is None:
            raise ValueError(f"{name} has no known address")
        if self._unanswered >= _MOST_UNANSWERED:
            raise ValueError(f"{name} was not downloaded: the host had stopped answering")
        with tempfile.TemporaryDirectory() as scratch:
            try:
                transfer(address, Path(scratch, name), self._data, check=partial(fits.sample, star_id, kind=kind))
            except TransferError as error:
                self._unanswered += isinstance(error, UnreachableError)
                raise ValueError(f"{name} was not downloaded from {address.location}: {error}") from None
            self._unanswered = 0
            return Path(scratch, name).read_bytes()
