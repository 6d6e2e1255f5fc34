"""What a user's code may use and still have its results reused: names whose results depend only on their arguments."""

import re
import sys
from functools import cache
from types import ModuleType
from typing import Any

# Every public name of these, except those that match _IMPURE_NAME.
_MODULES = (
    *("abc", "bisect", "builtins", "cmath", "collections", "itertools", "math", "operator", "statistics"),
    *("numpy", "numpy.fft", "numpy.linalg", "numpy.polynomial"),
    *(f"numpy.polynomial.{basis}" for basis in ("chebyshev", "hermite", "hermite_e", "legendre", "polynomial")),
    *(f"scipy.{part}" for part in ("constants", "integrate", "interpolate", "linalg", "ndimage", "optimize")),
    *("scipy.signal", "scipy.special", "scipy.stats"),
)
# Only these names of the modules that also read files or keep state.
_SOME_NAMES = {
    "dataclasses": ("asdict", "replace"),
    "functools": ("partial", "reduce"),
    "numpy.random": ("Generator", "PCG64", "SeedSequence", "default_rng"),
    "pandas": ("DataFrame", "Index", "Series", "concat", "cut", "isna", "merge", "notna", "qcut", "to_numeric"),
    "types": ("SimpleNamespace",),
    "xarray": ("DataArray", "Dataset", "apply_ufunc", "broadcast", "concat", "dot", "where"),
}
_OUR_MODULES = re.compile(r"clusterrates\.(arrays|axes|constants|errors|populations|sampling)\b")

# They read files or the state of the process, or they find code by a name that is put together as the program runs.
_IMPURE_NAME = re.compile(
    r"open|input|load(txt)?|genfromtxt|from_?file|fromregex|memmap|datetime64|get_?(err|include|printoptions)"
    r"|eval|exec|compile|globals|locals|vars|id|hash|getattr|attrgetter|methodcaller|help|test|get_ipython"
)
# The same for methods, such as DataFrame.query, which evaluates text among its caller's variables.
_IMPURE_ATTRIBUTE = re.compile(
    r"read(_\w+)?|from_?file|eval|query|style|ctypes|f_\w*(globals|locals|builtins|back)"
    r"|__(globals|builtins|subclasses|getattribute|annotations|self)__"
)


def library_name(value: Any) -> str | None:
    """The name, with its library's version, of a pure function, class or distribution. None for anything else."""
    imported = tuple(name for name in (*_MODULES, *_SOME_NAMES) if name in sys.modules)
    name, _ = _names_by_identity(imported).get(id(value), (None, None))
    return name


def is_pure_module(module: ModuleType) -> bool:
    """Whether the plain values in a library's module, such as numpy.pi, are constants."""
    return module.__name__ in (*_MODULES, *_SOME_NAMES, "clusterrates") or is_pure_part_of_ours(module.__name__)


def is_pure_part_of_ours(module_name: str) -> bool:
    """Whether this module of clusterrates only computes."""
    return bool(_OUR_MODULES.match(module_name))


def is_pure_attribute(name: str) -> bool:
    """Whether an attribute of this name is harmless on any of the values that pure code can hold."""
    return not _IMPURE_ATTRIBUTE.fullmatch(name)


@cache
def _names_by_identity(module_names: tuple[str, ...]) -> dict[int, tuple[str, Any]]:
    """Each object is kept with its name, so that no other can come to have its id."""
    found: dict[int, tuple[str, Any]] = {}
    for module_name in module_names:
        members = vars(sys.modules[module_name])
        version = getattr(sys.modules[module_name.partition(".")[0]], "__version__", "")
        for name in _SOME_NAMES.get(module_name, sorted(members)):
            value = members.get(name)
            if callable(value) and not name.startswith("_") and not _IMPURE_NAME.fullmatch(name):
                found.setdefault(id(value), (f"{module_name}.{name} {version}", value))
    return found
