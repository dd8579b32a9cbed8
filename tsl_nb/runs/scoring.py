"""Judging a model: its scores, and what to put beside them.

Epochs are chosen on val, never on test, which would turn the luckiest epoch
into the result. Each final score comes with an interval and three controls: two
blind baselines, fitted on the training spans and seen by no model, and the
trained model on shuffled clips.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from tsl_nb.data.corpus import Corpus
from tsl_nb.data.labels import (
    Record,
    Windows,
    frame_gain,
    has_several,
    keep_label,
)
from tsl_nb.data.words import tokenize
from tsl_nb.encoders.interface import Model
from tsl_nb.runs.mistakes import mistakes, shares
from tsl_nb.runs.predictions import evaluate
from tsl_nb.runs.team import divide
from tsl_nb.task.belief import fit_calibration, reliability
from tsl_nb.task.blind import (
    WINDOWS,
    SentenceGuesser,
    constant_windows,
    window_overlaps,
)
from tsl_nb.task.metrics import (
    AP_ANSWERS,
    AP_THRESHOLDS,
    MEASURES,
    PRECISIONS,
    intervals,
    is_hit,
    summarise,
)
from tsl_nb.task.spans import Array, iou, to_seconds
from tsl_nb.training.predictor import Moment, predict
from tsl_nb.training.register import Config, label_of


def answer(
    model: Model,
    config: Config,
    corpus: Corpus,
    records: list[Record],
    top_k: int | None = None,
) -> list[list[Moment]]:
    """A model's answers; none for a record whose video has no features."""
    known = [r for r in records if r.key in corpus.rows]

    def ask(some: list[Record]) -> list[list[Moment]]:
        durations = np.array([r.duration for r in some], dtype=float)
        asked = corpus.questions(some)
        return predict(model, config, asked, durations, top_k or config.top_k)

    found = iter(divide(ask, known))
    return [next(found) if r.key in corpus.rows else [] for r in records]


def scores_of(
    records: Sequence[Record],
    answers: Sequence[Windows],
    with_map: bool = False,
) -> dict[str, float]:
    """The usual scores if there are spans; else what frames allow."""
    if any(r.spans for r in records):
        return summarise(evaluate(records, answers, with_map=with_map)[0])
    has_frames = any(r.frame is not None for r in records)
    return {"frame gain": frame_gain(records, answers)} if has_frames else {}


def outcomes(
    records: Sequence[Record], answers: Sequence[Windows]
) -> tuple[Array, Array, Array]:
    """Each labelled answer's place in its list, its score, and whether it is right.

    Right is an IoU above 0.5 or, where the label is a frame, holding that frame.
    """
    rows = [
        (
            place,
            score,
            is_hit(iou(np.array(r.spans), np.array([start, end])).max(), 0.5)
            if r.spans
            else start <= (r.frame or 0) <= end,
        )
        for r, found in zip(records, answers)
        if r.spans or r.frame is not None
        for place, (start, end, score) in enumerate(found)
    ]
    places, scores, right = np.array(rows, float).reshape(-1, 3).T
    return places, scores, right


def calibrate(
    model: Model, config: Config, corpus: Corpus, val: list[Record]
) -> None:
    """Make a model's scores probabilities. First answers count as much as all others."""
    model.calibration.copy_(torch.tensor([1.0, 0]))
    places, chances, right = outcomes(val, answer(model, config, corpus, val))
    weights = np.where(places, 1 / (config.top_k - 1), 1)
    fit = fit_calibration(chances, right, weights)
    model.calibration.copy_(torch.tensor(fit))


def calibration_of(
    config: Config, records: list[Record], answers: list[list[Moment]]
) -> dict[str, Any]:
    """How well scores keep their promise, on the label that they promise."""
    by_frame = label_of(config) == "frame"
    if by_frame:
        kept = (keep_label([r], "frame", config.seed) for r in records)
        records = [k[0] if k else Record(0, "", "") for k in kept]
    places, scores, right = outcomes(records, answers)
    if not len(scores):
        return {}
    first = reliability(scores[places == 0], right[places == 0])
    event = "holds the labelled frame" if by_frame else "has an IoU above 0.5"
    extra = {"first": first["error"], "event": event}
    return {"calibration": reliability(scores, right) | extra}


def covering_windows(train: list[Record]) -> Array:
    """Ten constant windows for mAP. Each reaches the most thresholds not yet reached."""
    spans = [np.divide(s, r.duration or 1) for r in train for s in r.spans]
    weights = np.array(
        [1 / len(r.spans) for r in train for _ in r.spans], "f4"
    )
    overlap = window_overlaps(np.array(spans))
    gains, chosen = np.zeros(overlap.shape, np.int8), []
    for threshold in AP_THRESHOLDS.tolist():
        gains += overlap >= threshold
    for _ in range(AP_ANSWERS):
        chosen.append((weights @ gains).argmax())
        gains = np.maximum(gains - gains[:, chosen[-1:]], 0)
    return WINDOWS[chosen]


