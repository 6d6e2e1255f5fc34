"""Signals: a request to stop unwinds the run as Ctrl-C does, so that its jobs are cancelled."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

_STOPS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Stopped(SystemExit):
    """The process was told to stop, and exits with the shell's status for that signal."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number
        super().__init__(self.status)


@contextmanager
def unwinding_on_stop() -> Iterator[None]:
    """A signal that the user's program handles, or that nohup ignores, is left alone."""

    def stop(number: int, _: Any) -> NoReturn:
        raise Stopped(number)

    with _handling([number for number in _STOPS if signal.getsignal(number) == signal.SIG_DFL], stop):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold signals back until the end of something that must not be left half done."""
    held: list[int] = []
    with _handling([signal.SIGINT, *_STOPS], lambda number, _: held.append(number)):
        yield
    for number in held:
        signal.raise_signal(number)


@contextmanager
def _handling(numbers: Iterable[signal.Signals], handler: Any) -> Iterator[None]:
    with ExitStack() as restore:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
