"""A run that starts from a trained one."""

import json
import shutil

import numpy as np
import pytest
import torch
from support import ROOT, TINY, edit_json, write_dataset

from tsl_nb import InputError, Localizer, train
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.identity import Identifier
from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.seen import SEEN

STORED = sorted(
    path.parent for path in ROOT.glob("tests/stored/*/*/expected.json")
)


@pytest.fixture
def new(tmp_path):
    """Other videos under the same ids, with a gate where the door was."""
    folder, rng = write_dataset(tmp_path / "new"), np.random.default_rng(1)
    for path in sorted(folder.glob("features/*.npy")):
        features = np.load(path)[::-1, [1, 2, 3, 0, 4, 5]]
        np.save(path, features + rng.normal(0, 0.1, features.shape))
    for path in folder.glob("*.json"):
        path.write_text(path.read_text().replace("door", "gate"))
    return folder


def start(first, data, **more):
    given = {"start_from": first, "dataset": data, "device": "cpu"}
    job = prepare(given | more)
    return job, "\n".join(job.dataset.findings.lines())


def vector(model, vocabulary, word):
    return model.sentence.vectors.table[vocabulary.numbers[word]]


def write_glove(path, words, width=4):
    lines = (
        f"{w} {len(w)} {ord(w[0])} {' '.join('1' * (width - 2))}"
        for w in words
    )
    path.write_text("\n".join(lines))


def test_weights_words_and_statistics_are_kept(trained, new, tmp_path):
    first, old = trained[0], trained[0].load_model()
    job, said = start(first.folder, new, clips=20)
    assert job.config.width == 16 and job.config.size == "lab"
    anew = {"grid", "grid_weight", "calibration", "sentence.vectors.table"}
    for name, tensor in job.model.state_dict().items():
        assert torch.equal(tensor, old.state_dict()[name]) != (name in anew)
    for word in first.vocabulary.words:
        assert torch.equal(
            vector(job.model, job.corpus.text, word),
            vector(old, first.vocabulary, word),
        )
    assert "its 7 words; 1 are new (gate)" in said
    assert "grid of spans is new, for 20 clips" in said
    assert "feature statistics are kept" in said and "random" not in said


def test_the_new_run_stands_alone_and_remembers_both(folder, trained, new):
    given = {"start_from": folder, "dataset": new, "epochs": 1}
    run = train(folder.with_name("second"), **given)
    assert "calibration is not kept" in str(run.report["data"])
    assert str(folder.parent) not in (run.folder / "config.json").read_text()
    assert train(run.folder, **given).finished
    with pytest.raises(InputError, match="is the run to start from"):
        train(folder, **given)

    name = Identifier()(given).name
    model = open_run(folder).load_model()
    model.duration.bias.data += 1
    open_run(folder).save_weights(model)
    assert Identifier()(given).name != name
    with pytest.raises(InputError, match="from another start"):
        train(run.folder, **given)

    shutil.rmtree(folder)
    video = new / "features/val0.npy"
    assert all(Localizer.load(run.folder).locate(video, ["door", "gate"], 24))
    shutil.copy(trained[1] / "features/train3.npy", video)
    with pytest.raises(InputError, match=r"val0 \(as train3\)"):
        start(run.folder, new)


def test_frozen_vectors_go_by_word(dataset, new, tmp_path):
    words = ["someone", "opens", "door", "lamp"]
    write_glove(dataset / "glove.txt", words)
    first = train(tmp_path / "run", dataset=dataset, **TINY | {"epochs": 1})
    write_glove(new / "glove.txt", ["gate", *reversed(words)])
    job, _ = start(first.folder, new)
    for word in ("door", "lamp", "gate"):
        found = vector(job.model, job.corpus.text, word)
        assert found.tolist() == [4, ord(word[0]), 1, 1]

    write_glove(new / "glove.txt", ["gate", *words], width=6)
    job, said = start(first.folder, new)
    assert "is not the first run's" in said and job.inputs.word_width == 4
    assert vector(job.model, job.corpus.text, "gate").any()


@pytest.mark.parametrize(
    "first", STORED, ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_a_stored_run_is_taken_whole(first, new, monkeypatch):
    monkeypatch.chdir(new)  # where its data set's name leads nowhere
    job, said = start(first, new)
    old = open_run(first).load_model().state_dict()
    state = job.model.state_dict()
    assert state.keys() == old.keys()
    for name in old.keys() - {"calibration"}:
        assert torch.equal(
            state[name].flatten()[: old[name].numel()], old[name].flatten()
        )
    noted = (first / "videos.safetensors").exists()
    assert ("training videos are not known" in said) != noted


def test_what_does_not_fit_is_named(trained, new):
    _, said = start(trained[0].folder, new, second_stage=True)
    assert "random weights: head.encoder" in said
    _, said = start(trained[0].folder, new, contrast=False)
    assert "no place that fits: matcher" in said
    with pytest.raises(InputError, match="do not fit mhst"):
        start(trained[0].folder, new, model="mhst")
    with pytest.raises(InputError, match="do not fit apgn with width 32"):
        start(trained[0].folder, new, width=32)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: np.c_[x, x], "12 wide, but .* 6 wide"),
        (lambda x: 100 * x, "is of another extractor"),
    ],
)
def test_other_features_are_refused(trained, new, change, cause):
    for path in new.glob("features/*.npy"):
        np.save(path, change(np.load(path)))
    with pytest.raises(InputError, match=cause):
        start(trained[0].folder, new)


@pytest.mark.parametrize("scale", [0.2, 1, 4])
def test_unlike_features_get_a_warning(trained, new, scale):
    for path in new.glob("features/*.npy"):
        np.save(path, scale * np.load(path))
    assert ("are unlike" in start(trained[0].folder, new)[1]) == (scale != 1)


def test_sentence_files_must_stay_sentence_files(folder, new):
    files = {"name": "text", "files": True}
    edit_json(folder / "config.json", lambda c: c.update(text_encoder=files))
    with pytest.raises(InputError, match="with sentence files"):
        start(folder, new)


def test_another_extractors_name_is_refused(folder, new):
    edit_json(
        folder / "config.json", lambda c: c.update(extractor={"name": "a"})
    )
    (new / "features/extractor.json").write_text('{"name": "b"}')
    with pytest.raises(InputError, match="its name is 'b'"):
        start(folder, new)


@pytest.mark.parametrize("noted", [True, False], ids=["new", "format 2"])
def test_a_training_video_cannot_be_scored_on(folder, trained, new, noted):
    edit_json(
        folder / "config.json",
        lambda c: c["settings"].update(dataset=str(trained[1])),
    )
    if not noted:
        (folder / SEEN).unlink()
    assert ("did not note" in start(folder, new)[1]) != noted
    features = np.load(trained[1] / "features/train5.npy")
    np.save(new / "features/test2.npy", features.astype(np.float16))
    with pytest.raises(InputError, match=r"of test \(test2 \(as train5\)"):
        start(folder, new, clips=12 if noted else 20)


def test_an_id_alone_is_no_leak_but_is_said(trained, new):
    moved = json.loads((new / "train.json").read_text())["train0"]
    edit_json(new / "train.json", lambda videos: videos.pop("train0"))
    edit_json(new / "val.json", lambda videos: videos.update(train0=moved))
    assert "taken for others (train0)" in start(trained[0].folder, new)[1]
    features = np.load(trained[1] / "features/train0.npy")
    np.save(new / "features/train0.npy", 1.1 * features)
    with pytest.raises(InputError, match=r"videos of val \(train0\)"):
        start(trained[0].folder, new)
