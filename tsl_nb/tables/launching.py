import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data import files
from tsl_nb.data.files import write_text
from tsl_nb.data.workspace import say
from tsl_nb.tables.planning import Planned


def training_notebook() -> Path:
    """`train.ipynb`, from the checkout that we are in or were installed from."""
    for folder in (
        Path.cwd(),
        *Path.cwd().parents,
        Path(files.__file__).parents[2],
    ):
        if (folder / "nbs/train.ipynb").is_file() and (
            folder / "tsl_nb"
        ).is_dir():
            return folder / "nbs/train.ipynb"
    raise InputError(
        "a table runs nbs/train.ipynb: start it inside a clone of tsl_nb"
    )


@dataclass(frozen=True)
class Runner:
    """Executes the training notebook for a planned run."""

    notebook: Path
    grace: float = 0  # seconds

    def __call__(self, run: Planned) -> None:
        import papermill  # slow to import

        given = {
            k: "none" if v is None else v for k, v in run.settings.items()
        }
        given = {
            k: str(v) if isinstance(v, Path) else v for k, v in given.items()
        }
        with FileLock(run.file(".lock")):
            if run.state == "finished":
                return
            run.file(".error").unlink(missing_ok=True)
            say(f"{run.row}, seed {run.settings['seed']}")
            try:
                papermill.execute_notebook(
                    self.notebook,
                    run.file(".ipynb"),
                    given | {"run_dir": str(run.folder)},
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                )
            except Exception as error:  # a dead kernel too
                if not isinstance(error, papermill.PapermillExecutionError):
                    time.sleep(self.grace)
                cause = getattr(error, "evalue", None) or repr(error)
                write_text(run.file(".error"), cause)
                say(f"failed: {run.row}, seed {run.settings['seed']}: {cause}")

    def checkpoint(self, run: Planned) -> Any:
        return needs("submitit", "cluster").helpers.DelayedSubmission(
            self, run
        )


def slurm_options(text: str) -> dict[str, Any]:
    """`"partition=gpu time=600"` as a dictionary."""
    options: dict[str, Any] = {"time": 24 * 60}  # minutes; then it is requeued
    for word in text.split():
        name, equals, value = word.lstrip("-").partition("=")
        if not equals:
            raise InputError(f"slurm: {word!r} is not NAME=VALUE")
        options[name.replace("-", "_")] = (
            int(value) if value.isdigit() else value
        )
    return options


def submit(
    runs: list[Planned], cluster: str, slurm: str, jobs: int | None
) -> list[Any]:
    """Hand the runs to submitit, as one array."""
    submitit, logs = (
        needs("submitit", "cluster"),
        runs[0].folder.parent / "logs",
    )
    try:
        if cluster == "slurm":
            executor = submitit.SlurmExecutor(logs, max_num_timeout=100)
            options = {"job_name": "tsl", "array_parallelism": jobs or 256}
            executor.update_parameters(**options | slurm_options(slurm))
        else:
            executor = submitit.LocalExecutor(logs, max_num_timeout=100)
            executor.update_parameters(timeout_min=24 * 60)
        return executor.map_array(Runner(training_notebook(), grace=150), runs)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cluster {cluster}: {error}") from None


def launch(
    planned: list[Planned], jobs: int | None, cluster: str | None, slurm: str
) -> None:
    """Train what is not finished, and wait for it. First seeds go first."""
    waiting = [
        run for run in planned if run.state not in ("finished", "blocked")
    ]
    waiting.sort(key=lambda run: run.settings["seed"])
    runs = list({run.folder: run for run in waiting}.values())
    if not runs:
        return
    runs[0].folder.parent.mkdir(parents=True, exist_ok=True)
    if cluster:
        wait_for(submit(runs, cluster, slurm, jobs), runs)
    elif (jobs or 1) == 1:
        for run in runs:
            Runner(training_notebook())(run)
    else:
        side_by_side(runs, jobs or 1)


def wait_for(submitted: list[Any], runs: list[Planned]) -> None:
    """Wait for the jobs, and note those that ended without a word."""
    say(
        f"submitted {len(runs)} runs as job {submitted[0].job_id.split('_')[0]}"
    )
    for job, run in zip(submitted, runs):
        while not job.done():
            time.sleep(1)
        if run.state not in ("finished", "failed"):
            cause = f"job {job.job_id} ended as {job.state}: see {job.paths.stderr}"
            write_text(run.file(".error"), cause)
        say(f"{run.row}, seed {run.settings['seed']}: {run.state}")


def side_by_side(runs: list[Planned], jobs: int) -> None:
    """Several kernels at once, each with its share of the cores."""
    with ExitStack() as stack:
        if "OMP_NUM_THREADS" not in os.environ:
            os.environ["OMP_NUM_THREADS"] = str(
                max(1, torch.get_num_threads() // jobs)
            )
            stack.callback(os.environ.pop, "OMP_NUM_THREADS")
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        list(pool.map(Runner(training_notebook()), runs))
