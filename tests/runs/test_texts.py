"""A run on joined features and sentence files, from training to its answers."""

import json
import shutil

import numpy as np
import pytest
from support import TINY, tsl
from todays_files import read_lines, save, write_layout, write_lines

from tsl_nb import InputError, Localizer, train
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.identity import Identifier
from tsl_nb.runs.preparing import prepare

VIDEO, WINDOWS = "test0_60.0_100.0.npz", "pred_relevant_windows"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    data = write_layout(
        tmp_path_factory.mktemp("today") / "data", videos=(24, 6, 2)
    )
    parts = [data / "slowfast", data / "clip"]
    return train(
        data.parent / "run", dataset=data, features=parts, **TINY
    ), data


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made[1], tmp_path / "copy")


def predict(run, data, *more, features=None):
    asked = [run.folder, data / "test.jsonl", "--features", features or data]
    return tsl("predict", *asked, *more)


def test_val_is_scored_with_map_and_test_is_answered(made):
    run, data = made
    metrics = run.metrics
    assert run.config.top_k == 10 and metrics["test"] == {}
    scored = tsl(
        "score",
        run.folder / "val_predictions.jsonl",
        data / "val.jsonl",
        "--json",
    )
    assert json.loads(scored) == pytest.approx(metrics["val"])
    assert all(
        "mAP" in s
        for s in (metrics["interval"], *metrics["baselines"].values())
    )
    lines = read_lines(run.folder / "predictions.jsonl")
    assert [line["qid"] for line in lines] == [131, 132]
    assert all(np.shape(line[WINDOWS]) == (10, 3) for line in lines)


def test_its_files_name_no_absolute_path_and_open_with_them(made):
    run, data = made
    for path in run.folder.glob("*.json"):
        assert str(data.parent) not in path.read_text()
    parts = open_run(run.folder).config.features
    assert parts == f"{data / 'slowfast'}+{data / 'clip'}"


def test_every_interface_gives_the_same_answers(made, copy):
    run, data = made
    written = (run.folder / "predictions.jsonl").read_text()
    assert predict(run, copy) == written
    assert (
        predict(run, data, features=f"{data}/slowfast+{data}/clip") == written
    )
    locate = Localizer.load(run.folder).locate
    files = [data / "slowfast" / VIDEO, data / "clip" / VIDEO]
    arrays = [np.load(file)["features"] for file in files]
    sentence = data / "clip_text/qid131.npz"
    tokens = np.load(sentence)["last_hidden_state"]
    for asked in (
        (files, sentence),
        (arrays, tokens),
        (np.hstack(arrays), [str(sentence)]),
    ):
        (moments,) = locate(*asked, 40, top_k=10)
        expected = json.loads(written.splitlines()[0])[WINDOWS]
        np.testing.assert_allclose(moments, expected, atol=1e-3)


def test_parts_in_another_order_or_alone_are_refused(made):
    run, data = made
    with pytest.raises(SystemExit, match=r"slowfast \(5 wide\) \+ clip \(8"):
        predict(run, data, features=f"{data}/clip+{data}/slowfast")
    with pytest.raises(SystemExit, match=r"joined from slowfast\+clip"):
        predict(run, data, features=data / "clip")
    with pytest.raises(InputError, match="in that order"):
        parts = [np.eye(20, 8), np.eye(20, 5)]
        Localizer.load(run.folder).locate(parts, np.eye(8), 40)


def test_a_new_sentence_cannot_be_read(made, copy):
    run, _ = made
    with pytest.raises(InputError, match="cannot read a new sentence"):
        Localizer.load(run.folder).locate(np.eye(20, 13), "a door opens", 40)
    line = read_lines(copy / "test.jsonl")[0] | {"query": "a door opens"}
    for qid, why in (
        (7, "no file for qid 7"),
        (None, "no qid"),
        (101, "another sentence"),
    ):
        write_lines(copy / "test.jsonl", [line | {"qid": qid}])
        with pytest.raises(SystemExit, match=f"{why}.*cannot read a new"):
            predict(run, copy)
    # New data may number its sentences as it likes, if it brings their files.
    save(copy / "clip_text/qid101.npz", last_hidden_state=-np.eye(3, 8))
    assert json.loads(predict(run, copy))[WINDOWS]


def test_a_known_sentence_may_be_rounded_but_not_encoded_anew(made, copy):
    run, data = made
    path = copy / "clip_text/qid131.npz"
    tokens = np.load(path)["last_hidden_state"]
    save(path, last_hidden_state=tokens.astype(np.float16))
    assert predict(run, copy)
    save(path, last_hidden_state=-tokens)
    with pytest.raises(SystemExit, match="another text encoder"):
        predict(run, copy)
    assert predict(run, copy, "--text-encoder", data / "clip_text")


def test_the_files_are_part_of_a_runs_name(made, copy):
    def name(data, **more):
        return Identifier()(TINY | {"dataset": data} | more).name

    first = name(made[1])
    assert name(copy) == first != name(copy, text_encoder="none")
    save(copy / "clip_text/qid101.npz", last_hidden_state=np.eye(3, 8))
    assert name(copy) != first


def test_a_fold_keeps_each_sentence_with_its_file(made):
    job = prepare(TINY | {"dataset": made[1], "folds": 2, "fold": 1})
    records = job.dataset.splits["test"]
    rows = job.corpus.questions(records).sentences(np.arange(len(records)))
    words = [len(r.sentence.split()) for r in records]
    assert (rows.any(dim=2).sum(dim=1) - 3).tolist() == words


def test_files_in_the_features_space_need_no_training(tmp_path):
    data = write_layout(tmp_path / "data", videos=(64, 6, 2))
    run = train(
        tmp_path / "run", model="untrained", dataset=data, features="clip"
    )
    assert run.text_encoder["pooled"] and run.metrics["val"]["mAP@0.5"] > 60
    written = (run.folder / "predictions.jsonl").read_text()
    assert predict(run, data) == written
