"""What becomes of a run in which some steps failed."""

from collections.abc import Mapping
from dataclasses import replace

from clusterrates.errors import ClusterratesError
from clusterrates.store.runs import Run, Runs
from clusterrates.workflow.tasks import Failure


def with_failures(run: Run, failures: Mapping[str, Failure]) -> Run:
    """The run, with the outputs that could not be made moved to its record's `failures`."""
    made = []
    failed = []
    for entry in run.record["outputs"]:
        failure = failures.get(entry["name"])
        if failure is None:
            made.append(entry)
        elif failure.step == entry["name"]:
            failed.append(entry | {"message": failure.reason})
        else:
            failed.append(entry | {"message": f"{failure.step}: {failure.reason}"})
    keys = {name: key for name, key in run.keys.items() if name not in failures}
    return replace(run, record=run.record | {"outputs": made, "keys": keys, "failures": failed})


def may_take_over(run: Run, runs: Runs) -> bool:
    """Whether the run may become the finished one. With failures, it may replace only what is no more complete."""
    earlier = runs.finished()
    if earlier is None or not run.failures:
        return True
    keys = earlier.keys
    stored = {name for name in earlier.outputs if runs.holds(name, keys[name])}
    was_whole = stored == earlier.outputs and not earlier.failures
    return not was_whole and stored <= run.outputs


def failure_error(run: Run, failures: Mapping[str, Failure], outcome: str) -> ClusterratesError:
    """An error that names each missing output under its cause. It is of the causes' own type, if they share one."""
    names_by_cause: dict[str, list[str]] = {}
    for entry in run.failures:
        names_by_cause.setdefault(entry["message"], []).append(entry["name"])
    lines = [f"{len(run.failures)} of {len(run.failures) + len(run.outputs)} results could not be made."]
    for cause, names in names_by_cause.items():
        lines += [*(f"  {name}" for name in names), f"    {cause}"]
    kinds = {failure.error for failure in failures.values()}
    kind = kinds.pop() if len(kinds) == 1 else ClusterratesError
    return kind("\n".join([*lines, outcome]))
