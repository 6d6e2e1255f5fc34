"""Turns the steps that the store lacks into one Dask graph, and runs it."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import cloudpickle
from tqdm import tqdm

from clusterrates.errors import ClusterratesError, StoreError
from clusterrates.steps import Step, walk
from clusterrates.store.groups import Store
from clusterrates.workflow import results
from clusterrates.workflow.keys import step_key
from clusterrates.workflow.workers import Workers

if TYPE_CHECKING:
    from distributed import Future


@dataclass(frozen=True)
class Work:
    """`todo` holds the steps to compute, each after its inputs, and `reused` the stored ones that they or we need."""

    todo: list[Step]
    reused: list[Step]

    @property
    def to_store(self) -> list[Step]:
        return [step for step in self.todo if step.stored]


def find_work(store: Store, wanted: Sequence[Step]) -> Work:
    missing = cache(lambda step: not (step.stored and store.holds(step.name, step_key(step))))
    steps = list(walk(wanted, missing))
    return Work([step for step in steps if missing(step)], [step for step in steps if not missing(step)])


class _Task:
    """One step on a worker."""

    def __init__(self, store: Store, step: Step) -> None:
        self.store, self.name, self.key, self.stored = store, step.name, step_key(step), step.stored
        self.call = step.call

    def __call__(self, *inputs: Any) -> Any:
        # Dask repeats the tasks of a lost worker, whose results may already be safe.
        if self.stored:
            with suppress(StoreError):
                return results.load(self.store, self.name, self.key)
        try:
            value = self.call(*inputs)
        except ClusterratesError as error:
            raise type(error)(f"{self.name}: {error}") from None
        if self.stored:
            results.save(self.store, self.name, self.key, value)
        return value


def compute(workers: Workers, wanted: Sequence[Step], work: Work) -> None:
    """Compute and store every step of `work`, and whatever else of `wanted` turns out to be missing afterwards."""
    # A batch job's log should not get a line a second.
    pause = 1 if sys.stderr.isatty() else 15
    with tqdm(None, "Computing", len(work.to_store), unit="step", disable=workers.quiet, mininterval=pause) as progress:
        while work.todo:
            abandoned, before = _attempt(workers, work, progress), {step_key(step) for step in work.to_store}
            workers.store.names()  # so that NFS shows what the workers have added
            work = find_work(workers.store, wanted)
            # Dask gives up on a task after a few lost workers, which pre-emption alone can cause.
            # We give up only when a whole attempt has added nothing.
            if before <= {step_key(step) for step in work.to_store}:
                for future in abandoned:
                    workers.result(future)
                raise StoreError(f"What the workers store does not reach {workers.store.path}. Check its file system.")


def _attempt(workers: Workers, work: Work, progress: tqdm) -> list["Future"]:
    """Run the graph, and return the futures that Dask gave up on for their lost workers."""
    import dask
    from distributed import KilledWorker

    graph, ends = _graph(workers, work)
    # The inputs travel in the graph, where the scheduler can send them again to a worker that replaces a lost one.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        futures = workers.client.get(graph, ends, sync=False)
    del graph
    abandoned = []
    try:
        for future in workers.as_completed(futures):
            if future.status == "error" and isinstance(future.exception(), KilledWorker):
                abandoned.append(future)
            elif future.status in ("error", "cancelled"):
                workers.result(future)
            else:
                # Dask would compute it again if its worker were lost.
                future.release()
                progress.update()
    except BaseException:
        # A user's own cluster must not go on with a run that has ended.
        for future in futures:
            future.release()
        raise
    return abandoned


def _graph(workers: Workers, work: Work) -> tuple[dict[str, Any], list[str]]:
    """The tasks, and the keys of those that end once a result is stored."""
    from dask.task_spec import Task, TaskRef

    # Runs and attempts may share a scheduler, and must not share tasks.
    store, attempt = workers.store, uuid4().hex[:8]

    def task_key(step: Step) -> str:
        return f"{step.call.function.__name__.strip('_')}-{attempt}{step_key(step)}"

    def task(step: Step, function: Any, inputs: Sequence[Step]) -> Any:
        references = (TaskRef(task_key(earlier)) for earlier in inputs)
        return Task(task_key(step), workers.guard.run, cloudpickle.dumps(function), *references)

    needed = {step_key(earlier) for step in work.todo for earlier in step.inputs}
    tasks = [
        task(s, partial(results.load, store, s.name, step_key(s)), ()) for s in work.reused if step_key(s) in needed
    ]
    tasks += [task(step, _Task(store, step), step.inputs) for step in work.todo]
    # Each stands for a stored result, so that Dask can forget the value itself.
    ends = [Task(f"stored-{attempt}{step_key(step)}", id, TaskRef(task_key(step))) for step in work.to_store]
    return {each.key: each for each in tasks + ends}, [str(end.key) for end in ends]
