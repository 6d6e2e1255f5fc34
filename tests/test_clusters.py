import os
import re
import shlex
import signal
import subprocess
import sys

import dask
import pytest
import small_runs
import xarray as xr
from distributed import Client, LocalCluster
from loopback import no_network
from small_runs import ENVIRONMENT, ROOT, tables

from clusterrates.cli import main
from clusterrates.errors import ClusterError, InputError
from clusterrates.steps import Step
from clusterrates.workflow import graph
from clusterrates.workflow.clusters import choose_workers
from clusterrates.workflow.driver import store_in
from clusterrates.workflow.profile import read_cluster
from clusterrates.workflow.scheduler import key_files, write_keys
from clusterrates.workflow.slurm import jobqueue
from clusterrates.workflow.slurm.queue import JobState
from clusterrates.workflow.workers import DRIVERS_CODE

analysis = small_runs.analysis
IN_PROCESS = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": "127.0.0.1:0"}


def profile(folder, text):
    (folder / "site.toml").write_text(text)
    return folder / "site.toml"


def script(folder, text, out="out", workers=None):
    return choose_workers(store_in(folder / out), None, profile(folder, text), workers, True).describe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('partition = "a"', "unknown key partition; expected queue"),
        ('queue = "a\\ntouch x"', "queue: expected one name"),
        ('account = "$(id)"', "account: expected one name"),
        ('walltime = "2 hours"', "walltime: expected a time"),
        ("memory = 8", "memory: input should be a valid string"),
        ("cores = 0", "cores: input should be greater"),
        ('job_extra_directives = ["--qos=a\\ntouch x"]', "expected one line"),
        ('job_extra_directives = ["qos=a"]', "expected an option of sbatch"),
        ('scheduler_options.protocol = "tcp"', "TLS is always on"),
        ('allocation = true\nqueue = "a"', "queue has no effect"),
    ],
)
def test_a_wrong_profile_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"site\.toml: .*{message}"):
        read_cluster(profile(tmp_path, text), None)


def test_what_cluster_may_name():
    assert read_cluster("allocation", None).allocation
    assert not read_cluster("jobs/slurm.toml", None).allocation
    assert read_cluster("tls://127.0.0.1:1", None) == "tls://127.0.0.1:1"
    with pytest.raises(InputError, match="allocation, slurm"):
        read_cluster("slrum", None)
    with pytest.raises(InputError, match="Remove --workers"):
        read_cluster("127.0.0.1:1", 2)


def test_a_profile_overrides_dasks_settings_which_fill_its_gaps(tmp_path):
    site = {"queue": "theirs", "account": "site", "cores": 3, "job-script-prologue": ["module load site"]}
    with dask.config.set({f"jobqueue.slurm.{key}": value for key, value in site.items()}):
        text = script(
            tmp_path, 'queue = "mine"\nwalltime = "1-00:00:00"\njob_extra_directives = ["--qos=a"]', workers=7
        )
    lines = {"#SBATCH -p mine", "#SBATCH -A site", "#SBATCH -t 1-00:00:00", "#SBATCH --qos=a", "module load site"}
    assert lines <= set(text.splitlines())
    assert "jobs: 3, with 3 workers each" in text
    assert "--nthreads 1" in text
    assert not (tmp_path / "out").exists()


def test_text_stays_text_in_the_job_script(tmp_path):
    awkward = "a b; $(touch ran) `touch ran` 'c'"
    lines = ['python = "echo"', f'worker_extra_args = ["{awkward}"]', 'local_directory = "$HOME/x"']
    text = script(tmp_path, "\n".join([*lines, f'job_extra_directives = ["--comment={awkward}"]']), out=awkward)
    text = text[text.index("#!") :]
    (key,) = (tmp_path / shlex.split(line)[2] for line in text.splitlines() if line.startswith("test -r"))
    unseen = subprocess.run(["bash", "-c", text], cwd=tmp_path, capture_output=True, text=True)
    assert unseen.returncode == 1
    assert f"cannot see the output folder {tmp_path / awkward}" in unseen.stderr
    key.parent.mkdir(parents=True)
    key.touch()
    words = subprocess.check_output(["bash", "-c", text], cwd=tmp_path, text=True)
    assert f"--local-directory {os.environ['HOME']}/x {awkward} --tls-ca-file {key.parent}" in words
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("directive", ["--mem-per-cpu=8G", "--mem-per-gpu 8G", "--qos=a --mem=0"])
def test_a_memory_directive_takes_the_place_of_ours(tmp_path, directive):
    text = script(tmp_path, f'job_extra_directives = ["{directive}"]')
    assert [line for line in text.splitlines() if line.startswith("#") and "--mem" in line] == [f"#SBATCH {directive}"]
    assert re.findall(r"--memory-limit (\S+)", text)[-1] == "0"


def test_other_directives_leave_our_memory_alone(tmp_path):
    text = script(tmp_path, 'cores = 2\njob_extra_directives = ["--mem-bind=local"]')
    assert "#SBATCH --mem=4G" in text.splitlines()
    assert re.findall(r"--memory-limit (\S+)", text) == ["2.00GiB"]


