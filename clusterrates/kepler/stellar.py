"""The stellar sample of Bryson et al. 2020, cut from the DR25 table and those of Berger et al. 2018 and 2020."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrates.config.settings import StarSelection
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler.columns import STAR_SELECTION_ALIASES
from clusterrates.tables.reader import read_ids, read_table
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import LIMB_DARKENING, STAR_ID, STARS

_FITTED = ("radius", "radius_plus", "radius_minus", "logg", "teff")
_ISOCHRONE = (
    *(replace(column, required=True) for column in STARS.columns if column.name in _FITTED),
    Column("mass", unit="M_sun"),
    Column("feh"),
    Column("teff_err1", required=False),
)
# Berger et al. 2020 had a spectrum's metallicity for some stars, which their table of inputs lists.
_SPECTROSCOPIC_FEH = Column("spectroscopic_feh", required=False)
_PHOTOMETRY = tuple(column for column in STARS.columns[1:] if column.name not in _FITTED)
# What the supplement revises and Berger 2020 does not then replace.
_SUPPLEMENTED = {f"{name}{part}" for name in ("dens", "dist", "av") for part in ("", "_err1", "_err2")}
# The tables that are joined to DR25's, and what the report calls each step.
_JOINS = {
    "berger2018": "In Berger et al. 2018",
    "berger2020_inputs": "In Berger et al. 2020",
    "berger2020": "Has an isochrone fit",
}


def select_stars(
    selection: StarSelection, data: Path, extra: Iterable[str] = ()
) -> tuple[pd.DataFrame, list[tuple[str, int]]]:
    """A STARS table by id, with mass, feh, feh_source and the `extra` columns, and the stars left after each step.

    An extra column comes from the first table that has it: Berger 2020, DR25, Berger 2020's inputs, Berger 2018.
    Ranges are not checked here, since `star_cuts` may still remove a star.
    """
    extra = list(extra)
    standard = list(dict.fromkeys(column.name for column in (*STARS.columns, *_ISOCHRONE)))
    tables = _read_tables(selection, data, [name for name in extra if name not in (*standard, "feh_source")])

    stars = tables["stellar"]
    counts = [("In the DR25 stellar table", len(stars))]
    for key, label in _JOINS.items():
        stars = stars.join(tables[key], how="inner")
        counts.append((label, len(stars)))
    kept = pd.Series(True, stars.index)
    for label, passes in _cuts(stars, selection, data):
        kept &= passes
        counts.append((label, int(kept.sum())))
    if not kept.any():
        emptied = next(label for label, count in counts if not count)
        raise InputError(f"star_selection leaves no star after the step {emptied!r}. Check its table or loosen it.")
    stars = stars[kept].sort_index().reset_index()
    if _SPECTROSCOPIC_FEH.name in stars:
        stars["feh_source"] = np.where(stars[_SPECTROSCOPIC_FEH.name].notna(), "spectroscopy", "photometry")
    return stars[[name for name in dict.fromkeys([*standard, "feh_source", *extra]) if name in stars]], counts


def _read_tables(selection: StarSelection, data: Path, extra: list[str]) -> dict[str, pd.DataFrame]:
    """The four tables by their keys in the config, each indexed by star id. DR25's has the supplement's revisions."""
    needed = {
        "berger2020": (*_ISOCHRONE, _cut_on("goodness_of_fit", selection.min_goodness_of_fit)),
        "stellar": (
            *_PHOTOMETRY,
            _cut_on("duty_cycle_post", selection.max_duty_cycle_loss),
            _cut_on("search_complete", selection.complete_search_only),
        ),
        "berger2020_inputs": (_cut_on("ruwe", selection.max_ruwe), _SPECTROSCOPIC_FEH),
        "berger2018": (_cut_on("binary_flag", selection.binary_flags),),
    }
    tables = {}
    unfound = extra
    for key, columns in needed.items():
        tables[key] = _read(data, getattr(selection, key), columns, unfound)
        unfound = [name for name in unfound if name not in tables[key]]
    if unfound:
        raise InputError(f"No table under star_selection has a column {unfound[0]!r}. Correct the cut that names it.")

    stellar = tables["stellar"]
    revised = [name for name in stellar if name in _SUPPLEMENTED]
    if selection.supplement and revised:
        supplement = _read(data, selection.supplement, tuple(map(Column, revised)), [])
        shared = stellar.index.intersection(supplement.index)
        tables["stellar"] = stellar.astype(dict.fromkeys(revised, float))
        tables["stellar"].loc[shared, revised] = supplement.loc[shared, revised]
    return tables


def _cuts(stars: pd.DataFrame, selection: StarSelection, data: Path) -> Iterator[tuple[str, pd.Series[bool]]]:
    """Each cut that is on, and who passes it. A missing value fails."""
    if selection.max_ruwe:
        yield f"RUWE ≤ {selection.max_ruwe:g}", stars["ruwe"] <= selection.max_ruwe
    least_fit = selection.min_goodness_of_fit
    if least_fit:
        yield f"Isochrone goodness of fit ≥ {least_fit:g}", stars["goodness_of_fit"] >= least_fit
    flags = selection.binary_flags
    if flags is not False:
        yield f"Binary flag {' or '.join(map(str, flags))}", stars["binary_flag"].isin(flags)
    if selection.dwarfs_only:
        # The boundary of Huber et al. 2016 between dwarfs and subgiants.
        least_logg = 3.876 + np.arctan((stars["teff"] - 6300) / -67.172) / 4.671
        yield "Dwarfs", stars["logg"] >= least_logg
    if selection.noisy_targets:
        noisy = read_ids(data / selection.noisy_targets, STAR_ID, STAR_SELECTION_ALIASES)
        yield "Not a noisy target", ~stars.index.to_series().isin(noisy)
    yield "Limb darkening known", stars[list(LIMB_DARKENING)].notna().all(axis=1)
    yield "Duty cycle known", stars["duty_cycle"].notna()
    most_lost = selection.max_duty_cycle_loss
    if most_lost:
        lost = (stars["duty_cycle"] - stars["duty_cycle_post"]) / stars["duty_cycle"]
        yield f"Share of the duty cycle lost to transit removal ≤ {most_lost:g}", lost <= most_lost
    if selection.min_duty_cycle:
        yield f"Duty cycle ≥ {selection.min_duty_cycle:g}", stars["duty_cycle"] >= selection.min_duty_cycle
    if selection.min_data_span:
        yield f"Data span ≥ {selection.min_data_span:g} d", stars["data_span"] >= selection.min_data_span
    if selection.complete_search_only:
        yield "Search did not time out", stars["search_complete"] == 1
    if selection.teff:
        low, high = selection.teff
        yield f"{low:g} ≤ Teff < {high:g} K", stars["teff"].between(low, high, inclusive="left")


def _cut_on(name: str, setting: object) -> Column:
    """A column that a file may lack if its cut is off."""
    return Column(name, required=setting is not False)


def _read(data: Path, file: TableFile, columns: tuple[Column, ...], optional: list[str]) -> pd.DataFrame:
    schema = Schema("this star table", (STAR_ID, *columns), key=("star_id",))
    table = read_table(
        data / file.path,
        schema,
        columns=file.columns,
        header=file.header,
        aliases=STAR_SELECTION_ALIASES,
        optional=optional,
        check_ranges=False,
    )
    return table.set_index("star_id")
