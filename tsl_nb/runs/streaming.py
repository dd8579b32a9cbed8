"""Answering a whole annotation file, in the memory that a few videos take.

Every video is read twice. The first pass only checks, so that a refusal comes
before any output, and not after an hour of it. The second answers a video's
sentences together, wherever they stand in the file. A line that is ready before
its turn waits on disk.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.corpus import encoded
from tsl_nb.data.features import KINDS, Store, open_store
from tsl_nb.data.impossible import refuse_impossible_duration
from tsl_nb.data.joined import JoinedStore, parts_of
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.sentence_checks import refuse_strangers
from tsl_nb.data.sentences import SentenceFiles
from tsl_nb.data.sources import choose_features, sentences_beside, sets_in
from tsl_nb.data.workspace import progress
from tsl_nb.runs.folders import Run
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


def open_features(run: Run, where: str | Path) -> Store:
    """The store at a path, or at `a+b`. Of a folder of sets, those that `run` used."""
    kind = run.extractor.get("name")
    kind = kind if kind in KINDS else ""
    paths = [Path(part).expanduser() for part in parts_of(str(where))]
    if len(paths) > 1:
        return JoinedStore([open_store(path) for path in paths])
    if not (sets := sets_in(paths[0])):
        return open_store(paths[0], kind)
    used = "+".join(part["folder"] for part in run.extractor.get("parts", ()))
    return choose_features(
        sets, used or kind or Path(run.config.features or "").name
    )


def check_sentence_files(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    findings: Findings,
) -> None:
    """Find the files of a run that was trained on such, and check each one.

    Those beside the features go with them, and so come before the run's own.
    """
    if not isinstance(files := localizer.text, SentenceFiles):
        return
    beside = sentences_beside(store, files.folder.name)
    beside = [p for p in beside if p.name == files.folder.name] or beside
    if len(beside) == 1 and not localizer.is_text_named:
        files = localizer.text = replace(files, folder=beside[0])
    findings.add("read", f"sentences: the files in {files.folder}")
    asked = [r for r in records if r.key in store]
    refuse_strangers(files, asked, localizer.run.folder, findings)


def is_understood(localizer: Localizer, record: Record) -> bool:
    if isinstance(localizer.text, SentenceFiles):
        return True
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
    """Each row of a group, with its best moments."""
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
        encoded(localizer.text, [records[row] for row in rows]),
        original=lambda window: store.read(key_at[window]),
    )
    durations = np.repeat([video.duration for video in group], counts)
    config = localizer.run.config
    found = predict(localizer.model, config, examples, durations, config.top_k)
    return zip(rows, found)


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
    check_sentence_files(localizer, records, store, findings)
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
