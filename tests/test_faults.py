"""Each disturbed run must end with the tables of an undisturbed one."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import small_runs
from small_runs import assert_refuses_strangers, assert_tuned, is_gone, listening, stamps, started, tables, wait_for

from clusterrates import open_results
from clusterrates.errors import StoreError
from clusterrates.store.groups import Store
from clusterrates.workflow.status import status

analysis, gate = small_runs.analysis, small_runs.gate


def test_a_run_outlives_its_workers_and_keeps_others_out(analysis, gate, tmp_path):
    # Only the steps that pass the gate are new, so the run gets there at once.
    out = analysis.copy_to(tmp_path).out
    with started([*analysis.arguments, "--workers", 2], out, **gate.environment) as run:
        wait_for(lambda: len(gate.held()) == 2, run)
        assert "A run is going" in status(out)
        with pytest.raises(StoreError, match="Another run"):
            analysis.run(out)
        sockets = listening([run.children()[0].parent(), *run.children()])
        assert {host for host, _ in sockets} == {"127.0.0.1"}
        # The scheduler's port is the one of the driver's that workers are connected to.
        joined = {tuple(link.raddr) for worker in run.children() for link in worker.net_connections()}
        (scheduler,) = joined & listening([run.children()[0].parent()])
        assert_refuses_strangers(*scheduler)
        for pid in gate.held():
            assert_tuned(pid)
            os.kill(pid, signal.SIGKILL)
        shutil.rmtree(out / "tables")
        gate.open()
        run.finish()
    assert tables(out) == tables(analysis.out)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_in_mid_task_is_quiet_and_leaves_nothing_running(analysis, gate, tmp_path, number):
    # Only the steps that pass the gate are new, so the run gets there at once.
    out = analysis.copy_to(tmp_path).out
    with started([*analysis.arguments, "--workers", 1], out, **gate.environment) as run:
        wait_for(gate.held, run)
        workers = run.children()
        # To the whole group, as a terminal sends it.
        os.killpg(run.pid, number)
        assert "interrupted" in run.finish(128 + number)
    assert all(map(is_gone, workers))
    assert "is unfinished" in status(out)
    assert stamps(out) == stamps(analysis.out)
    assert open_results(out).rates.equals(open_results(analysis.out).rates)


def test_a_driver_killed_again_and_again(analysis, client, tmp_path):
    out, rng = tmp_path / "out", np.random.default_rng(5)
    store, everything = Store(out / "results.zarr"), len(stamps(analysis.out))

    def kill_when(moment):
        earlier, stored = set(out.glob(".*.partial/*")), len(store.names())
        with started([*analysis.arguments, "--workers", 1], out) as run:
            wait_for(lambda: set(out.glob(".*.partial/*")) - earlier and moment(stored), run)
            time.sleep(rng.uniform(0, 0.03))
            workers = run.children()
            run.kill()
            assert run.wait() == -signal.SIGKILL
            wait_for(lambda: all(map(is_gone, workers)))
        assert "is going" not in status(out)
        return len(store.names())

    # As the store is made, as the cluster starts, among the steps, and in the report.
    moments = [lambda _: True, lambda _: any(out.glob(".*.pending/*"))]
    moments += [lambda stored: len(store.names()) >= min(stored + 1, everything)] * 4
    moments += [lambda _: len(store.names()) == everything]
    progress = [kill_when(moment) for moment in moments]
    assert len(set(progress)) >= 5
    kept = stamps(out)
    analysis.run(out, client=client, quiet=True)
    assert stamps(out) == kept
    assert tables(out) == tables(analysis.out)
    assert {path.name for path in out.glob(".*")} == {".clusterrates-files.json"}


@pytest.fixture
def small_disk(tmp_path):
    def mount(options):
        return subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], capture_output=True).returncode

    (disk := tmp_path / "disk").mkdir()
    if not shutil.which("mount") or mount("size=300k"):
        pytest.skip("a tmpfs cannot be mounted here")
    yield disk, lambda options: mount(f"remount,{options}")
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_then_a_read_only_one_then_room(analysis, client, small_disk):
    disk, remount = small_disk
    with pytest.raises(StoreError, match=r"No space left.*Make room"):
        analysis.run(disk / "out", client=client, quiet=True)
    assert 0 < len(stamps(disk / "out")) < len(stamps(analysis.out))
    wait_for(lambda: not any(client.processing().values()) and remount("ro") == 0)
    with pytest.raises(StoreError, match=r"cannot be written \(Read-only"):
        analysis.run(disk / "out", client=client, quiet=True)
    assert remount("rw,size=500m") == 0
    analysis.run(disk / "out", client=client, quiet=True)
    assert tables(disk / "out") == tables(analysis.out)
