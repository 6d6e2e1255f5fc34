"""Turns the steps that the store lacks into one Dask graph, and runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from clusterrates.errors import ClusterratesError
from clusterrates.workflow import results
from clusterrates.workflow.keys import key_of
from clusterrates.workflow.steps import Step, replace_steps, walk
from clusterrates.workflow.store import Store

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Work:
    """`todo` holds the steps to compute, each after its inputs, and `reused` the stored ones that they or we need."""

    todo: list[Step]
    reused: list[Step]


def find_work(store: Store, wanted: Sequence[Step]) -> Work:
    missing = cache(lambda step: not (step.stored and store.holds(step.name, step.key)))
    steps = list(walk(wanted, missing))
    return Work([step for step in steps if missing(step)], [step for step in steps if not missing(step)])


@dataclass(frozen=True)
class _Input:
    position: int


class _Task:
    """One step on a worker. Dask does not look inside it, so large arguments cost nothing to schedule."""

    def __init__(self, store: Store, step: Step) -> None:
        self.store, self.name, self.key, self.stored = store, step.name, step.key, step.stored
        self.function, self.seed = step.function, step.seed
        self.arguments = replace_steps(step.arguments, lambda earlier: _Input(step.inputs.index(earlier)))

    def __call__(self, *inputs: Any) -> Any:
        # Dask repeats the tasks of a lost worker, whose results may already be safe.
        if self.stored and self.store.holds(self.name, self.key):
            return results.load(self.store, self.name, self.key)
        arguments = replace_steps(self.arguments, lambda slot: inputs[slot.position], _Input)
        seeded = {} if self.seed is None else {"rng": np.random.default_rng([self.seed, *self.name.encode()])}
        try:
            value = self.function(*arguments, **seeded)
        except ClusterratesError as error:
            raise type(error)(f"{self.name}: {error}") from None
        if self.stored:
            results.save(self.store, self.name, self.key, value)
        return value


def _release(value: Any) -> None:
    """Stands for a stored result, so that Dask can forget the value itself."""


def compute(client: "Client", store: Store, work: Work, *, quiet: bool) -> None:
    """Compute and store every step of `work`."""
    import dask
    from dask.task_spec import Task, TaskRef
    from distributed import as_completed
    from tqdm import tqdm

    # Runs into different folders may share a client, and must not share tasks.
    folder = key_of(str(store.path))[:8]

    def task_key(step: Step) -> str:
        return f"{step.function.__name__.strip('_')}-{folder}{step.key}"

    graph = {task_key(s): Task(task_key(s), results.load, store, s.name, s.key) for s in work.reused}
    finished = []
    for step in work.todo:
        key = task_key(step)
        graph[key] = Task(key, _Task(store, step), *(TaskRef(task_key(earlier)) for earlier in step.inputs))
        if step.stored:
            finished.append(f"stored-{folder}{step.key}")
            graph[finished[-1]] = Task(finished[-1], _release, TaskRef(key))
    # The inputs travel in the graph, where the scheduler can send them again to a worker that replaces a lost one.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        futures = client.get(graph, finished, sync=False)
    try:
        for future in tqdm(
            as_completed(futures, client.loop), "Computing", len(futures), unit="step", disable=quiet, mininterval=1
        ):
            future.result()
    finally:
        client.cancel(futures)
