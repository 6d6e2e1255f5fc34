"""A table as a user gives it, with any help in reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from clusterrates.axes import KNOWN_AXES
from clusterrates.config.files import validated
from clusterrates.config.table_file import TableFile
from clusterrates.tables import files
from clusterrates.tables.grid_files import read_arrays
from clusterrates.tables.reader import TableSource, is_path, raw_table, source_name
from clusterrates.tables.schema import Column

# A line of a text file that has one of these is its header.
_TELLING_HEADERS = (*KNOWN_AXES, "event_id", "star_id", "summed_completeness", "mean_completeness", "completeness")


@dataclass(frozen=True)
class Given:
    """`name` is what messages call it. `columns` and `header` are those of `read_table`."""

    source: TableSource
    name: str
    columns: Mapping[str, str] = field(default_factory=dict)
    header: Sequence[str] = ()

    @classmethod
    def of(cls, value: Any, content: str) -> Given | None:
        """From a table, a path, or a mapping with `path` as in a config. `content` is, for example, "candidates"."""
        if isinstance(value, Mapping) and "path" in value:
            file = validated(TypeAdapter(TableFile), value, content)
            return cls(file.path, file.path, file.columns, file.header)
        return None if value is None else cls(value, source_name(value, content))

    def headers(self) -> list[str]:
        """The names of its columns or arrays, and ours for those that are mapped."""
        source = self.source
        if isinstance(source, pd.DataFrame) and source.index.name and source.columns.name:
            return [str(source.index.name), str(source.columns.name)]
        if is_path(source):
            path = Path(source).expanduser()
            if arrays := read_arrays(path, files.read_content(path), "completeness"):
                return [*self.columns, *arrays]
        wanted = {Column(name, required=False): (name,) for name in (*_TELLING_HEADERS, *self.columns.values())}
        return [*self.columns, *raw_table(source, self.name, wanted, False, self.header).cells]
