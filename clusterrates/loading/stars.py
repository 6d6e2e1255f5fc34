"""The sample of stars, its subsamples and the source of its noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.settings import ALL_STARS, Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler.stellar import select_stars
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables
from clusterrates.tables.cuts import passes
from clusterrates.tables.stars import check_ranges
from clusterrates.transit.noise import NoiseSource


class MeasuredNoise(Protocol):
    """Per-star noise that has been read, and why it is lacking for some stars."""

    @property
    def problems(self) -> Mapping[int, str]: ...

    def source(self, star_ids: Array) -> NoiseSource: ...


PrepareNoise = Callable[[Array], MeasuredNoise]


@dataclass(frozen=True)
class StarSample:
    """`samples` has a boolean column for all stars and for each subsample. `noise_sources` says where each star's
    noise came from, if not all from CDPP."""

    table: pd.DataFrame
    samples: pd.DataFrame
    noise: MeasuredNoise | None
    noise_sources: pd.DataFrame | None


def read_stars(config: Config, ledger: Ledger) -> tuple[pd.DataFrame, str]:
    """The star table with any columns that cuts name, and what to call it in messages."""
    extra = sorted({column for cut in (config.star_cuts, *config.subsamples.values()) for column in cut})
    if config.inputs.stars:
        stars = ledger.read(config.inputs.stars, tables.STARS, extra, check_ranges=False)
        ledger.star_counts.append((f"in {config.inputs.stars.path}", len(stars)))
        return stars, config.inputs.stars.path
    if not config.star_selection:
        raise InputError("The config has no stars. Give inputs.stars, a star_selection or a simulation.")
    for _, value in config.star_selection:
        if isinstance(value, TableFile | str):
            ledger.path(value if isinstance(value, str) else value.path)
    stars, counts = select_stars(config.star_selection, ledger.folder, extra)
    ledger.star_counts += counts
    return stars, "star_selection"


def sample_stars(
    stars: pd.DataFrame, source: str, config: Config, ledger: Ledger, prepare_noise: PrepareNoise
) -> StarSample:
    """The stars that pass the cuts and have all that their completeness needs, in order of id."""
    for column, allowed in config.star_cuts.items():
        stars = ledger.complete(stars, [column], source)
        stars = stars[passes(stars, {column: allowed}, "star_cuts")]
        ledger.star_counts.append((f"{column} in {list(allowed)}", len(stars)))
    needed = [*tables.STARS.required, *(["teff"] if config.habitable_zone else [])]
    stars = ledger.complete(stars.sort_values("star_id", ignore_index=True), needed, source)
    check_ranges(stars, source)

    noise = prepare_noise(stars["star_id"].to_numpy()) if config.noise.source == "fits" else None
    uses_cdpp = stars["star_id"].isin(noise.problems) if noise else pd.Series(True, stars.index)
    sources = _noise_sources(stars, noise, config) if noise else None
    if noise and config.noise.if_missing == "drop":
        stars = ledger.keep(stars, ~uses_cdpp, source, "FITS files missing or damaged")
    elif uses_cdpp.any():
        if missing := [name for name in tables.CDPP if name not in stars]:
            raise InputError(
                f"{source} has no column {missing[0]} (rrmscdpp{missing[0][5:]}). Add the 14 CDPP columns."
            )
        stars = ledger.keep(stars, ~uses_cdpp | (stars[list(tables.CDPP)] > 0).all(axis=1), source, "missing CDPP")
    ledger.star_counts.append(("with every value that completeness needs", len(stars)))

    samples = pd.DataFrame({ALL_STARS: np.ones(len(stars), bool)})
    for name, cut in config.subsamples.items():
        samples[name] = passes(stars, cut, f"subsamples.{name}")
        ledger.note(source, f"in no subsample {name} for a missing value", stars[stars[list(cut)].isna().any(axis=1)])
    for name in samples.columns[~samples.any()]:
        raise InputError(f"No star of {source} is left in the sample {name!r}. Widen its cuts.")
    if sources is not None:
        sources["source"] = sources["source"].where(sources["star_id"].isin(stars["star_id"]), "left out")
    return StarSample(stars, samples, noise, sources)


def _noise_sources(stars: pd.DataFrame, noise: MeasuredNoise, config: Config) -> pd.DataFrame:
    if noise.problems and config.noise.if_missing == "stop":
        listed = "; ".join(f"star {star}: {why}" for star, why in list(noise.problems.items())[:5])
        raise InputError(
            f"The FITS files of {len(noise.problems):,} stars are missing or damaged ({listed}). "
            'Replace them, or set noise.if_missing to "cdpp" or "drop".'
        )
    problem = pd.Series([noise.problems.get(star, "") for star in stars["star_id"].tolist()], stars.index)
    return stars[["star_id"]].assign(source=np.where(problem == "", "fits", "cdpp"), problem=problem)
