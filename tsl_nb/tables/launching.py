"""Getting a table's runs done: in turn, side by side, or on a cluster."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import torch

from tsl_nb.tables.cluster import (
    submit,
    submit_missing,
    wait_for_local,
    wait_for_slurm,
)
from tsl_nb.tables.planning import Planned, unfinished
from tsl_nb.tables.runner import Runner


def side_by_side(runs: list[Planned], jobs: int) -> None:
    """Several kernels at once, each with its share of the cores."""
    with ExitStack() as stack:
        if "OMP_NUM_THREADS" not in os.environ:
            threads = max(1, torch.get_num_threads() // jobs)
            os.environ["OMP_NUM_THREADS"] = str(threads)
            stack.callback(os.environ.pop, "OMP_NUM_THREADS")
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        list(pool.map(Runner(), runs))


def launch(
    planned: list[Planned], jobs: int | None, cluster: str | None, slurm: str
) -> None:
    """Train what is not finished, `jobs` runs at once, and wait for it.

    The cluster "local" goes through submitit with no Slurm, to try things out.
    """
    if not (runs := unfinished(planned)):
        return
    runs[0].folder.parent.mkdir(parents=True, exist_ok=True)
    if cluster == "slurm":
        submit_missing(runs, slurm, jobs)
        wait_for_slurm(runs)
    elif cluster:
        wait_for_local(submit(runs, cluster, slurm, jobs), runs)
    elif jobs and jobs > 1:
        side_by_side(runs, jobs)
    else:
        for run in runs:
            Runner()(run)
