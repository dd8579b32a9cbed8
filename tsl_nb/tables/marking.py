"""How a finished run did on each sentence, and how its folds did together.

A run's folder holds answers, and no true spans. So the data set is read again,
and the answers are marked by the evaluator that gave the run its scores.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.folds import in_fold
from tsl_nb.data.labels import Record
from tsl_nb.runs.folders import PREDICTIONS, VAL_PREDICTIONS, Run
from tsl_nb.runs.predictions import evaluate, read_predictions
from tsl_nb.runs.preparing import checked_dataset
from tsl_nb.runs.settings import configure
from tsl_nb.tables.outcome import Scores
from tsl_nb.task.metrics import summarise
from tsl_nb.task.spans import Array
from tsl_nb.training.recipes import Values


@dataclass(frozen=True)
class Marked:
    """Sentences with true spans, and the marks of one seed's answers to them."""

    records: list[Record]
    marks: Array  # (sentence, measure)
    blind: dict[str, Scores]  # of the baselines, on the same sentences


class Marker:
    """Marks runs, and opens each data set once."""

    def __init__(self) -> None:
        self.open = cache(checked_dataset)

    def __call__(self, run: Run, settings: Values) -> Marked:
        config, metrics = configure(settings), run.metrics
        dataset = self.open(config.dataset, config.features, config.fps)
        if config.folds:
            dataset = in_fold(dataset, config.fold, config.folds)
        split = metrics["detailed"]
        name = PREDICTIONS if split == "test" else VAL_PREDICTIONS
        answers = [
            line.windows for line in read_predictions(run.folder / name)
        ]
        marks, records = evaluate(
            dataset.splits.get(split, []),
            answers,
            with_map="mAP" in metrics[split],
        )
        written = metrics[split]["mIoU"]
        if not (records and math.isclose(summarise(marks)["mIoU"], written)):
            raise InputError(
                "the data changed after the table began. Start it again"
            )
        blind = metrics["baselines"]
        blind.pop("shuffled clips", None)  # a control, which sees the video
        return Marked(records, marks, blind)


def pooled(folds: Sequence[Marked]) -> Marked:
    """All the folds' sentences, in an order that depends on no file's."""
    records = [record for fold in folds for record in fold.records]
    keys = [(r.key, r.sentence, r.spans) for r in records]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    sizes = [len(fold.records) for fold in folds]
    # Every measure is a mean over sentences.
    blind = {
        name: {
            m: statistics.fmean([f.blind[name][m] for f in folds], sizes)
            for m in measures
        }
        for name, measures in folds[0].blind.items()
        if all(name in fold.blind for fold in folds)
    }
    marks = np.concatenate([fold.marks for fold in folds])
    return Marked(
        [records[i] for i in order],
        marks[order],
        blind if len(folds) > 1 else folds[0].blind,
    )
