"""Sending a table's runs to a cluster, and waiting for them.

The runs become one job array, through submitit. Each job's id is kept in a
.job file beside its run until the job is done, so that another call can wait
for it and need not submit it again.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.cache import locked
from tsl_nb.data.files import write_text
from tsl_nb.data.workspace import say
from tsl_nb.tables import slurm
from tsl_nb.tables.planning import Planned, unfinished
from tsl_nb.tables.runner import Runner, note_failure

# All in seconds.
POLL = 30  # the longest between two questions to the scheduler
OUTAGE = 30 * 60  # how long it may stay silent
# How long a job may be out of the queue with no result. A requeued one comes
# back in that time, and a network disk shows the last files.
ABSENCE = 60


def logs_of(run: Planned) -> Path:
    return run.folder.parent / "logs"


def submit(
    runs: list[Planned], cluster: str, options: str, jobs: int | None
) -> list[Any]:
    """Hand the runs to submitit, as one array."""
    submitit, logs = needs("submitit", "cluster"), logs_of(runs[0])
    for run in runs:
        run.file(".error").unlink(missing_ok=True)  # of an earlier try
    try:
        if cluster == "slurm":
            executor = submitit.SlurmExecutor(logs, max_num_timeout=100)
            ours = {"job_name": "tsl", "array_parallelism": jobs or 256}
            executor.update_parameters(**ours | slurm.slurm_options(options))
        else:
            executor = submitit.LocalExecutor(logs, max_num_timeout=100)
            executor.update_parameters(timeout_min=24 * 60)
        submitted = executor.map_array(Runner(grace=150, is_job=True), runs)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cluster {cluster}: {error}") from None
    array = submitted[0].job_id.partition("_")[0]
    say(f"submitted {len(runs)} runs as job {array}")
    return submitted


def is_over(run: Planned) -> bool:
    return run.state in ("finished", "failed")


def conclude(run: Planned, job: str, ending: str) -> None:
    """Report on a run whose job is gone, and note it if it left no word."""
    if not is_over(run):
        note_failure(run, f"job {job} {ending}: see its log in {logs_of(run)}")
    say(f"{run}: {run.state}")


def wait_for_local(submitted: list[Any], runs: list[Planned]) -> None:
    """Wait for jobs that are processes on this machine."""
    for job, run in zip(submitted, runs):
        while not job.done():
            time.sleep(0.2)
        conclude(run, job.job_id, f"ended as {job.state}")


def job_of(run: Planned) -> str:
    """The id of the job that was last submitted for a run, until it is done."""
    with suppress(FileNotFoundError):
        return run.file(".job").read_text(encoding="utf-8").strip()
    return ""


def pause(waited: float) -> None:
    """Ask often at first, and then spare the scheduler."""
    time.sleep(min(1 + waited / 4, POLL))


def queued(jobs: Collection[str]) -> set[str]:
    """Those of the jobs that Slurm still has. It sits out a short outage."""
    start, warned = time.monotonic(), False
    while True:
        try:
            return slurm.queued(jobs)
        except slurm.Unanswered as error:
            if (waited := time.monotonic() - start) > OUTAGE:
                raise InputError(
                    f"squeue has not answered for {OUTAGE // 60} minutes "
                    f"({error}). The jobs may well go on: give the same "
                    "command again to wait for them"
                ) from None
            if not warned:
                say(f"squeue does not answer ({error}). Trying again")
                warned = True
            pause(waited)


def submit_missing(
    runs: list[Planned], options: str, jobs: int | None
) -> None:
    """Submit the runs that have no job in the queue."""
    with locked(runs[0].folder.with_name("submit.lock")):
        known = [job_of(run) for run in runs]
        alive = queued(set(known) - {""})
        if alive:
            say(f"{len(alive)} runs are in the queue already")
        # Look at the folders last: a job may have finished since we asked.
        gone = [run for run, job in zip(runs, known) if job not in alive]
        if new := unfinished(gone):
            for run, job in zip(new, submit(new, "slurm", options, jobs)):
                write_text(run.file(".job"), job.job_id)


def wait_for_slurm(runs: list[Planned]) -> None:
    """Wait until each run is over, or Slurm has lost its job."""
    start, missed = time.monotonic(), dict[str, float]()
    while runs:
        # Read each time: another call may have submitted a run again.
        jobs = [job_of(run) for run in runs]
        alive, now = queued(set(jobs) - {""}), time.monotonic()
        missed = {j: missed.get(j, now) for j in jobs if j not in alive}
        waiting = []
        for run, job in zip(runs, jobs):
            if job in alive or not (
                is_over(run) or now - missed[job] >= ABSENCE
            ):
                waiting.append(run)
                continue
            end = None if is_over(run) else slurm.endings([job]).get(job)
            conclude(run, job, f"ended as {end}" if end else "was lost")
            if job_of(run) == job:
                run.file(".job").unlink(missing_ok=True)
        if runs := waiting:
            pause(now - start)
