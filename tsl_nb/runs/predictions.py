"""Prediction files, and the one evaluator that marks anyone's answers.

The format is Moment-DETR's and Lighthouse's: JSON Lines, a line for each
sentence, with windows in seconds and the best first. The same evaluator serves
files and the training loop. None of this needs torch.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import as_id, as_number, fields
from tsl_nb.data.files import opened, read_json, read_json_lines
from tsl_nb.data.labels import Record, Windows
from tsl_nb.task.metrics import (
    AP_ANSWERS,
    AP_THRESHOLDS,
    PRECISIONS,
    RANKS,
    Rule,
    average_precision,
    mark_answers,
    pad_spans,
    whole_clips,
)
from tsl_nb.task.spans import Array

WINDOWS = "pred_relevant_windows"


def prediction_line(record: Record, windows: Windows) -> str:
    """One line of a prediction file."""
    about = {"qid": record.qid, "vid": record.video, "query": record.sentence}
    return json.dumps(about | {WINDOWS: windows}) + "\n"


def prediction_lines(
    records: Sequence[Record], answers: Sequence[Windows]
) -> str:
    """The text of a prediction file."""
    pairs = zip(records, answers, strict=True)
    return "".join(prediction_line(*pair) for pair in pairs)


@dataclass(frozen=True)
class Prediction:
    """Some windows, and whatever their file says of what they answer."""

    windows: list[list[float]]
    place: str
    qid: str | None = None
    video: str | None = None
    sentence: str | None = None
    number: int | None = None  # among the video's sentences, from 0


def as_windows(value: Any, place: str) -> list[list[float]]:
    """Rows of `[start, end]` or `[start, end, score]`."""
    if not isinstance(value, list) or not all(
        isinstance(row, list) and len(row) in (2, 3) for row in value
    ):
        raise InputError(f"{place}: expected a list of [start, end, score]")
    return [[as_number(number, place) for number in row] for row in value]


def text_of(entry: dict[str, Any], *names: str) -> str | None:
    """The first of these fields that is there, as text."""
    values = (entry.get(name) for name in names)
    given = (
        str(as_id(value)).strip() for value in values if value is not None
    )
    return next(filter(None, given), None)


def as_prediction(line: Any, place: str) -> Prediction:
    entry = fields(line, place, WINDOWS)
    return Prediction(
        as_windows(entry[WINDOWS], place),
        place,
        text_of(entry, "qid"),
        text_of(entry, "vid", "video"),
        text_of(entry, "query", "sentence"),
    )


def challenge_predictions(path: Path) -> Iterator[Prediction]:
    """The format of ActivityNet's challenge, as CBP released its predictions.

    It is `{"results": {"VIDEO-N": [{"timestamp": [start, end]}, ...]}}`.
    """
    results = fields(read_json(path), str(path), "results")["results"]
    if not isinstance(results, dict):
        raise InputError(f"{path}: 'results' must be an object")
    for name, found in results.items():
        place = f"{path}, {name}"
        if not isinstance(found, list):
            raise InputError(f"{place}: expected a list of timestamps")
        entries = [fields(f, place, "timestamp") for f in found[:AP_ANSWERS]]
        windows = as_windows([entry["timestamp"] for entry in entries], place)
        if key := re.fullmatch(r"(.+)-([0-9]{1,9})", name):
            yield Prediction(windows, place, name, key[1], None, int(key[2]))
        else:
            yield Prediction(windows, place, name)


def read_predictions(path: Path) -> Iterator[Prediction]:
    """The predictions in JSON Lines, in a JSON list of them, or in `results`."""
    with opened(path) as file:
        start = file.read(2**16).removeprefix(b"\xef\xbb\xbf").lstrip()
    if re.search(rb'"results"\s*:\s*\{', start, re.IGNORECASE):
        yield from challenge_predictions(path)
    elif start.startswith(b"["):
        for number, item in enumerate(read_json(path), start=1):
            yield as_prediction(item, f"{path}, item {number}")
    else:
        for place, line in read_json_lines(path):
            yield as_prediction(line, place)


def by_score(windows: Windows) -> Windows:
    """The answers that mAP counts: the first ten, sorted if all have scores."""
    first = windows[:AP_ANSWERS]
    if all(len(window) == 3 for window in first):
        return sorted(first, key=lambda window: -window[2])
    return first


def mark_precision(
    records: Sequence[Record], answers: Sequence[Windows]
) -> Array:
    """(sentence, measure) for `PRECISIONS`, of records that have true spans.

    As in QVHighlights' evaluator, the spans are taken as they were written.
    """
    truths = [r.written or r.spans for r in records]
    given = pad_spans([by_score(found) for found in answers], AP_ANSWERS)
    by_count = defaultdict(list)
    for row, spans in enumerate(truths):
        by_count[len(spans)].append(row)
    marks = np.zeros((len(records), len(PRECISIONS)))
    for rows in by_count.values():
        spans_of_rows = np.array([truths[row] for row in rows], float)
        each = average_precision(given[rows], spans_of_rows)
        named = each[:, np.isin(AP_THRESHOLDS, (0.5, 0.75))]
        marks[rows] = np.c_[each.mean(axis=1), named]
    return marks


def evaluate(
    records: Sequence[Record],
    answers: Sequence[Windows],
    rule: Rule = "strict",
    clips: int = 200,
    with_map: bool = False,
) -> tuple[Array, list[Record]]:
    """The marks of the records that have true spans, and those records.

    Every one of them counts: no answer is a miss. `with_map` adds the columns
    of `PRECISIONS`, on which the rule has no effect.
    """
    marked = [r for r in records if r.spans]
    found = [a for r, a in zip(records, answers) if r.spans]
    given = pad_spans(found, max(RANKS))
    most = max((len(r.spans) for r in marked), default=1)
    truths = pad_spans([r.spans for r in marked], most)
    if rule == "clips":
        if lacking := [r for r in marked if not r.duration]:
            raise InputError(
                f"{lacking[0].place}: the rule 'clips' needs a duration"
            )
        duration = np.array([r.duration for r in marked])[:, None, None]
        given = whole_clips(given, duration, clips)
        truths = whole_clips(truths, duration, clips)
    marks = mark_answers(given, truths, rule)
    if with_map:
        marks = np.c_[marks, mark_precision(marked, found)]
    return marks, marked
