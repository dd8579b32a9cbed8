"""`tsl predict` checks first, and then writes as it goes."""

import json
import shutil
from random import Random

import numpy as np
import pytest
from support import edit_json, tsl

from tsl_nb import Localizer
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.features import open_store
from tsl_nb.data.records import Findings
from tsl_nb.running.cli import main
from tsl_nb.runs import streaming


@pytest.fixture
def asked(trained):
    """What `predict_lines` needs to answer the training split."""
    run, data = trained
    records = read_annotations(data / "train.json")
    return Localizer.load(run.folder), records, open_store(data / "features")


@pytest.fixture
def calls(monkeypatch):
    """The sentences and windows of each call of the predictor."""
    sizes, predict = [], streaming.predict

    def note(model, config, examples, *more):
        sizes.append((len(examples), len(examples.clips)))
        return predict(model, config, examples, *more)

    monkeypatch.setattr(streaming, "predict", note)
    return sizes


def test_order_and_answers_are_those_of_the_annotations(asked, monkeypatch):
    localizer, records, store = asked
    Random(0).shuffle(records)
    monkeypatch.setattr(streaming, "MOST_SENTENCES", 5)
    lines = streaming.predict_lines(*asked, Findings())
    for line, r in zip(map(json.loads, lines), records, strict=True):
        (alone,) = localizer.locate(store.read(r.key), r.sentence, r.duration)
        assert (line["qid"], line["vid"]) == (r.qid, r.video)
        np.testing.assert_allclose(
            line["pred_relevant_windows"], alone, atol=1e-3
        )


@pytest.mark.parametrize(
    ("limit", "value", "size"),
    [
        ("MOST_SENTENCES", 1, (1, 1)),
        ("MOST_PAIRS", 4, (4, 2)),
        ("MOST_VALUES", 3 * 12 * 6, (6, 3)),
    ],
)
def test_lines_come_after_each_small_group(
    asked, calls, monkeypatch, limit, value, size
):
    monkeypatch.setattr(streaming, limit, value)
    lines = streaming.predict_lines(*asked, Findings())
    next(lines)
    assert calls == [size]
    assert len(list(lines)) == 47 and set(calls) == {size}


def test_what_cannot_be_answered_is_empty_and_reported(
    trained, tmp_path, capfd
):
    run, data = trained
    (tmp_path / "ask.csv").write_text(
        "video,sentence,duration\n"
        "test0,xyzzy plugh,25\ntest0,the door,25\nabsent,the door,25\n"
    )
    features = ["--features", data / "features"]
    text = tsl("predict", run.folder, tmp_path / "ask.csv", *features)
    lines = map(json.loads, text.splitlines())
    assert [len(x["pred_relevant_windows"]) for x in lines] == [0, 5, 0]
    said = capfd.readouterr().err
    assert "no word that the model knows" in said and "xyzzy plugh" in said
    assert "has no features" in said


@pytest.mark.parametrize("fault", ["zeros", "no data", "swapped", "frames"])
def test_a_fault_in_the_last_video_stops_all_output(
    trained, tmp_path, capsys, monkeypatch, fault
):
    run, data = trained[0], shutil.copytree(trained[1], tmp_path / "data")
    path = data / "features/test7.npy"
    x = np.load(path)
    if fault == "frames":
        edit_json(
            data / "test.json", lambda v: v["test7"].update(duration=750)
        )
    else:
        spoilt = {
            "zeros": 0 * x,
            "no data": x + 1e20 * (x > 1),
            "swapped": x.T,
        }
        np.save(path, spoilt[fault])
    monkeypatch.setattr(streaming, "MOST_SENTENCES", 1)
    asked = run.folder, data / "test.json", "--features", data / "features"
    with pytest.raises(SystemExit, match=r"test7\.npy"):
        main(["predict", *map(str, asked)])
    assert capsys.readouterr().out == ""
