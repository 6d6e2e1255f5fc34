"""The per-star FITS files, read once into a Zarr store that serves every later run."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from clusterrates.arrays import Array
from clusterrates.config.settings import Config
from clusterrates.errors import StoreError
from clusterrates.kepler import noise_blocks
from clusterrates.kepler import noise_tables as fits
from clusterrates.kepler.addresses import FITS_BYTES
from clusterrates.kepler.noise_files import NO_STAMP, FitsFiles
from clusterrates.store.groups import Store

BLOCK_STARS = 128  # 24 MB in memory, and the most that an interruption loses
THREADS = 8


@dataclass(frozen=True)
class NoiseSource:
    """Some stars' cached noise, to be read on a worker. `blocks` pairs each dataset with the stars that it serves."""

    store: Store
    blocks: tuple[tuple[str, tuple[int, ...]], ...]
    content: str

    def __dask_tokenize__(self) -> tuple[str, str]:
        # Results stay valid when the cache is moved, or built again in other blocks.
        return noise_blocks.KEY, self.content

    def __call__(self, stars: pd.DataFrame, period: Array, duration: Array) -> tuple[Array, Array]:
        """One-sigma depth (ppm) and window at (stars, n) periods (d) and durations (h); NaN for other stars."""
        star_ids = stars["star_id"].to_numpy()
        depth = np.full(period.shape, np.nan)
        window = np.full(period.shape, np.nan)
        for name, served in self.blocks:
            here = np.isin(star_ids, served)
            if here.any():
                block = self.store.load(name, noise_blocks.KEY)
                rows = pd.Index(block["star_id"].to_numpy()).get_indexer(star_ids[here])
                depth[here], window[here] = fits.look_up(block["code"].to_numpy(), rows, period[here], duration[here])
        return depth, window


@dataclass(frozen=True)
class NoiseCache:
    """`records` lists the usable stars, and `problems` says why each other star's files are missing or damaged."""

    store: Store
    records: pd.DataFrame
    problems: dict[int, str]

    def source(self, star_ids: Array) -> NoiseSource:
        """What a worker needs to read the noise of these stars."""
        records = self.records[self.records["star_id"].isin(star_ids)].sort_values("star_id")
        blocks = tuple((str(name), tuple(ids.tolist())) for name, ids in records.groupby("block")["star_id"])
        content = sha256(records[["star_id", "digest"]].to_numpy(np.int64).tobytes()).hexdigest()
        return NoiseSource(self.store, blocks, content)


def prepare_noise(
    star_ids: Array, config: Config, data: Path, *, quiet: bool = False, download: bool = True
) -> NoiseCache:
    """Cache the stars that the cache lacks, or whose files have changed. With nothing new it writes nothing.

    Missing files are downloaded only if both `download` and the config allow it.
    """
    if not download:
        config = config.model_copy(update={"noise": config.noise.model_copy(update={"download": False})})
    files = FitsFiles(config, data)
    store = Store((data / config.noise.cache).absolute())
    store.check_ours()
    stamps = {star: files.stamp(star) for star in np.unique(star_ids).tolist()}
    records, blocks = noise_blocks.inventory(store, list(stamps))
    cached = dict(zip(records["star_id"].tolist(), records["stamp"].tolist(), strict=True))
    wanted = [star for star, stamp in stamps.items() if star not in cached or stamp not in (NO_STAMP, cached[star])]
    to_read = [star for star in wanted if files.download or stamps[star] != NO_STAMP]
    # Reading a star that has no files gives the reason in words.
    problems = {star: str(files.read(star)) for star in sorted(set(wanted).difference(to_read))}
    if files.download and not quiet:
        _announce_download(sum(len(files.absent(star)) for star in to_read), store)
    try:
        records = _extend(store, records, blocks, _read_blocks(files, to_read, problems, quiet), stamps)
    except OSError as error:
        raise StoreError(
            f"{store.path} cannot be written ({error.strerror}). Set noise.cache to another path."
        ) from None
    is_usable = records["star_id"].isin(stamps.keys() - problems.keys())
    return NoiseCache(store, records[is_usable], problems)


def _announce_download(file_count: int, store: Store) -> None:
    if file_count:
        size = f"{file_count * FITS_BYTES / 1e9:,.2f} GB"
        print(f"Downloading {file_count:,} FITS files, about {size}, to keep only in {store.path}", file=sys.stderr)


def _extend(
    store: Store, records: pd.DataFrame, blocks: set[str], new: Iterator[dict[int, Array]], stamps: dict[int, int]
) -> pd.DataFrame:
    """Store the new blocks, remove those of `blocks` that are damaged or superseded, and return all records."""
    first = next(new, None)
    # A cache that needs nothing may be read-only, or shared by several runs.
    if first is None:
        return records
    with store.writing():
        added = [noise_blocks.save(store, codes, stamps) for codes in chain([first], new)]
        records = noise_blocks.latest([records, *added])
        noise_blocks.save_index(store, records)
        for name in blocks.difference(records["block"].unique()):
            store.remove(name)
    return records


def _read_blocks(
    files: FitsFiles, star_ids: list[int], problems: dict[int, str], quiet: bool
) -> Iterator[dict[int, Array]]:
    """Codes by star, a block at a time. Failures go into `problems`."""
    # With None, tqdm shows the bar only in a terminal.
    hidden = True if quiet or not star_ids else None
    progress = tqdm(total=len(star_ids), desc="FITS noise", unit="star", disable=hidden)
    with progress, ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(star_ids), BLOCK_STARS):
            stars = star_ids[start : start + BLOCK_STARS]
            codes = {}
            for star, result in zip(stars, pool.map(files.read, stars), strict=True):
                if isinstance(result, str):
                    problems[star] = result
                else:
                    codes[star] = result
                progress.update()
            if codes:
                yield codes
