"""A hash of all that a value holds and, if it is a user's code, of all that the code can reach.

Dask's `tokenize` cannot serve: it hashes an imported function by its name, and cannot tell when code reads a file.
"""

import builtins
import dis
import hashlib
import inspect
import sys
from abc import ABCMeta
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import MISSING, dataclass, fields, is_dataclass
from enum import Enum
from functools import cache, cached_property, partial
from itertools import takewhile
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel

from clusterrates.user_code import CACHED_FUNCTION, is_own
from clusterrates.workflow import purity

# Their repr says all.
_PLAIN = {bool, int, float, complex, str, bytes, range, type(None), type(...), type(NotImplemented), type(pd.NA)}
# What Python notes in a class for its own use.
_BOOKKEEPING = {
    *("__module__", "__annotations__", "__annotate_func__", "__annotations_cache__", "__firstlineno__"),
    *("__slotnames__", "__dataclass_fields__", "__dataclass_params__", "__replace__", "_abc_impl"),
}
_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


@dataclass(frozen=True)
class Fingerprint:
    """`digest` is the same in every process. It vouches for the value only if there are no `doubts`.

    Each doubt names something in the value, or used by its code, that may change unseen.
    """

    digest: str
    has_user_code: bool
    doubts: tuple[str, ...]


def fingerprint(value: Any) -> Fingerprint:
    """The fingerprint of any value."""
    reader = _Reader()
    try:
        content = reader.content(value)
    except Exception as error:
        content = reader.doubt(f"a value that cannot be hashed ({type(error).__name__})")
    digest = hashlib.sha256(repr(content).encode()).hexdigest()[:32]
    doubts = tuple(dict.fromkeys(reader.doubts))
    # What could not be looked into may hold a user's code too.
    return Fingerprint(digest, reader.has_user_code or bool(doubts), doubts)


