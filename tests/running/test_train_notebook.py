"""`train.ipynb` under papermill."""

import json
import os

import nbconvert
import pytest
from playwright.sync_api import expect, sync_playwright
from support import (
    CHROMIUM,
    ROOT,
    TINY,
    contents,
    shell,
    weights,
    write_dataset,
)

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


def figures(shown):
    return [o for o in shown if "plotly" in str(list(o.get("data", "")))]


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
    assert "blind baselines.</h2>" in str(shown[0])
    assert len(figures(shown)) >= 4
    assert "Run folder" in str(shown)
    (folder,) = ((data.parent if output else home) / "runs").iterdir()
    assert weights(open_run(folder)) == weights(trained[0])
    assert_names_no_place([shown, contents(folder)], tmp_path)
    if output and CHROMIUM:
        assert_survives_as_html(home / output[0], len(figures(shown)))


def assert_survives_as_html(notebook, plots):
    """On a phone, with no network: the verdict, the plots, and no code."""
    assert notebook.stat().st_size < 200_000
    markup, _ = nbconvert.HTMLExporter().from_filename(notebook)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 390, "height": 850}, offline=True
        )
        page.route("**", lambda route: route.abort())
        page.set_content(markup)
        expect(page.locator("h2").first).to_contain_text("blind baselines")
        expect(page.locator("h2").first).to_be_in_viewport()
        widths = "all => all.map(image => image.naturalWidth && image.width)"
        drawn = page.locator("img:visible").evaluate_all(widths)
        assert len(drawn) == plots and all(300 < w <= 390 for w in drawn)
        text = page.locator("body").inner_text()
        assert "width " in text and "learning_rate" not in text
        assert "import" not in text
        assert page.evaluate("document.body.scrollWidth") <= 390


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
