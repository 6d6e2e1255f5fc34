"""One step on a worker. A step that fails gives a Failure as its value, and so does every step that needs it."""

import pickle
import traceback
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import cloudpickle

from clusterrates import user_code
from clusterrates.errors import ClusterratesError, InputError, StoreError
from clusterrates.steps import Step
from clusterrates.store.runs import Runs
from clusterrates.workflow.keys import step_fingerprint


@dataclass(frozen=True)
class Failure:
    """The step at which something went wrong, what it was, and the kind of error to raise for it."""

    step: str
    reason: str
    error: type[ClusterratesError]

    @classmethod
    def of(cls, step: str, error: BaseException) -> Self:
        """An error that we did not raise on purpose is given with its type and the line that raised it."""
        if isinstance(error, ClusterratesError):
            ours = (kind for kind in type(error).__mro__ if kind.__module__ == ClusterratesError.__module__)
            return cls(step, str(error), next(ours))
        frames = traceback.extract_tb(error.__traceback__)
        own_frames = [frame for frame in frames if user_code.is_own({"__file__": frame.filename})]
        frame = (own_frames or frames)[-1]
        reason = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        return cls(step, reason, ClusterratesError)


@dataclass(frozen=True)
class _Pickled:
    """A value that may hold a user's code, on its way to another task. Dask would send only the code's name."""

    content: bytes


class Task:
    """Computes a step from its inputs' values, and stores the result if the step is a stored one."""

    def __init__(self, runs: Runs, step: Step) -> None:
        self.runs = runs
        self.call = step.call
        self.stored = step.stored
        self.fingerprint = step_fingerprint(step)
        # Code that cannot be vouched for may import modules as it runs, and a worker may outlive their edits.
        self.import_folders = user_code.import_folders() if self.fingerprint.doubts else None

    def __call__(self, *inputs: Any) -> Any:
        name, key = self.call.name, self.fingerprint.digest
        for value in inputs:
            if isinstance(value, Failure):
                return value
        # Dask repeats the tasks of a lost worker, whose results may already be safe.
        if self.stored:
            with suppress(StoreError):
                return self.runs.load(name, key)
        try:
            value = self._compute(inputs)
            if self.stored:
                self.runs.save(name, key, value)
            elif self.fingerprint.has_user_code:
                return _Pickled(user_code.dumps(value))
        except StoreError:
            # No other step could be stored either.
            raise
        except (Exception, SystemExit) as error:
            return Failure.of(name, error)
        return value

    def _compute(self, inputs: tuple[Any, ...]) -> Any:
        values = [pickle.loads(value.content) if isinstance(value, _Pickled) else value for value in inputs]
        with nullcontext() if self.import_folders is None else user_code.fresh_imports(self.import_folders):
            return self.call(*values)


def pickled_task(runs: Runs, step: Step) -> bytes:
    """The step's Task, ready to send; or one that fails, if it holds something that cannot be sent."""
    # Looking for the user's modules takes longer than pickling most tasks.
    dumps = user_code.dumps if step_fingerprint(step).has_user_code else cloudpickle.dumps
    try:
        return dumps(Task(runs, step))
    except (pickle.PicklingError, TypeError) as error:
        reason = f"it cannot be sent to a worker ({error}). Open files and make locks inside your functions."
        return pickle.dumps(partial(_fail, Failure(step.name, reason, InputError)))


def failure_in(value: Any) -> Failure | None:
    """All that the driver needs of a stored step's value, so that Dask can forget the rest."""
    return value if isinstance(value, Failure) else None


def _fail(failure: Failure, *_: Any) -> Failure:
    return failure
