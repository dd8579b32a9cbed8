import multiprocessing
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import needs
from tsl_nb.data.files import read_json

type Cell = dict[str, Any]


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


def execute(path: Path) -> list[Cell]:
    """Run a notebook in this process, and give its cells with their outputs."""
    import plotly.io
    import torch

    torch.set_num_threads(1)
    plotly.io.renderers.default = "plotly_mimetype"
    os.chdir(path.parent)
    with Path(os.devnull).open("w") as nowhere:  # progress of training
        os.dup2(nowhere.fileno(), 2)
    cells, shell = (
        read_cells(path),
        needs("execnb.shell", "test").CaptureShell(),
    )
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        cell["outputs"] = [
            dict(output) for output in shell.run(cell["source"])
        ]
        if shell.exc:
            fault = "".join(traceback.format_exception(shell.exc))
            raise RuntimeError(
                f"{path} failed in:\n{cell['source']}\n\n{fault}"
            )
    return cells


def notebook_pool(workers: int) -> ProcessPoolExecutor:
    """Processes for `execute`. Each runs one notebook, and ends."""
    context: Any = multiprocessing.get_context("spawn")
    if sys.platform != "win32":
        context = multiprocessing.get_context("forkserver")
        heavy = [
            "torch._dynamo",
            "pandas",
            "execnb.shell",
            "tsl_nb.running.examples",
        ]
        context.set_forkserver_preload(heavy)
    return ProcessPoolExecutor(workers, context, max_tasks_per_child=1)
