"""A finished run: its stored datasets, and the tables gathered from them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS, Config
from clusterrates.errors import InputError
from clusterrates.kepler.paper import LABELS


class Results:
    """`record["outputs"]` lists each stored result's `name`, `kind` and labels, and `load(name)` reads one."""

    def __init__(self, record: dict[str, Any], load: Callable[[str], Any]) -> None:
        self.record, self.load = record, load

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(self.record["config"])

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the run, by the name of its CSV file."""
        from clusterrates.report.tables import gather_tables

        return gather_tables(self)

    @property
    def rates(self) -> pd.DataFrame:
        return self.tables["rates"]

    @property
    def main_model(self) -> str:
        return next(iter(self.config.models))

    def label(self, catalog: str) -> str:
        return self.config.catalogs[catalog].label or LABELS.get(catalog, catalog)

    def outputs(self, kind: str, **labels: Any) -> list[dict[str, Any]]:
        """The entries of this kind that have these labels."""
        wanted = {"kind": kind, **labels}.items()
        return [entry for entry in self.record["outputs"] if wanted <= entry.items()]

    def get(self, kind: str, **labels: Any) -> Any:
        """The one stored result of this kind that has these labels."""
        if len(found := self.outputs(kind, **labels)) != 1:
            raise InputError(f"expected one stored {kind} with {labels}, found {len(found)}")
        return self.load(found[0]["name"])

    def posterior(
        self,
        catalog: str,
        score_cut: float | None = None,
        *,
        reliability: bool = True,
        method: str = "poisson",
        **labels: str,
    ) -> xr.Dataset:
        """Draws (chain, draw) of every quantity. Other labels are `model`, `sample` and `extrapolation`."""
        labels = {"model": "" if method in self.config.estimators else self.main_model, "sample": ALL_STARS} | labels
        cut = self.config.score_cuts[0] if score_cut is None else score_cut
        return self.get("posterior", catalog=catalog, score_cut=cut, reliability=reliability, method=method, **labels)
