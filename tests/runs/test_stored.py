"""What a release has stored opens in every later one. Never remake these files."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT, TINY, tsl

from tsl_nb import Localizer, train
from tsl_nb.data.annotations import read_annotations
from tsl_nb.runs.folders import open_run

STORED = ROOT / "tests/stored"
ANSWERING = sorted(path.parent for path in STORED.glob("*/*/expected.json"))


@pytest.mark.parametrize(
    "folder", ANSWERING, ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_stored_runs_still_answer_the_same(folder):
    asked = json.loads((folder / "expected.json").read_text())
    moments = Localizer.load(folder, "cpu").locate(
        STORED / "format-1/features.npy", asked["sentences"], 24, top_k=1
    )
    np.testing.assert_allclose(moments, asked["moments"], atol=1e-2)


def test_a_stored_run_on_joined_features_and_sentence_files_answers_the_same():
    folder = STORED / "format-3/sentence-files"
    asked = [folder / "slowfast.npy", folder / "clip.npy"], folder / "qid.npz"
    expected = json.loads((folder / "answer.json").read_text())
    moments = Localizer.load(folder, "cpu").locate(*asked, 24, top_k=1)
    np.testing.assert_allclose(moments, expected, atol=1e-2)


def test_labels_and_features_of_format_1_still_train(tmp_path):
    folder = STORED / "format-1/labelled"
    first, *_ = read_annotations(folder / "train.csv")
    assert (first.key, first.sentence, first.frame) == ("007", "=Zoë, 1", 1.5)
    assert "features: 32 wide" in tsl("check", folder)
    given = TINY | {"model": "mhst", "text_encoder": "none"}
    assert (
        train(tmp_path / "run", dataset=folder, **given).extractor["fps"] == 1
    )


def test_an_unfinished_run_of_format_2_still_goes_on(dataset, tmp_path):
    folder = shutil.copytree(STORED / "format-2/unfinished", tmp_path / "run")
    first = open_run(folder).history
    settings = open_run(folder).config.model_dump()
    run = train(folder, **settings | {"dataset": dataset})
    assert run.history[:1] == first and len(run.history) == 6 and run.finished
    assert open_run(folder).config == run.config
