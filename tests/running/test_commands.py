"""The commands of the README, end to end."""

import json
import os
import shutil

import pytest
from support import ROOT, TINY, edit_json, options, shell, tsl, weights

from tsl_nb import Localizer
from tsl_nb.runs.folders import open_run

NOTEBOOK = ROOT / "nbs/train.ipynb"


def parameters(settings):
    return [x for name, value in settings.items() for x in ("-p", name, value)]


@pytest.mark.parametrize("form", ["output path", "standard output"])
def test_papermill_trains_what_python_trains(trained, tmp_path, form):
    run, data = trained
    given = TINY | {"dataset": data, "zero_video": "false"}
    output = ["report.ipynb"] if form == "output path" else []
    done = shell(
        "papermill", NOTEBOOK, *output, *parameters(given), cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "epoch   2/2" in done.stderr and "sentence only" in done.stderr
    assert "unknown parameter" not in done.stderr

    text = (tmp_path / output[0]).read_text() if output else done.stdout
    shown = [
        o for c in json.loads(text)["cells"] for o in c.get("outputs", [])
    ]
    assert sum("plotly" in str(list(o.get("data", ""))) for o in shown) == 3
    (folder,) = (tmp_path / "runs").iterdir()
    assert weights(open_run(folder)) == weights(run)


def test_papermill_refuses_an_unknown_name(tmp_path):
    done = shell(
        "papermill", NOTEBOOK, "out.ipynb", "-p", "epoch", 1, cwd=tmp_path
    )
    assert done.returncode != 0
    assert "no setting 'epoch'. Did you mean epochs?" in done.stderr
    assert not (tmp_path / "runs").exists()


def test_every_way_to_predict_agrees(trained, tmp_path):
    run, data = trained
    moved = shutil.copytree(run.folder, tmp_path / "moved")
    printed = tsl(
        "predict", moved, data / "test.json", "--features", data / "features"
    )
    assert printed == (run.folder / "predictions.jsonl").read_text()

    (tmp_path / "p.jsonl").write_text(printed)
    scores = tsl("score", tmp_path / "p.jsonl", data / "test.json", "--json")
    assert json.loads(scores) == run.metrics["test"]

    first = json.loads(printed.splitlines()[0])
    duration = json.loads((data / "test.json").read_text())["test0"][
        "duration"
    ]
    (moments,) = Localizer.load(moved).locate(
        data / "features/test0.npy", [first["query"]], duration
    )
    assert len(moments) == 5
    for moment, window in zip(moments, first["pred_relevant_windows"]):
        assert list(moment) == pytest.approx(window, abs=1e-3)


def test_answers_do_not_depend_on_order_or_company(trained, tmp_path):
    run, data = trained

    def reorder_and_pad(videos):
        for name in reversed(list(videos)):
            videos[name] = videos.pop(name)
        videos["val0"] = {"duration": 20.5, "sentences": ["the door " * 40]}

    def answers(path):
        text = tsl(
            "predict", run.folder, path, "--features", data / "features"
        )
        lines = map(json.loads, text.splitlines())
        return {
            (x["vid"], x["query"]): x["pred_relevant_windows"][0]
            for x in lines
        }

    other = shutil.copy(data / "test.json", tmp_path / "other.json")
    edit_json(other, reorder_and_pad)
    changed = answers(other)
    for key, window in answers(data / "test.json").items():
        assert changed[key] == pytest.approx(window, abs=1e-3)


def test_help_and_score_do_not_import_torch(trained):
    run, data = trained
    score = ["score", run.folder / "predictions.jsonl", data / "test.json"]
    for command in (["--help"], score):
        env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        done = shell("tsl", *command, env=env)
        assert done.returncode == 0 and "cyclopts" in done.stderr
        assert "torch" not in done.stderr


def test_an_error_is_one_line():
    done = shell("tsl", "score", "absent.jsonl", "absent.json")
    assert done.returncode == 1 and done.stdout == ""
    assert done.stderr == "tsl: absent.json: No such file or directory\n"


def test_the_installed_package_trains_outside_the_checkout(dataset, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "tsl_nb", source / "tsl_nb")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = [
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
    ]
    done = shell("python", "-m", "pip", *install, source)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(source)

    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    code = "import tsl_nb; print(tsl_nb.__file__)"
    assert shell("python", "-c", code, **where).stdout.startswith(str(site))
    given = options(TINY | {"dataset": dataset})
    done = shell("python", site / "bin/tsl", "train", *given, **where)
    assert "apgn, test" in done.stdout, done.stderr
