"""The per-star FITS files, read once into a Zarr store that serves every later run."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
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
        depth, window = np.full(period.shape, np.nan), np.full(period.shape, np.nan)
        for name, served in self.blocks:
            if (here := np.isin(star_ids, served)).any():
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
        records = self.records[self.records["star_id"].isin(star_ids)].sort_values("star_id")
        blocks = tuple((str(name), tuple(ids.tolist())) for name, ids in records.groupby("block")["star_id"])
        content = sha256(records[["star_id", "digest"]].to_numpy(np.int64).tobytes()).hexdigest()
        return NoiseSource(self.store, blocks, content)


def prepare_noise(star_ids: Array, config: Config, data: Path, *, quiet: bool = False) -> NoiseCache:
    """Cache the stars that the cache lacks, or whose files have changed. With nothing new it writes nothing."""
    store, files = Store((data / config.noise.cache).absolute()), FitsFiles(config, data)
    store.check_ours()
    stamps = {star: files.stamp(star) for star in np.unique(star_ids).tolist()}
    records, found = noise_blocks.inventory(store, list(stamps))
    cached = dict(zip(records["star_id"].tolist(), records["stamp"].tolist(), strict=True))
    wanted = [star for star, stamp in stamps.items() if star not in cached or stamp not in (NO_STAMP, cached[star])]
    to_read = [star for star in wanted if files.download or stamps[star] != NO_STAMP]
    problems = {star: str(files.read(star)) for star in sorted(set(wanted).difference(to_read))}
    if files.download and not quiet and (absent := sum(len(files.absent(star)) for star in to_read)):
        size = absent * FITS_BYTES / 1e9
        print(f"Downloading {absent:,} FITS files, about {size:,.2f} GB, to keep only in {store.path}", file=sys.stderr)
    parts = [records]
    try:
        with ExitStack() as lock:
            for codes in _read_blocks(files, to_read, problems, quiet):
                if len(parts) == 1:
                    lock.enter_context(store.writing())
                parts.append(noise_blocks.save(store, codes, stamps))
            records = pd.concat(parts, ignore_index=True).drop_duplicates("star_id", keep="last")
            if len(parts) > 1:
                noise_blocks.save_index(store, records)
                for damaged_or_superseded in found.difference(records["block"].unique()):
                    store.remove(damaged_or_superseded)
    except OSError as error:
        raise StoreError(
            f"{store.path} cannot be written ({error.strerror}). Set noise.cache to another path."
        ) from None
    return NoiseCache(store, records[records["star_id"].isin(stamps.keys() - problems.keys())], problems)


def _read_blocks(
    files: FitsFiles, star_ids: list[int], problems: dict[int, str], quiet: bool
) -> Iterator[dict[int, Array]]:
    """Codes by star, a block at a time. Failures go into `problems`."""
    progress = tqdm(total=len(star_ids), desc="FITS noise", unit="star", disable=quiet or not star_ids or None)
    with progress, ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(star_ids), BLOCK_STARS):
            stars, codes = star_ids[start : start + BLOCK_STARS], {}
            for star, result in zip(stars, pool.map(files.read, stars), strict=True):
                if isinstance(result, str):
                    problems[star] = result
                else:
                    codes[star] = result
                progress.update()
            if codes:
                yield codes
