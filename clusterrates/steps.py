"""A step of the analysis: a named call of a plain function, whose arguments may be other steps.

An analysis is laid out once, as steps. `evaluate` carries them out in this process or on a user's Dask client, and
`workflow` carries out the same steps with a store.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from typing import Any
from urllib.parse import quote

import numpy as np
from threadpoolctl import ThreadpoolController

from clusterrates.progress import advance
from clusterrates.user_code import dumps

# In bytes, on nearly every file system.
_LONGEST_FOLDER_NAME = 255


@dataclass(frozen=True)
class Slot:
    """Stands among a call's arguments for the value of its step's input at this position."""

    position: int


@dataclass(frozen=True)
class Call:
    """What a worker needs of a step. It refers to no other step, so it can be sent by itself."""

    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seed: int | None

    def __call__(self, *inputs: Any) -> Any:
        """The function's result, given the values of the step's inputs."""
        arguments = substitute(self.arguments, Slot, lambda slot: inputs[slot.position])
        if self.seed is None:
            return self.function(*arguments)
        return self.function(*arguments, rng=generator(self.seed, self.name))


class Step:
    """A call whose `inputs` are the steps among its arguments, at any depth of lists, tuples and dicts.

    With a seed, the function also gets `rng`. A batch run keeps a stored step's result, a Dataset or a DataFrame, under
    the step's name. Other results live only in memory. Steps are equal only to themselves, so build each once.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], *arguments: Any, seed: int | None = None, stored: bool = True
    ) -> None:
        self.name = name
        self.stored = stored
        positions: dict[Step, int] = {}
        with_slots = substitute(arguments, Step, lambda step: Slot(positions.setdefault(step, len(positions))))
        self.inputs = list(positions)
        self.call = Call(name, function, with_slots, seed)


def generator(seed: int, name: str) -> np.random.Generator:
    """Random numbers that depend on the seed and a step's name alone, and so not on who computes it, or when."""
    return np.random.default_rng([seed, *name.encode()])


def given(name: str, value: Any) -> Step:
    """A large input as a step, which is then hashed once and sent to a cluster once."""
    return Step(name, same, value, stored=False)


def same(value: Any) -> Any:
    """The value itself."""
    return value


def path(*parts: str | float) -> str:
    """A step's name. Users' text is escaped, so that each part is one harmless folder name."""
    return "/".join(_escaped(part) if isinstance(part, str) else f"{part:.12g}" for part in parts)


def _escaped(text: str) -> str:
    # Zarr reserves names that start with "." or "__", and its own metadata file's.
    escaped = quote(text, safe="").replace(".", "%2E")
    if escaped.startswith("_"):
        escaped = f"%5F{escaped[1:]}"
    if len(escaped) <= _LONGEST_FOLDER_NAME:
        return escaped
    # One Chinese character takes nine when it is escaped. The hash keeps long names distinct.
    digest = sha256(text.encode()).hexdigest()[:16]
    return f"{escaped[:100]}~{digest}"


def substitute(value: Any, kind: type, replacement: Callable[[Any], Any]) -> Any:
    """A copy of nested lists, tuples and dicts, with each instance of `kind` replaced."""
    if isinstance(value, kind):
        return replacement(value)
    if type(value) is dict:
        return {key: substitute(inner, kind, replacement) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(substitute(inner, kind, replacement) for inner in value)
    return value


def walk(steps: Iterable[Step], descend: Callable[[Step], bool] = lambda step: True) -> Iterator[Step]:
    """Each step once, after its inputs. The inputs of a step that fails `descend` are not visited for its sake."""
    seen: set[Step] = set()

    def visit(step: Step) -> Iterator[Step]:
        if step in seen:
            return
        seen.add(step)
        if descend(step):
            for earlier in step.inputs:
                yield from visit(earlier)
        yield step

    for step in steps:
        yield from visit(step)


def evaluate(wanted: Sequence[Step], client: Any = None) -> list[Any]:
    """The values of these steps, computed here or on a `distributed.Client`. Nothing is written."""
    order = list(walk(wanted))
    last_use = {earlier: step for step in order for earlier in step.inputs}
    values: dict[Step, Any] = {}
    for step in order:
        inputs = [values[earlier] for earlier in step.inputs]
        if client is None:
            # As on a worker. Threads add in another order, and a chain makes other draws of the least difference.
            with _libraries().limit(limits=1):
                values[step] = step.call(*inputs)
            advance(1)
        else:
            values[step] = client.submit(_call_pickled, dumps(step.call), *inputs, pure=False)
            # The future calls back on a thread of its own, which must see this one's progress bar.
            values[step].add_done_callback(partial(_count_as_done, copy_context()))
        # The blocks of a large sum over stars would fill the memory if they were kept.
        for earlier in step.inputs:
            if last_use[earlier] is step and earlier not in wanted:
                del values[earlier]
    results = [values[step] for step in wanted]
    return results if client is None else client.gather(results)


@cache
def _libraries() -> ThreadpoolController:
    """The linear algebra of numpy and of scipy, which each have threads of their own."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def _count_as_done(context: Context, future: Any) -> None:
    context.run(advance, 1)


def _call_pickled(pickled: bytes, *inputs: Any) -> Any:
    return pickle.loads(pickled)(*inputs)
