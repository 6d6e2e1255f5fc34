"""A progress bar for work in the calling process, which long loops can advance without being handed it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_BAR: ContextVar[Any] = ContextVar("bar", default=None)
# Quicker work shows no bar.
_DELAY = 2.0  # s


@contextmanager
def progress_bar(label: str, stages: int, quiet: bool = False) -> Iterator[None]:
    """Show a bar of so many stages on standard error, and take it away at the end."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(desc=label, total=stages, bar_format=layout, delay=_DELAY, miniters=0, leave=False, disable=quiet) as bar:
        token = _BAR.set(bar)
        try:
            yield
        finally:
            _BAR.reset(token)


def advance(stages: int = 0, doing: str = "") -> None:
    """Count finished stages on the bar, if there is one, and say what is being done."""
    if bar := _BAR.get():
        bar.set_postfix_str(doing, refresh=False)
        bar.update(stages)
