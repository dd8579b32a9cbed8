"""Runs notebooks, for the tests and for the site.

Notebooks are stored without outputs. A new kernel would spend four seconds on
importing torch each time, so one process imports it once, and each notebook runs
in a fresh copy of that process. That is safe only because it never computes.
"""

import multiprocessing
import os
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tsl_nb.base.errors import needs
from tsl_nb.data.files import read_json

type Cell = dict[str, Any]

ACCURACY = "#| accuracy"


def notebooks(folder: Path) -> list[Path]:
    """The chapters and guides under `nbs/`, in reading order."""

    def order(path: Path) -> tuple[int, str]:
        number = path.parent.name.partition("_")[0]
        return int(number) if number.isdigit() else 999, str(path)

    return sorted(folder.glob("[!._]*/*.ipynb"), key=order)


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells, each with its source as one string."""
    return [
        c | {"source": "".join(c["source"])} for c in read_json(path)["cells"]
    ]


def execute(path: Path, skip: str | None = None) -> list[Cell]:
    """Run a notebook in this process, and give its cells with their outputs.

    Cells that begin with `skip` are left out.
    """
    import plotly.io
    import torch

    torch.set_num_threads(1)
    plotly.io.renderers.default = "plotly_mimetype"
    os.chdir(path.parent)
    with Path(os.devnull).open("wb") as nowhere:  # progress of training
        os.dup2(nowhere.fileno(), 2)
    shell = needs("execnb.shell", "test").CaptureShell()
    cells = read_cells(path)
    for cell in cells:
        source = cell["source"]
        if cell["cell_type"] != "code" or (skip and source.startswith(skip)):
            continue
        cell["outputs"] = [dict(output) for output in shell.run(source)]
        if shell.exc:
            fault = "".join(traceback.format_exception(shell.exc))
            raise RuntimeError(f"{path} failed in:\n{source}\n\n{fault}")
    return cells


def is_rehearsed(path: Path) -> bool:
    """Whether a chapter has claims of accuracy, which the quick tests leave out."""
    return any(c["source"].startswith(ACCURACY) for c in read_cells(path))


def rehearse(path: Path) -> list[Cell]:
    """`execute`, in seconds for a chapter that trains models of its own.

    Such a chapter marks the cells that claim an accuracy. They are left out, and
    all the rest runs on models that have seen a few videos twice.
    """
    from tsl_nb import train
    from tsl_nb.data import shapes

    def briefly(folder: Path, **settings: Any) -> Any:
        settings["epochs"] = 2
        return train(folder, **settings)

    with (
        # Windows cannot delete the clips while they are mapped.
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache,
        patch.dict(os.environ, TSL_CACHE=cache),
        patch.dict(shapes.VIDEOS, train=16, val=4, test=4),
        patch("tsl_nb.running.examples.train", briefly),
    ):
        return execute(path, skip=ACCURACY)


def notebook_pool(workers: int) -> ProcessPoolExecutor:
    """Processes for `execute`. Each runs one notebook, and ends."""
    context: Any = multiprocessing.get_context("spawn")
    if sys.platform == "linux":  # macOS's own libraries do not survive a fork
        context = multiprocessing.get_context("forkserver")
        heavy = [
            "torch._dynamo",
            "pandas",
            "nbformat",  # plotly asks for it, and it builds parsers for 2 s
            "plotly.graph_objects",
            "pytest",
            "execnb.shell",
            "tsl_nb.running.examples",
        ]
        context.set_forkserver_preload(heavy)
    return ProcessPoolExecutor(workers, context, max_tasks_per_child=1)
