"""A run from start to finish: check the inputs, compute what the store lacks, and write the tables and the report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import Config
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.report import build, console
from clusterrates.results.results import Results
from clusterrates.steps import Step
from clusterrates.store.runs import Run, Runs
from clusterrates.workflow import graph
from clusterrates.workflow.clusters import Cluster, choose_workers
from clusterrates.workflow.failures import failure_error, may_take_over, with_failures
from clusterrates.workflow.interrupts import uninterrupted, unwinding_on_stop
from clusterrates.workflow.origin import check_continues, input_files, origin_of
from clusterrates.workflow.outputs import INCOMPLETE, Outputs, outputs_key
from clusterrates.workflow.plan import Plan
from clusterrates.workflow.profile import LOCAL
from clusterrates.workflow.record import make_record
from clusterrates.workflow.results import finished_run, results_of, runs_in, store_in
from clusterrates.workflow.workers import Workers

if TYPE_CHECKING:
    from distributed import Client

Folder = str | PathLike[str]
# What a run printed. A rerun with nothing to do prints it again, and so reads no posterior.
_SUMMARY = "tables/summary.txt"


def plan_run(config: Config, data: Folder, *, quiet: bool, download: bool = True) -> Plan:
    """Every step that the config asks for."""
    return Plan(read_inputs(config, data, quiet=quiet, download=download)).add_everything()


def describe(plan: Plan, origin: dict[str, Any]) -> tuple[Run, list[Step]]:
    """The plan as the store records it, and the steps that give its outputs."""
    return Run(make_record(plan) | {"failures": []}, origin), [step for step, _ in plan.outputs]


def run(
    config: ConfigSource = None,
    *,
    out: Folder,
    data: Folder = ".",
    client: Client | None = None,
    cluster: Cluster = LOCAL,
    workers: int | None = None,
    seed: int | None = None,
    replace: bool = False,
    quiet: bool = False,
) -> Results:
    """Run an analysis into the folder `out`, reusing whatever is already there and still valid.

    `config` is a TOML file, a built-in config's name, a mapping or a Config; without one the survey is simulated.
    Its paths are relative to `data`. The work runs on `client` if one is given, and otherwise on `cluster`:
    "local", a SLURM profile or a scheduler's address. Results of another analysis in `out` stop the run, unless
    `replace` is true. If some steps fail, the others are finished and reported, and an error then names the failures.
    """
    settings = load_config(config, seed=seed)
    origin = origin_of(config, out, data, seed)
    store = store_in(out)
    with unwinding_on_stop(), choose_workers(store, client, cluster, workers, quiet) as pool:
        if not store.path.exists():
            pool.warm_up()
        return _carry_out(*describe(plan_run(settings, data, quiet=quiet), origin), pool, out, replace)


def carry_out(
    plan: Plan,
    out: Folder,
    client: Client | None,
    cluster: Cluster,
    workers: int | None,
    *,
    quiet: bool,
    origin: dict[str, Any] | None = None,
    replace: bool = False,
) -> Results:
    """Do for any plan what `run` does for a config's. `origin` is from `origin_of`."""
    with unwinding_on_stop():
        pool = choose_workers(store_in(out), client, cluster, workers, quiet)
        return _carry_out(*describe(plan, origin or {}), pool, out, replace)


def redraw(out: Folder, *, workers: int | None = None, quiet: bool = False) -> Results:
    """Write the tables, figures and page again from the store, with no refit."""
    runs = runs_in(out)
    # A folder that holds no finished run is refused before anything is written to it.
    finished_run(runs)
    store = runs.store
    with unwinding_on_stop(), store.writing(), choose_workers(store, None, LOCAL, workers, quiet) as pool:
        runs.settle()
        run = finished_run(runs)
        results = results_of(run, runs)
        Outputs(store, input_files(run)).write(outputs_key(run.record), _report_files(results, pool))
    return results


def check_folder(run: Run, runs: Runs, replace: bool) -> None:
    """Refuse, before anything is computed, a run that would cost the user a result or a file."""
    runs.store.check_ours()
    if not replace:
        check_continues(runs, run)
    finished = runs.finished()
    # A copy of a folder may lack its manifest. If nothing has changed, its files will be known by their content.
    is_unchanged = finished is not None and finished.record == run.record
    Outputs(runs.store, input_files(run)).check_free(() if is_unchanged else build.ALWAYS_WRITTEN)
    Outputs(runs.store, input_files(run), INCOMPLETE).check_free(())


def _carry_out(run: Run, wanted: list[Step], pool: Workers, out: Folder, replace: bool) -> Results:
    runs = Runs(pool.store)
    check_folder(run, runs, replace)
    # The workers are stopped before the store is let go.
    with pool.store.writing(), pool:
        # Another run may have finished in the meantime.
        check_folder(run, runs, replace)
        runs.settle()
        work = graph.find_work(pool.store, wanted)
        if work.todo:
            pool.warm_up()
            pool.verify()
            runs.start(run)
        failures = graph.compute(pool, wanted, work) if work.todo else {}
        run = with_failures(run, failures)
        results = results_of(run, runs)
        try:
            outcome = _publish(run, results, runs, pool)
        except Exception as error:
            if not failures:
                raise
            raise failure_error(run, failures, f"The rest is stored, but its report failed: {error!r}") from error
    if run.outputs and not pool.quiet:
        print(f"{console.summary(results)}\n" if failures else Path(out, _SUMMARY).read_text("utf-8"))
        computed = len(work.to_store) - len(failures)
        print(f"{work.note_on_reuse()}{computed} steps computed, {len(work.reused)} reused. Results: {out}")
    if failures:
        raise failure_error(run, failures, outcome)
    return results


def _publish(run: Run, results: Results, runs: Runs, pool: Workers) -> str:
    """Make the run the folder's finished one, if it may be, and write its files. Returns where its results are."""
    key = outputs_key(run.record)
    outputs = Outputs(runs.store, input_files(run))
    incomplete = Outputs(runs.store, input_files(run), INCOMPLETE)
    if not run.outputs:
        runs.start(run)
        return "There is nothing to report."
    if not may_take_over(run, runs):
        runs.start(run)
        incomplete.write(key, _report_files(results, pool))
        return f"The rest is reported in {incomplete.folder}. The earlier results in {outputs.folder} are unchanged."
    if outputs.current(key) or runs.finished() is None:
        # With nothing to lose, the results should open even if they cannot be drawn.
        runs.finish(run)
    if not outputs.current(key):
        files = _report_files(results, pool)
        with uninterrupted(), outputs.replacing(key, files):
            runs.finish(run)
    incomplete.remove()
    return f"The rest is stored and reported in {outputs.folder}."


def _report_files(results: Results, pool: Workers) -> dict[str, bytes]:
    jobs = build.figure_jobs(results)
    files = build.files(results, pool.gather(jobs) if jobs else [])
    return files | {_SUMMARY: f"{console.summary(results)}\n".encode()}
