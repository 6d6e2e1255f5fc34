"""The files of a report: tables, figures and the page."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from clusterrates.report.results import Results

ALWAYS_WRITTEN = ("report.html", "tables/rates.csv", "tables/candidates.csv")


def figure_jobs(results: Results) -> list[Callable[[], Any]]:
    """Independent pieces of drawing, which may run on workers."""
    return []


def files(results: Results, drawn: list[Any]) -> dict[str, bytes]:
    """Each file's content, by its path in the output folder."""
    return {f"tables/{name}.csv": _csv(table) for name, table in results.tables.items()}


def _csv(table: pd.DataFrame) -> bytes:
    # A spreadsheet would run text that starts like a formula.
    text = {
        name: values.str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for name, values in table.select_dtypes("str").items()
    }
    return table.assign(**text).to_csv(index=False, float_format="%.10g").encode()
