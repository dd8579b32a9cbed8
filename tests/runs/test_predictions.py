"""Reading prediction files, and marking answers."""

import json

import pytest

from tsl_nb import InputError
from tsl_nb.data.labels import Record
from tsl_nb.runs.predictions import (
    evaluate,
    prediction_lines,
    read_predictions,
)
from tsl_nb.task.metrics import summarise

RECORDS = [
    Record(0, "a.mp4", "a door opens", 10.0, ((0.0, 4.0),)),
    Record(1, "b.mp4", 'a "results": {door} shuts', 10.0, ((5.0, 9.0),)),
]
ANSWERS = [[[0, 2, 0.9]], []]  # an IoU of exactly a half, and no answer


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("strict", (0, 25)), ("inclusive", (50, 25)), ("clips", (50, 30))],
)
def test_the_rules_differ_at_a_threshold(rule, expected):
    scores = summarise(evaluate(RECORDS, ANSWERS, rule, clips=10)[0])
    assert (scores["R@1,IoU=0.5"], scores["mIoU"]) == expected


@pytest.mark.parametrize("layout", ["lines", "windows", "list"])
def test_what_is_written_is_read(tmp_path, layout):
    text = prediction_lines(RECORDS, ANSWERS)
    text = {
        "lines": text,
        "windows": "\ufeff\r\n" + text.replace("\n", "\r\n"),
        "list": json.dumps(list(map(json.loads, text.splitlines())), indent=1),
    }[layout]
    (tmp_path / "p").write_bytes(text.encode())
    assert [
        (p.qid, p.video, p.sentence, p.windows)
        for p in read_predictions(tmp_path / "p")
    ] == [
        (str(r.qid), r.video, r.sentence, a) for r, a in zip(RECORDS, ANSWERS)
    ]


def test_the_format_of_the_activitynet_challenge_is_read(tmp_path):
    found = {"b-0": [{"timestamp": [5, 9], "score": 1}]}
    (tmp_path / "p").write_text(json.dumps({"results": found}))
    (p,) = read_predictions(tmp_path / "p")
    assert (p.video, p.number, p.windows) == ("b", 0, [[5, 9]])


@pytest.mark.parametrize("windows", [[0, 2], [[0]], [[0, "x"]], "0-2"])
def test_bad_windows_are_refused(tmp_path, windows):
    (tmp_path / "p").write_text(json.dumps({"pred_relevant_windows": windows}))
    with pytest.raises(InputError, match="p, line 1: "):
        list(read_predictions(tmp_path / "p"))
