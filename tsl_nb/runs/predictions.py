import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.annotations import as_id, as_number, fields
from tsl_nb.data.files import read_json, read_json_lines, read_text
from tsl_nb.data.records import Findings
from tsl_nb.task.labels import Record, Windows
from tsl_nb.task.metrics import (
    RANKS,
    Rule,
    mark_answers,
    pad_spans,
    whole_clips,
)
from tsl_nb.task.spans import Array


def prediction_lines(
    records: Sequence[Record], answers: Sequence[Windows]
) -> str:
    """The text of a prediction file."""
    lines = (
        {
            "qid": r.qid,
            "vid": r.video,
            "query": r.sentence,
            "pred_relevant_windows": windows,
        }
        for r, windows in zip(records, answers, strict=True)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def challenge_lines(
    path: Path, records: list[Record]
) -> Iterator[tuple[str, Any]]:
    """A file of `results`, as if it were JSON Lines."""
    seen: Counter[str] = Counter()
    qids = {}
    for r in records:
        qids[f"{r.key}-{seen[r.key]}"] = r.qid
        seen[r.key] += 1
    results = fields(read_json(path), str(path), "results")["results"]
    for name, found in results.items():
        place = f"{path}, {name}"
        video, _, number = name.rpartition("-")
        if not isinstance(found, list):
            raise InputError(f"{place}: expected a list of timestamps")
        windows = [
            fields(f, place, "timestamp")["timestamp"] for f in found[:5]
        ]
        qid = qids.get(f"{video_key(video)}-{number}", name)
        yield place, {"qid": qid, "pred_relevant_windows": windows}


def as_windows(value: Any, place: str) -> Windows:
    """Rows of `[start, end]` or `[start, end, score]`."""
    if not isinstance(value, list) or not all(
        isinstance(row, list) and len(row) in (2, 3) for row in value
    ):
        raise InputError(f"{place}: expected a list of [start, end, score]")
    return [[as_number(number, place) for number in row] for row in value]


def read_predictions(
    path: Path, records: list[Record], findings: Findings
) -> list[Windows]:
    """The answers for each record; none where the file has none."""
    text = read_text(path)
    if re.search(r'"results"\s*:\s*\{', text):
        lines = challenge_lines(path, records)
    elif text.lstrip().startswith("["):
        lines = (
            (f"{path}, item {i}", x) for i, x in enumerate(read_json(path), 1)
        )
    else:
        lines = read_json_lines(path)
    by_qid = {str(r.qid): r for r in records}
    answers: dict[str, Windows] = {}
    for place, line in lines:
        line = fields(line, place, "qid", "pred_relevant_windows")
        qid = str(as_id(line["qid"]))
        if qid not in by_qid:
            findings.add(
                "warning", "predictions for unknown qids, ignored", place
            )
            continue
        record = by_qid[qid]
        if qid in answers:
            raise InputError(f"{place}: a second prediction for qid {qid}")
        if video_key(str(as_id(line.get("vid", record.video)))) != record.key:
            raise InputError(
                f"{place}: qid {qid} is about video {line['vid']} here, but "
                f"about {record.video} in {record.place}"
            )
        answers[qid] = as_windows(line["pred_relevant_windows"], place)
        scores = [row[2] for row in answers[qid] if len(row) == 3]
        if scores != sorted(scores, reverse=True):
            what = "windows not in order of score, taken as listed"
            findings.add("warning", what, place)
    for qid, record in by_qid.items():
        if not answers.get(qid):
            what = "sentences with no prediction, counted as misses"
            findings.add("missing", what, f"qid {record.qid}")
    return [answers.get(qid, []) for qid in by_qid]


def evaluate(
    records: Sequence[Record],
    answers: Sequence[Windows],
    rule: Rule = "strict",
    clips: int = 200,
) -> tuple[Array, list[Record]]:
    """The marks of the records that have true spans, and those records."""
    marked = [r for r in records if r.spans]
    given = pad_spans(
        [a for r, a in zip(records, answers) if r.spans], max(RANKS)
    )
    most = max((len(r.spans) for r in marked), default=1)
    truths = pad_spans([r.spans for r in marked], most)
    if rule == "clips":
        if lacking := [r for r in marked if not r.duration]:
            raise InputError(
                f"{lacking[0].place}: the rule 'clips' needs a duration"
            )
        duration = np.array([r.duration for r in marked])[:, None, None]
        given, truths = (
            whole_clips(s, duration, clips) for s in (given, truths)
        )
    return mark_answers(given, truths, rule), marked
