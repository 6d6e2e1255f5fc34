"""A step of the analysis: a named call whose arguments may be other steps."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

from clusterrates.workflow.keys import code_key, key_of


class Step:
    """A stored step's result, a Dataset or DataFrame, is kept under `name`; other results live only in memory.

    With a seed, the function also gets `rng`, a generator that depends on the seed and the name alone.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], *arguments: Any, seed: int | None = None, stored: bool = True
    ) -> None:
        self.name, self.function, self.arguments, self.seed, self.stored = name, function, arguments, seed, stored
        self.inputs = list(dict.fromkeys(_steps_in(arguments)))
        self.key = key_of((code_key(), name, function, arguments, seed))

    def __dask_tokenize__(self) -> str:
        return self.key


def given(name: str, value: Any) -> Step:
    """A large input, which is then hashed once and sent to the cluster once."""
    return Step(name, same, value, stored=False)


def same(value: Any) -> Any:
    return value


def path(*parts: str | float) -> str:
    """A step's name. Users' text is escaped, so that each part is one harmless folder name."""
    return "/".join(_escaped(part) if isinstance(part, str) else f"{part:.12g}" for part in parts)


def _escaped(text: str) -> str:
    # Zarr reserves names that start with "." or "__", and its own metadata file's.
    escaped = quote(text, safe="").replace(".", "%2E")
    return f"%5F{escaped[1:]}" if escaped.startswith("_") else escaped


def replace_steps(value: Any, replacement: Callable[[Any], Any], kind: type = Step) -> Any:
    """A copy of nested lists, tuples and dicts with each instance of `kind` replaced."""
    if isinstance(value, kind):
        return replacement(value)
    if type(value) is dict:
        return {key: replace_steps(inner, replacement, kind) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(replace_steps(inner, replacement, kind) for inner in value)
    return value


def _steps_in(value: Any) -> list[Step]:
    found: list[Step] = []
    replace_steps(value, found.append)
    return found


def walk(steps: Iterable[Step], descend: Callable[[Step], bool] = lambda step: True) -> Iterator[Step]:
    """Each step once, after its inputs. The inputs of a step that fails `descend` are not visited for its sake."""
    seen: set[str] = set()

    def visit(step: Step) -> Iterator[Step]:
        if step.key not in seen:
            seen.add(step.key)
            for earlier in step.inputs if descend(step) else ():
                yield from visit(earlier)
            yield step

    for step in steps:
        yield from visit(step)
