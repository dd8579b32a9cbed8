"""Checks on public data that may not be shipped. The contributing guide says
what the folder named by TSL_REAL_DATA must hold."""

import json
import os
from pathlib import Path

import pytest
from support import tsl

from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.records import Findings, repair

REAL = Path(os.environ.get("TSL_REAL_DATA", ""))
pytestmark = pytest.mark.skipif(
    not REAL.name, reason="TSL_REAL_DATA is not set"
)


@pytest.mark.parametrize("name", ["charades", "tacos"])
def test_score_gives_the_figures_that_cbp_released(name):
    files = [
        REAL / f"oracle/{name}_{x}.json" for x in ("predictions", "truth")
    ]
    ours = json.loads(tsl("score", *files, "--json"))
    released = (REAL / f"oracle/{name}_scores.txt").read_text().splitlines()
    assert len(released) == 7
    for line in released:
        measure, value = line.replace(" ", "").split(":")
        measure = "mIoU" if measure == "IoU" else measure
        assert ours[measure] == pytest.approx(100 * float(value), abs=1e-6)


@pytest.mark.parametrize(
    ("file", "read", "usable"),
    [
        ("charades_sta_train.txt", 12_408, 12_404),
        ("charades_sta_test.txt", 3_720, 3_720),
        ("activitynet_train.json", 37_421, 37_417),
        ("activitynet_val_1.json", 17_505, 17_505),
        ("activitynet_val_2.json", 17_031, 17_031),
    ],
)
def test_sentence_counts(file, read, usable):
    records = read_annotations(REAL / "annotations" / file)
    assert len(records) == read
    assert (
        sum(bool(r.spans) for r in repair(records, "train", Findings()))
        == usable
    )


def test_real_features_raise_no_false_alarm(faults):
    assert not faults(REAL / "charades-clip")
