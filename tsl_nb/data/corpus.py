"""Records and clips, joined into the examples that a model trains on.

A sentence with several true spans becomes one example for each. In a long video,
a label becomes one for each window that holds it whole or, if none does, the most
of it. A sentence with no times goes with every window.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsl_nb.data.labels import Record
from tsl_nb.data.sentences import SentenceFiles
from tsl_nb.data.towers import FrozenText, TokenVectors
from tsl_nb.data.windows import Windowing
from tsl_nb.data.words import Vocabulary
from tsl_nb.task.batches import Examples
from tsl_nb.task.spans import Array, to_clips

type Text = Vocabulary | FrozenText | SentenceFiles


def encoded(text: Text, records: list[Record]) -> Any:
    """The records' sentences as a model takes them, to be indexed by rows."""
    if isinstance(text, SentenceFiles):
        return TokenVectors([text.vectors(r) for r in records])
    return text.encode([r.sentence for r in records])


@dataclass(frozen=True)
class Corpus:
    """The clips of all videos, and a way to encode sentences."""

    clips: Array  # (window, clip, feature)
    rows: dict[str, int]  # a video's first row in `clips`, by key
    text: Text
    windowing: Windowing = field(default_factory=Windowing)
    original: Callable[[int], Array] | None = None  # features, by first row
    checksum: int = 0  # of the clips

    def questions(self, records: list[Record]) -> Examples:
        """Examples with no labels."""
        video = np.array([self.rows[r.key] for r in records])
        words = encoded(self.text, records)
        return Examples(self.clips, video, words, original=self.original)

    def placed(
        self, duration: float, start: float, end: float
    ) -> list[list[float]]:
        """Rows of: a window's number and length, and the label's times in it."""
        windows = self.windowing.of(duration)
        if len(windows) == 1:
            return [[0, duration, start, end]]
        held = windows[:, 1].clip(max=end) - windows[:, 0].clip(min=start)
        return [
            [float(number), b - a, max(start, a) - a, min(end, b) - a]
            for number in np.flatnonzero(held >= held.max() - 1e-9)
            for a, b in [windows[number]]
        ]

    def lessons(self, records: list[Record]) -> Examples:
        """Labelled examples, from the result of `keep_label`."""
        each = [
            (r, place)
            for r in records
            for label in r.spans
            or [
                (0, r.duration or 0) if r.frame is None else (r.frame, r.frame)
            ]
            for place in self.placed(r.duration or 0, *label)
        ]
        table = np.array([place for _, place in each])
        times = to_clips(table[:, 2:], table[:, 1:2], self.clips.shape[1])
        found = self.questions([r for r, _ in each])
        found = replace(
            found,
            video=found.video + table[:, 0].astype(int),
            source=found.video,
            stretch=self.windowing.stretch(table[:, 1]),
        )
        if records[0].spans:
            return replace(found, span=times)
        return (
            found
            if records[0].frame is None
            else replace(found, frame=times[:, 0])
        )
