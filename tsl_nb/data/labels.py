"""Records, and the one kind of label that a model may see of them.

Benchmarks hold spans, so a span could easily reach a model that claims to learn
from one frame. `keep_label` removes it from the record, so that nothing later can
read it, and `frame_gain` chooses such a model's epoch without spans.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from tsl_nb.base.ids import video_key

type Span = tuple[float, float]


@dataclass(frozen=True)
class Record:
    """A sentence, its video and its labels. Times are in seconds.

    Every format of annotations becomes a list of these. It may have several true
    spans, of which the best match counts; a labelled frame; both; or neither.
    """

    qid: int | str
    video: str
    sentence: str
    duration: float | None = None
    spans: tuple[Span, ...] = ()
    frame: float | None = None
    kind: str = ""  # of sentence, where a data set tells kinds apart
    place: str = ""  # the file, and where in it
    # The spans as the file has them, if a repair has changed them.
    written: tuple[Span, ...] = field(default=(), compare=False, repr=False)

    @property
    def key(self) -> str:
        return video_key(self.video)


def has_several(records: Iterable[Record]) -> bool:
    """Whether any sentence has several true spans."""
    return any(len(r.written or r.spans) > 1 for r in records)


def keep_label(records: list[Record], label: str, seed: int) -> list[Record]:
    """The records that can give this kind of label, with that label alone.

    Where no frame is labelled, one is drawn from inside the true span, as in MHST's
    paper. It depends on the seed and the record, and never on the epoch: fresh
    draws would trace out the span, which is full supervision in disguise.
    """
    kept, seen = [], Counter[tuple[str, str]]()
    for r in records:
        spans = tuple(span for span in r.spans if span[0] < span[1])
        if r.written and label != "span":
            r = replace(r, written=())
        if label == "video":
            kept.append(replace(r, spans=(), frame=None))
        elif label == "span":
            if r.spans:
                kept.append(r if r.frame is None else replace(r, frame=None))
        elif r.frame is not None:
            kept.append(replace(r, spans=()))
        elif spans:
            seen[r.key, r.sentence] += 1  # so that repeats draw apart
            rng = Random(
                f"{seed} {r.key} {r.sentence} {seen[r.key, r.sentence]}"
            )
            kept.append(
                replace(r, spans=(), frame=rng.uniform(*rng.choice(spans)))
            )
    return kept


type Windows = Sequence[Sequence[float]]  # rows of start, end and score


def frame_gain(records: Sequence[Record], answers: Sequence[Windows]) -> float:
    """How much more often than by chance the best answer holds the frame.

    "The whole video" always holds it, so we subtract the chance of holding it by
    luck, which is the answer's share of the video. The true span then gains most.
    """
    gains = []
    for r, found in zip(records, answers):
        if r.frame is not None:
            start, end = found[0][:2] if found else (-1, -1)
            gains.append(
                (start <= r.frame <= end) - (end - start) / (r.duration or 1)
            )
    return 100 * float(np.mean(gains))
