"""Every chapter runs, and the book keeps its shape."""

import json
import re

import pytest
from support import ROOT, shell

from tools.site.executing import execute, notebook_pool, notebooks
from tsl_nb.training.register import MODELS

NOTEBOOKS = notebooks(ROOT / "nbs")
ENTRIES = sorted((ROOT / "nbs").glob("*.ipynb"))
LABS = sorted((ROOT / "nbs/_labs").glob("*.ipynb"))


def cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


@pytest.fixture(scope="session")
def pool(cache):
    with notebook_pool(1) as pool:
        yield pool


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, pool):
    ran = pool.submit(execute, path).result()
    assert all(
        "outputs" in cell for cell in ran if cell["cell_type"] == "code"
    )


def test_notebooks_hold_no_outputs_and_no_dead_links():
    for path in NOTEBOOKS + ENTRIES + LABS:
        base = ROOT if path.stem == "index" else path.parent
        for cell in cells(path):
            assert not cell.get("outputs"), path
            if cell["cell_type"] == "markdown":
                text = "".join(cell["source"])
                # `make labs` writes each of these from its source.
                text = text.replace("../../_labs/", "../_labs/")
                for link in re.findall(r"\]\((?!http)([\w./-]+)", text):
                    assert (base / link).exists(), f"{path}: {link}"


def test_the_tables_notebook_has_its_tag():
    tags = [
        c["metadata"].get("tags") for c in cells(ROOT / "nbs/tables.ipynb")
    ]
    assert tags.count(["parameters"]) == 1


def test_parameter_cell_is_tagged_and_lists_every_setting():
    (cell,) = [
        cell
        for cell in cells(ROOT / "nbs/train.ipynb")
        if "parameters" in cell["metadata"].get("tags", [])
    ]
    listed = re.findall(r"^(\w+) =", "".join(cell["source"]), re.MULTILINE)
    settings = {n for kind, _ in MODELS.values() for n in kind.model_fields}
    assert set(listed) == settings | {"run_dir"}


def test_training_imports_no_notebook_or_plotting_package():
    code = "import sys, tsl_nb.runs.train; print(*sys.modules)"
    modules = set(shell("python", "-c", code).stdout.split())
    assert "torch" in modules
    assert not modules & {"plotly", "IPython", "nbdev", "papermill"}
    assert not modules & {"av", "transformers", "anywidget"}