def test_a_dry_run_prints_the_script_and_writes_nothing(analysis, tmp_path, capsys):
    arguments = [*analysis.arguments, "--out", tmp_path / "out", "--cluster", "slurm", "--dry-run"]
    assert main(["run", *map(str, arguments)]) == 0
    printed = capsys.readouterr().out
    assert "#SBATCH" in printed
    assert "steps would be computed, 0 reused" in printed
    assert not any(tmp_path.iterdir())


def test_slurm_support_leaves_ctrl_c_alone():
    assert signal.getsignal(signal.SIGINT).__module__ != jobqueue.SLURMRunner.__base__.__module__


def test_a_waiting_job_is_told_from_one_that_can_never_start():
    assert JobState("PENDING", "QOSMaxWallDurationPerJobLimit").never_starts
    assert not any(JobState("PENDING", why).never_starts for why in ("Priority", "QOSMaxJobsPerUserLimit"))


def test_an_address_is_joined_with_dasks_tls_settings(analysis, tmp_path):
    copy, security = analysis.copy_to(tmp_path), write_keys(tmp_path)
    (copy.out / "results.zarr/cases/first/0/candidates/zarr.json").unlink()
    certificate, key = map(str, key_files(tmp_path))
    settings = {"ca-file": certificate, "client.cert": certificate, "client.key": key}
    with LocalCluster(**IN_PROCESS, host="127.0.0.1", protocol="tls", security=security) as cluster:
        with pytest.raises(ClusterError, match=r"cannot be joined.*distributed\.comm\.tls"):
            copy.run(copy.out, cluster=cluster.scheduler_address, quiet=True)
        with dask.config.set({f"distributed.comm.tls.{name}": value for name, value in settings.items()}):
            assert len(copy.run(copy.out, cluster=cluster.scheduler_address, quiet=True).tables["candidates"]) == 120
        with Client(cluster, set_as_default=False) as client:
            assert client.submit(abs, -1).result() == 1


def test_an_address_with_no_scheduler(analysis, tmp_path):
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "0.2s"})
    with impatient, no_network() as url, pytest.raises(ClusterError, match="cannot be joined"):
        analysis.run(tmp_path, cluster=url.replace("http", "tcp"), quiet=True)


def test_a_users_workers_must_run_our_code(analysis, client, tmp_path):
    def claim(code):
        before, os.environ[DRIVERS_CODE] = os.environ[DRIVERS_CODE], code
        return before

    client.wait_for_workers(1)
    ((worker, code),) = client.run(claim, "another release", workers=list(client.nthreads())[:1]).items()
    try:
        with pytest.raises(ClusterError, match="other code than the driver"):
            analysis.run(tmp_path, client=client, quiet=True)
    finally:
        client.run(claim, code, workers=[worker])
    assert store_in(tmp_path).names() == []


def test_a_users_worker_without_clusterrates_is_named_and_survives(analysis, tmp_path):
    (tmp_path / "clusterrates.py").touch()
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        with subprocess.Popen(command + loopback, cwd=tmp_path) as worker, Client(cluster) as client:
            try:
                client.wait_for_workers(1, timeout=120)
                with pytest.raises(ClusterError, match="lacks this release"):
                    analysis.run(tmp_path / "out", client=client, quiet=True)
                assert client.submit(abs, -1).result(60) == 1
            finally:
                worker.kill()


def test_a_users_workers_must_see_the_folder(analysis, client, tmp_path, monkeypatch):
    if not os.path.isdir("/proc/self"):  # noqa: PTH112
        pytest.skip("there is no /proc, which gives a path that differs between processes")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ClusterError, match="cannot see the output folder /proc/self/cwd/unshared"):
        analysis.run("/proc/self/cwd/unshared", client=client, quiet=True)


def test_dask_giving_up_on_a_step_ends_the_run_only_if_nothing_else_was_stored(tmp_path):
    def die(marker, times):
        with marker.open("a") as file:
            file.write("x")
        if marker.stat().st_size <= times:
            os._exit(9)
        return xr.Dataset()

    store = store_in(tmp_path)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        store.writing(),
        choose_workers(store, None, "local", 1, True) as pool,
    ):
        first = Step("first", die, tmp_path / "never", 0)
        steps = [Step("second", lambda _, marker: die(marker, 1), first, tmp_path / "once")]
        graph.compute(pool, steps, graph.find_work(store, steps))
        assert store.names() == ["first", "second"]
        steps = [Step("third", die, tmp_path / "always", 99)]
        with pytest.raises(ClusterError, match=r"keep dying.*running die.*more memory"):
            graph.compute(pool, steps, graph.find_work(store, steps))


def test_the_local_script_which_has_no_main_guard(analysis, tmp_path):
    copy = analysis.copy_to(tmp_path)
    (copy.out / "results.zarr/cases/first/0/candidates/zarr.json").unlink()
    (copy.out / "tables/rates.csv").unlink()
    command = [sys.executable, ROOT / "scripts/run_local.py", copy.config, copy.out, copy.data]
    done = subprocess.run(command, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("1 steps computed")) == (0, 1), done.stderr
    assert "Traceback" not in done.stderr
    assert tables(copy.out) == tables(analysis.out)
