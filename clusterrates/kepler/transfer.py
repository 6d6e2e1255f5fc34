"""One file from its address into a folder: whole and checked, or not at all."""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pooch
import requests

from clusterrates.errors import InputError
from clusterrates.kepler.addresses import Address
from clusterrates.tables.files import read_content

RETRIES = 2
TIMEOUT = (15, 120)  # seconds to connect, and between bytes

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?a-z]|ERROR\b|\d{3}: )", re.IGNORECASE)
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"BZh")


class TransferError(Exception):
    """Why a file did not arrive. pooch does not retry it, as it does a ValueError."""


class UnreachableError(TransferError):
    """The host did not answer, so its other files will not arrive either."""


def transfer(
    address: Address, target: Path, data: Path, *, quiet: bool = True, check: Callable[[bytes], object] | None = None
) -> None:
    """Local addresses are relative to `data`. `check` raises ValueError unless the content is whole."""

    def download(location: str, draft: str, _: pooch.Pooch) -> None:
        Path(draft).unlink()  # pooch's draft is private to its owner, and data folders are shared.
        if urlsplit(location).scheme in ("http", "https"):
            length_known = _request(location, draft, quiet)
        else:
            length_known = _copy(location, draft, data)
        _verify(Path(draft), address.checksum, length_known, check)

    pooch.get_logger().setLevel("WARNING")
    files = pooch.Pooch(target.parent, "", {target.name: None}, {target.name: address.location}, RETRIES)
    try:
        files.fetch(target.name, downloader=download)
    except (requests.ConnectionError, requests.Timeout) as error:
        problem = "gave a certificate that is not trusted" if isinstance(error, requests.exceptions.SSLError) else None
        raise UnreachableError(f"{urlsplit(address.location).hostname} {problem or 'did not answer'}") from None
    except requests.exceptions.ChunkedEncodingError:
        raise TransferError("the download was cut off") from None
    except (ValueError, requests.RequestException) as error:
        raise TransferError(str(error)) from None
    except OSError as error:
        reason = error.strerror or "no permission"
        raise InputError(f"{target} cannot be written ({reason}). Choose another data folder.") from None


def _request(url: str, draft: str, quiet: bool) -> bool:
    """Download, and say whether the response marked its own end, without which a cut cannot be noticed."""
    responses: list[requests.Response] = []

    def inspect(response: requests.Response, **_: Any) -> None:
        responses.append(response)
        if not response.ok:
            response.close()
            passing = response.status_code >= 500 or response.status_code in (408, 429)
            raise (ValueError if passing else TransferError)(f"the server answered {response.status_code}")

    options = {"timeout": TIMEOUT, "hooks": {"response": inspect}}
    pooch.HTTPDownloader(progressbar=not quiet, chunk_size=1 << 16, **options)(url, draft, None)
    headers = responses[-1].headers
    if "Content-Length" in headers and responses[-1].raw.tell() != int(headers["Content-Length"]):
        raise ValueError("the download was cut off")
    return "Content-Length" in headers or "chunked" in headers.get("Transfer-Encoding", "")


def _copy(location: str, draft: str, data: Path) -> bool:
    source = (
        data / Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location).expanduser()
    )
    if not source.is_file():
        raise TransferError(f"{source} is not a file")
    shutil.copyfile(source, draft)
    return True


def _verify(draft: Path, checksum: str | None, length_known: bool, check: Callable[[bytes], object] | None) -> None:
    content = draft.read_bytes()
    if not content or _WEB_PAGE.match(content):
        raise ValueError("a web page or an error message came in place of the file")
    if checksum:
        if hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() != checksum:
            raise ValueError("its checksum is not that of the published file")
        return
    if check:
        check(content)
    elif content.startswith(_PACKED):
        try:
            read_content(draft)
        except InputError:
            raise ValueError("the download is damaged or cut off") from None
    elif not length_known:
        raise ValueError("the server does not say where the file ends, so it may be cut off")
