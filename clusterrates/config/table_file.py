"""How a config names an input table."""

from typing import Annotated

from clusterrates.config.fields import Section, shorthand


class TableFile(Section):
    """A path under the data folder, and the file's own header for any of our columns."""

    path: str
    columns: dict[str, str] = {}


File = Annotated[TableFile, shorthand("path")]
