"""Answering a whole annotation file, in the memory that a few videos take.

Every video is read twice. The first pass only checks, so that a refusal comes
before any output, and not after an hour of it. The second answers a video's
sentences together, wherever they stand in the file. A line that is ready before
its turn waits on disk.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.features import Store
from tsl_nb.data.impossible import refuse_impossible_duration
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.workspace import progress
from tsl_nb.runs.localizer import Localizer
from tsl_nb.runs.predictions import prediction_line
from tsl_nb.task.batches import Examples
from tsl_nb.training.predictor import Moment, predict

# The most in one call of the predictor, unless one video alone needs more.
MOST_VALUES = 2**22  # of clips
MOST_SENTENCES = 256  # a pretrained encoder gives a vector for every word
MOST_PAIRS = 2**14  # of a sentence and a window


@dataclass(frozen=True)
class Questions:
    """The sentences about one video, as rows of the annotations."""

    key: str
    duration: float
    rows: list[int]


def is_understood(localizer: Localizer, record: Record) -> bool:
    try:
        localizer.check_sentence(record.sentence, record.place)
    except InputError:
        return False
    return True


def questions_of(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    findings: Findings,
) -> list[Questions]:
    """What can be answered, by video, in the order of first mention."""
    if not any(r.key in store for r in records):
        raise InputError(
            f"{store.source}: has none of the videos, such as {records[0].video}"
        )
    rows: dict[tuple[str, float], list[int]] = defaultdict(list)
    for row, r in enumerate(store.with_durations(records)):
        if r.key not in store:
            what = "sentences whose video has no features, left unanswered"
            findings.add("missing", what, r.place)
        elif not r.duration:
            raise InputError(f"{r.place}: video {r.video} has no duration")
        elif not is_understood(localizer, r):
            what = (
                "sentences with no word that the model knows, left unanswered"
            )
            findings.add("missing", what, f"{r.place}: {r.sentence!r:.60}")
        else:
            rows[r.key, r.duration].append(row)
    return [Questions(*video, its_rows) for video, its_rows in rows.items()]


def check_videos(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    videos: list[Questions],
) -> None:
    """Stop at features, or a duration, that cannot be the video's."""
    for video in progress(videos, "checking features", len(videos)):
        features, first = store.read(video.key), records[video.rows[0]]
        name = store.names[video.key]
        localizer.check_features(features, f"{store.source}, {name}")
        place = f"{first.place} (features {name})"
        refuse_impossible_duration(
            len(features), video.duration, place, localizer.rate
        )
        try:
            localizer.run.config.windowing.of(video.duration)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def in_groups(
    localizer: Localizer, videos: Iterable[Questions]
) -> Iterator[list[Questions]]:
    """The videos, as many at a time as the limits allow."""
    config, width = localizer.run.config, localizer.run.inputs.feature_width
    limits = np.array([MOST_VALUES, MOST_SENTENCES, MOST_PAIRS])
    group: list[Questions] = []
    total = np.zeros(3)
    for video in videos:
        windows = len(config.windowing.of(video.duration))
        values = windows * config.clips * width
        most = max(1, min(MOST_SENTENCES, MOST_PAIRS // windows))
        for rows in batched(video.rows, most):
            size = np.array([values, len(rows), len(rows) * windows])
            if group and (total + size > limits).any():
                yield group
                group, total = [], np.zeros(3)
            group.append(Questions(video.key, video.duration, list(rows)))
            total += size
    if group:
        yield group


def answer_group(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    group: list[Questions],
) -> Iterable[tuple[int, list[Moment]]]:
    """Each row of a group, with its five best moments."""
    # Training scores videos in this order, and a batch's order decides the
    # last digit.
    group = sorted(group, key=lambda video: video.key)
    clips = [localizer.clips_of(store.read(v.key), v.duration) for v in group]
    first = np.cumsum([0, *map(len, clips[:-1])])
    key_at = dict(zip(first.tolist(), (video.key for video in group)))
    counts = [len(video.rows) for video in group]
    rows = [row for video in group for row in video.rows]
    examples = Examples(
        np.concatenate(clips),
        first.repeat(counts),
        localizer.text.encode([records[row].sentence for row in rows]),
        original=lambda window: store.read(key_at[window]),
    )
    durations = np.repeat([video.duration for video in group], counts)
    config = localizer.run.config
    return zip(rows, predict(localizer.model, config, examples, durations))


def in_order(lines: Iterable[tuple[int, str]], count: int) -> Iterator[str]:
    """Lines numbered from 0 to `count` - 1, each as soon as its turn has come."""
    offsets, turn = np.full(count, -1), 0
    with tempfile.TemporaryFile() as waiting:
        for number, line in lines:
            if number != turn:
                offsets[number] = waiting.seek(0, 2)
                waiting.write(line.encode())
                continue
            yield line
            turn += 1
            while turn < count and offsets[turn] >= 0:
                waiting.seek(offsets[turn])
                yield waiting.readline().decode()
                turn += 1


def predict_lines(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    findings: Findings,
) -> Iterator[str]:
    """Check everything now; then give a line of predictions for each record."""
    localizer.check_extractor(store.extractor, store.source)
    videos = questions_of(localizer, records, store, findings)
    check_videos(localizer, records, store, videos)

    def numbered_lines() -> Iterator[tuple[int, str]]:
        unanswered = np.ones(len(records), bool)
        for video in videos:
            unanswered[video.rows] = False
        for row in np.flatnonzero(unanswered).tolist():
            yield row, prediction_line(records[row], [])
        shown = progress(videos, "predicting", len(videos))
        for group in in_groups(localizer, shown):
            for row, moments in answer_group(localizer, records, store, group):
                yield row, prediction_line(records[row], moments)

    return in_order(numbered_lines(), len(records))
