"""Reading prediction files, and marking answers."""

import json

import pytest

from tsl_nb import InputError
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings, repair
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


A, B, NEITHER = [0, 10], [20, 30], [50, 60]


def precisions(truths, windows, **more):
    records = [
        Record(0, "a", "a door opens", 100.0, tuple(map(tuple, truths)))
    ]
    records = repair(records, "truth", Findings())
    scores = summarise(evaluate(records, [windows], with_map=True, **more)[0])
    return [scores[name] / 100 for name in ("mAP", "mAP@0.5", "mAP@0.75")]


@pytest.mark.parametrize(
    ("truths", "windows", "expected"),
    [
        ([A, B], [B, A], 1),
        ([A, B], [A], 1 / 2),
        ([A, B], [], 0),
        ([A, B], [A, A, B], (1 + 2 / 3) / 2),  # a span is found only once
        ([A, B], [NEITHER, A, B], 2 / 3),  # the later precision lifts 1/2
        ([A], [NEITHER] * 9 + [A], 1 / 10),
        ([A], [[*NEITHER, 0.1]] * 10 + [[*A, 0.9]], 0),  # cut, then sorted
        ([A], [[*NEITHER, 0.1], [*A, 0.9]], 1),
        ([A], [[*NEITHER, 0.5], [*A, 0.5]], 1 / 2),  # equal scores stay
        ([A, [5, 5]], [A], 1 / 2),  # an empty span cannot be found
        ([[90, 130]], [[90, 100]], 0),  # and no span is clipped
    ],
)
def test_average_precision_on_paper(truths, windows, expected):
    assert precisions(truths, windows) == pytest.approx([expected] * 3)


@pytest.mark.parametrize("rule", ["strict", "inclusive", "clips"])
def test_an_iou_at_a_threshold_counts_for_map_under_any_rule(rule):
    assert precisions([A], [[0, 7.5]], rule=rule) == pytest.approx([0.6, 1, 1])
    assert precisions([A], [[0, 5]], rule=rule) == pytest.approx([0.1, 1, 0])


def test_an_answer_claims_the_closest_span_that_is_free():
    # The second [0, 10] is left with [0, 8]: a hit up to an IoU of 0.8.
    assert precisions([[0, 8], A], [A, A])[0] == pytest.approx(0.7 + 0.3 / 2)
    # Of two spans that are as close, the later goes, and B finds its own taken.
    assert precisions([[10, 20], B], [[10, 30], B])[1] == 1 / 2
    assert precisions([B, [10, 20]], [[10, 30], B])[1] == 1


def test_sentences_with_different_numbers_of_spans_keep_their_rows():
    spans = [(A, B), (A,), (A, B, NEITHER), (B,)]
    records = [Record(n, "a", "hi", 100.0, s) for n, s in enumerate(spans)]
    marks, _ = evaluate(records, [[A]] * 4, with_map=True)
    assert marks[:, 7] == pytest.approx([1 / 2, 1, 1 / 3, 0])
