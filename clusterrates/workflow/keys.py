"""Keys that change whenever a result's inputs, settings or code do."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from clusterrates.steps import Step
from clusterrates.workflow.content import Fingerprint, fingerprint

PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "emcee", "pyabc")
# The start of a key that no other run will have.
SINGLE_USE = "once"
_PRESENTATION = ("report", "results", "exports", "cli.py")
_CODE_SUFFIXES = (".py", ".html", ".css", ".tex", ".jinja")
_FINGERPRINTS: WeakKeyDictionary[Step, Fingerprint] = WeakKeyDictionary()


@cache
def code_key(*, presentation: bool = False) -> str:
    """The code that computes results or, with `presentation`, the code that tabulates and draws them."""
    digest = hashlib.sha256(" ".join(map(version, NUMERICAL_LIBRARIES)).encode())
    for path in sorted(PACKAGE.rglob("*")):
        is_presentation = path.relative_to(PACKAGE).parts[0] in _PRESENTATION
        if path.suffix in _CODE_SUFFIXES and is_presentation == presentation:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def step_key(step: Step) -> str:
    """A hash of the code, the step's call and its inputs' keys; or, if these cannot vouch for it, a single-use key."""
    return step_fingerprint(step).digest


def step_fingerprint(step: Step) -> Fingerprint:
    """The step's key, with the user's code and the doubts that come with its call or any of its inputs."""
    if step not in _FINGERPRINTS:
        call = fingerprint(step.call)
        inputs = [step_fingerprint(earlier) for earlier in step.inputs]
        parts = [call, *inputs]
        doubts = tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts))
        key = SINGLE_USE + uuid4().hex if doubts else key_of([code_key(), *(part.digest for part in parts)])
        _FINGERPRINTS[step] = Fingerprint(key, any(part.has_user_code for part in parts), doubts)
    return _FINGERPRINTS[step]


def key_of(value: Any) -> str:
    """A hash of plain data, the same in every process."""
    return fingerprint(value).digest