def blind_scores(
    train: list[Record], records: list[Record], with_map: bool = False
) -> dict[str, dict[str, float]]:
    """The scores of the two blind baselines; nothing without training spans.

    Of a sentence's spans they learn the longest, which a guess is likeliest to
    hit. Otherwise a few sentences with many brief spans would outweigh the rest.
    """
    if not (known := [r for r in train if r.spans]):
        return {}
    longest = [max(r.spans, key=lambda s: s[1] - s[0]) for r in known]
    spans = np.divide(longest, [[r.duration or 1] for r in known])
    duration = np.array([r.duration or 0 for r in records])[:, None, None]

    def scores(windows: Array, with_map: bool = False) -> dict[str, float]:
        answers = to_seconds(windows, duration, 1).tolist()
        return scores_of(records, answers, with_map)

    constant = {
        measure: scores(windows)[measure]
        for measure, windows in constant_windows(spans).items()
    }
    guesser = SentenceGuesser([tokenize(r.sentence) for r in known], spans)
    ranked, safest = guesser.guess([tokenize(r.sentence) for r in records])
    if with_map:
        ten = covering_windows(known)
        covered = scores(ten, with_map)
        constant |= {measure: covered[measure] for measure in PRECISIONS}
        # The guesser gives five answers, and mAP counts ten.
        ranked = np.hstack([ranked, np.tile(ten, (len(records), 1, 1))])
    worded = scores(ranked, with_map) | {"mIoU": scores(safest)["mIoU"]}
    return {"constant window": constant, "sentence only": worded}


class ShuffledClips:
    """Stands in for an array of videos, with each one's clips out of order."""

    def __init__(self, clips: Array) -> None:
        self.clips = clips

    def __getitem__(self, videos: Array) -> Array:
        count = self.clips.shape[1]
        orders = [
            np.random.default_rng(video).permutation(count) for video in videos
        ]
        shuffled: Array = self.clips[videos[:, None], np.array(orders)]
        return shuffled


def shuffled_clips(corpus: Corpus) -> Corpus:
    """The corpus with each video out of order, for the untrained search too."""
    mixed = replace(corpus, clips=ShuffledClips(corpus.clips))  # type: ignore[arg-type]
    if (read := corpus.original) is None:
        return mixed
    return replace(
        mixed,
        original=lambda row: np.random.default_rng(row).permutation(read(row)),
    )


def extremes(
    records: list[Record], answers: list[list[Moment]], ious: Array
) -> list[dict[str, Any]]:
    """The three best and the three worst of the answers that were given."""
    order = [i for i in np.argsort(-ious, kind="stable") if answers[i]]
    return [
        {
            "sentence": records[i].sentence,
            "video": records[i].video,
            "duration": records[i].duration,
            "truth": records[i].spans,
            "answer": answers[i][0][:2],
            "iou": ious[i],
        }
        for i in dict.fromkeys(order[:3] + order[-3:])
    ]


def judge(
    model: Model,
    config: Config,
    corpus: Corpus,
    splits: dict[str, list[Record]],
    answers: dict[str, list[list[Moment]]],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A run's metrics, and its three best and three worst answers.

    Intervals, controls and examples are for test, or for val if test has no spans.
    If any sentence has several true spans, all scores include mAP.
    """
    with_map = any(map(has_several, splits.values()))
    metrics: dict[str, Any] = {
        s: scores_of(splits[s], answers[s], with_map) for s in answers
    }
    split = next(
        (s for s in ("test", "val") if "mIoU" in metrics.get(s, {})), None
    )
    if split is None:
        return metrics, []
    records = splits[split]
    marks, marked = evaluate(records, answers[split], with_map=with_map)
    shuffled = answer(model, config, shuffled_clips(corpus), records)
    baselines = blind_scores(splits["train"], records, with_map)
    kinds = np.array([r.kind for r in marked])
    metrics |= {
        "detailed": split,
        "interval": intervals(marks, [r.key for r in marked]),
        "baselines": baselines
        | {"shuffled clips": scores_of(records, shuffled, with_map)},
        "kinds": {
            str(k): summarise(marks[kinds == k]) for k in np.unique(kinds) if k
        },
    }
    if model.believes and label_of(config) != "video":
        metrics |= calibration_of(config, records, answers[split])
    found = [a for r, a in zip(records, answers[split]) if r.spans]
    metrics["errors"] = shares(mistakes(marked, found))
    return metrics, extremes(marked, found, marks[:, MEASURES.index("mIoU")])
