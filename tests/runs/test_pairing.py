"""`tsl score` pairs by video and sentence, whatever the files' order."""

import csv
import json
import unicodedata
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import tsl

from tsl_nb.data.annotations import RowNumber
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.runs.pairing import pair
from tsl_nb.runs.predictions import Prediction, evaluate
from tsl_nb.task.metrics import summarise

ROWS = [
    ("a", "a door opens", 0, 4),
    ("a", "Zoë sits down.", 5, 9),
    ("a", "a door opens", 6, 10),  # again, at another time
    ("b", "a door opens", 2, 6),
    ("b", "a door opens", 2, 6),  # an exact duplicate, as TACoS has
]
TRUE = [
    {"qid": qid, "vid": video, "query": text, "pred_relevant_windows": [span]}
    for qid, (video, text, *span) in enumerate(ROWS)
]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture
def score(tmp_path):
    """The mIoU of some lines, against rows of a CSV file or against a file."""

    def score(lines, truth=ROWS):
        if isinstance(truth, list):
            header = "video", "sentence", "start", "end"
            with (tmp_path / "t.csv").open("w", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *truth])
            truth = tmp_path / "t.csv"
        path = write_lines(tmp_path / "p.jsonl", lines)
        return json.loads(tsl("score", path, truth, "--json"))["mIoU"]

    return score


@pytest.fixture
def with_qids(tmp_path):
    """The rows, with qids of their own that look like row numbers."""
    lines = [
        x | {"relevant_windows": x["pred_relevant_windows"]} for x in TRUE
    ]
    return write_lines(tmp_path / "t.jsonl", lines)


def without(*names):
    return [{k: x[k] for k in x if k not in names} for x in TRUE]


@pytest.mark.parametrize("seed", range(4))
def test_shuffling_either_file_changes_nothing(score, seed):
    lines, rows = (
        Random(seed + n).sample(x, 5) for n, x in enumerate([TRUE, ROWS])
    )
    assert score(lines, rows) == 100


@pytest.mark.parametrize(
    "respell",
    [
        str.upper,
        lambda text: f" {text.replace(' ', '\xa0\n')} ",
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.rstrip(".") + " .",
    ],
)
def test_spelling_that_leaves_the_words_is_ignored(score, respell):
    lines = [
        x | {"query": respell(x["query"]), "vid": f"{x['vid']}.mp4"}
        for x in TRUE
    ]
    assert score(lines) == 100


def test_a_capital_tells_two_sentences_apart(score):
    rows = [("a", "Bill", 0, 4), ("a", "bill", 5, 9)]
    lines = [
        {"vid": "a", "query": text, "pred_relevant_windows": [span]}
        for text, span in [("Bill", [5, 9]), ("bill", [0, 4])]
    ]
    assert score(lines, rows) == 0


def test_outputs_of_tsl_locate_may_be_joined(score):
    assert score([line | {"qid": 0} for line in TRUE]) == 100


def test_a_qid_is_enough_where_the_annotations_have_their_own(
    score, with_qids
):
    assert score(without("vid", "query")[::-1], with_qids) == 100


def test_own_qids_tell_repeats_apart(score, with_qids):
    crossed = [x | {"qid": qid} for x, qid in zip(TRUE, [2, 1, 0, 3, 4])]
    assert score(crossed, with_qids) == 60


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (without("vid", "query"), "line 1: .* has no qids of its own"),
        (without("query"), "line 1: .* Give each line its vid and query"),
        ([TRUE[0] | {"vid": "c"}], "line 1: .*t.csv has no video c"),
        (
            [TRUE[0] | {"query": "a door shuts"}],
            "no sentence 'a door shuts' for video a. The nearest is 'a door o",
        ),
        ([*TRUE, TRUE[1]], "line 6: one prediction too many .* line 2"),
        ([], "holds no predictions"),
        ([{"results": {"a-0": []}}], "a-0: names its sentence only by a num"),
    ],
)
def test_what_does_not_pair_is_refused(score, lines, cause):
    with pytest.raises(SystemExit, match=cause):
        score(lines)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([{"qid": 0, "vid": "b"}], "line 1: qid 0 is about video b here"),
        ([{"qid": 0, "query": "hi"}], "line 1: qid 0 is 'hi' here"),
        ([{"qid": 9}], "has no qid 9"),
        ([{"qid": 0}, {"qid": 0}], "line 2: a second prediction for qid 0"),
    ],
)
def test_a_wrong_qid_is_refused(score, with_qids, lines, cause):
    with pytest.raises(SystemExit, match=cause):
        score([x | {"pred_relevant_windows": []} for x in lines], with_qids)


def test_keys_of_cbp_count_within_a_videos_list(score, tmp_path):
    video = {"sentences": ["one", "two"], "timestamps": [[0, 4], [5, 9]]}
    truth = write_lines(tmp_path / "t.json", [{"a": video, "b-7": video}])
    found = [{"timestamp": [5, 9], "score": 1}]
    assert score([{"results": {"b-7-1": found}}], truth) == 25
    assert score([{"results": {"b-7-0": found}}], truth) == 0
    with pytest.raises(SystemExit, match="has only 2 sentences for video a"):
        score([{"results": {"a-2": found}}], truth)


def test_a_sentence_with_no_prediction_is_a_counted_miss():
    records = [
        Record(0, "a", "hi", place="row 2"),
        Record(1, "b", "hi", place="row 3"),
    ]
    findings, answer = Findings(), Prediction([[0, 2]], "", None, "a", "hi")
    assert pair([answer], records, Path(), findings) == [[[0, 2]], []]
    assert findings.lines("missing")[0].endswith("misses: 1 (row 3)")


SPANS = st.sampled_from([(0, 4), (2, 6), (3, 9), (6, 10)])
CASES = st.lists(
    st.tuples(st.sampled_from("ab"), SPANS, SPANS), min_size=1, max_size=6
)


def scores_of(truths, answers):
    records = [
        Record(RowNumber(row), "v", text, spans=(span,))
        for row, (text, span, _) in enumerate(truths)
    ]
    lines = [Prediction([list(s)], "", "0", "v", t) for t, _, s in answers]
    paired = pair(lines, records, Path(), Findings())
    return summarise(evaluate(records, paired)[0])


@given(CASES, st.data())
def test_order_never_matters(cases, data):
    kept = cases[: data.draw(st.integers(0, len(cases)))]
    mixed = (data.draw(st.permutations(some)) for some in (cases, kept))
    assert scores_of(*mixed) == scores_of(cases, kept)


@given(CASES, st.data())
def test_leaving_out_answers_never_raises_a_score(cases, data):
    kept = data.draw(st.permutations(cases))[data.draw(st.integers(0, 3)) :]
    some, every = scores_of(cases, kept), scores_of(cases, cases)
    assert all(some[measure] <= every[measure] + 1e-9 for measure in every)
