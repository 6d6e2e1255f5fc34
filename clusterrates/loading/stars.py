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
from clusterrates.kepler.columns import ALIASES
from clusterrates.kepler.stellar import select_stars
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables
from clusterrates.tables.cuts import passes
from clusterrates.tables.stars import check_ranges, error_names, source_names
from clusterrates.transit.noise import NoiseSource

# Read if the table has them, whether or not the config names them.
_PROPERTIES = ("teff", "logg", "radius", "mass", "feh", "age")


class MeasuredNoise(Protocol):
    """Per-star noise that has been read, and why it is lacking for some stars."""

    @property
    def problems(self) -> Mapping[int, str]:
        """Why a star has no measured noise, by its id."""

    def source(self, star_ids: Array) -> NoiseSource:
        """The noise of these stars, in this order."""


PrepareNoise = Callable[[Array], MeasuredNoise]


@dataclass(frozen=True)
class StarSample:
    """The stars of an analysis.

    `samples` has a boolean column for all stars and one for each subsample. `noise_sources` says where each star's
    noise came from, if not all from CDPP.
    """

    table: pd.DataFrame
    samples: pd.DataFrame
    noise: MeasuredNoise | None
    noise_sources: pd.DataFrame | None


def read_stars(config: Config, ledger: Ledger) -> tuple[pd.DataFrame, str]:
    """The star table with any columns that cuts and trends name, and what to call it in messages.

    Its ranges are checked by `sample_stars`, once the cuts have removed the stars that do not matter.
    """
    cuts = (config.star_cuts, *config.subsamples.values())
    cut_columns = sorted({*(column for cut in cuts for column in cut), *config.trend_columns})
    # With their errors and sources, so that a column can be checked whenever a trend is asked for.
    described = dict.fromkeys([*_PROPERTIES, *cut_columns])
    optional = [name for column in described for name in (column, *error_names(column), *source_names(column))]
    file = config.inputs.stars
    if file:
        stars = ledger.read(file, tables.STARS, cut_columns, optional=optional, check_ranges=False)
        ledger.star_counts.append((f"in {file.path}", len(stars)))
        return stars, file.path
    if not config.star_selection:
        raise InputError("The config has no stars. Give inputs.stars, a star_selection or a simulation.")
    for _, setting in config.star_selection:
        # The ledger notes each file's content.
        if isinstance(setting, TableFile):
            ledger.path(setting.path)
        elif isinstance(setting, str):
            ledger.path(setting)
    stars, counts = select_stars(config.star_selection, ledger.folder, cut_columns)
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
    needed = [*tables.STARS.required, "teff"] if config.habitable_zone else tables.STARS.required
    stars = ledger.complete(stars.sort_values("star_id", ignore_index=True), needed, source)
    check_ranges(stars, source)

    if config.noise.source != "fits":
        stars = _with_cdpp(stars, pd.Series(True, stars.index), source, ledger)
        return StarSample(stars, _samples(stars, source, config, ledger), None, None)

    noise = prepare_noise(stars["star_id"].to_numpy())
    sources = _noise_sources(stars, noise, config)
    lacks_fits = stars["star_id"].isin(noise.problems)
    if config.noise.if_missing == "drop":
        stars = ledger.keep(stars, ~lacks_fits, source, "FITS files missing or damaged")
    else:
        stars = _with_cdpp(stars, lacks_fits, source, ledger)
    sources.loc[~sources["star_id"].isin(stars["star_id"]), "source"] = "left out"
    return StarSample(stars, _samples(stars, source, config, ledger), noise, sources)


def _with_cdpp(stars: pd.DataFrame, needs_cdpp: pd.Series, source: str, ledger: Ledger) -> pd.DataFrame:
    """The stars, less those that need CDPP and lack it at some duration."""
    if not needs_cdpp.any():
        return stars
    missing = [name for name in tables.CDPP if name not in stars]
    if missing:
        archive_name = ALIASES[tables.STARS.name][missing[0]][0]
        raise InputError(f"{source} has no column {missing[0]} ({archive_name}). Add the 14 CDPP columns.")
    has_cdpp = (stars[list(tables.CDPP)] > 0).all(axis=1)
    return ledger.keep(stars, has_cdpp | ~needs_cdpp, source, "missing CDPP")


def _samples(stars: pd.DataFrame, source: str, config: Config, ledger: Ledger) -> pd.DataFrame:
    """Whether each of the final stars is in the whole sample, and in each subsample."""
    ledger.star_counts.append(("with every value that completeness needs", len(stars)))
    samples = pd.DataFrame({ALL_STARS: np.ones(len(stars), bool)})
    for name, cut in config.subsamples.items():
        samples[name] = passes(stars, cut, f"subsamples.{name}")
        has_blank = stars[list(cut)].isna().any(axis=1)
        ledger.note(source, f"in no subsample {name} for a missing value", stars[has_blank])
    empty = samples.columns[~samples.any()]
    if len(empty):
        raise InputError(f"No star of {source} is left in the sample {empty[0]!r}. Widen its cuts.")
    return samples


def _noise_sources(stars: pd.DataFrame, noise: MeasuredNoise, config: Config) -> pd.DataFrame:
    """For each star, "fits" or "cdpp", and what was wrong with its FITS files."""
    if noise.problems and config.noise.if_missing == "stop":
        listed = "; ".join(f"star {star}: {why}" for star, why in list(noise.problems.items())[:5])
        raise InputError(
            f"The FITS files of {len(noise.problems):,} stars are missing or damaged ({listed}). "
            'Replace them, or set noise.if_missing to "cdpp" or "drop".'
        )
    problem = pd.Series([noise.problems.get(star, "") for star in stars["star_id"].tolist()], stars.index)
    return stars[["star_id"]].assign(source=np.where(problem == "", "fits", "cdpp"), problem=problem)
