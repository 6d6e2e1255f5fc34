"""How a Survey and a Fit show themselves, in a terminal and in Jupyter."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd


class Summarized(ABC):
    """An object that is shown as a title over a table."""

    @abstractmethod
    def summary(self) -> tuple[str, pd.DataFrame]:
        """The title, and the table as text."""

    def __repr__(self) -> str:
        title, table = self.summary()
        return f"{title}\n{table.to_string(header=any(table.columns))}"

    def _repr_html_(self) -> str:
        title, table = self.summary()
        return f"<p style='white-space: pre-line'><b>{escape(title)}</b></p>{table.to_html(header=any(table.columns))}"
