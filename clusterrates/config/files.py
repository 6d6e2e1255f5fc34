"""Reading a config from TOML, with one message for whatever is wrong in it."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from clusterrates.config.fields import Section
from clusterrates.config.settings import Config
from clusterrates.errors import InputError

ConfigSource = Config | Mapping[str, Any] | str | PathLike[str] | None

_MAX_BYTES = 1_000_000


def bundled(folder: str) -> Path:
    """`configs` or `jobs`. A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def load_config(source: ConfigSource = None, *, seed: int | None = None) -> Config:
    """A config from a file, a built-in config's name, or a mapping. With none, the simulated survey's."""
    file = config_file(source)
    if file is not None:
        values = _read_chain(file, ())
    elif isinstance(source, Mapping):
        values = _extended(dict(source), Path.cwd(), ())
    else:
        values = cast(Config, source).model_dump()
    if seed is not None:
        values["seed"] = seed
    return validated(TypeAdapter(Config), values, str(file or "the config"))


def config_file(source: ConfigSource) -> Path | None:
    """The file that `load_config` reads for this source. None for a mapping or a Config."""
    if isinstance(source, Config | Mapping):
        return None
    if not (source is None or isinstance(source, str | PathLike)):
        raise InputError(f"expected a config as a path, a built-in config's name or a mapping, got {source!r}")
    return _find(source or "simulated", Path())


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's values, or an InputError that says why it cannot be read."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is over the {_MAX_BYTES:,} bytes that a config may have. Is it the right file?")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def validated[Value](kind: TypeAdapter[Value], values: Any, where: str) -> Value:
    """The values as this kind, or an InputError about the first problem. `where` names their source."""
    try:
        return kind.validate_python(values)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        problem = next((found for found in problems if found["type"] == "extra_forbidden"), problems[0])
        raise InputError(f"{where}: {_describe(problem)}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    # Pydantic also names the member of a union that it tried.
    place = [str(part) for part in problem["loc"] if not str(part).startswith(("function-", "constrained-", "tuple["))]
    key = ".".join(place)
    if problem["type"] == "extra_forbidden":
        known = _keys_of(Section)
        if place[-1] in known:
            return f"the key {key} is not known in that section. Move it to its own; see docs/configuration.md."
        close = get_close_matches(place[-1].lower(), known, n=1)
        advice = f"Did you mean {close[0]}?" if close else "Remove it."
        return f"unknown key {key}. {advice}"
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    if problem["type"] == "value_error":
        reason = problem["ctx"]["error"]
        return f"{key}: {reason}." if key else f"{reason}."
    expected = problem["msg"][0].lower() + problem["msg"][1:]
    return f"{key}: {expected}, got {str(problem['input'])[:60]!r}."


def _keys_of(section: type[Section]) -> set[str]:
    """The keys of a section, and of every kind of section that is derived from it."""
    return set(section.model_fields).union(*map(_keys_of, section.__subclasses__()))


def _find(name: str | PathLike[str], folder: Path) -> Path:
    built_in = {path.stem: path for path in sorted(bundled("configs").glob("*.toml"))}
    if (folder / name).is_file():
        return folder / name
    stem = str(name).removeprefix("configs/").removesuffix(".toml")
    if stem in built_in:
        return built_in[stem]
    raise InputError(f"There is no config {folder / name}. Give a TOML file, or one of {', '.join(built_in)}.")


def _read_chain(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself. Remove an `extends` line.")
    return _extended(read_toml(path), path.resolve().parent, (*children, path.resolve()))


def _extended(values: dict[str, Any], folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """The values over those of the config that they extend, with the paths of Python files made absolute."""
    values = values | {
        section: _anchored(values[section], folder) for section in ("models", "estimators") if section in values
    }
    if "extends" not in values:
        return values
    base = _find(str(values.pop("extends")), folder)
    return _merged(_read_chain(base, children), values)


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _anchored(inner, folder) for key, inner in value.items()}
    return str(folder / value) if isinstance(value, str) and ".py:" in value else value


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, and `false` removes an inherited table."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), dict) and value is False:
            del merged[key]
        else:
            both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
            merged[key] = _merged(base[key], value) if both_tables else value
    return merged
