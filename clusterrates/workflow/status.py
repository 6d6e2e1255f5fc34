"""What a folder holds. Asking does not change the folder, or wait for a run that is going."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from clusterrates.store.runs import Run, Runs
from clusterrates.workflow.outputs import Outputs, outputs_key
from clusterrates.workflow.results import finished_run, runs_in, store_in


def status(out: Path) -> str:
    """How far the latest run in this folder has come."""
    store = store_in(out)
    note = store.lease.holders_note()
    going = None if note is None else f"A run is going in {out}. {note}".strip()
    # A run takes the lease before it makes the store.
    runs = Runs(store) if store.lease.is_taken() else runs_in(out)
    finished = runs.finished()
    run = runs.started() or finished
    if run is None and going:
        return f"{going}\nIt has stored nothing yet."
    if run is None and not runs.steps():
        return f"The run in {out} stopped before it stored anything. Repeat its command."
    run = run or finished_run(runs)

    done = {name for name, key in run.keys.items() if runs.holds(name, key)}
    is_written = Outputs(runs.store).current(outputs_key(run.record))
    is_finished = run == finished and done >= run.outputs and is_written
    lines = [going or _state(run, is_finished, out), f"{len(done)} of {len(run.keys)} steps are done."]
    lines += by_stage(done, run.keys)
    lines += [f"Failed: {entry['name']}: {entry['message']}" for entry in run.failures]
    lines.append(f"Tables and report: {'up to date' if is_written else 'missing, edited or from an earlier run'}.")
    if finished and run != finished:
        lines.append("Until this run is whole, the folder's results are those of the last run that finished.")
    return "\n".join(lines)


def _state(run: Run, is_finished: bool, out: Path) -> str:
    if run.failures:
        return f"The run in {out} ended with failures. Repeat its command to try those steps again."
    if is_finished:
        return f"The run in {out} is finished."
    return f"The run in {out} is unfinished, and is not going. Repeat its command to continue."


def by_stage(some: Iterable[str], every: Iterable[str]) -> list[str]:
    """A line for each stage, which counts `some` of its steps among all of them."""
    counts = Counter(map(_stage, some))
    return [f"  {stage:<20}{counts[stage]:>6} of {total}" for stage, total in Counter(map(_stage, every)).items()]


def _stage(step_name: str) -> str:
    return step_name.removeprefix("work/").split("/")[0]
