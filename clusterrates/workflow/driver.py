"""A run from start to finish: check the inputs, compute what the store lacks, and write the tables and the report."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from operator import call
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from clusterrates.config import Config
from clusterrates.config_file import ConfigSource, load_config
from clusterrates.inputs.survey import Survey, load_survey
from clusterrates.kepler.downloads import fetch_inputs
from clusterrates.report import build, console
from clusterrates.report.results import Results
from clusterrates.workflow import graph
from clusterrates.workflow.keys import code_key, key_of
from clusterrates.workflow.noise_cache import prepare_noise
from clusterrates.workflow.outputs import Outputs
from clusterrates.workflow.plan import Plan
from clusterrates.workflow.record import make_record
from clusterrates.workflow.results import RECORD, STORE, open_results, save_record
from clusterrates.workflow.store import Store

if TYPE_CHECKING:
    from distributed import Client

Folder = str | PathLike[str]


def run(
    config: ConfigSource = None,
    *,
    out: Folder,
    data: Folder = ".",
    client: "Client | None" = None,
    cluster: str = "local",
    workers: int | None = None,
    seed: int | None = None,
    quiet: bool = False,
) -> Results:
    """Run an analysis into the folder `out`, reusing whatever is already there and still valid.

    `config` is a TOML file, a built-in config's name, a mapping or a Config; without one the survey is simulated.
    Its paths are relative to `data`. The work runs on `client` if one is given, and otherwise on `cluster`.
    """
    survey = read_inputs(load_config(config, seed=seed), data, quiet=quiet)
    return carry_out(Plan(survey).add_everything(), out, client, cluster, workers, quiet=quiet)


def redraw(out: Folder, *, workers: int | None = None, quiet: bool = False) -> Results:
    """Write the tables, figures and page again from the store, with no refit."""
    results, store = open_results(Path(out)), _store(out)
    with store.writing(), _client_on_demand(None, "local", workers, store, quiet) as connect:
        _publish(results, Outputs(store), connect)
    return results


def read_inputs(config: Config, data: Folder, *, quiet: bool) -> Survey:
    fetch_inputs(config, Path(data), quiet=quiet)
    return load_survey(config, Path(data), partial(prepare_noise, config=config, data=Path(data), quiet=quiet))


def carry_out(
    plan: Plan, out: Folder, client: "Client | None", cluster: str, workers: int | None, *, quiet: bool
) -> Results:
    store, record = _store(out), make_record(plan)
    outputs = Outputs(store)
    outputs.check_free(build.ALWAYS_WRITTEN)
    with store.writing(), _client_on_demand(client, cluster, workers, store, quiet) as connect:
        work = graph.find_work(store, [step for step, _ in plan.outputs])
        if work.todo:
            # Nothing in the store changes until there are workers to replace it.
            connect()
        save_record(store, record)
        if work.todo:
            graph.compute(connect(), store, work, quiet=quiet)
        for name in set(store.names()) - {RECORD, *record["keys"]}:
            store.remove(name)
        results = open_results(Path(out))
        if not outputs.current(_outputs_key(results)):
            _publish(results, outputs, connect)
    if not quiet:
        print(console.summary(results))
        print(f"\n{sum(step.stored for step in work.todo)} steps computed, {len(work.reused)} reused. Results: {out}")
    return results


def _store(out: Folder) -> Store:
    return Store(Path(out).absolute() / STORE)


def _outputs_key(results: Results) -> str:
    return key_of((code_key(presentation=True), results.record))


def _publish(results: Results, outputs: Outputs, connect: Callable[[], "Client"]) -> None:
    jobs = build.figure_jobs(results)
    drawn = connect().gather(connect().map(call, jobs, pure=False)) if jobs else []
    outputs.write(_outputs_key(results), build.files(results, drawn))


@contextmanager
def _client_on_demand(
    client: "Client | None", cluster: str, workers: int | None, store: Store, quiet: bool
) -> Iterator[Callable[[], "Client"]]:
    """A function that gives the client, so that a run with nothing to do starts no cluster."""
    with ExitStack() as stack:

        @cache
        def connect() -> "Client":
            from clusterrates.workflow.clusters import open_client

            return client or stack.enter_context(open_client(cluster, workers, store.path.parent, quiet=quiet))

        yield connect
