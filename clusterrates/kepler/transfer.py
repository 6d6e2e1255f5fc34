"""The content of a file at an address: whole and checked, or not at all.

requests downloads, and urllib3 repeats a request that fails. pooch is not used, as it cannot honour Retry-After or
check a Git id.
"""

import hashlib
import io
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NoReturn
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from clusterrates.errors import InputError
from clusterrates.kepler.addresses import Address
from clusterrates.tables.files import read_content

TRIES = 3
LONGEST_WAIT = 60  # s; a server whose Retry-After asks for more is given up on
PAUSE = 1.0  # s; the scale of the pauses between tries where the server asks for none
TIMEOUT = (15, 120)  # s to connect, and between bytes

_WORTH_REPEATING = {408, 429, *range(500, 600)}
_NO_SUCH_FILE = {404, 410}
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?a-z]|ERROR\b|\d{3}: )", re.IGNORECASE)
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"BZh")

Check = Callable[[bytes], object]


class TransferError(Exception):
    """Why a file did not arrive. `of_host` says that the fault is the host's, and so will meet its other files too."""

    def __init__(self, reason: str, *, of_host: bool) -> None:
        super().__init__(reason)
        self.of_host = of_host


class SpoiltError(TransferError):
    """Something came, but not the whole file. urllib3 cannot tell, so these are tried again here."""


class GivenUpError(TransferError):
    """The host is asked for no more files."""


class _Retry(Retry):
    """urllib3's own would fail on a garbled Retry-After, and cut a long one short."""

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """The wait (s) that the server asks for, if any. One past the limit raises GivenUpError."""
        wait = None
        with suppress(InvalidHeader):
            wait = super().get_retry_after(response)
        if wait and wait > LONGEST_WAIT:
            raise GivenUpError(
                f"the server answered {response.status} with Retry-After: {response.headers['Retry-After']}, "
                f"which is past our limit of {LONGEST_WAIT} s",
                of_host=True,
            )
        return wait


class Downloader:
    """Fetches files, from any number of threads, and gives up on a host once `patience` of its files in a row fail.

    Local addresses are relative to `data`.
    """

    def __init__(self, data: Path, *, patience: int, quiet: bool = True) -> None:
        self._data = data
        self._patience = patience
        self._quiet = quiet
        self._failures: Counter[str] = Counter()
        self._given_up: dict[str, str] = {}
        self._not_before: dict[str, float] = {}
        self._retry = _Retry(TRIES - 1, status_forcelist=_WORTH_REPEATING, backoff_factor=PAUSE, raise_on_status=False)
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=self._retry))

    def fetch(self, address: Address, check: Check | None = None) -> bytes:
        """The file's content, or TransferError. `check` raises ValueError unless the content is whole."""
        url = urlsplit(address.location)
        if url.scheme not in ("http", "https"):
            return _verified(self._read_local(address.location), address, check, end_is_marked=True)
        host = url.netloc
        if host in self._given_up:
            raise GivenUpError(self._given_up[host], of_host=True)
        try:
            content = self._download_until_whole(address, check)
        except TransferError as error:
            if isinstance(error, GivenUpError):
                self._given_up[host] = str(error)
            elif error.of_host:
                self._count_failure(host, error)
            raise
        self._failures[host] = 0
        return content

    def _count_failure(self, host: str, error: TransferError) -> None:
        self._failures[host] += 1
        if self._failures[host] >= self._patience:
            self._given_up[host] = f"given up after {self._patience} files in a row failed: {error}"

    def _read_local(self, location: str) -> bytes:
        if location.startswith("file:"):
            location = url2pathname(urlsplit(location).path)
        path = self._data / Path(location).expanduser()
        try:
            return path.read_bytes()
        except OSError as error:
            raise TransferError(f"{path} cannot be read: {error.strerror}", of_host=False) from None

    def _download_until_whole(self, address: Address, check: Check | None) -> bytes:
        for tries_made in range(1, TRIES):
            with suppress(SpoiltError):
                return self._download(address, check)
            time.sleep(tries_made * PAUSE)
        return self._download(address, check)

    def _download(self, address: Address, check: Check | None) -> bytes:
        host = urlsplit(address.location).netloc
        time.sleep(max(0, self._not_before.get(host, 0) - time.monotonic()))
        try:
            with self._session.get(address.location, stream=True, timeout=TIMEOUT) as response:
                if not response.ok:
                    self._fail(host, response)
                content = self._body(response)
        except requests.exceptions.SSLError:
            raise TransferError(f"{host} gave a certificate that is not trusted", of_host=True) from None
        except requests.ConnectionError, requests.Timeout:
            raise TransferError(f"{host} did not answer", of_host=True) from None
        except requests.RequestException as error:
            raise TransferError(str(error), of_host=True) from None
        end_is_marked = "Content-Length" in response.headers or response.raw.chunked
        return _verified(content, address, check, end_is_marked=end_is_marked)

    def _fail(self, host: str, response: requests.Response) -> NoReturn:
        reason = f"the server answered {response.status_code} {response.reason}"
        if response.status_code in _NO_SUCH_FILE:
            raise TransferError(reason, of_host=False)
        # urllib3 has waited between this file's tries. The answer to the last one binds the next file's request.
        if wait := self._retry.get_retry_after(response.raw):
            self._not_before[host] = time.monotonic() + wait
        raise TransferError(reason, of_host=True)

    def _body(self, response: requests.Response) -> bytes:
        body = io.BytesIO()
        try:
            with tqdm.wrapattr(body, "write", response.raw.length_remaining, disable=self._quiet) as shown:
                for piece in response.iter_content(1 << 16):
                    shown.write(piece)
        except requests.RequestException:
            raise SpoiltError("the download was cut off", of_host=True) from None
        return body.getvalue()


def _verified(content: bytes, address: Address, check: Check | None, *, end_is_marked: bool) -> bytes:
    """The content, once the best means at hand has shown that it is the whole file."""
    if not content or _WEB_PAGE.match(content) or not content.startswith(address.signature):
        raise SpoiltError("a web page or an error message came in place of the file", of_host=True)
    try:
        if address.checksum:
            _check_git_id(content, address.checksum)
        elif check:
            check(content)
        elif content.startswith(_COMPRESSED):
            _check_unpacks(content)
        elif not end_is_marked:
            raise ValueError("the server does not say where the file ends, so it may be cut off")
    except ValueError as error:
        # If all that the server meant to send has come, it is this one file that is damaged.
        raise SpoiltError(str(error), of_host=not end_is_marked) from None
    return content


def _check_git_id(content: bytes, expected: str) -> None:
    blob = b"blob %d\0%b" % (len(content), content)
    if hashlib.sha1(blob, usedforsecurity=False).hexdigest() != expected:
        raise ValueError("its checksum is not that of the published file")


def _check_unpacks(content: bytes) -> None:
    with NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        try:
            read_content(Path(file.name))
        except InputError:
            raise ValueError("the download is damaged or cut off") from None
