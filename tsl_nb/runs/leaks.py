"""Keeping a first run's training videos out of the next run's val and test."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.checks import check_splits, videos_of
from tsl_nb.data.corpus import Corpus
from tsl_nb.data.datasets import Dataset, open_dataset
from tsl_nb.data.folds import in_fold
from tsl_nb.data.records import Findings, Level
from tsl_nb.data.words import tokenize
from tsl_nb.runs.folders import Run
from tsl_nb.runs.seen import SEEN, Seen, read_seen, repeats, seen_in


def tell(findings: Findings, level: Level, what: str) -> None:
    findings.add(level, f"start_from: {what}")


def some(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def seen_by(run: Run) -> list[Seen]:
    """A run's training videos. Up to format 2, only its data set can tell."""
    if (run.folder / SEEN).exists():
        return read_seen(run.folder)
    c, words = run.config, set(run.vocabulary.words)
    with suppress(InputError, OSError):
        data = check_splits(open_dataset(c.dataset, c.features, c.fps))
        data = in_fold(data, c.fold, c.folds) if c.folds else data
        train = data.splits["train"]
        keys = sorted({r.key for r in train})
        # Its path was stored as typed, and may now lead to other data.
        is_the_same = (
            keys
            and min(videos_of(data).values()) > 0
            and data.store.read(keys[0]).shape[1] == run.inputs.feature_width
            and (
                not words
                or all(words.issuperset(tokenize(r.sentence)) for r in train)
            )
        )
        if is_the_same:
            return [seen_in(data, keys, c.clips, c.windowing)]
    return [Seen(c.clips, c.windowing, [], np.zeros((0, 16), np.float32))]


def check_videos(
    folder: Path, seen: Seen, dataset: Dataset, corpus: Corpus
) -> None:
    """Stop if a score would be taken on a video that the weights have seen."""
    findings = dataset.findings
    if not seen.keys:
        what = (
            "the first run's training videos are not known. If val or "
            "test has any of them, the scores are too high"
        )
        tell(findings, "warning", what)
        return
    for split in sorted(dataset.splits.keys() - {"train"}):
        places = {
            r.key: r.place
            for r in reversed(dataset.splits[split])
            if r.key in dataset.store
        }
        new = seen_in(
            dataset, sorted(places), seen.clips, seen.windowing, corpus
        )
        same, namesakes = repeats(seen, new)
        if same:
            key = next(iter(same))
            names = [k + f" (as {v})" * (k != v) for k, v in same.items()]
            raise InputError(
                f"{places[key]}: {folder} was trained on {len(same):,} of "
                f"the videos of {split} ({some(names)}), so its scores would "
                f"be too high. Give {split} a file with other videos"
            )
        if namesakes:
            what = (
                f"{len(namesakes):,} videos of {split} have the ids of the "
                "first run's training videos, but other features, and are "
                f"taken for others ({some(namesakes)})"
            )
            tell(findings, "warning", what)


def refuse_leaks(
    run: Run, seen: list[Seen], dataset: Dataset, corpus: Corpus
) -> None:
    """Check the data against a run, and against all that it started from."""
    if seen[-1].keys and not (run.folder / SEEN).exists():
        what = (
            "the first run did not note its training videos. They are "
            f"taken to be those that {run.config.dataset} has now"
        )
        tell(dataset.findings, "warning", what)
    for each in seen:
        check_videos(run.folder, each, dataset, corpus)
