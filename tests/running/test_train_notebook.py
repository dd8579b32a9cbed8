"""`train.ipynb` under papermill."""

import json
import os

import pytest
from support import ROOT, TINY, contents, shell, weights, write_dataset

from tsl_nb.runs.folders import open_run

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/zelda").mkdir(parents=True)
    return tmp_path / "home/zelda"


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "scratch/zelda/my data")


def papermill(home, *output, **settings):
    env = os.environ | {"HOME": str(home), "XDG_STATE_HOME": str(home)}
    del env["PYTEST_CURRENT_TEST"]  # or the kernel captures no progress
    given = [x for pair in settings.items() for x in ("-p", *pair)]
    notebook = ROOT / "nbs/train.ipynb"
    return shell("papermill", notebook, *output, *given, cwd=home, env=env)


def outputs(notebook):
    cells = json.loads(notebook)["cells"]
    return [output for cell in cells for output in cell.get("outputs", [])]


def assert_names_no_place(shown, root):
    for secret in ("zelda", root, ROOT):
        assert str(secret) not in str(shown)


@pytest.mark.parametrize("form", ["output path", "standard output"])
def test_papermill_trains_what_python_trains(
    trained, tmp_path, home, data, form
):
    given = TINY | {"dataset": data, "zero_video": "false"}
    if output := ["report.ipynb"] * (form == "output path"):
        given["run_dir"] = data.parent / "runs/mine"
    done = papermill(home, *output, **given)
    assert done.returncode == 0, done.stderr
    assert "epoch   2/2" in done.stderr and "sentence only" in done.stderr
    assert "unknown parameter" not in done.stderr

    shown = outputs((home / output[0]).read_text() if output else done.stdout)
    assert sum("plotly" in str(list(o.get("data", ""))) for o in shown) == 3
    assert "Run folder" in str(shown)
    (folder,) = ((data.parent if output else home) / "runs").iterdir()
    assert weights(open_run(folder)) == weights(trained[0])
    assert_names_no_place([shown, contents(folder)], tmp_path)


def test_papermill_refuses_an_unknown_name(home):
    done = papermill(home, "out.ipynb", epoch=1)
    assert done.returncode != 0
    assert "no setting 'epoch'. Did you mean epochs?" in done.stderr
    assert not (home / "runs").exists()


def test_a_saved_error_names_the_file_but_not_its_place(tmp_path, home, data):
    (data / "features/test1.npy").write_text("damaged")
    assert papermill(home, "out.ipynb", dataset=data, **TINY).returncode
    shown = outputs((home / "out.ipynb").read_text())
    assert "test1.npy" in str(shown)
    assert_names_no_place(shown, tmp_path)
