"""`clusterrates export`: one of a finished run's fits, as a grid for another program."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clusterrates.errors import InputError
from clusterrates.exports.formats import export
from clusterrates.workflow.results import open_results

_HEADER_OF_AN_EXPORT = re.compile(rb"(\w_min,\w_max,){2}Occ[,\n]")


def export_results(folder: Path, format: str, out: Path, limits: Mapping[str, Any], labels: Mapping[str, Any]) -> str:
    """Write the corrected Poisson fit with these labels, and say what was written. `limits` replace the domain's."""
    if out.exists() and not _HEADER_OF_AN_EXPORT.match(out.read_bytes()):
        raise InputError(f"{out} already exists, and is not an earlier export. Give another name.")
    results = open_results(folder)
    fit = results.fit(**labels)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caveats:
        table = export(fit, format, out, domain=limits)
    said = [f"Wrote {len(table):,} cells to {out}."]
    if results.config.simulation:
        said.append("They are from a SIMULATED survey.")
    return " ".join([*said, *(str(caveat.message) for caveat in caveats or ())])
