"""Keeps one broken TLS connection from closing the others of its thread.

With OpenSSL 3.4 or later, Python leaves a broken pipe in the thread's queue of errors, and the next read of any other
connection then fails with it (CPython issue 148594). A scheduler would lose its client whenever a worker hung up.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any


def keep_errors_apart() -> None:
    """From now on, every TLS connection of this process empties the queue after an error of its own."""
    ssl.SSLContext.sslsocket_class = _TidySocket


class _TidySocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        # A handshake can succeed and still leave an error, if the peer has gone before its last message.
        try:
            super().do_handshake(block)
        finally:
            _empty_the_queue()

    def read(self, *arguments: Any, **options: Any) -> Any:
        return _tidily(super().read, *arguments, **options)

    def send(self, *arguments: Any, **options: Any) -> Any:
        return _tidily(super().send, *arguments, **options)


def _tidily(operation: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return operation(*arguments, **options)
    except ConnectionError:
        _empty_the_queue()
        raise


def _empty_the_queue() -> None:
    """Python has no call for this, but does it when it refuses a list of ciphers."""
    with suppress(ssl.SSLError):
        _spare_context().set_ciphers("no such cipher")


@cache
def _spare_context() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
