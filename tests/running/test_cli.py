"""The commands of the README, end to end."""

import json
import os
import shutil
import subprocess

import pytest
from support import BIN, edit_json, shell, tsl

from tsl_nb import Localizer


def test_every_way_to_predict_agrees(trained, tmp_path):
    run, data = trained
    moved = shutil.copytree(run.folder, tmp_path / "moved")
    printed = tsl(
        "predict", moved, data / "test.json", "--features", data / "features"
    )
    assert printed == (run.folder / "predictions.jsonl").read_text()

    (tmp_path / "p.jsonl").write_text(printed)
    scores = tsl("score", tmp_path / "p.jsonl", data / "test.json", "--json")
    assert json.loads(scores).items() > run.metrics["test"].items()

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


def test_true_spans_are_clipped_unless_told_not_to(tmp_path):
    truth, mine = tmp_path / "truth.csv", tmp_path / "mine.jsonl"
    truth.write_text("video,sentence,start,end,duration\nv,hi,0,12,10")
    mine.write_text(
        '{"vid": "v", "query": "hi", "pred_relevant_windows": [[0, 6, 1]]}'
    )
    for more, expected in [([], 60), (["--no-clip"], 50)]:
        scores = json.loads(tsl("score", mine, truth, "--json", *more))
        assert scores["mIoU"] == expected


def test_an_unknown_setting_is_refused():
    with pytest.raises(SystemExit, match="tsl: apgn has no setting 'epoch'"):
        tsl("train", "--epoch", "3")


@pytest.mark.slow
def test_a_reader_that_leaves_is_no_error(trained):
    run, data = trained
    score = ["score", run.folder / "predictions.jsonl", data / "test.json"]
    with subprocess.Popen(
        [BIN / "tsl", *score], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
