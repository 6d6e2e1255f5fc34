"""The export formats by name. A new one is a file with `table(fit, region)`, and a line here."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from clusterrates.axes import checked_region, describe
from clusterrates.errors import InputError
from clusterrates.exports import exosims, sag13
from clusterrates.inference.fit import Fit

FORMATS = {
    "exosims": exosims.table,
    "sag13": sag13.table,
}
_CAVEATS = {"extrapolated": "reach beyond what was fitted", "at_prior_limit": "depend on a limit of the prior"}


def export(
    fit: Fit, format: str, out: str | PathLike[str] | None = None, *, domain: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """A fit's rates as a table in one of the FORMATS, which is also written to the CSV file `out` if that is given.

    `domain` gives other limits than the fit's on either axis. It warns of cells that the data do not settle.
    """
    if format not in FORMATS:
        raise InputError(f"expected the format {' or '.join(FORMATS)}, got {format!r}")
    limits = checked_region(domain or {}, "export")
    if unknown := limits.keys() - fit.domain.keys():
        raise InputError(f"export: the fit is at {describe(fit.domain)}, and has no axis {min(unknown)}.")
    table, cells = FORMATS[format](fit, {**fit.domain, **limits})
    for mark, caveat in _CAVEATS.items():
        if cells[mark].any():
            warnings.warn(f"{cells[mark].sum()} of the {len(cells)} cells {caveat}.", stacklevel=2)
    if out is not None:
        Path(out).write_text(table.to_csv(index=False, float_format="%.8g", lineterminator="\n"))
    return table
