"""A run from start to finish: check the inputs, compute what the store lacks, and write the tables and the report."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import Config
from clusterrates.kepler.downloads import fetch_inputs
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.loading.survey import Survey, load_survey
from clusterrates.report import build, console
from clusterrates.results.results import Results
from clusterrates.store.groups import Store
from clusterrates.workflow import graph
from clusterrates.workflow.clusters import Cluster, choose_workers
from clusterrates.workflow.interrupts import unwinding_on_stop
from clusterrates.workflow.outputs import Outputs, outputs_key
from clusterrates.workflow.plan import Plan
from clusterrates.workflow.profile import LOCAL
from clusterrates.workflow.record import make_record
from clusterrates.workflow.results import RECORD, STORE, open_results, save_record
from clusterrates.workflow.workers import Workers

if TYPE_CHECKING:
    from distributed import Client

Folder = str | PathLike[str]


def run(
    config: ConfigSource = None,
    *,
    out: Folder,
    data: Folder = ".",
    client: "Client | None" = None,
    cluster: Cluster = LOCAL,
    workers: int | None = None,
    seed: int | None = None,
    quiet: bool = False,
) -> Results:
    """Run an analysis into the folder `out`, reusing whatever is already there and still valid.

    `config` is a TOML file, a built-in config's name, a mapping or a Config; without one the survey is simulated.
    Its paths are relative to `data`. The work runs on `client` if one is given, and otherwise on `cluster`:
    "local", a SLURM profile or a scheduler's address.
    """
    settings, store = load_config(config, seed=seed), store_in(out)
    with unwinding_on_stop(), choose_workers(store, client, cluster, workers, quiet) as pool:
        if not store.path.exists():
            pool.warm_up()
        return _carry_out(Plan(read_inputs(settings, data, quiet=quiet)).add_everything(), out, pool)


def carry_out(
    plan: Plan, out: Folder, client: "Client | None", cluster: Cluster, workers: int | None, *, quiet: bool
) -> Results:
    with unwinding_on_stop():
        return _carry_out(plan, out, choose_workers(store_in(out), client, cluster, workers, quiet))


def redraw(out: Folder, *, workers: int | None = None, quiet: bool = False) -> Results:
    """Write the tables, figures and page again from the store, with no refit."""
    store = store_in(out)
    # A folder that holds no run is refused before anything is written to it.
    open_results(Path(out))
    with unwinding_on_stop(), store.writing(), choose_workers(store, None, LOCAL, workers, quiet) as pool:
        results = open_results(Path(out))
        _publish(results, pool)
    return results


def read_inputs(config: Config, data: Folder, *, quiet: bool) -> Survey:
    fetch_inputs(config, Path(data), quiet=quiet)
    return load_survey(config, Path(data), partial(prepare_noise, config=config, data=Path(data), quiet=quiet))


def store_in(out: Folder) -> Store:
    return Store(Path(out).absolute() / STORE)


def _carry_out(plan: Plan, out: Folder, pool: Workers) -> Results:
    store, record, wanted = pool.store, make_record(plan), [step for step, _ in plan.outputs]
    outputs = Outputs(store)
    outputs.check_free(build.ALWAYS_WRITTEN)
    # The workers are stopped before the store is let go.
    with store.writing(), pool:
        work = graph.find_work(store, wanted)
        if work.todo:
            # Nothing in the store changes until there are workers to replace it.
            pool.warm_up()
            pool.verify()
        save_record(store, record)
        if work.todo:
            graph.compute(pool, wanted, work)
        for name in set(store.names()) - {RECORD, *record["keys"]}:
            store.remove(name)
        results = open_results(Path(out))
        if not outputs.current(outputs_key(results.record)):
            _publish(results, pool)
    if not pool.quiet:
        print(console.summary(results))
        print(f"\n{len(work.to_store)} steps computed, {len(work.reused)} reused. Results: {out}")
    return results


def _publish(results: Results, pool: Workers) -> None:
    jobs = build.figure_jobs(results)
    drawn = pool.gather(jobs) if jobs else []
    Outputs(pool.store).write(outputs_key(results.record), build.files(results, drawn))
