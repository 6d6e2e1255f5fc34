"""A run's record, and the stored results that it lists."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from clusterrates.config.settings import Config
from clusterrates.errors import InputError, StoreError
from clusterrates.results import migration

NEWEST_FORMAT = 2
# One result of a run: its `name` in the store, its `kind`, and labels such as `catalog`. A failure has a `message` too.
Entry = dict[str, Any]


class StoredRun:
    """`record["outputs"]` lists the stored results, and `load(name)` reads one, always in the newest format."""

    def __init__(self, record: dict[str, Any], load: Callable[[str], Any]) -> None:
        self.record = record
        self.format: int = record.get("format", 1)
        if self.format > NEWEST_FORMAT:
            raise StoreError(
                f"These results have format {self.format}, and this clusterrates reads up to {NEWEST_FORMAT}. "
                "Upgrade it."
            )
        self.load: Callable[[str], Any] = migration.Format1Loader(record, load) if self.format == 1 else load

    @cached_property
    def config(self) -> Config:
        """The run's settings, with their defaults."""
        return Config.model_validate(self.record["config"])

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        """The fitted range of each axis: first the orbit's, then the size's."""
        return self.config.domain.region

    @property
    def main_model(self) -> str:
        """The name of the first model, which is fitted at every score cut and to every subsample."""
        return next(iter(self.config.models))

    @property
    def published(self) -> list[dict[str, Any]]:
        """Other people's values that can stand beside this run's, as rows of rates.csv."""
        return migration.comparable_values(self.record) if self.format == 1 else self.record["published"]

    @property
    def is_all_planets(self) -> bool:
        """Whether every reliability of every catalog is 1, so that each was fitted only once."""
        finished = self.record.get("finished_surveys", {}).values()
        return bool(finished) and not self.config.vetted_catalogs and all(own["all_planets"] for own in finished)

    @property
    def failures(self) -> list[Entry]:
        """The results that were wanted and could not be made."""
        return self.record.get("failures", [])

    @property
    def is_calibration(self) -> bool:
        """Whether the run fitted many simulated surveys in place of one survey."""
        return any(entry["kind"] == "calibration" for entry in [*self.record["outputs"], *self.failures])

    def outputs(self, kind: str, **labels: Any) -> list[Entry]:
        """The entries of this kind that have these labels."""
        return _matching(self.record["outputs"], kind, labels)

    def get(self, kind: str, **labels: Any) -> Any:
        """The one stored result of this kind that has these labels."""
        return self.load(self.entry(kind, **labels)["name"])

    def entry(self, kind: str, **labels: Any) -> Entry:
        """The one entry of this kind that has these labels."""
        found = self.outputs(kind, **labels)
        if len(found) == 1:
            return found[0]
        failed = _matching(self.failures, kind, labels)
        if failed and not found:
            raise InputError(f"The run could not make {failed[0]['name']}: {failed[0]['message']}")
        raise InputError(f"expected one stored {kind} with {labels}, found {len(found)}")

    def stacked(self, kind: str, as_rows: Callable[[Any], pd.DataFrame] = pd.DataFrame) -> pd.DataFrame:
        """The rows of every result of a kind, each led by its result's labels. With no rows, it has no columns."""
        parts = []
        for entry in self.outputs(kind):
            labels = {key: value for key, value in entry.items() if key not in ("name", "kind")}
            rows = as_rows(self.load(entry["name"]))
            if len(rows):
                parts.append(pd.concat([pd.DataFrame(labels, rows.index), rows], axis=1))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _matching(entries: list[Entry], kind: str, labels: dict[str, Any]) -> list[Entry]:
    wanted = {"kind": kind, **labels}
    return [entry for entry in entries if wanted.items() <= entry.items()]
