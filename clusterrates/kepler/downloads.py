"""Download the inputs that a config names and the data folder lacks."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clusterrates.config.fields import Section
from clusterrates.config.settings import Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler import detection_tables
from clusterrates.kepler.addresses import Address, address_of
from clusterrates.kepler.whole_files import write_whole

_PATIENCE = 2  # files in a row that a host may fail before it is asked for no more


def fetch_inputs(config: Config, data: Path, *, quiet: bool = False) -> None:
    """Fetch what can be fetched, then name all that could not. Files of unknown address are left to the reader."""
    if not config.downloads.enabled:
        return
    missing = _missing_files(config, data)
    if not missing:
        return
    from clusterrates.kepler.transfer import Downloader, TransferError

    _say(f"Downloading {len(missing)} file(s), {_total_size(list(missing.values()))}, into {data}", quiet)
    downloader = Downloader(data, patience=_PATIENCE, quiet=quiet)
    failures = []
    for target, address in missing.items():
        _say(target.name, quiet)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, downloader.fetch(address))
        except TransferError as error:
            failures.append(f"  {target}\n    from {address.location} ({error})")
        except OSError as error:
            raise InputError(f"{target} cannot be written ({error.strerror}). Choose another data folder.") from None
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
    if config.inputs.detection_tables is not None:
        paths += [str(Path(config.inputs.detection_tables, name)) for name in detection_tables.FILES]
    return list(dict.fromkeys(path for path in paths if path))


def _missing_files(config: Config, data: Path) -> dict[Path, Address]:
    missing = {}
    for path in input_paths(config):
        target = data / path
        address = address_of(target.name, config.downloads)
        if address and not target.exists():
            missing[target] = address
    return missing


def _tables(value: Any) -> Iterator[str]:
    """The paths of the tables at any depth of a config's section."""
    if isinstance(value, TableFile):
        yield value.path
    elif isinstance(value, Section | dict):
        for child in dict(value).values():
            yield from _tables(child)


def _total_size(addresses: list[Address]) -> str:
    megabytes = sum(address.size for address in addresses) / 1e6
    if not megabytes:
        return "size unknown"
    if all(address.size for address in addresses):
        return f"about {megabytes:,.1f} MB"
    return f"more than about {megabytes:,.1f} MB"


def _say(message: str, quiet: bool) -> None:
    if not quiet:
        print(message, file=sys.stderr)
