"""Runs on a real SLURM: the one that `source .ci/slurm` starts, and never a site's own."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
import small_runs
from small_runs import (
    ENVIRONMENT,
    ROOT,
    assert_refuses_strangers,
    assert_tuned,
    listening,
    started,
    tables,
    wait_for,
)

from clusterrates.errors import ClusterError
from clusterrates.workflow.status import status

analysis, gate = small_runs.analysis, small_runs.gate
pytestmark = pytest.mark.skipif(
    os.environ.get("CLUSTERRATES_TEST_SLURM", "unset") != os.environ.get("SLURM_CONF"),
    reason="no test SLURM is running; `source .ci/slurm` starts one",
)


def slurm(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).split()


def jobs(states="PENDING,RUNNING"):
    return slurm("squeue", "--noheader", "--format=%i", f"--states={states}")


@pytest.fixture(autouse=True)
def empty_queue(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    yield
    if left := jobs():
        slurm("scancel", *left)


@pytest.fixture
def inputs(tmp_path):
    return small_runs.not_yet_run(tmp_path)


@pytest.fixture
def profile(tmp_path):
    def write(*lines):
        (tmp_path / "site.toml").write_text("\n".join(['interface = "lo"', *lines]))
        return tmp_path / "site.toml"

    return write


def test_driver_on_the_login_node_survives_scancel(analysis, gate, profile, tmp_path):
    out, site = tmp_path / "it's 100%j $HOME", profile("cores = 2", 'queue = "main"', 'walltime = "00:20:00"')
    with started([*analysis.arguments, "--cluster", site], out, **gate.environment) as run:
        worker, *_ = wait_for(gate.held, run)
        assert_tuned(worker)
        driver, nanny = psutil.Process(run.pid), psutil.Process(worker).parent()
        assert {host for host, _ in listening([driver, nanny, *nanny.children()])} == {"127.0.0.1"}
        (address,) = (word for word in nanny.cmdline() if word.startswith("tls://"))
        assert_refuses_strangers(*address.removeprefix("tls://").split(":"))
        keys = list(out.rglob("*.pem"))
        assert {path.stat().st_mode & 0o077 for key in keys for path in (key, key.parent)} == {0}
        (job,) = jobs()
        slurm("scancel", job)
        wait_for(lambda: job not in jobs("PENDING,RUNNING,COMPLETING"), run)
        gate.open()
        assert f"job {job} ended (CANCELLED)" in run.finish()
    assert tables(out) == tables(analysis.out)
    assert (out / f"logs/worker-{job}.log").exists()
    assert not jobs()
    assert not list(out.rglob("*.pem"))


@pytest.mark.parametrize(
    ("script", "size", "lines"),
    [
        ("driver", ["--mem-per-cpu=4G"], ["cores = 2", 'job_extra_directives = ["--mem-per-cpu=3G"]']),
        ("allocation", ["--ntasks=2", "--mem=4G"], ["allocation = true"]),
    ],
)
def test_batch_scripts_with_either_kind_of_memory(analysis, profile, tmp_path, monkeypatch, script, size, lines):
    # As if they were submitted from an interactive job.
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1000")
    out = tmp_path / "out {x}"
    arguments = [*analysis.arguments, "--out", out, "--cluster", profile(*lines)]
    (job,) = slurm("sbatch", "--parsable", *size, ROOT / f"jobs/{script}.sbatch", *arguments, cwd=tmp_path)
    wait_for(lambda: job not in jobs("PENDING,RUNNING,COMPLETING"), seconds=400)
    log = (tmp_path / f"clusterrates-{job}.log").read_text()
    assert job in jobs("COMPLETED"), log
    assert "2 workers connected" in log
    assert "Traceback" not in log
    assert tables(out) == tables(analysis.out)
    assert not jobs()
    assert not list(out.rglob("*.pem"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_queued_jobs_are_shown_and_a_signal_cancels_only_ours(inputs, profile, tmp_path, number):
    others = slurm("sbatch", "--parsable", "--hold", "--job-name=clusterrates", "--wrap=true", cwd=tmp_path)
    site, out = profile("cores = 1", 'job_extra_directives = ["--hold"]'), tmp_path / "out"
    with started([*inputs.arguments, "--cluster", site, "--workers", 2], out) as run:
        wait_for(lambda: "2 waiting in the queue (JobHeldUser)" in run.output(), run)
        assert "2 waiting in the queue" in status(out)
        os.killpg(run.pid, number)
        run.finish(128 + number)
    assert jobs() == others
    assert not list(out.rglob("*.pem"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['queue = "absent"'], "sbatch refused.*invalid partition"),
        (['walltime = "9-00:00:00"'], r"can never start \(PartitionTimeLimit\)"),
        (['python = "/absent/python"'], r"(?s)before any worker connected.*worker-\d+\.log.*/absent/python"),
        (['job_script_prologue = ["sleep 99"]', "connect_timeout = 1"], r"no worker has connected.*worker-\d+\.log"),
        (['scheduler_options.interface = "absent0"'], "scheduler cannot start.*absent0"),
        (["allocation = true"], "works inside a SLURM allocation"),
    ],
)
def test_failures_are_explained(inputs, profile, tmp_path, lines, message):
    with pytest.raises(ClusterError, match=message):
        inputs.run(tmp_path / "out", cluster=profile(*lines), quiet=True)
    assert not jobs()


def test_nodes_that_cannot_see_the_folder(inputs, profile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # This path leads elsewhere in a process with another working folder.
    with pytest.raises(ClusterError, match="cannot see that folder"):
        inputs.run("/proc/self/cwd/unshared", cluster=profile('job_extra_directives = ["--chdir=/"]'), quiet=True)


def test_the_slurm_script(inputs, profile, tmp_path):
    site = profile('queue = "absent"')
    command = [sys.executable, ROOT / "scripts/run_slurm.py", site, inputs.config, "out", inputs.data]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("sbatch refused")
