"""Sentences in the features' own space: the untrained search, and a head start."""

import json

import numpy as np
import pytest
import torch
from support import TINY, tsl

from tsl_nb import InputError, Localizer, train
from tsl_nb.data.towers import open_towers
from tsl_nb.training.predictor import search_video
from tsl_nb.videos.toys import toy_model

SENTENCES = [f"the {x}" for x in ("red", "blue", "green", "square", "bar")]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("encoder"))


def write(folder, encoder, related=True):
    """Each video shows one sentence's own vector for five seconds, in noise."""
    rows = open_towers(encoder, torch.device("cpu")).texts(SENTENCES)
    vectors = np.array([row[0] for row in rows], "f4")
    rng = np.random.default_rng(0)
    if not related:
        vectors = rng.normal(0, 32**-0.5, vectors.shape)
    (folder / "features").mkdir(parents=True)
    for split, count in [("train", 30), ("val", 6), ("test", 20)]:
        lines = ["video,sentence,start,end,duration"]
        for name in (f"{split}{n}" for n in range(count)):
            which, start = rng.integers(5), rng.integers(25)
            features = rng.normal(0, 0.05, (30, 32))
            features[start : start + 5] += vectors[which]
            np.save(folder / "features" / name, features.astype("f4"))
            lines.append(f"{name},{SENTENCES[which]},{start},{start + 5},30")
        (folder / f"{split}.csv").write_text("\n".join(lines))
    return folder


def test_the_untrained_search_is_scored_like_any_model(encoder, tmp_path):
    data, folder = write(tmp_path / "data", encoder), tmp_path / "run"
    given = ["--dataset", data, "--text-encoder", encoder, "--run-dir", folder]
    printed = tsl("train", "--model", "untrained", *given)
    localizer = Localizer.load(folder)
    assert localizer.run.finished and "sentence only" in printed
    assert localizer.run.metrics["test"]["mIoU"] > 80

    line = (folder / "predictions.jsonl").read_text().splitlines()[0]
    line, features = json.loads(line), np.load(data / "features/test0.npy")
    words = localizer.text.encode([line["query"]])[np.arange(1)]
    for found in (
        localizer.locate(features, line["query"], 30),
        search_video(features, 30, words, 5),
    ):
        written = np.array(line["pred_relevant_windows"])
        assert found[0] == pytest.approx(written, abs=2e-3)


@pytest.mark.parametrize("model", ["apgn", "mhst"])
def test_two_steps_from_the_search_find_the_moments(model, encoder, tmp_path):
    given = TINY | {"model": model, "text_encoder": encoder, "clips": 30}
    data = write(tmp_path / "data", encoder)
    run = train(tmp_path / "a", dataset=data, **given)
    assert run.config.paired and run.metrics["test"]["mIoU"] > 70
    alone = train(tmp_path / "b", dataset=data, **given, trust=1)
    assert alone.metrics["test"]["mIoU"] > 55
    blind = train(tmp_path / "c", dataset=data, **given, zero_video=True)
    assert blind.metrics["test"]["mIoU"] < 30


def test_the_same_width_is_not_the_same_space(encoder, tmp_path):
    data = write(tmp_path / "data", encoder, related=False)
    given = {"dataset": data, "text_encoder": encoder}
    run = train(tmp_path / "a", **TINY | given)
    assert (run.config.paired, run.config.trust) == (False, 1)
    with pytest.raises(InputError, match="does not fit them"):
        train(tmp_path / "b", model="untrained", **given)
    with pytest.raises(InputError, match="image-text model with text_encoder"):
        train(tmp_path / "b", model="untrained", dataset=data)
