"""Labels are mended in one place, and every change is counted."""

import pytest

from tsl_nb import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings, repair


def test_ids_are_text_without_a_video_extension():
    assert video_key("s13-d21.avi") == video_key("s13-d21") == "s13-d21"
    assert video_key("007.MP4") == "007"
    assert video_key("take_1.5") == "take_1.5"


def test_a_bad_span_leaves_train_and_stays_in_test_as_a_miss():
    records = [
        Record(
            i, "v", "a door opens", 30.0, (span,), place=f"a.csv, row {i + 2}"
        )
        for i, span in enumerate([(2, 8), (25, 31), (20, 12), (31, 34)])
    ]
    findings = Findings()
    taught = repair(records, "train", findings)
    tested = repair(records, "test", findings)
    assert [r.spans for r in taught] == [((2, 8),), ((25, 30),), (), ()]
    assert [r.spans for r in tested[2:]] == [((0, 0),), ((0, 0),)]
    assert (
        "dropped  train: reversed spans: 1 (a.csv, row 4)" in findings.lines()
    )
    findings.stop_on_errors()


def test_a_glance_just_past_the_end_moves_and_a_far_one_goes():
    glances = [Record(0, "v", "hi", 30.0, frame=t) for t in (7, 31, 300)]
    assert [r.frame for r in repair(glances, "train", Findings())] == [
        7,
        30,
        None,
    ]


def test_errors_are_raised_as_one_line():
    findings = Findings()
    findings.add("warning", "odd", "w")
    findings.add("error", "videos in both train and test", "v")
    with pytest.raises(
        InputError, match=r"^videos in both train and test: 1 \(v\)$"
    ):
        findings.stop_on_errors()
