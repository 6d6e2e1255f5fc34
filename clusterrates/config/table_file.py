"""How a config names an input table."""

import os
from typing import Annotated, Any

from pydantic import BeforeValidator

from clusterrates.config.fields import Section, shorthand


def _as_text(value: Any) -> Any:
    if hasattr(value, "columns"):
        raise ValueError("a config names files; give a table in memory to clusterrates.Survey, or write it to a file")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


# A path is kept as text, so that a config can be stored as JSON. In a mapping it may be given as a Path.
PathText = Annotated[str, BeforeValidator(_as_text)]


class TableFile(Section):
    """A path under the data folder, and the file's own header for any of our columns.

    `header` names the columns of a text file that has no header line.
    """

    path: PathText
    columns: dict[str, str] = {}
    header: tuple[str, ...] = ()


File = Annotated[TableFile, shorthand("path")]
