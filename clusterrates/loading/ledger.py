"""Reads input files, and keeps account of them and of every row that is left out."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler.columns import ALIASES, ID_ALIASES, padded_event_ids
from clusterrates.tables.reader import read_ids, read_table
from clusterrates.tables.schema import Schema
from clusterrates.tables.standard import EVENT_ID


@dataclass
class Ledger:
    """The account of one run's inputs.

    `hashes` has the SHA-256 of each file by its name in the config, `left_out` rows of (table, reason, count, a few
    ids), and `star_counts` the stars left after each step of their selection.
    """

    folder: Path
    hashes: dict[str, str] = field(default_factory=dict)
    left_out: list[tuple[str, str, int, str]] = field(default_factory=list)
    star_counts: list[tuple[str, int]] = field(default_factory=list)

    def path(self, name: str) -> Path:
        """Where a file is. Its content is noted for the report."""
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"There is no file {path}. Paths in a config are relative to --data, here {self.folder}.")
        if name not in self.hashes:
            with path.open("rb") as file:
                self.hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return path

    def read(self, file: TableFile, schema: Schema, extra: Iterable[str] = (), **options: Any) -> pd.DataFrame:
        """One of the tables that are joined on ids, with its event ids in one spelling. `options` are read_table's."""
        return read_table(
            self.path(file.path),
            schema,
            columns=file.columns,
            header=file.header,
            aliases=ALIASES.get(schema.name),
            extra=extra,
            spell_ids=padded_event_ids,
            **options,
        )

    def read_ids(self, name: str) -> Array:
        """A list of event ids, in the spelling that `read` gives them."""
        return read_ids(self.path(name), EVENT_ID, ID_ALIASES, padded_event_ids)

    def note(self, source: str, reason: str, rows: pd.DataFrame) -> None:
        """Count these rows of the table `source` as left out."""
        if len(rows):
            ids = rows["event_id"] if "event_id" in rows else rows.iloc[:, 0]
            self.left_out.append((source, reason, len(rows), ", ".join(map(str, ids.iloc[:3]))))

    def keep(self, table: pd.DataFrame, wanted: pd.Series, source: str, reason: str) -> pd.DataFrame:
        """The wanted rows. The others are counted under `reason`."""
        self.note(source, reason, table[~wanted])
        return table[wanted].reset_index(drop=True)

    def complete(self, table: pd.DataFrame, columns: Iterable[str], source: str) -> pd.DataFrame:
        """The rows that have a value in every one of these columns."""
        for column in columns:
            if column not in table or (len(table) and table[column].isna().all()):
                raise InputError(f"{source} has no values of {column}, which this run needs. Add that column.")
            if table[column].hasnans:
                table = self.keep(table, table[column].notna(), source, f"missing {column}")
        return table
