"""A user's own Python: loaded as it now stands on disk, and sent to workers as it now stands in memory."""

import io
import runpy
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, lru_cache
from importlib import invalidate_caches
from importlib.metadata import Distribution
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from clusterrates.errors import InputError

# These are libraries even when they run from a developer's checkout.
_LIBRARIES = frozenset(
    {"clusterrates", "astropy", "dask", "distributed", "emcee", "numba", "numpy", "pandas", "pyabc", "scipy", "xarray"}
)
CACHED_FUNCTION = type(cache(len))
# A process has one table of modules, and one list of those that are pickled by value.
_MODULES_LOCK = threading.RLock()
# The folders of the files that were loaded, the latest first, and those of them that we added to sys.path.
_folders: list[str] = []
_added_to_path: set[str] = set()


def load_callable(reference: Any, key: str) -> Any:
    """The object itself, or the one that "FILE.py:NAME" names. `key` is its place in the config, for messages.

    Like a script, the file may import the files beside it. It and they are read afresh at every call.
    """
    if callable(reference):
        return reference
    file, _, name = str(reference).rpartition(":")
    if not Path(file).is_file():
        raise InputError(f'{key}: expected "FILE.py:NAME" with a file that exists, got {reference!r}.')
    folder = str(Path(file).resolve().parent)
    _keep_importable(folder)
    try:
        with fresh_imports([folder]):
            namespace = runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise InputError(f"{key}: {file} fails to load with {error!r}. Correct it.") from error
    if not callable(namespace.get(name)):
        raise InputError(f"{key}: {file} defines no class or function {name!r}.")
    return namespace[name]


def import_folders() -> list[str]:
    """Where a worker should look for a module that the user's code imports only when it is called."""
    on_path = [str(Path(entry).resolve()) for entry in sys.path]
    return _folders + [folder for folder in on_path if not _is_installation(Path(folder))]


@contextmanager
def fresh_imports(folders: Sequence[str]) -> Iterator[None]:
    """Inside, each of the user's own modules is read again when it is imported, from these folders first."""
    with _MODULES_LOCK:
        hidden = _own_modules()
        for name in hidden:
            del sys.modules[name]
        sys.path[:0] = folders
        # Python would trust its compiled copy of a file that was edited within the second and kept its size.
        was_not_writing = sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        invalidate_caches()
        try:
            yield
        finally:
            for name in _own_modules():
                del sys.modules[name]
            sys.modules.update(hidden)
            sys.dont_write_bytecode = was_not_writing
            for folder in folders:
                if folder in sys.path:
                    sys.path.remove(folder)


def is_own(namespace: dict[str, Any]) -> bool:
    """Whether a module with these globals is a file of the user's, and not part of Python or of a library."""
    name = str(namespace.get("__name__"))
    location = _location(namespace)
    return location is not None and name.partition(".")[0] not in _LIBRARIES and _is_own_location(location)


def dumps(value: Any) -> bytes:
    """A pickle that holds the user's code itself. One that only named it would run a worker's older copy."""
    with _MODULES_LOCK, ExitStack() as undo, io.BytesIO() as file:
        already_by_value = cloudpickle.list_registry_pickle_by_value()
        for name, module in _own_modules().items():
            if name == module.__name__ and name not in already_by_value:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(file).dump(value)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Adds what cloudpickle cannot copy: modules that import each other, and functools' caches."""

    def reducer_override(self, value: Any) -> Any:
        """How to rebuild the value, as `pickle` expects it."""
        if isinstance(value, ModuleType) and is_own(vars(value)):
            unwanted = ("__builtins__", "__loader__", "__spec__", "__path__")
            contents = {name: inner for name, inner in vars(value).items() if name not in unwanted}
            return ModuleType, (value.__name__,), contents | {"__file__": _location(vars(value))}
        if isinstance(value, CACHED_FUNCTION) and is_own(getattr(value.__wrapped__, "__globals__", {})):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _keep_importable(folder: str) -> None:
    """Let this process find what the file's functions import when they are called, and forget older copies of it."""
    with _MODULES_LOCK:
        modules = _own_modules()
        for name, module in modules.items():
            top_level = modules.get(name.partition(".")[0], module)
            if str(_import_root(top_level)) in _added_to_path:
                del sys.modules[name]
        _folders[:] = [folder, *(other for other in _folders if other != folder)]
        users_path = [entry for entry in sys.path if entry not in _added_to_path]
        on_users_path = {str(Path(entry).resolve()) for entry in users_path}
        # At the end, where a file of the user's cannot hide a library.
        added = [other for other in _folders if other not in on_users_path]
        _added_to_path.update(added)
        sys.path[:] = users_path + added


def _own_modules() -> dict[str, ModuleType]:
    """The user's imported modules, other than the running program."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and name not in ("__main__", "__mp_main__") and is_own(vars(module))
    }


def _location(namespace: dict[str, Any]) -> str | None:
    """A module's file, or the folder of a package that has no __init__.py."""
    if namespace.get("__file__"):
        return str(namespace["__file__"])
    folders = getattr(namespace.get("__spec__"), "submodule_search_locations", None)
    try:
        return next(iter(folders or ()), None)
    except KeyError:
        # Python looks up such a package's parent, which may have been forgotten.
        return None


def _import_root(module: ModuleType) -> Path:
    """The entry of sys.path under which a top-level module or package was found."""
    path = Path(_location(vars(module)) or "")
    return path.parents[1] if path.name == "__init__.py" else path.parent


@cache
def _is_own_location(location: str) -> bool:
    path = Path(location)
    # A compiled extension can be neither copied nor imported twice.
    is_python = path.suffix == ".py" or path.is_dir()
    return is_python and not _is_installed(path.resolve())


def _is_installed(path: Path) -> bool:
    return any(
        _is_installation(folder) or path.relative_to(folder).parts[0] in _installed_in(folder)
        for folder in path.parents
    )


@cache
def _installed_in(folder: Path) -> set[str]:
    """The files and packages that `pip install --target` has put in a folder, perhaps among the user's own."""
    distributions = map(Distribution.at, folder.glob("*.dist-info"))
    return {file.parts[0] for distribution in distributions for file in distribution.files or ()}


@cache
def _is_installation(folder: Path) -> bool:
    """Whether the folder is Python's own library, or one into which packages are installed."""
    if folder.name in ("site-packages", "dist-packages"):
        return True
    return folder.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
