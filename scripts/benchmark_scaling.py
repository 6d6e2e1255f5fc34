"""How a run scales with stars, resamples and workers, as Markdown tables. It needs Linux and two idle cores."""

import re
import shutil
import tempfile
import time
from argparse import ArgumentParser
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Client, SchedulerPlugin

import clusterrates
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.steps import walk
from clusterrates.store.runs import Runs
from clusterrates.workflow import graph
from clusterrates.workflow.clusters import choose_workers, open_client
from clusterrates.workflow.driver import store_in
from clusterrates.workflow.plan import Plan


class Tasks(SchedulerPlugin):
    """Each finished task's seconds, inputs and pickled size."""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler, self.sent = scheduler, 0
        self.seconds: dict[str, float] = {}
        self.inputs: dict[str, list[str]] = {}

    def transition(self, key: Any, start: str, finish: str, *_: Any, **details: Any) -> None:
        if (start, finish) == ("processing", "memory"):
            task, spans = self.scheduler.tasks[key], details["startstops"]
            self.seconds[key] = sum(span["stop"] - span["start"] for span in spans if span["action"] == "compute")
            self.inputs[key] = [earlier.key for earlier in task.dependencies]
            self.sent += sum(len(argument) for argument in task.run_spec.args if isinstance(argument, bytes))

    def longest_chain(self) -> float:
        @cache
        def chain(key: str) -> float:
            return self.seconds[key] + max(map(chain, self.inputs[key]), default=0)

        return max(map(chain, self.seconds))


@dataclass(frozen=True)
class Measured:
    """Times in seconds, and sizes in bytes."""

    wall: float
    tasks: int
    work: float
    longest_chain: float
    driver: float
    scheduler: float
    sent: int
    moved: int
    stored: int
    memory: int


def settings(stars: int, resamples: int) -> dict[str, Any]:
    catalogs = {"dr25": {"thresholds": "dr25"}}
    return {"simulation": {"stars": stars}, "catalogs": catalogs, "poisson": {"resamples": resamples}}


def peak_memory() -> int:
    # getrusage would report the parent's peak too.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_run(config: dict[str, Any], out: Path, client: Client) -> Measured:
    client.cluster.scheduler.add_plugin(tasks := Tasks(client.cluster.scheduler))
    began = time.perf_counter(), time.thread_time(), client.run_on_scheduler(time.thread_time)
    clusterrates.run(config, out=out, client=client, quiet=True)
    return Measured(
        wall=time.perf_counter() - began[0],
        driver=time.thread_time() - began[1],
        scheduler=client.run_on_scheduler(time.thread_time) - began[2],
        tasks=len(tasks.seconds),
        work=sum(tasks.seconds.values()),
        longest_chain=tasks.longest_chain(),
        sent=tasks.sent,
        moved=sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()),
        stored=sum(path.stat().st_size for path in store_in(out).path.rglob("*") if path.is_file()),
        memory=max(client.run(peak_memory).values()),
    )


def time_stage(plan: Plan, prefix: str, out: Path, client: Client) -> float:
    """Seconds to compute again the steps of a finished run whose names start like this."""
    store, every = store_in(out), walk(step for step, _ in plan.outputs)
    wanted = [step for step in every if step.stored and step.name.removeprefix("work/").startswith(prefix)]
    with store.writing(), choose_workers(store, client, "local", None, True) as pool:
        # Beside a finished run, new steps go to the pending store.
        Runs(store).pending.delete()
        for step in wanted:
            shutil.rmtree(store.path / step.name, ignore_errors=True)
        began = time.perf_counter()
        graph.compute(pool, wanted, graph.find_work(store, wanted))
        return time.perf_counter() - began


def table(title: str, header: list[str], rows: list[list[Any]]) -> None:
    lines = [header, ["---"] * len(header), *([f"{c:.2f}" if isinstance(c, float) else c for c in r] for r in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")


def projected(run: Measured, workers: int) -> float:
    """Graham's bound on a greedy schedule, or the scheduler's own time if that is longer, after the driver's."""
    return run.driver + max(run.scheduler, run.longest_chain + (run.work - run.longest_chain) / workers)


def report(runs: dict[str, Measured], stages: list[list[Any]]) -> None:
    base = next(iter(runs.values()))
    table(
        "One catalog on two workers, without their start-up",
        ["Run", "Time (s)", "Against the first", "In tasks (s)", "Driver CPU (s)", "Peak memory a worker (MB)"],
        [[name, r.wall, r.wall / base.wall, r.work, r.driver, r.memory // 10**6] for name, r in runs.items()],
    )
    table("The parallel stages", ["Stage", "One worker (s)", "Two workers (s)", "Speed-up"], stages)
    table(
        "Tasks, bytes and the scheduler",
        ["Run", "Tasks", "To workers (MB)", "Between workers (MB)", "Stored (MB)", "Scheduler CPU (s)", "A task (ms)"],
        [
            [name, r.tasks, r.sent / 1e6, r.moved / 1e6, r.stored / 1e6, r.scheduler, 1e3 * r.scheduler / r.tasks]
            for name, r in runs.items()
        ],
    )
    table(
        "Projection, not a measurement",
        ["Run", "Longest chain of tasks (s)", "2 workers (s)", "100 workers (s)", "1,000 workers (s)"],
        [[name, r.longest_chain, *(projected(r, count) for count in (2, 100, 1000))] for name, r in runs.items()],
    )
    print(
        "\nThe projection is driver + max(scheduler, chain + (tasks - chain) / workers), from the times above. It "
        "leaves out the queue, start-up, the network and the shared file system."
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=57_015, help="in the first run (default: 57015)")
    stars = parser.parse_args().stars
    cases = [
        (f"{stars:,} stars, 100 resamples", settings(stars, 100), None),
        (f"{10 * stars:,} stars", settings(10 * stars, 100), ("Sum over stars", "stars/")),
        ("1,000 resamples", settings(stars, 1000), ("Poisson fits", "poisson/")),
    ]
    runs, stages = {}, []
    for name, config, stage in cases:
        with tempfile.TemporaryDirectory() as folder, open_client("local", 2, Path(folder), quiet=True) as client:
            client.wait_for_workers(2)
            runs[name] = measure_run(config, Path(folder), client)
            if stage:
                plan = Plan(read_inputs(clusterrates.load_config(config), ".", quiet=True)).add_everything()
                two = time_stage(plan, stage[1], Path(folder), client)
                client.retire_workers(list(client.nthreads())[:1])
                one = time_stage(plan, stage[1], Path(folder), client)
                stages.append([f"{stage[0]}, {name}", one, two, one / two])
    report(runs, stages)


if __name__ == "__main__":
    main()
