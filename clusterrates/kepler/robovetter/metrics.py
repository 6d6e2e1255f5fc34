"""The Robovetter's input table, under NASA's column names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.kepler.columns import ID_ALIASES, padded_event_ids
from clusterrates.tables.reader import TableSource, read_table, source_name
from clusterrates.tables.schema import Column, Schema
from clusterrates.tables.standard import EVENT_ID, PERIOD, STAR_ID

# Many metrics come twice: from the pipeline's own detrending of the light curve, and from an alternative one.
DETRENDINGS = ("dv", "alt")

_PER_DETRENDING = (
    *("lpp_{}", "oesig_{}", "mod_oe_{}", "sdepthsig_{}"),
    *(f"mod_sig_{signal}_{{}}" for signal in ("pri", "sec", "ter", "pos")),
    *("mod_fred_{}", "mod_fa1_{}", "mod_fa2_{}"),
    *(f"modshiftval{number}_{{}}" for number in range(1, 7)),
    *("mod_depth_pri_{}", "mod_depth_sec_{}", "mod_ph_sec_{}", "mod_ph_ter_{}"),
    *("rp_{}", "rp_{}_perr", "rp_{}_merr", "alb_{}", "alb_{}_perr", "alb_{}_merr"),
)

METRICS = Schema(
    "Robovetter metrics",
    (
        EVENT_ID,
        STAR_ID,
        Column("planet_number", "integer", low=1),
        *(Column(name, "integer") for name in ("ntrans", "nrealt", "ngoodt")),
        *(Column(f"iflag{number}", "flag") for number in range(6)),
        *(Column(f"cflag{number}", "flag") for number in range(9)),
        Column("ephem_disp", "flag"),
        Column("cent_disp", "flag"),
        Column("cent_score"),
        PERIOD,
        *(Column(name, unit="d") for name in ("period_err", "epoch_err")),
        Column("epoch"),  # days from any zero point, such as BKJD
        *(Column(name, unit="h") for name in ("duration", "duration_err")),
        *(Column(name, unit="ppm") for name in ("depth", "depth_err", "depth_alt", "sweet_amp")),
        Column("sma", unit="AU"),
        Column("rstar", unit="R_sun"),
        Column("mes", low=0),
        *map(Column, ("impact", "impact_err", "ses_to_mes", "new_mes", "all_tran_chases")),
        *map(Column, ("sweet_snr", "shape_metric", "halo_ghost")),
        *(Column(name.format(detrending)) for detrending in DETRENDINGS for name in _PER_DETRENDING),
    ),
    key=("event_id",),
)

_ALIASES = {**ID_ALIASES, "planet_number": ("pn",)}


def read_metrics(path: TableSource, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A Robovetter input table, from a file or from memory. `columns` gives its own header for any of our columns."""
    metrics = read_table(path, METRICS, columns=columns, aliases=_ALIASES, spell_ids=padded_event_ids)
    checked_values(metrics, source_name(path, METRICS.name))
    return metrics


def checked_values(metrics: pd.DataFrame, source: str = "the Robovetter metrics") -> dict[str, Array]:
    """Every numeric column as an array, one value an event. A blank would pass each test, so none is allowed."""
    missing = [name for name in METRICS.required if name not in metrics.columns]
    if missing:
        raise InputError(f"{source}: missing the columns {', '.join(missing)}")
    values = {}
    for column in METRICS.columns:
        if column is EVENT_ID:
            continue
        numbers = _numbers(metrics[column.name], source)
        valid, expected = _validity(numbers, column)
        if not valid.all():
            row = np.argmin(valid)
            raise InputError(
                f"{source}: expected {expected} in column {column.name}, got {numbers[row]} for event "
                f"{metrics['event_id'].iloc[row]} ({np.count_nonzero(~valid)} of {len(valid)} rows). "
                "Correct or remove those rows; NASA's files hold 0 for a metric that was not measured"
            )
        values[column.name] = numbers
    return values


def _numbers(series: pd.Series, source: str) -> Array:
    """The column as it is if it holds flags, integers or doubles, and otherwise as doubles."""
    numbers = series.to_numpy()
    if numbers.dtype.kind in "bi" or numbers.dtype == float:
        return numbers
    try:
        return series.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: expected numbers in column {series.name}: {error}") from None


def _validity(numbers: Array, column: Column) -> tuple[Array, str]:
    """Whether each value is allowed, and what is allowed in words."""
    if column.kind == "flag":
        return (numbers == 0) | (numbers == 1), "0 or 1"
    valid = ~np.isnan(numbers) & ~column.out_of_range(numbers)
    if column.kind == "integer":
        return valid & (numbers == np.floor(numbers)), column.allowed.replace("finite", "whole")
    return valid, column.allowed
