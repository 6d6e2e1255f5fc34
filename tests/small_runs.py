"""A quick analysis of finished catalogs, and the command line as a process that tests can watch and disturb."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, Security

import clusterrates
from clusterrates.report import console
from clusterrates.store.groups import Store

ROOT = Path(clusterrates.__file__).parents[1]
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

# A shell's background job, as the test suite may be, inherits a deaf ear to Ctrl-C.
MAIN = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("clusterrates", run_name="__main__")
"""

# With GATE_FOLDER set, an estimator that holds its worker while a file named `hold` exists, so that a test can strike
# in mid-task. Otherwise one that only computes, so that its results are reused.
GATE = """
import os, pathlib, time

FLAGS = os.environ.get("GATE_FOLDER")

def at_once(*arguments):
    return {"F1": [0.25, 0.5, 0.75] * 400}

def when_let_through(*arguments):
    (pathlib.Path(FLAGS) / f"held-{os.getpid()}").touch()
    while (pathlib.Path(FLAGS) / "hold").exists():
        time.sleep(0.02)
    return at_once()

gate = when_let_through if FLAGS else at_once
"""


def write_catalog(folder, name, seed):
    rng = np.random.default_rng(seed)
    pd.DataFrame(
        {
            "event_id": [f"{name}{number}" for number in range(60)],
            "period": np.exp(rng.uniform(np.log(50), np.log(400), 60)),
            "radius": rng.uniform(0.75, 2.5, 60),
            "reliability": rng.uniform(0.6, 1, 60),
        }
    ).to_csv(folder / f"{name}.csv", index=False)


def write_analysis(folder, catalogs=("first", "second")):
    folder.mkdir(exist_ok=True)
    grid = pd.MultiIndex.from_product([[40, 500], [0.5, 3]], names=["period", "radius"]).to_frame()
    grid.assign(summed_completeness=100.0).to_csv(folder / "grid.csv", index=False)
    (folder / "gate.py").write_text(GATE)
    lines = ['estimators.gate = "gate.py:gate"', "poisson.bootstrap = 50"]
    for seed, name in enumerate(catalogs):
        write_catalog(folder, name, seed)
        lines.append(f'catalogs.{name} = {{ candidates = "{name}.csv", completeness = "grid.csv" }}')
    (folder / "config.toml").write_text("\n".join(lines))


def tables(out):
    found = {path.name: path.read_text() for path in (out / "tables").glob("*.csv")}
    assert "rates.csv" in found
    return found


def wait_for(condition, process=None, seconds=240):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert not process or process.poll() is None or condition(), process.output()
        assert time.monotonic() < deadline, process and process.output()
        time.sleep(0.01)
    return value


class Gate:
    def __init__(self, folder):
        folder.mkdir()
        (folder / "hold").touch()
        self.folder, self.environment = folder, {"GATE_FOLDER": str(folder)}

    def held(self):
        """The workers that have reached the gate."""
        return {int(path.name.removeprefix("held-")) for path in self.folder.glob("held-*")}

    def open(self):
        (self.folder / "hold").unlink()


class Command(subprocess.Popen):
    def __init__(self, arguments, log, environment):
        self.log = log
        with log.open("w") as file:
            super().__init__(
                [sys.executable, "-c", MAIN, *map(str, arguments)],
                stdout=file,
                stderr=file,
                env=os.environ | ENVIRONMENT | environment,
                process_group=0,
            )

    def output(self):
        return self.log.read_text()

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def finish(self, status=0):
        assert self.wait(400) == status, self.output()
        assert "Traceback" not in self.output()
        assert " - distributed" not in self.output()
        return self.output()


@contextmanager
def started(arguments, out, **environment):
    """`clusterrates run`, stopped afterwards if it has not ended."""
    command = Command(["run", *arguments, "--out", out], out.with_name(f"{out.name}.log"), environment)
    try:
        yield command
    finally:
        command.terminate()
        with suppress(subprocess.TimeoutExpired):
            command.wait(20)
        command.kill()
        command.wait()


class Analysis(NamedTuple):
    """A config, its inputs' folder, and an undisturbed local run of them."""

    config: Path
    data: Path
    out: Path

    @property
    def arguments(self):
        return [self.config, "--data", self.data]

    def run(self, out, **options):
        return clusterrates.run(self.config, data=self.data, out=out, **options)

    def copy_to(self, folder):
        data, out = (shutil.copytree(path, folder / path.name) for path in (self.data, self.out))
        return Analysis(data / self.config.name, data, out)

    def edit(self, old, new, file="config.toml"):
        text = (self.data / file).read_text()
        assert old in text
        (self.data / file).write_text(text.replace(old, new))


def not_yet_run(folder):
    write_analysis(data := folder / "small_data")
    return Analysis(data / "config.toml", data, folder / "small_out")


@cache
def undisturbed(folder):
    analysis = not_yet_run(folder)
    with started(analysis.arguments, analysis.out) as command:
        command.finish()
    return analysis


def stamps(out):
    """When each dataset was written."""
    store = Store(out / "results.zarr")
    return {name: (store.path / name / "zarr.json").stat().st_mtime_ns for name in store.names()}


def contents(out):
    """Every file of an output folder."""
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listening(processes):
    """The host and port of each socket on which these processes listen."""
    sockets = [socket for process in processes for socket in process.net_connections()]
    return {tuple(socket.laddr) for socket in sockets if socket.status == psutil.CONN_LISTEN}


def assert_refuses_strangers(host, port):
    for scheme, security in (("tcp", Security()), ("tls", Security.temporary())):
        with pytest.raises((OSError, RuntimeError)):
            Client(f"{scheme}://{host}:{port}", security=security, timeout=1, set_as_default=False).close()


def assert_tuned(pid):
    environment = psutil.Process(pid).environ()
    assert environment["OPENBLAS_NUM_THREADS"] == environment["NUMBA_NUM_THREADS"] == "1"
    assert int(environment["MALLOC_TRIM_THRESHOLD_"]) > 10**7


@pytest.fixture
def analysis(tmp_path_factory):
    return undisturbed(tmp_path_factory.getbasetemp())


@pytest.fixture
def tables_only(monkeypatch):
    """Runs in this process write their tables, and skip the figures and page, which take most of their time."""

    def report_files(results, _):
        files = {f"tables/{name}.csv": table.to_csv().encode() for name, table in results.tables.items()}
        return files | {"tables/summary.txt": console.summary(results).encode()}

    monkeypatch.setattr("clusterrates.workflow.driver._report_files", report_files)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")
