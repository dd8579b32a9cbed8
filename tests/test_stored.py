"""What a release has stored opens in every later one. Never remake these files."""

import json

import numpy as np
import pytest
from support import ROOT, TINY, tsl

from tsl_nb import Localizer, train
from tsl_nb.data.annotations import read_annotations

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize(
    "run", ["apgn-compact", "apgn-paper", "mhst-compact", "mhst-paper"]
)
def test_runs_of_format_1_still_answer_the_same(run):
    folder = STORED / "format-1" / run
    asked = json.loads((folder / "expected.json").read_text())
    moments = Localizer.load(folder, "cpu").locate(
        STORED / "format-1/features.npy", asked["sentences"], 24, top_k=1
    )
    np.testing.assert_allclose(moments, asked["moments"], atol=1e-2)


def test_labels_and_features_of_format_1_still_train(tmp_path):
    folder = STORED / "format-1/labelled"
    first, *_ = read_annotations(folder / "train.csv")
    assert (first.key, first.sentence, first.frame) == ("007", "=Zoë, 1", 1.5)
    assert "features: 32 wide" in tsl("check", folder)
    given = TINY | {"model": "mhst", "text_encoder": "none"}
    assert (
        train(tmp_path / "run", dataset=folder, **given).extractor["fps"] == 1
    )
