"""Local jobs on a machine that is said to have several GPUs."""

import threading

import nbformat
import pytest
import torch

from tsl_nb.tables import runner
from tsl_nb.tables.launching import launch
from tsl_nb.tables.planning import Planned


@pytest.mark.parametrize(
    ("count", "visible", "settings", "jobs", "expected"),
    [
        (3, None, {}, None, ["0", "1", "2"]),
        (2, "5, GPU-a1,-1,7", {}, None, ["5", "GPU-a1"]),
        (5, None, {"processes": 2}, None, ["0,1", "2,3"]),
        (2, None, {}, 4, ["0", "0", "1", "1"]),
        (4, None, {}, 2, ["0", "1"]),
        (2, None, {"processes": 4}, None, [None]),
        (4, None, {"device": "cpu"}, None, [None]),
        (1, "3", {}, None, [None]),
    ],
)
def test_jobs_are_spread_over_the_gpus(
    count, visible, settings, jobs, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    busy, rounds = [], []

    def end_round():
        rounds.append(sorted(busy))
        busy.clear()

    together = threading.Barrier(len(expected), end_round, timeout=30)

    def execute(run, gpus):
        busy.append(gpus)
        together.wait()

    monkeypatch.setattr(runner, "execute", execute)
    settings = {"seed": 0, "device": "cuda"} | settings
    names = map(str, range(2 * len(expected)))
    launch([Planned(n, settings, tmp_path / n) for n in names], jobs, None, "")
    assert rounds == [expected] * 2


@pytest.mark.slow
def test_a_kernel_sees_only_its_gpus(tmp_path, monkeypatch):
    source = "import os; print('sees', os.environ['CUDA_VISIBLE_DEVICES'])"
    notebook = nbformat.reads(runner.NOTEBOOK.read_text("utf-8"), 4)
    notebook.cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(notebook, tmp_path / "in.ipynb")
    monkeypatch.setattr(runner, "NOTEBOOK", tmp_path / "in.ipynb")
    runner.execute(run := Planned("a", {"seed": 0}, tmp_path / "a"), "2,3")
    assert "sees 2,3" in run.file(".ipynb").read_text()
