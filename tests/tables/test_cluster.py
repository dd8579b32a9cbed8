"""Tables on a scheduler that is three shell scripts, with a clock of our own."""

import os
import shutil
import signal
import time

import psutil
import pytest
from support import TINY, posix, weights

from tsl_nb import InputError, train
from tsl_nb.runs.folders import open_run
from tsl_nb.tables import cluster, planning
from tsl_nb.tables.cluster import submit, wait_for_local
from tsl_nb.tables.launching import launch
from tsl_nb.tables.planning import Planned

pytestmark = posix

DOWN = "echo 'Unable to contact slurm controller' >&2; exit 1"
FORGOTTEN = (
    "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1"
)
NO_ACCOUNTS = "echo 'Slurm accounting storage is disabled' >&2; exit 1"
BOTH = "echo 1_0 RUNNING; echo 1_1 PENDING"


class Scheduler:
    """Its programs are on the PATH. Each pause does the next of its `events`."""

    def __init__(self, folder):
        self.folder, self.now, self.events = folder, 0, []
        self.program("srun", "")
        self.program(
            "sbatch",
            f"cd '{folder}'; echo >> calls; "
            "echo Submitted batch job $(($(wc -l < calls)))",
        )
        self.program("squeue", BOTH)
        self.program("sacct", NO_ACCOUNTS)

    def program(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def squeue(self, text):
        return lambda: self.program("squeue", text)

    @property
    def submissions(self):
        return len((self.folder / "calls").read_text())

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 3600, "it waits for ever"
        if self.events:
            self.events.pop(0)()


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setattr(cluster, "time", scheduler := Scheduler(folder))
    return scheduler


@pytest.fixture
def runs(tmp_path):
    return [Planned(r, {"seed": 0}, tmp_path / "runs" / r) for r in "ab"]


@pytest.fixture
def finish(runs, trained):
    """What the jobs do when all goes well."""

    def both():
        for run in runs:
            shutil.copytree(trained[0].folder, run.folder)
            run.file(".job").unlink()

    return both


def call(runs):
    launch(runs, None, "slurm", "")
    return [run.state for run in runs]


def stop():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("squeue", "sacct", "cause"),
    [
        (FORGOTTEN, NO_ACCOUNTS, "job 1_0 was lost"),
        ("", "echo '1_0|RUNNING'", "job 1_0 was lost"),
        ("", "echo '1_[0-1]|CANCELLED by 5'", "job 1_0 ended as CANCELLED"),
        (DOWN, "echo '1_[0-1]|TIMEOUT'", "job 1_0 ended as TIMEOUT"),
    ],
)
def test_a_job_that_is_gone_fails_its_run(
    slurm, runs, tmp_path, squeue, sacct, cause
):
    slurm.program("sacct", sacct)
    slurm.events = [slurm.squeue(squeue)]
    assert call(runs) == ["failed"] * 2
    error = runs[0].file(".error").read_text()
    assert cause in error and str(tmp_path) not in error


def test_an_outage_or_a_requeue_is_sat_out(slurm, runs, finish):
    outage = [slurm.squeue(DOWN)] * 25
    slurm.events = [slurm.squeue(""), slurm.squeue(BOTH), *outage]
    slurm.events += [slurm.squeue(BOTH), finish]
    assert call(runs) == ["finished"] * 2
    assert slurm.now > 5 * cluster.ABSENCE and slurm.submissions == 1


def test_a_long_outage_ends_the_wait_and_loses_no_job(slurm, runs):
    slurm.events = [slurm.squeue(DOWN)]
    for _ in range(2):
        with pytest.raises(InputError, match="squeue has not answered"):
            call(runs)
        slurm.now = 0
    assert [run.state for run in runs] == ["submitted"] * 2
    assert slurm.submissions == 1


def test_a_second_call_attaches_to_the_jobs(slurm, runs, finish):
    slurm.events = [stop, finish]
    with pytest.raises(KeyboardInterrupt):
        call(runs)
    assert call(runs) == ["finished"] * 2
    assert slurm.submissions == 1


def test_a_second_call_submits_only_the_job_that_is_gone(slurm, runs):
    slurm.events = [stop, stop]
    with pytest.raises(KeyboardInterrupt):
        call(runs)
    runs[1].file(".error").write_text("out of memory")
    slurm.program("squeue", "echo 1_0 RUNNING")
    with pytest.raises(KeyboardInterrupt):
        call(runs)
    assert [cluster.job_of(run) for run in runs] == ["1_0", "2"]
    assert runs[1].state == "submitted"


@pytest.mark.slow
def test_a_pre_empted_job_is_requeued_and_goes_on(dataset, tmp_path):
    given = TINY | {"dataset": dataset, "epochs": 40}
    run = planning.plan(planning.TABLES["apgn-7"], 1, given, tmp_path)[0]
    (job,) = submit([run], "local", "", None)
    while run.state != "begun":
        assert not job.done(), job.stderr()
        time.sleep(0.05)
    (task,) = psutil.Process(int(job.job_id)).children()
    task.send_signal(signal.SIGUSR2)  # Slurm's warning that the job must stop
    wait_for_local([job], [run])
    assert run.state == "finished" and "going on after" in job.stderr()
    whole = train(tmp_path / "whole", **run.settings)
    assert weights(open_run(run.folder)) == weights(whole)