class _Reader:
    """Turns one value into nested plain values."""

    def __init__(self) -> None:
        self.doubts: list[str] = []
        self.has_user_code = False
        self._within_user_code = False
        self._enclosing: list[int] = []
        self._code_seen: dict[Any, int] = {}

    def doubt(self, what: str) -> str:
        """Note something that cannot be vouched for. Its description stands in for its content."""
        self.doubts.append(what)
        return what

    def content(self, value: Any) -> Any:
        """Plain values, which are equal only for values that are alike."""
        if type(value) in _PLAIN or isinstance(value, np.generic | np.dtype):
            return value
        if id(value) in self._enclosing:
            return "cycle", self._enclosing.index(id(value))
        self._enclosing.append(id(value))
        try:
            if _is_users(value):
                with self._in_user_code():
                    return self._users(value)
            return self._data(value) or self._callable(value) or self._instance(value)
        finally:
            self._enclosing.pop()

    def _each(self, *values: Any) -> list[Any]:
        return [self.content(value) for value in values]

    def _data(self, value: Any) -> Any:
        """Containers and arrays; None for anything else. Their subclasses may hold more, and count as instances."""
        kind = type(value)
        if kind in (list, tuple):
            is_flat = set(map(type, value)) <= _PLAIN
            return kind.__name__, value if is_flat else self._each(*value)
        if kind in (dict, MappingProxyType):
            return "dict", self._each(*value.items())
        if kind in (set, frozenset):
            return "set", sorted(map(repr, self._each(*value)))
        if kind is slice:
            return "slice", self._each(value.start, value.stop, value.step)
        if kind in (np.ndarray, np.memmap):
            holds_objects = value.dtype.hasobject or value.dtype.kind == "T"
            content = repr(self.content(value.tolist())).encode() if holds_objects else value.tobytes()
            return value.shape, value.dtype, hashlib.sha256(content).hexdigest()
        if isinstance(value, pd.Index):
            categories = getattr(value.dtype, "categories", None)
            return "index", self._each(list(value.names), str(value.dtype), categories, np.asarray(value))
        if kind is pd.Series:
            return "series", self._each(value.name, value.index, pd.Index(value.array), value.attrs)
        if kind is pd.DataFrame:
            columns = [pd.Index(column.array) for _, column in value.items()]
            return "table", self._each(value.columns, value.index, columns, value.attrs)
        if isinstance(value, xr.Variable):
            return "variable", self._each(value.dims, value.to_numpy(), value.attrs)
        if kind is xr.DataArray:
            return "array", self._each(value.name, value.variable, dict(value.coords.variables))
        if kind is xr.Dataset:
            return "dataset", self._each(dict(value.variables), list(value.coords), value.attrs)
        return None

    def _callable(self, value: Any) -> Any:
        """Our code, a library's, and the wrappers that Python puts around any code; None for anything else."""
        if isinstance(value, MethodType):
            return "method", self._each(value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return type(value).__name__, self.content(value.__func__)
        if isinstance(value, property):
            return "property", self._each(value.fget, value.fset, value.fdel)
        if isinstance(value, cached_property):
            return "cached property", self.content(value.func)
        if isinstance(value, CACHED_FUNCTION):
            return "cached", self.content(value.__wrapped__)
        if name := purity.library_name(value):
            return name
        if isinstance(value, ModuleType):
            return self.doubt(f"the module {value.__name__} as a value")
        if not (callable(value) and hasattr(value, "__qualname__")):
            return None
        module = _module_name(value)
        name = f"{module}.{value.__qualname__}"
        may_be_used = purity.is_pure_part_of_ours(module) if self._within_user_code else _is_ours(module)
        if not may_be_used:
            self.doubt(f"{getattr(value, '__module__', module)}.{value.__qualname__}")
        elif isinstance(value, FunctionType):
            # Our source is in every key, but not what a nested function has captured.
            return name, value.__code__.co_firstlineno, self._each(_closure(value), _defaults(value))
        return name

    def _instance(self, value: Any) -> Any:
        """An object is its class and the state that a worker would be sent."""
        kind = type(value)
        doubts_before = len(self.doubts)
        content_of_kind = self.content(kind)
        if len(self.doubts) > doubts_before:
            return content_of_kind
        is_ours = _is_ours(kind.__module__)
        if is_ours and hasattr(value, "__dask_tokenize__"):
            state = value.__dask_tokenize__()
        elif isinstance(value, Enum):
            state = value.name
        elif is_ours and isinstance(value, BaseModel):
            state = dict(value)
        else:
            state = self._pickled_state(value)
        if is_ours:
            state = _without_caches(kind, state)
        return content_of_kind, self.content(state)

    def _pickled_state(self, value: Any) -> Any:
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            reduced = None
        if not isinstance(reduced, tuple):
            return self.doubt(f"an object of type {type(value).__qualname__}")
        # The first part is the function that rebuilds the object.
        return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]

    @contextmanager
    def _in_user_code(self) -> Iterator[None]:
        was_within = self._within_user_code
        self._within_user_code = True
        self.has_user_code = True
        try:
            yield
        finally:
            self._within_user_code = was_within

    def _users(self, value: Any) -> Any:
        if not isinstance(value, FunctionType | type):
            return self._instance(value)
        if value in self._code_seen:
            return "seen", self._code_seen[value]
        self._code_seen[value] = len(self._code_seen)
        return self._class(value) if isinstance(value, type) else self._function(value)

    def _class(self, kind: type) -> Any:
        if type(kind) not in (type, ABCMeta):
            self.doubt(f"the metaclass of {kind.__qualname__}")
        members = {
            name: member
            for name, member in sorted(vars(kind).items())
            if name not in _BOOKKEEPING and not isinstance(member, GetSetDescriptorType | MemberDescriptorType)
        }
        if is_dataclass(kind):
            # The methods that dataclasses writes follow from the fields.
            members = {name: member for name, member in members.items() if not _is_generated(member)}
            members["fields"] = [
                [part for part in (field.name, field.default, field.default_factory) if part is not MISSING]
                for field in fields(kind)
            ]
            members["options"] = repr(vars(kind).get("__dataclass_params__"))
        return kind.__qualname__, self._each(kind.__bases__, members)

    def _function(self, function: FunctionType) -> Any:
        closure = _closure(function)
        namespace = vars(builtins) | function.__globals__
        # A module is never read whole: `_code` follows it to the member that is used.
        captured = {name: value for name, value in closure.items() if not isinstance(value, ModuleType)}
        modules = {name: value for name, value in closure.items() if name not in captured}
        code = self._code(function.__code__, namespace, modules)
        return sys.implementation.cache_tag, code, self._each(captured, _defaults(function), vars(function))

    def _code(self, code: CodeType, namespace: dict[str, Any], captured_modules: dict[str, ModuleType]) -> Any:
        """Bytecode, constants, and the value of each global that is read. Line numbers and file names do not count."""
        reached = []
        for operation, name, attributes in _uses(code):
            if operation == "IMPORT_NAME":
                self.doubt(f"an import of {name} inside a function")
            elif operation in _READS_ATTRIBUTE and not purity.is_pure_attribute(name):
                self.doubt(f".{name}")
            elif operation in _READS_GLOBAL and name in namespace:
                reached.append(self._member(namespace[name], attributes))
            elif operation.endswith("DEREF") and name in captured_modules:
                reached.append(self._member(captured_modules[name], attributes))
        constants = [
            self._code(each, namespace, captured_modules) if isinstance(each, CodeType) else self.content(each)
            for each in code.co_consts
        ]
        signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        names = code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        return code.co_code, code.co_exceptiontable, signature, names, constants, reached

    def _member(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """The content of the first thing along `value.a.b.c` that is not a module."""
        for attribute in attributes:
            if not isinstance(value, ModuleType):
                break
            module = value
            if not hasattr(module, attribute):
                return self.doubt(f"{module.__name__}.{attribute}")
            value = getattr(module, attribute)
            if not (isinstance(value, ModuleType) or is_own(vars(module)) or purity.is_pure_module(module)):
                return self.doubt(f"{module.__name__}.{attribute}")
        return self.content(value)


@cache
def _uses(code: CodeType) -> list[tuple[str, str, tuple[str, ...]]]:
    """Each instruction that takes a name: its operation, that name, and the attributes that are read from it next."""
    steps = [(each.opname, each.argval) for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    uses = []
    for position, (operation, name) in enumerate(steps):
        if isinstance(name, str):
            following = takewhile(lambda step: step[0] in _READS_ATTRIBUTE, steps[position + 1 :])
            uses.append((operation, name, tuple(attribute for _, attribute in following)))
    return uses


def _is_users(value: Any) -> bool:
    """Whether a function, class or instance was defined in a user's file, script or notebook."""
    if isinstance(value, partial):
        return _is_users(value.func)
    if isinstance(value, FunctionType):
        namespace = value.__globals__
        is_unsaved = "__file__" not in namespace and not _is_ours(str(namespace.get("__name__")))
        return is_unsaved or namespace.get("__name__") == "__main__" or is_own(namespace)
    name = (value if isinstance(value, type) else type(value)).__module__
    module = sys.modules.get(name)
    return module is None or name == "__main__" or is_own(vars(module))


def _is_ours(module_name: str) -> bool:
    return module_name.startswith("clusterrates.")


def _module_name(value: Any) -> str:
    # A decorator can give a function the __module__ of the one that it wraps.
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    return str(getattr(value, "__module__", None))


def _is_generated(member: Any) -> bool:
    """Whether this is a method that dataclasses wrote."""
    return isinstance(member, FunctionType) and "__create_fn__" in inspect.unwrap(member).__code__.co_qualname


def _closure(function: FunctionType) -> dict[str, Any]:
    """The variables that a nested function has captured, and that have been given a value."""
    captured = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            captured[name] = cell.cell_contents
    return captured


def _defaults(function: FunctionType) -> tuple[Any, Any]:
    return function.__defaults__, function.__kwdefaults__


def _without_caches(kind: type, state: Any) -> Any:
    """Whether one of our cached properties has been asked for yet makes no difference to a result."""
    if type(state) is list:
        return [_without_caches(kind, part) for part in state]
    if type(state) is dict:
        cached = {name for name in state if isinstance(getattr(kind, str(name), None), cached_property)}
        return {name: part for name, part in state.items() if name not in cached}
    return state
