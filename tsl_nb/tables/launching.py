"""Getting a table's runs done: in turn, side by side, or on a cluster."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import batched, cycle, islice
from queue import SimpleQueue

import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.runs.settings import configure
from tsl_nb.tables.cluster import (
    submit,
    submit_missing,
    wait_for_local,
    wait_for_slurm,
)
from tsl_nb.tables.planning import Planned, unfinished
from tsl_nb.tables.runner import Runner


def gpu_shares(runs: list[Planned]) -> list[str]:
    """The GPUs in groups, each enough for any of the runs; none if there is no choice."""
    if (count := torch.cuda.device_count()) < 2:
        return []
    configs = [configure(run.settings) for run in runs]
    wanted = [
        c.processes for c in configs if pick_device(c.device).type == "cuda"
    ]
    if not wanted:
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else map(str, range(count))
    gpus = [name.strip() for name in names][:count]
    groups = batched(gpus, size := max(wanted), strict=False)
    return [",".join(group) for group in groups if len(group) == size]


def side_by_side(runs: list[Planned], jobs: int, shares: list[str]) -> None:
    """Several kernels at once, each with its share of the cores and the GPUs."""
    free: SimpleQueue[Runner] = SimpleQueue()
    for gpus in islice(cycle(shares or [None]), jobs):
        free.put(Runner(gpus=gpus))

    def train(run: Planned) -> None:
        runner = free.get()
        try:
            runner(run)
        finally:
            free.put(runner)

    with ExitStack() as stack:
        if "OMP_NUM_THREADS" not in os.environ:
            threads = max(1, torch.get_num_threads() // jobs)
            os.environ["OMP_NUM_THREADS"] = str(threads)
            stack.callback(os.environ.pop, "OMP_NUM_THREADS")
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        list(pool.map(train, runs))


def train_here(runs: list[Planned], jobs: int | None) -> None:
    shares = gpu_shares(runs)
    if (jobs := min(jobs or len(shares), len(runs))) > 1:
        side_by_side(runs, jobs, shares)
    else:
        for run in runs:
            Runner()(run)


def launch(
    planned: list[Planned], jobs: int | None, cluster: str | None, slurm: str
) -> None:
    """Train what is not finished, `jobs` runs at once, and wait for it.

    On this machine, `jobs` is by default as many as the GPUs have room for.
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
    else:
        train_here(runs, jobs)
