"""Turns the steps that the store lacks into one Dask graph, and runs it."""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import NoneType
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from tqdm import tqdm

from clusterrates.errors import StoreError
from clusterrates.steps import Step, walk
from clusterrates.store.groups import Store
from clusterrates.store.runs import Runs
from clusterrates.workflow.keys import step_fingerprint, step_key
from clusterrates.workflow.tasks import Failure, failure_in, pickled_task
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
        """Those of `todo` whose results are kept."""
        return [step for step in self.todo if step.stored]

    def note_on_reuse(self) -> str:
        """A line that says which steps are computed on every run, and why. It is empty if there are none."""
        unsure = [step_fingerprint(step).doubts for step in self.to_store if step_fingerprint(step).doubts]
        if not unsure:
            return ""
        doubts = ", ".join(dict.fromkeys(doubt for doubts in unsure for doubt in doubts))
        return f"{len(unsure)} steps are computed on every run, as their code uses what may change unseen: {doubts}.\n"


def find_work(store: Store, wanted: Sequence[Step]) -> Work:
    """What must be computed to have the wanted steps in the store."""
    runs = Runs(store)

    @cache
    def is_missing(step: Step) -> bool:
        return not (step.stored and runs.holds(step.name, step_key(step)))

    steps = list(walk(wanted, is_missing))
    return Work([step for step in steps if is_missing(step)], [step for step in steps if not is_missing(step)])


def compute(workers: Workers, wanted: Sequence[Step], work: Work) -> dict[str, Failure]:
    """Compute and store `work`, and whatever else of `wanted` turns out to be missing afterwards.

    Returns, by name, the stored steps that failed or needed one that did.
    """
    failures: dict[str, Failure] = {}
    # A batch job's log should not get a line a second.
    pause = 1 if sys.stderr.isatty() else 15
    with tqdm(None, "Computing", len(work.to_store), unit="step", disable=workers.quiet, mininterval=pause) as progress:
        while work.todo:
            attempted = set(work.to_store)
            abandoned = _attempt(workers, work, failures, progress)
            # Listing the folders makes NFS show what the workers have added.
            Runs(workers.store).steps()
            work = find_work(workers.store, [step for step in wanted if step.name not in failures])
            # Dask gives up on a task after a few lost workers, which pre-emption alone can cause.
            # We give up only when a whole attempt has added nothing.
            if attempted <= set(work.to_store):
                for future in abandoned:
                    workers.result(future)
                raise StoreError(f"What the workers store does not reach {workers.store.path}. Check its file system.")
    return failures


def _attempt(workers: Workers, work: Work, failures: dict[str, Failure], progress: tqdm) -> list[Future]:
    """Run the graph, add to `failures`, and return the futures that Dask gave up on for their lost workers."""
    import dask
    from distributed import KilledWorker

    graph, step_names = _graph(workers, work)
    # The inputs travel in the graph, where the scheduler can send them again to a worker that replaces a lost one.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        futures = workers.client.get(graph, list(step_names), sync=False)
    del graph
    abandoned = []
    try:
        for future in workers.as_completed(futures):
            if future.status == "error" and isinstance(future.exception(), KilledWorker):
                abandoned.append(future)
                continue
            # Dask reports the type of each value, so a step that succeeded costs no transfer.
            has_succeeded = future.status != "error" and future.type is NoneType
            failure = None if has_succeeded else workers.result(future)
            if failure:
                failures[step_names[str(future.key)]] = failure
            # Dask would compute it again if its worker were lost.
            future.release()
            progress.update()
    except BaseException:
        # A user's own cluster must not go on with a run that has ended.
        for future in futures:
            future.release()
        raise
    return abandoned


def _graph(workers: Workers, work: Work) -> tuple[dict[str, Any], dict[str, str]]:
    """The tasks by key; and each stored step's name, by the key of a task that ends once it is stored or has failed."""
    from dask.task_spec import Task, TaskRef

    runs = Runs(workers.store)
    # Runs and attempts may share a scheduler, and must not share tasks.
    attempt = uuid4().hex[:8]

    def task_key(step: Step) -> str:
        function_name = getattr(step.call.function, "__name__", "step").strip("_")
        return f"{function_name}-{attempt}{step_key(step)}"

    tasks = []
    needed = {earlier for step in work.todo for earlier in step.inputs}
    for step in work.reused:
        if step in needed:
            load = partial(runs.load, step.name, step_key(step))
            tasks.append(Task(task_key(step), workers.guard.run, pickle.dumps(load)))
    for step in work.todo:
        inputs = [TaskRef(task_key(earlier)) for earlier in step.inputs]
        tasks.append(Task(task_key(step), workers.guard.run, pickled_task(runs, step), *inputs))
    step_names = {}
    for step in work.to_store:
        key = f"stored-{attempt}{step_key(step)}"
        tasks.append(Task(key, failure_in, TaskRef(task_key(step))))
        step_names[key] = step.name
    return {str(task.key): task for task in tasks}, step_names
