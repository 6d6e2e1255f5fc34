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
    """Raise Stopped at SIGTERM or SIGHUP, unless the user's program handles that signal or nohup ignores it."""

    def stop(number: int, _: Any) -> NoReturn:
        raise Stopped(number)

    unhandled = [number for number in _STOPS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(unhandled, stop):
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
        # Python lets only the main thread handle signals.
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                previous = signal.signal(number, handler)
                restore.callback(signal.signal, number, previous)
        yield
