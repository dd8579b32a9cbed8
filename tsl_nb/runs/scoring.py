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

from tsl_nb.data.corpus import Corpus
from tsl_nb.data.labels import Record, Windows, frame_gain
from tsl_nb.data.words import tokenize
from tsl_nb.encoders.interface import Model
from tsl_nb.runs.predictions import evaluate
from tsl_nb.runs.team import divide
from tsl_nb.task.blind import SentenceGuesser, constant_windows
from tsl_nb.task.metrics import intervals, summarise
from tsl_nb.task.spans import Array, to_seconds
from tsl_nb.training.predictor import Moment, predict
from tsl_nb.training.register import Config


def answer(
    model: Model, config: Config, corpus: Corpus, records: list[Record]
) -> list[list[Moment]]:
    """A model's answers; none for a record whose video has no features."""
    known = [r for r in records if r.key in corpus.rows]

    def ask(some: list[Record]) -> list[list[Moment]]:
        durations = np.array([r.duration for r in some], dtype=float)
        return predict(model, config, corpus.questions(some), durations)

    found = iter(divide(ask, known))
    return [next(found) if r.key in corpus.rows else [] for r in records]


def scores_of(
    records: Sequence[Record], answers: Sequence[Windows]
) -> dict[str, float]:
    """The usual scores if there are spans; else what frames allow."""
    if any(r.spans for r in records):
        return summarise(evaluate(records, answers)[0])
    has_frames = any(r.frame is not None for r in records)
    return {"frame gain": frame_gain(records, answers)} if has_frames else {}


def blind_scores(
    train: list[Record], records: list[Record]
) -> dict[str, dict[str, float]]:
    """The scores of the two blind baselines; nothing without training spans."""
    known = [(r, span) for r in train for span in r.spans]
    if not known:
        return {}
    spans = np.array([np.divide(span, r.duration or 1) for r, span in known])
    duration = np.array([r.duration or 0 for r in records])[:, None, None]

    def scores(shares: Array) -> dict[str, float]:
        return scores_of(records, to_seconds(shares, duration, 1).tolist())

    guesser = SentenceGuesser([tokenize(r.sentence) for r, _ in known], spans)
    return {
        "constant window": {
            measure: scores(windows)[measure]
            for measure, windows in constant_windows(spans).items()
        },
        "sentence only": scores(
            guesser.guess([tokenize(r.sentence) for r in records])
        ),
    }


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
    """
    metrics: dict[str, Any] = {
        s: scores_of(splits[s], answers[s]) for s in answers
    }
    split = next(
        (s for s in ("test", "val") if "mIoU" in metrics.get(s, {})), None
    )
    if split is None:
        return metrics, []
    records = splits[split]
    marks, marked = evaluate(records, answers[split])
    shuffled = answer(model, config, shuffled_clips(corpus), records)
    baselines = blind_scores(splits["train"], records)
    kinds = np.array([r.kind for r in marked])
    metrics |= {
        "detailed": split,
        "interval": intervals(marks, [r.key for r in marked]),
        "baselines": baselines
        | {"shuffled clips": scores_of(records, shuffled)},
        "kinds": {
            str(k): summarise(marks[kinds == k]) for k in np.unique(kinds) if k
        },
    }
    found = [a for r, a in zip(records, answers[split]) if r.spans]
    return metrics, extremes(marked, found, marks[:, -1])
