"""Which sentence of the annotations does a prediction answer?

The one with its video and its sentence. A row number is no name: it changes
when a file is sorted, and the score that results is still plausible. So neither
file's order has any effect here, and what does not pair is refused.
"""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.annotations import RowNumber
from tsl_nb.data.labels import Record, Windows
from tsl_nb.data.records import Findings
from tsl_nb.runs.predictions import Prediction, evaluate

type Key = tuple[str, str]  # a video and a sentence, as they are compared
type Pairs = list[tuple[Record, Prediction]]


def folded(sentence: str) -> str:
    """A sentence without its letter case, Unicode form, spacing and full stop."""
    text = unicodedata.normalize("NFKC", sentence).casefold()
    return "".join(unicodedata.normalize("NFKC", text).split()).rstrip(".")


def key_of(record: Record) -> Key:
    return record.key, folded(record.sentence)


class Index:
    """The annotations, by each name that a prediction may know them by."""

    def __init__(self, records: Sequence[Record], path: Path) -> None:
        self.path = path
        self.by_qid = {
            str(r.qid): r for r in records if not isinstance(r.qid, RowNumber)
        }
        self.by_video: dict[str, list[Record]] = defaultdict(list)
        self.by_key: dict[Key, list[Record]] = defaultdict(list)
        for record in records:
            self.by_video[record.key].append(record)
            self.by_key[key_of(record)].append(record)

    def of_video(self, video: str, place: str) -> list[Record]:
        if video_key(video) not in self.by_video:
            raise InputError(f"{place}: {self.path} has no video {video}")
        return self.by_video[video_key(video)]

    def by_text(self, video: str, sentence: str, place: str) -> Key:
        key = video_key(video), folded(sentence)
        if key not in self.by_key:
            known = [r.sentence for r in self.of_video(video, place)]
            near = difflib.get_close_matches(sentence[:500], known, n=1)
            raise InputError(
                f"{place}: {self.path} has no sentence {sentence!r:.80} for "
                f"video {video}"
                + (f". The nearest is {near[0]!r:.80}" if near else "")
            )
        return key

    def by_number(self, video: str, number: int, place: str) -> Record:
        """Only ActivityNet's layout gives a video's sentences a list of their own."""
        listed = self.of_video(video, place)
        if number >= len(listed):
            raise InputError(
                f"{place}: {self.path} has only {len(listed)} sentences for "
                f"video {video}, counted from 0"
            )
        if len(listed) > 1 and self.path.suffix.lower() != ".json":
            raise InputError(
                f"{place}: names its sentence only by a number, which sorting "
                f"{self.path} would change. Score it against the .json file "
                "that it was made for"
            )
        return listed[number]

    def by_own_qid(self, p: Prediction) -> Record:
        if p.qid is None or not self.by_qid:
            why = f", and {self.path} has no qids of its own" * bool(p.qid)
            raise InputError(
                f"{p.place}: does not say what it answers{why}. Give each "
                "line its vid and query"
            )
        if p.qid not in self.by_qid:
            raise InputError(f"{p.place}: {self.path} has no qid {p.qid}")
        record = self.by_qid[p.qid]
        if p.video and p.number is None and video_key(p.video) != record.key:
            raise InputError(
                f"{p.place}: qid {p.qid} is about video {p.video} here, but "
                f"about {record.video} in {record.place}"
            )
        if p.sentence and folded(p.sentence) != folded(record.sentence):
            raise InputError(
                f"{p.place}: qid {p.qid} is {p.sentence!r:.80} here, but "
                f"{record.sentence!r:.80} in {record.place}"
            )
        return record

    def find(self, p: Prediction) -> tuple[Key, Record | None]:
        """A prediction's sentence; and which of its repeats, if it says."""
        named = self.by_qid.get(p.qid or "")
        if p.video and p.sentence:
            key = self.by_text(p.video, p.sentence, p.place)
            return key, named if named and key_of(named) == key else None
        if p.video and p.number is not None and not named:
            record = self.by_number(p.video, p.number, p.place)
        else:
            record = self.by_own_qid(p)
        return key_of(record), record


def pair_repeats(records: list[Record], answers: list[Prediction]) -> Pairs:
    """Pair the repeats of one sentence, where nothing says which is whose.

    A model cannot tell them apart, so its answers are usually the same. If all
    are there they pair in order of time. Otherwise each goes to the repeat that
    it fits worst, or leaving out an answer could raise a score.
    """
    records = sorted(records, key=lambda r: r.spans)
    answers = sorted(
        (p for p in answers if p.windows), key=lambda p: p.windows
    )
    if len(answers) == len(records) or len({r.spans for r in records}) == 1:
        return list(zip(records, answers))
    unscored = [r for r in records if not r.spans]
    left, pairs = [r for r in records if r.spans], list(zip(unscored, answers))
    for windows, group in groupby(
        answers[len(unscored) :], lambda p: p.windows
    ):
        marks, _ = evaluate(left, [windows] * len(left))
        left = [left[i] for i in np.argsort(marks.sum(axis=1), kind="stable")]
        same = list(group)
        pairs += zip(left, same)
        del left[: len(same)]
    return pairs


def grouped[Item](
    items: Iterable[Item], key: Callable[[Item], str]
) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pair_sentence(
    records: list[Record], claims: list[tuple[Record | None, Prediction]]
) -> Iterator[tuple[Record, Prediction]]:
    """Pair the records and the predictions that have one video and sentence."""
    answers = [prediction for _, prediction in claims]
    if len(answers) > len(records):
        first = records[0]
        raise InputError(
            f"{answers[len(records)].place}: one prediction too many for "
            f"{first.sentence!r:.80} in video {first.video}. The first is at "
            f"{answers[0].place}"
        )
    named: dict[Record, Prediction] = {}
    for record, p in claims:
        if record in named and not p.sentence:
            raise InputError(f"{p.place}: a second prediction for qid {p.qid}")
        if record:
            named[record] = p
    if len(named) == len(answers):
        yield from named.items()
        return
    # To a pretrained encoder, "A door" and "a door" may be two questions.
    spelt = grouped(records, lambda r: r.sentence)
    asked = grouped(answers, lambda p: " ".join((p.sentence or "").split()))
    if all(len(asked[text]) <= len(spelt.get(text, ())) for text in asked):
        for text in asked:
            yield from pair_repeats(spelt[text], asked[text])
    else:
        yield from pair_repeats(records, answers)


def pair(
    predictions: Iterable[Prediction],
    records: Sequence[Record],
    annotations: Path,
    findings: Findings,
) -> list[Windows]:
    """The answers for each record of `annotations`; none where there is none."""
    index, claims = Index(records, annotations), defaultdict(list)
    for p in predictions:
        key, record = index.find(p)
        claims[key].append((record, p))
        if p.number is not None and p.qid not in index.by_qid:
            what = (
                "the predictions name no sentences: VIDEO-N is taken for "
                f"number N, from 0, of that video's list in {annotations}"
            )
            findings.add("read", what)
        scores = [row[2] for row in p.windows if len(row) == 3]
        if scores != sorted(scores, reverse=True):
            what = "windows not in order of score, taken as listed but for mAP"
            findings.add("warning", what, p.place)
    answers = {
        record.qid: p.windows
        for key, its_claims in claims.items()
        for record, p in pair_sentence(index.by_key[key], its_claims)
    }
    for record in records:
        if not answers.get(record.qid):
            what = "sentences with no prediction, counted as misses"
            findings.add("missing", what, record.place)
    return [answers.get(record.qid, []) for record in records]
