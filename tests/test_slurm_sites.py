"""The habits of SLURM sites, played by stand-ins for sbatch, squeue and scancel. No job ever runs."""

import os
import shutil
import signal

import pytest
import small_runs

from clusterrates.errors import ClusterError

pytestmark = pytest.mark.skipif(not shutil.which("setsid"), reason="SLURM's commands are run as on Linux")

BANNER = "Welcome! Project 4242 has used 87 per cent of its hours.\nDays until maintenance:\n14\n"
# A reason that ends the run, so that a test sees the jobs from their submission to their cancellation.
HOPELESS = "PENDING|PartitionTimeLimit"


class Site:
    """Each command prints its answers in turn, the last again and again, and notes its arguments.

    It waits while a file COMMAND.hold exists.
    """

    def __init__(self, folder):
        self.folder = folder
        self.inputs = small_runs.not_yet_run(folder)
        self.profile = folder / "site.toml"
        self.profile.write_text('interface = "lo"\ncores = 1')

    def command(self, name, *answers):
        for number, answer in enumerate(answers, start=1):
            (self.folder / f"{name}.{number}").write_text(answer)
        (self.folder / name).write_text(
            f"#!/bin/sh\ncd '{self.folder}'\n"
            f'echo "$*" >> {name}.calls\n'
            f"while [ -e {name}.hold ]; do sleep 0.02; done\n"
            f"for turn in $(seq {len(answers)}); do mkdir {name}.$turn.taken 2>/dev/null && break; done\n"
            f"cat {name}.$turn\n"
        )
        (self.folder / name).chmod(0o755)

    def calls(self, name):
        log = self.folder / f"{name}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def run(self, message, workers=1):
        with pytest.raises(ClusterError, match=message):
            self.inputs.run(self.inputs.out, cluster=self.profile, workers=workers)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    site = Site(tmp_path)
    site.command("scancel", "")
    site.command("squeue", f"777|{HOPELESS}\n")
    return site


@pytest.mark.parametrize("answer", ["777\n", "Submitted batch job 777\n", "777\nYou have 3 jobs in the queue.\n"])
def test_a_number_in_the_banner_is_not_the_job_id(site, answer):
    site.command("sbatch", BANNER + answer)
    site.run("Job 777 can never start")
    assert site.calls("sbatch")[0].startswith("--parsable ")
    assert site.calls("squeue")[0].endswith("--jobs=777")
    assert site.calls("scancel") == ["777"]


def test_nothing_is_cancelled_if_sbatch_gives_no_id(site):
    site.command("sbatch", "Project 4242 is closed.\n")
    site.run("no job id.*Project 4242 is closed")
    assert site.calls("scancel") == site.calls("squeue") == []


def test_each_job_is_followed_and_cancelled_on_its_own_cluster(site):
    site.command("sbatch", f"{BANNER}777;north\n", f"{BANNER}Submitted batch job 777 on cluster south2\n")
    site.command("squeue", f"CLUSTER: either\n777|{HOPELESS}\n")
    site.run("Job 777 can never start", workers=2)
    asked = {call.partition("--jobs=")[2] for call in site.calls("squeue")}
    assert asked == {"777 --clusters=north", "777 --clusters=south2"}
    assert sorted(site.calls("scancel")) == ["--clusters=north 777", "--clusters=south2 777"]


def test_a_job_waits_out_a_partitions_node_limit(site, capsys):
    site.command("sbatch", "777\n")
    site.command("squeue", "777|PENDING|PartitionNodeLimit\n", f"777|{HOPELESS}\n")
    site.run("PartitionTimeLimit")
    assert "1 waiting in the queue (PartitionNodeLimit)" in capsys.readouterr().err


def test_ctrl_c_during_a_submission_does_not_lose_the_job(site):
    site.command("sbatch", "777\n")
    (site.folder / "sbatch.hold").touch()
    arguments = [*site.inputs.arguments, "--cluster", site.profile]
    with small_runs.started(arguments, site.inputs.out, PATH=os.environ["PATH"]) as run:
        try:
            small_runs.wait_for(lambda: site.calls("sbatch"), run)
            os.killpg(run.pid, signal.SIGINT)
        finally:
            (site.folder / "sbatch.hold").unlink()
        run.finish(128 + signal.SIGINT)
    assert site.calls("scancel") == ["777"]
