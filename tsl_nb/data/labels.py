"""How do we make sure that a one-frame model sees one frame, and nothing more?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from tsl_nb.base.ids import video_key

type Span = tuple[float, float]


@dataclass(frozen=True)
class Record:
    """A sentence, its video and its labels. Times are in seconds."""

    qid: int | str
    video: str
    sentence: str
    duration: float | None = None
    spans: tuple[Span, ...] = ()
    frame: float | None = None
    kind: str = ""  # of sentence, where a data set tells kinds apart
    place: str = ""  # the file, and where in it

    @property
    def key(self) -> str:
        return video_key(self.video)


def keep_label(records: list[Record], label: str, seed: int) -> list[Record]:
    """The records that can give this kind of label, with that label alone."""
    kept, seen = [], Counter[tuple[str, str]]()
    for r in records:
        spans = tuple(span for span in r.spans if span[0] < span[1])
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
    """How much more often than by chance the best answer holds the frame."""
    gains = []
    for r, found in zip(records, answers):
        if r.frame is not None:
            start, end = found[0][:2] if found else (-1, -1)
            gains.append(
                (start <= r.frame <= end) - (end - start) / (r.duration or 1)
            )
    return 100 * float(np.mean(gains))
