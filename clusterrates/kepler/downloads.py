"""Download the inputs that a config names and the data folder lacks."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from clusterrates.config.fields import Section
from clusterrates.config.settings import Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler import detection_tables
from clusterrates.kepler.addresses import Address, address_of


def fetch_inputs(config: Config, data: Path, *, quiet: bool = False) -> None:
    """Fetch what can be fetched, then name all that could not. Files of unknown address are left to the reader."""
    if not config.downloads.enabled:
        return
    missing = {
        data / path: address
        for path in input_paths(config)
        if not (data / path).exists() and (address := address_of(Path(path).name, config.downloads))
    }
    if not missing:
        return
    from clusterrates.kepler.transfer import TransferError, UnreachableError, transfer

    _say(f"Downloading {len(missing)} file(s), {_size(list(missing.values()))}, into {data}", quiet)
    failures, silent_hosts = [], dict[str, TransferError]()
    for target, address in missing.items():
        host = urlsplit(address.location).netloc
        failure = silent_hosts.get(host)
        if not failure:
            _say(target.name, quiet)
            try:
                transfer(address, target, data, quiet=quiet)
            except TransferError as error:
                failure = error
                if isinstance(error, UnreachableError):
                    silent_hosts[host] = error
        if failure:
            failures.append(f"  {target}\n    from {address.location} ({failure})")
    if failures:
        raise InputError(
            f"{len(failures)} input file(s) are missing and could not be downloaded. Try again, put them at these "
            "paths yourself, or give other addresses under [downloads]:\n" + "\n".join(failures)
        )


def input_paths(config: Config) -> list[str]:
    """Every input file that the config names, relative to the data folder."""
    paths: list[str | None] = list(_tables(config))
    for events in config.events.values():
        paths += [events.drop, events.keep]
    if config.star_selection:
        paths.append(config.star_selection.noisy_targets)
    if (folder := config.inputs.detection_tables) is not None:
        paths += [str(Path(folder, name)) for name in detection_tables.FILES]
    return list(dict.fromkeys(path for path in paths if path))


def _tables(value: Any) -> Iterator[str]:
    if isinstance(value, TableFile):
        yield value.path
    elif isinstance(value, Section | dict):
        for child in dict(value).values():
            yield from _tables(child)


def _size(addresses: list[Address]) -> str:
    total = sum(address.size for address in addresses)
    if not total:
        return "size unknown"
    exact, known = all(address.exact_size for address in addresses), all(address.size for address in addresses)
    return f"{'' if exact else 'about ' if known else 'more than about '}{total / 1e6:,.1f} MB"


def _say(message: str, quiet: bool) -> None:
    if not quiet:
        print(message, file=sys.stderr)
